"""The option `kinds`, by which the user overrules what a column was taken for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from densiscope.api import Column, InputError, Kind, Position, Role, Table
from densiscope.columns import name_hints, places, time_texts, units
from densiscope.columns.cell_samples import as_text, filled_texts
from densiscope.columns.column_choice import numbers_of, resolve
from densiscope.columns.kinds import compact_date_order, kind_of_words, parse_numbers
from densiscope.columns.roles import default_features
from densiscope.columns.times import (
    SPREADSHEET_DAYS,
    are_spreadsheet_days,
    doubtful_dates,
    unix_ticks_per_second,
)

if TYPE_CHECKING:
    import polars as pl

KINDS = "kinds"


class Choice(NamedTuple):
    """What a word of `kinds` makes of a column. A `kind` of None keeps the old kind."""

    label: str
    kind: Kind | None
    role: Role


CHOICES = {
    "number": Choice("Number", Kind.NUMBER, Role.FEATURE),
    "category": Choice("Category", Kind.CATEGORY, Role.FEATURE),
    "boolean": Choice("Yes or no", Kind.BOOLEAN, Role.FEATURE),
    "datetime": Choice("Date or time", Kind.DATETIME, Role.TIMESTAMP),
    "duration": Choice("Duration", Kind.DURATION, Role.FEATURE),
    "text": Choice("Text", Kind.TEXT, Role.UNUSED),
    "id": Choice("Identifier", Kind.TEXT, Role.ID),
    "name": Choice("Name of a row", Kind.TEXT, Role.NAME),
    "class": Choice("True class", None, Role.CLASS),
    "latitude": Choice("Latitude", Kind.NUMBER, Role.LATITUDE),
    "longitude": Choice("Longitude", Kind.NUMBER, Role.LONGITUDE),
    "x": Choice("Position x", Kind.NUMBER, Role.FEATURE),
    "y": Choice("Position y", Kind.NUMBER, Role.FEATURE),
    "z": Choice("Position z", Kind.NUMBER, Role.FEATURE),
    "ra": Choice("Right ascension", Kind.NUMBER, Role.RA),
    "dec": Choice("Declination", Kind.NUMBER, Role.DEC),
    "error": Choice("Measurement error", Kind.NUMBER, Role.ERROR),
    "unused": Choice("Not used", None, Role.UNUSED),
}
_SYNONYMS = {"date": "datetime", "time": "datetime", "timestamp": "datetime", "feature": "number"}
_PAIRS = (("longitude", "latitude"), ("ra", "dec"), ("x", "y"))
_ONE_COLUMN_EACH = ("name", "class")


def chosen_kinds(table: Table) -> dict[str, str]:
    """Return the kinds that the user chose for the table's columns, as a value for `kinds`."""
    return {
        name: column.chosen_kind for name, column in table.columns.items() if column.chosen_kind
    }


def kind_word(table: Table, name: str) -> str:
    """The word of `kinds` for what a column is now, or "" for vectors, shapes and lists."""
    column, position = table.columns[name], table.position
    if column.role in CHOICES and column.role is not Role.UNUSED:
        return column.role
    for axis in ("x", "y", "z") if position else ():
        if getattr(position, axis) == name:
            return axis
    if column.role is Role.UNUSED and column.kind not in (
        Kind.TEXT,
        Kind.VECTOR,
        Kind.POSITION,
        Kind.NESTED,
    ):
        return "unused"
    return column.chosen_kind or (column.kind if column.kind in CHOICES else "")


def with_chosen_kinds(table: Table, kinds: object) -> Table:
    """Return the table with the kinds that the user chose, or raise `InputError`."""
    words = _checked(table, kinds)
    if not words:
        return table
    has_usual_features = table.features == default_features(table)
    changed = table
    for name, word in words.items():
        changed = _with_column_as(changed, name, word)
    changed = _with_position(changed, table, words)
    if has_usual_features or changed.position != table.position:
        return replace(changed, features=default_features(changed))
    # The reader named the features, as it does for a matrix or a point cloud.
    dropped = {name for name, word in words.items() if CHOICES[word][1:] != CHOICES["number"][1:]}
    return replace(changed, features=tuple(n for n in table.features if n not in dropped))


def _checked(table: Table, kinds: object) -> dict[str, str]:
    """Validate `kinds`, and return it with exact column names and words from `CHOICES`."""
    if not isinstance(kinds, Mapping):
        raise InputError('kinds must map column names to kinds, as in {"zone": "id"}.')
    words = {}
    for given, kind in kinds.items():
        word = str(kind).strip().lower()
        if (word := _SYNONYMS.get(word, word)) not in CHOICES:
            raise InputError(
                f"{kind!r} is not a kind of column. The kinds are: {', '.join(CHOICES)}."
            )
        for name in (
            [given] if given in table.columns and word == "text" else resolve(table, [given])
        ):
            words[name] = word
    for word in (*_ONE_COLUMN_EACH, *(each for pair in _PAIRS for each in pair), "z"):
        if len(named := [name for name in words if words[name] == word]) > 1:
            raise InputError(
                f"Only one column can be {word}, and kinds names {' and '.join(named)}."
            )
    return words


