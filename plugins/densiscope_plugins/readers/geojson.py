"""GeoJSON points, with their properties."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from densiscope.api import InputError, Reader, Table, checkpoint, hookimpl, require_memory, stage
from densiscope_plugins.readers._text import ENCODING, Text

if TYPE_CHECKING:
    import polars as pl

_NUMBER = {int, float}


class _Features:
    """Takes each feature apart as the parser finishes it, which keeps memory low."""

    def __init__(self, expected: int) -> None:
        self.expected = max(expected, 1)
        self.count = 0
        self.axes: tuple[list[Any], ...] = ([], [], [])
        self.ids: list[Any] = []
        self.properties: dict[str, list[Any]] = {}

    def take(self, item: dict[str, Any]) -> object:
        if item.get("type") != "Feature" and not ("geometry" in item and "properties" in item):
            return item
        if not self.count % 2000:
            checkpoint(min(self.count / self.expected, 1))
            require_memory(len(self.properties) * self.expected * 24, "Reading the features")
        for axis, value in zip(self.axes, _position(item.get("geometry")), strict=True):
            axis.append(value)
        self.ids.append(item.get("id"))
        if isinstance(properties := item.get("properties"), dict):
            for name, value in properties.items():
                column = self.properties.setdefault(name, [])
                if len(column) < self.count:
                    column += [None] * (self.count - len(column))
                column.append(value)
        self.count += 1
        return None


def read(path: Path, encoding: str | None = None) -> Table:
    import polars as pl

    text = Text(path, encoding)
    source = "".join(text.blocks())
    stage("Reading features")
    features = _Features(source.count('"Feature"'))
    try:
        document = json.loads(source, object_hook=features.take, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None
    x, y, z = features.axes
    lacking = x.count(None)
    if lacking == features.count:
        raise InputError(f"{path.name} has no GeoJSON features that are points.")
    listed = document.get("features") if isinstance(document, dict) else document
    if isinstance(listed, list) and any(listed):
        at = next(at for at, item in enumerate(listed, 1) if item)
        raise InputError(f"Item {at:,} among the features of {path.name} is not a Feature.")
    # Before RFC 7946 a file could name a projection, whose coordinates are not degrees.
    crs = str(document.get("crs") or "") if isinstance(document, dict) else ""
    degrees = not crs or any(code in crs for code in ("CRS84", "4326", "4269", "4258"))
    names = ("longitude", "latitude", "altitude") if degrees else ("x", "y", "z")
    own = zip((*names, "id"), (x, y, z, features.ids), strict=True)
    columns = [(name, values) for name, values in own if values.count(None) < len(values)]
    columns += features.properties.items()
    unique = Table.unique_names(name.encode(errors="replace").decode() for name, _ in columns)
    series = (_series(values, features.count) for _, values in columns)
    cells = pl.DataFrame(dict(zip(unique, series, strict=True)))
    numbers = Table.from_frame(cells).numbers
    # A property is still numeric when some features give it as text, such as "n/a".
    mixed = cells.select(pl.selectors.string().cast(pl.Float64, strict=False))
    numeric = [column for column in mixed if column.count() * 2 > cells[column.name].count()]
    note = f"Features that are not points, and so have no coordinates: {lacking:,}."
    return text.described(
        Table(cells, numbers.hstack(numeric), features=names[:2], notes=(note,) if lacking else ())
    )


def _position(geometry: Any) -> tuple[float | None, ...]:
    try:
        at = geometry["coordinates"]
        if geometry["type"] == "MultiPoint" and len(at) == 1:
            at = at[0]
        return float(at[0]), float(at[1]), None if at[2:3] in ([], [None]) else float(at[2])
    except (TypeError, ValueError, LookupError, OverflowError):
        return None, None, None


def _series(values: list[Any], length: int) -> pl.Series:
    import polars as pl

    checkpoint()
    values += [None] * (length - len(values))
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds in ({int}, {bool}, {str}):
            return pl.Series(values)
        if kinds and kinds <= _NUMBER:
            return pl.Series(values, dtype=pl.Float64)
    except (TypeError, OverflowError, UnicodeError):
        pass  # Too large for a column of that type, so it is kept as text.
    texts = (
        v if v is None or type(v) is str else json.dumps(v, ensure_ascii=False) for v in values
    )
    return pl.Series(
        [text and text.encode(errors="replace").decode() for text in texts], dtype=pl.String
    )


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [Reader("geojson", read, (".geojson", ".json"), label="GeoJSON", parameters=(ENCODING,))]
