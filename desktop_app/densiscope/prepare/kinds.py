"""Working out what each column holds, and making numbers of degrees, places and vectors."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from densiscope.api import Column, Kind, Position, Role, Table, checkpoint
from densiscope.prepare import names, places, times, vectors
from densiscope.prepare.samples import filled_texts, mostly, sample_of, variety

if TYPE_CHECKING:
    import polars as pl

TRUTH = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
_NUMBER_AND_LETTER = r"^([-+]?[0-9]*[.,]?[0-9]+) ?([NSEWOZ])$"


def with_kinds(table: Table) -> Table:
    """The table with a kind for every column, and a column for each number inside a cell."""
    reading = _Reading(table)
    for cells in table.cells:
        reading.take(cells)
    return reading.finished()


def parse_numbers(texts: pl.Series, table: Table) -> pl.Series:
    """Trimmed texts as Float64, under the table's decimal mark, with null for what is no number."""
    if table.options.get("decimal") == ",":
        texts = texts.str.replace_many({".": "?", ",": "."})
    return texts.cast(float, strict=False)


class _Reading:
    """Collects the columns of the new table, one of the old table's at a time."""

    def __init__(self, table: Table) -> None:
        self._table, self._position, self._notes = table, table.position, list(table.notes)
        self._numbers = {column.name: column for column in table.numbers}
        self._taken = set(table.cells.columns)
        self._map_axes = {name for pair in names.map_pairs(table.cells.columns) for name in pair}
        self._map_axes |= _lettered_axes(table)
        self._sky_axes = names.find_axes(table.cells.columns, names.SKY_AXES)
        self._columns: dict[str, Column] = {}
        self._cells: list[pl.Series] = []
        self._made: list[pl.Series] = []  # These go last, so the file's columns keep their places.

    def take(self, cells: pl.Series) -> None:
        import polars as pl

        checkpoint()
        column = self._table.columns.get(cells.name, Column())
        if column.kind is None and (elements := vectors.spread(cells)):
            self._cells += self._add(elements, Column(Kind.NUMBER, made_from=cells.name))
            return
        if column.kind is None and isinstance(cells.dtype, pl.Struct):
            fields = cells.struct.unnest().select(pl.selectors.numeric())
            parts = [field.alias(f"{cells.name}.{field.name}") for field in fields]
            self._made += self._add(parts, Column(Kind.NUMBER, made_from=cells.name))
        if column.kind is None and cells.name in self._numbers:
            column = self._as_number(column, self._numbers[cells.name])
        elif column.kind is None and cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = self._as_text(column, cells)
        elif column.kind is None:
            column = replace(column, kind=_kind_of_type(cells.dtype))
        self._columns[cells.name] = column
        self._cells.append(cells)

    def finished(self) -> Table:
        import polars as pl

        cells = [*self._cells, *self._made]
        numbers = [self._numbers[each.name] for each in cells if each.name in self._numbers]
        return replace(
            self._table,
            cells=pl.DataFrame(cells),
            numbers=pl.DataFrame(numbers),
            columns={each.name: self._columns[each.name] for each in cells},
            position=self._position,
            notes=tuple(self._notes),
        )

    def _add(self, parts: list[pl.Series], column: Column) -> list[pl.Series]:
        """Record new numeric columns. Returns them under names that are free."""
        wanted = [part.name for part in parts]
        if self._taken.intersection(wanted):
            wanted = Table.unique_names([*self._taken, *wanted])[len(self._taken) :]
        self._taken.update(wanted)
        parts = [part.alias(name) for part, name in zip(parts, wanted, strict=True)]
        for part in parts:
            self._numbers[part.name], self._columns[part.name] = part.cast(float), column
        return parts

    def _as_number(self, column: Column, numbers: pl.Series) -> Column:
        if names.is_like(numbers.name, names.DATE):
            sample = sample_of(numbers).drop_nulls().cast(str).str.strip_suffix(".0")
            is_compact = sample.str.contains(r"^(19|20)\d{6}$").all()  # Such as 20240131.
            if is_compact and mostly(times.date_seconds(sample, "ymd").is_not_null()):
                return replace(column, kind=Kind.DATETIME, date_order="ymd")
        return replace(column, kind=Kind.NUMBER)

    def _as_text(self, column: Column, cells: pl.Series) -> Column:
        sample = filled_texts(cells)
        if sample.is_empty():
            return replace(column, kind=Kind.TEXT)
        if _holds_truth_values(sample):
            return replace(column, kind=Kind.BOOLEAN)
        if sample.str.contains("[0-9]").any() and (
            found := self._with_digits(column, cells, sample)
        ):
            return found
        if column.is_json and sample.str.contains(r"^[\[{]").any():
            return replace(column, kind=Kind.NESTED)
        return replace(column, kind=Kind.CATEGORY if variety(cells) < 0.9 else Kind.TEXT)

    def _with_digits(self, column: Column, cells: pl.Series, sample: pl.Series) -> Column | None:
        """The column as degrees, places, vectors or times, if its texts are one of those."""
        name = cells.name
        if places.holds_degrees(sample, is_named_as_axis=name in self._map_axes):
            self._numbers[name] = places.parse_degrees(cells)
            axis = places.axis_of_letters(sample)
            return replace(
                column, kind=Kind.NUMBER, role=column.role or (Role(axis) if axis else None)
            )
        if name in self._map_axes:  # Such as 11.5 O, which is east in German and west in Spanish.
            return replace(column, kind=Kind.POSITION)
        is_on_the_sky = len(self._sky_axes) == 2 and name in self._sky_axes
        if is_on_the_sky and places.holds_degrees(sample, is_named_as_axis=True):
            is_hours = name == self._sky_axes[0] and not sample.str.contains("[°d]").any()
            self._numbers[name] = places.parse_degrees(cells) * (15 if is_hours else 1)
            return replace(column, kind=Kind.NUMBER)
        letters = sample.str.extract(_NUMBER_AND_LETTER, 2)
        if letters.n_unique() == 1 and letters[0]:  # Newtons or watts, then.
            number = cells.cast(str).str.strip_chars().str.extract(rf"^(\S+?) ?{letters[0]}$")
            self._numbers[name] = parse_numbers(number, self._table)
            self._notes.append(f"The unit {letters[0]!r} was left off the numbers in: {name}.")
            return replace(column, kind=Kind.NUMBER)
        if found := places.parse_places(sample, cells):
            if not (self._position or self._map_axes):
                self._take_places(name, found)
            return replace(column, kind=Kind.POSITION)
        if vectors.holds_vectors(sample) and (
            parts := vectors.spread(vectors.parse_vectors(cells))
        ):
            self._made += self._add(parts, Column(Kind.NUMBER, made_from=name))
            return replace(column, kind=Kind.VECTOR)
        if times.is_duration(sample):
            return replace(column, kind=Kind.DURATION)
        if (order := times.find_date_order(sample, cells)) is not None:
            return replace(column, kind=Kind.DATETIME, date_order=order)
        return None

    def _take_places(self, name: str, found: places.Places) -> None:
        in_degrees = Position("", "", crs=found.crs).is_geographic
        titles = ("longitude", "latitude", "height") if in_degrees else "xyz"
        axes = [
            axis.alias(f"{name} {title}") for axis, title in zip(found.axes, titles, strict=False)
        ]
        self._made += (axes := self._add(axes, Column(Kind.NUMBER, made_from=name)))
        self._position = Position(*(axis.name for axis in axes), crs=found.crs)


