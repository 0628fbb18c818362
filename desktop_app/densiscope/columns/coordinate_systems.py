"""Checking a table's coordinate system against its values, and settling the unit of z."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Column, Flags, Floats, Kind, Position, Role, Table
from densiscope.columns.name_hints import unit_in
from densiscope.columns.units import length_ratio, symbol_of

if TYPE_CHECKING:
    from pyproj import CRS

_ROWS_CHECKED = 2000
# Projections are used well beyond their official areas: polar grids by up to 30 degrees.
_DEGREES_BEYOND_AREA = 35
_HALF_EARTH_RADIUS = 3.2e6  # In metres. The deepest earthquakes are far above this.
_SAME_LENGTH = 1e-5  # The two kinds of foot differ by less.


def with_declared_system(table: Table) -> Table:
    """Drop a declared coordinate system that the values contradict, and scale z like x and y."""
    position = table.position
    if not position:
        return table
    if contradiction := _contradiction(table, position):
        note = (
            f"The file declares the coordinate system {_system(position).name}, which cannot be "
            f"true: {contradiction}. It was ignored."
        )
        features = table.features
        if position.z and features == (position.x, position.y) and not position.is_geometry:
            features += (position.z,)  # It was left out only because x and y were angles.
        notes = (*table.notes, note, Table.NO_CRS)
        table = replace(table, position=replace(position, crs=None), features=features, notes=notes)
    return with_heights_to_scale(table, _declared_height_unit(table, position))


def with_heights_to_scale(table: Table, height_unit: str) -> Table:
    """Set the unit of z. If x and y have another unit, cluster on a copy of z converted to it."""
    position = table.position
    if not (position and position.z and height_unit):
        return table
    z = position.z
    columns = {**table.columns, z: replace(table.columns.get(z, Column()), unit=height_unit)}
    across = position.unit or columns.get(position.x, Column()).unit
    ratio = length_ratio(height_unit, across)
    if abs(ratio - 1) < _SAME_LENGTH and z in table.features and symbol_of(across):
        columns[z] = replace(columns[z], unit=symbol_of(across))
    if abs(ratio - 1) < _SAME_LENGTH or z not in table.features:
        return replace(table, columns=columns)
    name = Table.unique_names([*table.cells.columns, f"{z} in {across}"])[-1]
    heights = (table.numbers[z] * ratio).alias(name)
    columns[name] = Column(Kind.NUMBER, Role.FEATURE, unit=symbol_of(across), made_from=z)
    return replace(
        table,
        cells=table.cells.with_columns(heights),
        numbers=table.numbers.with_columns(heights),
        columns=columns,
        features=tuple(name if each == z else each for each in table.features),
        notes=(*table.notes, _scaling_note(z, name)),
    )


def with_heights_under_new_system(table: Table, before: Table) -> Table:
    """Settle z again after `crs` has replaced the coordinate system that `before` had."""
    position = table.position
    if not (position and position.z):
        return table
    z, features = position.z, table.features
    if copy := table.scaled_z:
        features = tuple(z if name == copy else name for name in features)
        table = replace(
            table,
            cells=table.cells.drop(copy),
            numbers=table.numbers.drop(copy),
            columns={name: column for name, column in table.columns.items() if name != copy},
            notes=tuple(note for note in table.notes if note != _scaling_note(z, copy)),
        )
    old = before.position
    was_geographic = old and old.is_geographic and old.z == z
    if position.is_geographic and z in features:
        features = position.x, position.y
    elif was_geographic and not (position.is_geographic or position.is_geometry or z in features):
        features += (z,)
    # A unit that z only shared with x and y came from the old system, and goes with it.
    old_unit = before.columns[z].unit
    own_unit = "" if old_unit == before.columns[position.x].unit else old_unit
    unit = symbol_of(unit_in(z)) or _vertical_unit(position) or own_unit or _usual_unit(position)
    return with_heights_to_scale(replace(table, features=features), unit)


def metres_per_z(table: Table | None, position: Position) -> float:
    """The factor that turns z into a height in metres. It is negative if z is a depth."""
    if not position.z:
        return 1.0
    axis = _system(position).axis_info[2:] if position.unit else []
    sign = -1.0 if axis and axis[0].direction == "down" else 1.0
    unit = table.columns.get(position.z, Column()).unit if table else ""
    if unit := unit or system_height_unit(position):
        return sign * length_ratio(unit, "m")
    # A rare unit, such as the Indian yard, has no symbol.
    return sign * _system(position).axis_info[-1].unit_conversion_factor if position.unit else 1.0


def system_height_unit(position: Position) -> str:
    """The unit of z that the position's coordinate system states or implies."""
    return _vertical_unit(position) or _usual_unit(position)


