"""A table from JSON values, in the shapes that programs write tables in."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from densiscope.api import Column, InputError, Table, checkpoint, require_memory
from densiscope_plugins.readers.shared.typed_table import typed_table

_GEOMETRY_TYPES = (
    *("Point", "LineString", "Polygon"),
    *("MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"),
)
_USUAL_KEYS = ("data", "records", "results", "rows", "items", "features")
_MOST_ITEMS_IN_AN_ENVELOPE = 3
_FEWEST_KEYED_ROWS = 6


class Fields:
    """Collects records that need not all have the same keys, as a list of values for each key."""

    def __init__(self, expected: int) -> None:
        self.expected, self.count = max(expected, 1), 0
        self.values: dict[str, list[Any]] = {}

    def add(self, record: Iterable[tuple[str, Any]]) -> None:
        if not self.count % 2000:
            checkpoint(min(self.count / self.expected, 1))
            require_memory(len(self.values) * self.expected * 24, "Reading the records")
        for name, value in record:
            column = self.values.setdefault(name, [])
            if len(column) != self.count:
                while len(column) > self.count:  # As with a key "a.b" beside a b inside an a.
                    column = self.values.setdefault(name := f"{name}_2", [])
                column += [None] * (self.count - len(column))
            column.append(value)
        self.count += 1


def table_of_records(document: Any, file_name: str) -> Table:
    records, notes = _find_records(document), []
    if isinstance(document, list) and _is_envelope(document):
        records, document = None, {f"item {at}": item for at, item in enumerate(document, 1)}
    if records is None and isinstance(document, dict):
        # An answer from a web service has its records under some key, among other things.
        place, records = max(
            _lists_in(document),
            key=lambda each: (each[0].endswith(_USUAL_KEYS), len(each[1])),
            default=("", None),
        )
        notes.append(f"The rows are those under {place!r}.")
    if records is None:
        raise InputError(f"{file_name} holds no list of records and no GeoJSON features.")
    fields = _fields_of(records, ())
    # A field that has both points and other geometries must stay one column.
    mixed = [
        name
        for name, values in fields.values.items()
        if f"{name}.longitude" in fields.values and any(map(is_geometry, values))
    ]
    if mixed:
        fields = _fields_of(records, mixed)
    if not fields.values:
        raise InputError(f"{file_name} has no rows of data.")
    columns, json_places = json_columns(list(fields.values.items()), fields.count)
    table = with_quoted_numbers(typed_table(columns))
    described = {
        name: Column(
            name_in_file=None if name == column.name else column.name,
            is_json=at in json_places,
        )
        for at, (name, column) in enumerate(zip(table.cells.columns, columns, strict=True))
    }
    return replace(table, columns=described, notes=tuple(notes))


def json_columns(
    columns: list[tuple[str, list[Any]]], length: int
) -> tuple[list[pl.Series], set[int]]:
    """A series for each name and its JSON values, and the places of those that became JSON text.

    A column of mixed or nested values becomes text.
    """
    found, json_places = [], set()
    for name, values in columns:
        series, is_json = _series(values + [None] * (length - len(values)))
        found.append(series.alias(name.encode(errors="replace").decode()))
        if is_json:
            json_places.add(len(found) - 1)
    return found, json_places


def with_quoted_numbers(table: Table) -> Table:
    """The table with numbers for each column whose numbers are in quotes, or stand beside "n/a"."""
    texts = table.cells.select(pl.selectors.string().cast(pl.Float64, strict=False))
    numeric = [column for column in texts if column.count() * 2 > table.cells[column.name].count()]
    return replace(table, numbers=pl.DataFrame([*table.numbers, *numeric]))


def is_geometry(value: Any) -> bool:
    """Whether a JSON value is a GeoJSON geometry."""
    if not isinstance(value, dict) or value.get("type") not in _GEOMETRY_TYPES:
        return False
    member = "geometries" if value["type"] == "GeometryCollection" else "coordinates"
    return isinstance(value.get(member), list)


def _fields_of(records: list[Any], kept_whole: Collection[str]) -> Fields:
    fields = Fields(len(records))
    for record in records:
        fields.add(_flattened(record, kept_whole))
    return fields


def _find_records(document: Any) -> list[Any] | None:
    """The rows of a document that is a table as a whole."""
    if isinstance(document, list):
        head, *body = document or [None]
        is_header = isinstance(head, list) and all(map(_is_word, head))
        if is_header and body and not all(map(_is_word, _cells_of(body[0]))):
            return [
                dict(zip(Table.unique_names(head), _cells_of(row), strict=False)) for row in body
            ]
        return document
    if not isinstance(document, dict) or not document:
        return None
    if all(isinstance(document.get(key), list) for key in ("columns", "data")):
        names = Table.unique_names(map(str, document["columns"]))
        return [dict(zip(names, _cells_of(row), strict=False)) for row in document["data"]]
    parts = list(document.values())
    if not all(isinstance(part, list | dict) and part for part in parts):
        return None
    if any(isinstance(cell, dict) for part in parts for cell in _cells_of(part)[:1]):
        return None
    if all(isinstance(part, dict) and all(map(str.isdecimal, part)) for part in parts):
        rows = dict.fromkeys(row for part in parts for row in part)  # As pandas writes columns.
        return [{name: part.get(row) for name, part in document.items()} for row in rows]
    if all(isinstance(part, dict) for part in parts):
        return [{"": key, **part} for key, part in document.items()]
    if all(isinstance(part, list) for part in parts) and len(set(map(len, parts))) == 1:
        is_numeric = all(type(part[0]) in (int, float) for part in parts)
        if is_numeric and len(parts) > len(parts[0]) and len(parts) >= _FEWEST_KEYED_ROWS:
            return [[key, *vector] for key, vector in document.items()]
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def _is_envelope(document: list[Any]) -> bool:
    """Whether a short list is a wrapper: an object of metadata first, and the records last."""
    is_short = 1 < len(document) <= _MOST_ITEMS_IN_AN_ENVELOPE
    return is_short and isinstance(document[0], dict) and isinstance(document[-1], list)


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and not re.fullmatch(r"[-+]?[0-9.]+", cell)


def _cells_of(row: Any) -> list[Any]:
    return row if isinstance(row, list) else list(row.values()) if isinstance(row, dict) else [row]


def _lists_in(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each list of records or of rows inside an object, with the keys that lead to it."""
    for key, item in value.items():
        if isinstance(item, dict):
            are_columns = all(isinstance(part, list) for part in item.values())
            if are_columns and (records := _find_records(item)):
                yield prefix + key, records
            yield from _lists_in(item, f"{prefix}{key}.")
        elif isinstance(item, list) and item and isinstance(item[0], dict | list):
            yield prefix + key, item