def _lettered_axes(table: Table) -> set[str]:
    """Two neighbouring columns, such as those of 48.1 S and 11.5 W, that are one position."""
    import polars as pl

    first = table.cells.select(pl.selectors.string()).head(1)
    if not 2 <= first.width <= 100:
        return set()
    letters = first.select(pl.all().str.strip_chars().str.extract(_NUMBER_AND_LETTER, 2))
    for pair in pairwise(letters):
        found = {each[0] for each in pair}
        # Under names, N and W are more likely newtons and watts.
        is_unnamed = names.is_like(pair[0].name, names.UNNAMED)
        if found & set("NSZ") and found & set("EO" + "W" * (is_unnamed or "Z" in found)):
            return {each.name for each in pair}
    return set()


def _holds_truth_values(sample: pl.Series) -> bool:
    words = set(sample.str.to_lowercase().unique())
    pairs = ({"true", "false"}, {"yes", "no"})
    return any(words <= pair for pair in pairs) or words in ({"t", "f"}, {"y", "n"})


def _kind_of_type(dtype: pl.DataType) -> Kind:
    import polars as pl

    if dtype in (pl.Date, pl.Datetime):
        return Kind.DATETIME
    if dtype.is_temporal():
        return Kind.DURATION
    if dtype.is_nested():
        return Kind.NESTED
    return Kind.BOOLEAN if dtype == pl.Boolean else Kind.TEXT