def is_geocentric(position: Position) -> bool:
    """Whether x, y and z are measured from the centre of the Earth."""
    return bool(position.unit) and not position.is_geographic and _system(position).is_geocentric


def geocentric_degrees(position: Position, x: Floats, y: Floats, z: Floats) -> list[Floats]:
    """The longitudes and the latitudes of geocentric points."""
    from pyproj import Transformer

    to_degrees = Transformer.from_crs(_system(position), Position.WGS84, always_xy=True)
    return list(to_degrees.transform(x, y, z)[:2])


def _scaling_note(z: str, copy: str) -> str:
    return f"{z} has another unit than x and y, so {copy!r} is clustered in its place."


def _declared_height_unit(table: Table, position: Position) -> str:
    declared = table.columns.get(position.z or "", Column()).unit
    return declared or _vertical_unit(position)


def _vertical_unit(position: Position) -> str:
    """The symbol for the unit of the coordinate system's third axis, or "" if it has none."""
    if not position.unit or position.crs == Position.WGS84:
        return ""
    axes = _system(position).axis_info
    return symbol_of(axes[2].unit_name) if len(axes) > 2 else ""


def _usual_unit(position: Position) -> str:
    """The unit of heights where nothing declares it: that of x and y, or metres beside angles."""
    is_angle = position.is_geographic or (position.unit and _system(position).is_geographic)
    return "m" if is_angle else symbol_of(position.unit)


def _system(position: Position) -> CRS:
    return _parsed(position.crs)


@cache
def _parsed(crs: str) -> CRS:
    from pyproj import CRS

    return CRS.from_user_input(crs)


def _contradiction(table: Table, position: Position) -> str:
    """Why the values cannot be in the declared system, or "" if they can."""
    if not position.unit:
        return ""
    names = [
        name for name in (position.x, position.y, position.z) if name and name in table.numbers
    ]
    points = table.numbers[names].gather_every(1 + len(table) // _ROWS_CHECKED).to_numpy()
    # (0, 0) often stands for no position, and so is no evidence.
    points = points[np.isfinite(points[:, :2]).all(axis=1) & points[:, :2].any(axis=1)]
    x, y = points[:, 0], points[:, 1]
    if position.is_geographic:
        is_off_globe = (np.abs(x) > 360) | (np.abs(y) > 90)
        # A map's features may have stand-ins such as 999 for no position. A cloud's do not.
        allowed = len(x) * (0.2 if position.is_geometry else 0.01)
        return "its values are too large for degrees" if is_off_globe.sum() > allowed else ""
    system = _system(position)
    if system.is_geocentric:
        radii = np.linalg.norm(points, axis=1) * system.axis_info[0].unit_conversion_factor
        is_deep = points.shape[1] == 3 and _most(radii < _HALF_EARTH_RADIUS)
        return "the points would lie deep inside the Earth" if is_deep else ""
    return _projection_contradiction(system, x, y) if system.is_projected else ""


def _projection_contradiction(system: CRS, x: Floats, y: Floats) -> str:
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    system = system.sub_crs_list[0] if system.is_compound else system
    system = system.source_crs if system.is_bound and system.source_crs else system
    try:
        to_degrees = Transformer.from_crs(system, system.geodetic_crs, always_xy=True)
        longitudes, latitudes = to_degrees.transform(x, y)
    except ProjError:  # The projection has no inverse, so nothing can be checked.
        return ""
    if _most(~np.isfinite(longitudes + latitudes)):
        return "its values lie outside that projection"
    area = system.area_of_use
    if not area and (code := system.to_json_dict().get("id")):  # WKT 1 has only the code.
        known = Position("", "", crs=f"{code['authority']}:{code['code']}")
        area = CRS(known.crs).area_of_use if known.unit else None
    if not area:
        return ""
    width = (area.east - area.west) % 360 or 360

    def is_near_area(east: Floats, north: Floats, margin: float) -> Flags:
        is_across = (east - area.west + margin) % 360 <= width + 2 * margin
        return np.asarray(
            is_across & (area.south - margin <= north) & (north <= area.north + margin)
        )

    # In a system for the whole world, any small numbers would pass for degrees in its area.
    if width < 180 and _most((np.abs(x) <= 360) & is_near_area(x, y, 0)):
        return "its values are longitudes and latitudes"
    if _most(~is_near_area(longitudes, latitudes, _DEGREES_BEYOND_AREA)):
        return "the points would lie far from the area that it is for"
    return ""


def _most(flags: Flags) -> bool:
    return bool(2 * np.count_nonzero(flags) > len(flags))