def _with_column_as(table: Table, name: str, word: str) -> Table:
    import polars as pl

    old, (_, kind, role) = table.columns[name], CHOICES[word]
    numbers, columns = {each.name: each for each in table.numbers}, dict(table.columns)
    if kind is Kind.BOOLEAN and table.cells[name].dtype.is_temporal():
        raise _misfit(table, name, word)
    plain = Column(
        kind, role, made_from=old.made_from, name_in_file=old.name_in_file, is_json=old.is_json
    )
    if kind is None or (kind is old.kind and kind not in (Kind.CATEGORY, Kind.TEXT)):
        new = replace(old, role=role)
    elif kind is Kind.NUMBER:
        numbers[name] = _as_numbers(table, name)
        new = replace(plain, unit=units.symbol_of(name_hints.unit_in(name)))
    elif kind in (Kind.CATEGORY, Kind.TEXT):
        numbers.pop(name, None)
        new = replace(
            plain, kind=kind_of_words(table.cells[name]) if word == "id" else kind, is_code=True
        )
    else:
        new = _as_times(table, name, plain) if kind is Kind.DATETIME else plain
        new = replace(new, unit="" if kind is Kind.BOOLEAN else "s")
    for other, column in columns.items():
        if column.clock == name:
            columns[other] = replace(column, clock=None)
        if word in _ONE_COLUMN_EACH and column.role is role:
            columns[other] = replace(column, role=Role.UNUSED, chosen_kind="")
    columns[name] = replace(new, chosen_kind=word)
    in_order = (numbers[each] for each in columns if each in numbers)
    changed = replace(table, columns=columns, numbers=pl.DataFrame(in_order))
    is_measured = kind in (Kind.NUMBER, Kind.DATETIME, Kind.DURATION, Kind.BOOLEAN)
    if (
        is_measured
        and not doubtful_dates(changed, (name,))
        and not numbers_of(changed, name).count()
    ):
        raise _misfit(table, name, word)
    return changed


def _as_numbers(table: Table, name: str) -> pl.Series:
    if name in table.numbers:
        return table.numbers[name]
    if table.columns[name].kind not in (Kind.CATEGORY, Kind.TEXT, Kind.POSITION):
        return numbers_of(table, name).alias(name)
    texts = as_text(table.cells[name]).str.strip_chars()
    readings = parse_numbers(texts, table), places.parse_degrees(texts)
    return max(readings, key=lambda each: each.count())


def _as_times(table: Table, name: str, column: Column) -> Column:
    cells = table.cells[name]
    if name in table.numbers or table.columns[name].is_code:
        numbers = _as_numbers(table, name)
        if (order := compact_date_order(numbers)) is not None:
            return replace(column, date_order=order)
        if are_spreadsheet_days(numbers):
            return replace(column, date_order=SPREADSHEET_DAYS)
        if ticks := unix_ticks_per_second(numbers) or int((numbers >= 1e8).any()):
            return replace(column, ticks_per_second=ticks)
    if (
        not cells.dtype.is_nested()
        and (order := time_texts.find_date_order(filled_texts(cells), cells)) is not None
    ):
        return replace(column, date_order=order)
    raise _misfit(table, name, "datetime")


def _misfit(table: Table, name: str, word: str) -> InputError:
    first = table.cells[name].drop_nulls().first()
    example = "it is empty" if first is None else f"it has cells such as {str(first)[:40]!r}"
    return InputError(f"The column {name!r} cannot be read as {word}: {example}.")


def _with_position(table: Table, before: Table, words: Mapping[str, str]) -> Table:
    """Return the table with the position that the chosen kinds define, or with no position."""
    old = before.position
    axes = (
        {kind_word(before, n): n for n in (old.x, old.y, old.z) if n and n not in words}
        if old
        else {}
    )
    axes |= {word: name for name, word in words.items()}
    chosen = [pair for pair in _PAIRS if set(pair) & set(words.values())]
    pair = next(iter(chosen or [each for each in _PAIRS if set(each) <= set(axes)]), None)
    if pair is None:
        new = None
    else:
        x, y = (axes.get(word) or _partner(table, word, pair) for word in pair)
        new = Position(x, y, axes.get("z"), crs=Position.WGS84 if pair == _PAIRS[0] else None)
        if pair != ("x", "y") and not places.could_be_degrees(table.numbers[x], table.numbers[y]):
            raise InputError(
                f"{x!r} and {y!r} cannot be {' and '.join(pair)}: their values are not degrees."
            )
        if old and {x, y} == {old.x, old.y} and old.is_geographic == new.is_geographic:
            new = replace(old, x=x, y=y, z=new.z)
    if old and old.is_geometry and not (new and {new.x, new.y} == {old.x, old.y}):
        raise InputError(
            f"{old.x!r} and {old.y!r} hold the map's own geometry, so they stay its position."
        )
    columns = dict(table.columns)
    for name in (old.x, old.y) if old else ():
        if name not in words and not (new and name in (new.x, new.y)):
            columns[name] = replace(columns[name], role=Role.FEATURE, chosen_kind="")
    for name, word in zip((new.x, new.y), pair, strict=True) if new and pair else ():
        columns[name] = replace(columns[name], role=CHOICES[word].role)
    return replace(table, position=new, columns=columns)


def _partner(table: Table, word: str, pair: tuple[str, str]) -> str:
    """Find, by its name, the column for the coordinate of a pair that the user did not choose."""
    free = [name for name in table.numbers.columns if not table.columns[name].chosen_kind]
    if len(found := name_hints.named_as_axis(free, word)) != 1:
        raise InputError(f"A position needs {' and '.join(pair)}. Say which column is {word} too.")
    return found[0]
