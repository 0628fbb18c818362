"""Working out what each column holds, and making numbers of degrees, places and vectors."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from densiscope.api import Column, Kind, Position, Role, Table, checkpoint
from densiscope.columns import name_hints, places, time_texts, vectors
from densiscope.columns.cell_samples import filled_texts, mostly, sample_of, variety
from densiscope.columns.clocks import may_be_clock, with_clocks
from densiscope.columns.codes import holds_codes
from densiscope.columns.times import SPREADSHEET_DAYS, are_spreadsheet_days, unix_ticks_per_second

if TYPE_CHECKING:
    import polars as pl

TRUTH = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
_NUMBER_AND_LETTER = r"^([-+]?[0-9]*[.,]?[0-9]+) ?([NSEWOZ])$"


def with_kinds(table: Table) -> Table:
    """The table with a kind for every column, and a column for each number inside a cell."""
    reading = _Reading(table)
    for cells in table.cells:
        reading.take(cells)
    found = reading.finished()
    declared = {name for name, column in table.columns.items() if column.kind}
    return with_clocks(found, set(found.columns) - declared)


def kind_of_words(cells: pl.Series) -> Kind:
    """A category if the cells repeat, and text if nearly all differ."""
    return Kind.CATEGORY if variety(cells) < 0.9 else Kind.TEXT


def compact_date_order(numbers: pl.Series) -> str | None:
    """The order of dates such as 20240131, 20240131093000 or 31012024, or None for other numbers.

    It is "" if the day and the month could swap.
    """
    sample = sample_of(numbers.drop_nulls())
    texts = sample.filter(sample > 0).cast(str).str.strip_suffix(".0")
    if mostly(texts.str.contains(r"^\d{3,4}(19|20)\d\d$")):
        return time_texts.find_date_order(texts, numbers.unique().cast(int, strict=False))
    is_compact = mostly(texts.str.contains(r"^(1[89]|20)\d{6}(\d{4}|\d{6})?$"))
    is_valid = is_compact and mostly(time_texts.parse_times(texts, "ymd").utc.is_not_null())
    return "ymd" if is_valid else None


def parse_numbers(texts: pl.Series, table: Table) -> pl.Series:
    """Trimmed texts as Float64, under the table's decimal mark, with null for what is no number."""
    if table.options.get("decimal") == ",":
        texts = texts.str.replace_many({".": "?", ",": "."})
    return texts.cast(float, strict=False)


class _Reading:
    """Works out the kind of each column in turn, and collects the columns of the new table."""

    def __init__(self, table: Table) -> None:
        self._table, self._position, self._notes = table, table.position, list(table.notes)
        self._numbers = {column.name: column for column in table.numbers}
        self._taken = set(table.cells.columns)
        pairs = name_hints.map_pairs(table.cells.columns, glued=False)
        self._map_axes = {name for pair in pairs for name in pair}
        self._map_axes |= _lettered_axes(table)
        self._sky_axes = name_hints.sky_axes(table.cells.columns)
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
            column = self._as_number(column, cells)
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

    def _as_number(self, column: Column, cells: pl.Series) -> Column:
        """Return the kind of a column that was read as numbers: number, date or code."""
        name, numbers = cells.name, self._numbers[cells.name]
        if column.role in (None, Role.TIMESTAMP):
            is_named = any(
                name_hints.is_like(name, each)
                for each in (name_hints.DATE, name_hints.TIMESTAMP, name_hints.TIME)
            )
            if is_named and (order := compact_date_order(numbers)) is not None:
                return replace(column, kind=Kind.DATETIME, date_order=order)
            if name_hints.is_like(name, name_hints.PLAIN_DATE) and are_spreadsheet_days(numbers):
                return replace(column, kind=Kind.DATETIME, date_order=SPREADSHEET_DAYS)
            if ticks := _ticks_of_unix_times(numbers, is_named=is_named or bool(column.role)):
                return replace(column, kind=Kind.DATETIME, ticks_per_second=ticks)
        # A reader takes the 45m among cells such as 1h 30m for a number with a unit.
        has_unread_cells = numbers.null_count() > cells.null_count()
        if has_unread_cells and time_texts.is_duration_in_units(filled_texts(cells)):
            del self._numbers[name]
            return replace(column, kind=Kind.DURATION)
        is_quantity = name in self._table.features or name in self._map_axes
        if not is_quantity and holds_codes(cells, numbers) and not may_be_clock(name, self._table):
            del self._numbers[name]
            return replace(column, kind=kind_of_words(cells), is_code=True)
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
        return replace(column, kind=kind_of_words(cells))

    def _with_digits(self, column: Column, cells: pl.Series, sample: pl.Series) -> Column | None:
        """Return the column as degrees, places, vectors or times, or None for other texts."""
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
        # Always the same letter, so it is a unit such as N or W.
        if letters.n_unique() == 1 and letters[0]:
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
        is_clock = name_hints.is_like(name, name_hints.CLOCK) and not name_hints.is_like(
            name, name_hints.DATE
        )
        if time_texts.is_duration(sample, is_named_as_clock=is_clock):
            return replace(column, kind=Kind.DURATION)
        if (order := time_texts.find_date_order(sample, cells)) is not None:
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


def _ticks_of_unix_times(numbers: pl.Series, *, is_named: bool) -> int:
    """The ticks in a second if the column holds Unix times, or else 0.

    Without a name that speaks of time, the numbers must rise unevenly, as a log's times do.
    """
    name = numbers.name
    is_sure = name_hints.is_like(name, name_hints.TIMESTAMP) or name_hints.is_like(
        name, name_hints.DATE_LAST
    )
    if name_hints.is_like(name, name_hints.QUANTITY) and not is_sure:
        return 0
    if is_named:
        return unix_ticks_per_second(numbers)
    if len(numbers) < 10 or not (numbers[0] and numbers[0] >= 5e8):
        return 0
    of_ids = name_hints.ID, name_hints.ID_IF_ISSUED, name_hints.THING_NUMBERED
    steps = numbers.head(1000).diff().drop_nulls()
    rises = mostly(steps > 0) and (steps != 1).any() and sample_of(numbers).drop_nulls().is_sorted()
    is_time = rises and not any(name_hints.is_like(name, each) for each in of_ids)
    return unix_ticks_per_second(numbers) if is_time else 0


def _lettered_axes(table: Table) -> set[str]:
    """Return the names of two adjacent columns with hemisphere letters, as in 48.1 S and 11.5 W."""
    import polars as pl

    first = table.cells.select(pl.selectors.string()).head(1)
    if first.is_empty() or not 2 <= first.width <= 100:
        return set()
    letters = first.select(pl.all().str.strip_chars().str.extract(_NUMBER_AND_LETTER, 2))
    for pair in pairwise(letters):
        found = {each[0] for each in pair}
        # In named columns, N and W are more likely newtons and watts.
        is_unnamed = name_hints.is_like(pair[0].name, name_hints.UNNAMED)
        if found & set("NSZ") and found & set("EOW" if is_unnamed or "Z" in found else "EO"):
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