def _flattened(
    record: Any, kept_whole: Collection[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """A record's fields, with those of an inner object named as in `place.lat`.

    A GeoJSON point gives its coordinates, unless its field is in `kept_whole`.
    """
    if not isinstance(record, dict):
        yield from ((f"column {at}", cell) for at, cell in enumerate(_cells_of(record), 1))
        return
    for key, value in record.items():
        if not isinstance(value, dict) or prefix + key in kept_whole:
            yield prefix + key, value
        elif value.get("type") == "Point" and "coordinates" in value:
            axes = (f"{prefix}{key}.{axis}" for axis in ("longitude", "latitude", "altitude"))
            yield from zip(axes, _cells_of(value["coordinates"]), strict=False)
        elif is_geometry(value):
            yield prefix + key, value
        else:
            yield from _flattened(value, kept_whole, f"{prefix}{key}.")


def _series(values: list[Any]) -> tuple[pl.Series, bool]:
    """The values in their own type if they have one, and whether they became JSON text."""
    checkpoint()
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds in ({int}, {bool}, {str}):
            return pl.Series(values), False
        if kinds and kinds <= {int, float}:
            return pl.Series(values, dtype=pl.Float64), False
    except (TypeError, OverflowError, UnicodeError):
        pass  # Too large for a column of that type, so it is kept as text.
    texts = (
        v if v is None or type(v) is str else json.dumps(v, ensure_ascii=False) for v in values
    )
    cleaned = [text and text.encode(errors="replace").decode() for text in texts]
    return pl.Series(cleaned, dtype=pl.String), bool(kinds - {str})
