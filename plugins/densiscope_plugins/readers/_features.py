"""A table from GeoJSON features: their coordinates, ids, shapes and properties."""

from dataclasses import replace
from typing import Any

from densiscope.api import InputError, Kind, Position, Role, Table
from densiscope_plugins.readers._records import Fields, table_of_columns


class Features:
    """Takes each feature apart as the parser finishes it, which keeps memory low."""

    def __init__(self, expected: int) -> None:
        self._properties = Fields(expected)
        self._axes: tuple[list[Any], ...] = ([], [], [])
        self._ids: list[Any] = []
        self._shapes: list[Any] = []  # Of the features that are more than a plain point.

    @property
    def count(self) -> int:
        return self._properties.count

    def take(self, item: dict[str, Any]) -> object:
        """Keep a feature and return None, or return any other object as it is."""
        if item.get("type") != "Feature" and not ("geometry" in item and "properties" in item):
            return item
        geometry: Any = item.get("geometry")
        properties = item.get("properties")
        point = _point_of(geometry)
        for axis, value in zip(self._axes, point, strict=True):
            axis.append(value)
        is_plain = (
            point[0] is not None
            and geometry["type"] == "Point"
            and len(geometry["coordinates"]) < 4
        )
        self._shapes.append(geometry if isinstance(geometry, dict) and not is_plain else None)
        self._ids.append(item.get("id"))
        self._properties.add(properties.items() if isinstance(properties, dict) else ())
        return None

    def table(self, document: Any, file_name: str) -> Table:
        """The features as a table. `document` is what the parser returned."""
        x, y, z = self._axes
        lacking = x.count(None)
        listed = document.get("features") if isinstance(document, dict) else document
        if isinstance(listed, list) and any(listed):
            at = next(at for at, item in enumerate(listed, 1) if item)
            raise InputError(f"Item {at:,} among the features of {file_name} is not a Feature.")
        position = Position("x", "y", crs=_crs_of(document, y), is_geometry=True)
        axes = ("longitude", "latitude", "altitude") if position.is_geographic else ("x", "y", "z")
        own = zip((*axes, "id", "geometry"), (x, y, z, self._ids, self._shapes), strict=True)
        columns = {
            name: values
            for name, values in own
            if name in axes[:2] or values.count(None) < self.count
        }
        shape = [("geometry", columns.pop("geometry"))] if "geometry" in columns else []
        table = table_of_columns(
            [*columns.items(), *self._properties.values.items(), *shape], self.count
        )
        position = replace(
            position,
            x=axes[0],
            y=axes[1],
            z=axes[2] if axes[2] in columns else None,
            id="id" if "id" in columns else None,
            shape=table.cells.columns[-1] if shape else None,
        )
        if lacking == self.count:  # With no values, the two columns were taken for text.
            typed = Table.from_frame(table.cells.cast(dict.fromkeys(axes[:2], float)))
            table = replace(table, cells=typed.cells, numbers=typed.numbers)
        described = dict(table.columns)
        if position.id:
            described[position.id] = replace(described[position.id], role=Role.ID)
        if position.shape:
            described[position.shape] = replace(described[position.shape], kind=Kind.POSITION)
        notes = [f"Features that are not points, and so have no coordinates: {lacking:,}."] * bool(
            lacking
        )
        if not position.unit:
            notes.append(Table.NO_CRS)
        features = axes[:2] if lacking < self.count else ()
        return replace(
            table, position=position, features=features, columns=described, notes=tuple(notes)
        )


def _crs_of(document: Any, latitudes: list[float | None]) -> str | None:
    """Before RFC 7946 a file could name its coordinate system. Without one it is in degrees."""
    crs = document.get("crs") if isinstance(document, dict) else None
    named = crs.get("properties") if isinstance(crs, dict) else None
    if not isinstance(named, dict):
        beyond_the_poles = sum(abs(value or 0) > 90 for value in latitudes[:1000])
        return Position.WGS84 if beyond_the_poles * 2 < len(latitudes[:1000]) else None
    name = str(named.get("name") or f"EPSG:{named.get('code')}")
    return Position.WGS84 if name.endswith(("CRS84", ":4326")) else name


def _point_of(geometry: Any) -> tuple[float | None, ...]:
    """The x, y and z of a single point, with None for what it lacks."""
    try:
        at = geometry["coordinates"]
        if geometry["type"] == "MultiPoint" and len(at) == 1:
            at = at[0]
        return float(at[0]), float(at[1]), None if at[2:3] in ([], [None]) else float(at[2])
    except (TypeError, ValueError, LookupError, OverflowError):
        return None, None, None
