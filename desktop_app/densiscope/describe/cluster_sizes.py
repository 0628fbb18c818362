"""The cluster table's columns of area, volume and density."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from densiscope.api import NOISE, Floats, Ints, Kind, Position, Role
from densiscope.columns.column_choice import common_unit
from densiscope.columns.coordinate_systems import is_geocentric
from densiscope.columns.units import EARTH_RADIUS
from densiscope.describe.clustered_table import Clustered
from densiscope.describe.outlines import areas_in_plane, areas_on_globe, outlined_axes
from densiscope.describe.volumes import hull_volumes

_SQUARE_KILOMETRES = (EARTH_RADIUS / 1000) ** 2  # In a steradian


class Size(NamedTuple):
    """A column of the cluster table: a value for each cluster, for the noise and for all rows."""

    title: str
    unit: str
    values: Floats


def size_columns(clustered: Clustered, outlined: Position | None = None) -> list[Size]:
    """The area, the volume and the density, as far as the clustered columns have them.

    With `outlined`, the area is that of the outlines at this position, whatever was clustered.
    """
    sizes = list(_sizes(clustered, outlined))
    if not sizes:
        return []
    for size in sizes:
        size.values[-2] = np.nan  # Noise has no shape.
    amounts = np.append(clustered.groups.amounts, clustered.groups.amounts.sum())
    _, unit, room = sizes[-1]
    return [*sizes, Size("density", unit and f"per {unit}", amounts / room)]


def _sizes(clustered: Clustered, outlined: Position | None) -> Iterator[Size]:
    """Yield the area, volume or length columns that apply. Density is computed from the last."""
    table, position = clustered.table, clustered.table.position
    numbers = [name for name in clustered.measured if table.columns[name].kind is Kind.NUMBER]
    axes = list(clustered.place_axes or numbers)
    if outlined and {outlined.x, outlined.y} != set(axes[:2]):
        yield _area_at(clustered, outlined)
        return
    if clustered.map_axes:
        yield _area_at(clustered, Position(axes[1], axes[0], crs=Position.WGS84))
        return
    if [table.columns[name].role for name in axes] == [Role.RA, Role.DEC]:
        ra, dec = ((clustered.values(name) + 180) % 360 - 180 for name in axes)
        areas = [areas_on_globe(ra, dec, labels) for labels in _labellings(clustered)]
        yield Size("area", "deg²", _lines(clustered, *areas) * np.degrees(1) ** 2)
        return
    # An age times an income is no area. Unscaled, a pair was at least clustered as one plane.
    is_space = bool(clustered.place_axes or clustered.is_array or common_unit(table, axes))
    varying = _varying(clustered, axes)
    if not is_space and (clustered.is_scaled or len(varying) > 2):
        return
    if clustered.place_axes and position and (outlined or len(varying) != 2):
        yield _area_at(clustered, position)
    elif len(varying) == 2 or len(axes) == 2 or (len(axes) == 3 and len(varying) < 2):
        yield _area_in(clustered, varying if len(varying) == 2 else axes[:2])
    if len(varying) == 3:
        volumes = hull_volumes(clustered.groups, [clustered.values(name) for name in varying])
        # With no volume, every cluster lies in a tilted plane.
        if volumes[:-2].any() or not clustered.place_axes:
            yield Size("volume", _unit(clustered, varying, "³"), volumes)
    elif len(varying) == 1 and len(axes) in (2, 3):
        low, high = clustered.groups.bounds(clustered.values(varying[0]))
        lengths = np.append(high - low, np.fmax.reduce(high) - np.fmin.reduce(low))
        yield Size("length", _unit(clustered, varying, ""), lengths)


def _varying(clustered: Clustered, axes: list[str]) -> list[str]:
    """Return the axes along which some cluster has an extent, stopping after four."""
    found = list[str]()
    for name in axes:
        low, high = clustered.groups.bounds(clustered.values(name))
        if (high > low)[: max(clustered.result.cluster_count, 1)].any():
            found.append(name)
        if len(found) > 3:
            break
    return found


def _area_at(clustered: Clustered, position: Position) -> Size:
    """Return the areas of the clusters' outlines at `position`, the same as a map export draws."""
    x, y = (axis.take(clustered.groups.rows) for axis in outlined_axes(clustered.table, position))
    if position.is_geographic or is_geocentric(position):
        areas = [areas_on_globe(x, y, labels) for labels in _labellings(clustered)]
        return Size("area", "km²", _lines(clustered, *areas) * _SQUARE_KILOMETRES)
    areas = [areas_in_plane(x, y, labels) for labels in _labellings(clustered)]
    unit = _unit(clustered, [position.x, position.y], "²")
    return Size("area", unit, _lines(clustered, *areas))


def _area_in(clustered: Clustered, axes: list[str]) -> Size:
    """The areas of the outlines in any two columns."""
    position = clustered.table.position
    if position and set(axes) == {position.x, position.y}:
        return _area_at(clustered, position)
    x, y = (clustered.values(name) for name in axes)
    unit, spans = _unit(clustered, axes, "²"), [1.0, 1.0]
    if not (unit or clustered.place_axes):
        # A hollow is judged as the plot shows it, with both axes equally long.
        spans = [
            np.fmax.reduce(a, initial=-np.inf) - np.fmin.reduce(a, initial=np.inf) for a in (x, y)
        ]
        spans = [span if 0 < span < np.inf else 1 for span in spans]
    areas = [areas_in_plane(x / spans[0], y / spans[1], each) for each in _labellings(clustered)]
    return Size("area", unit, _lines(clustered, *areas) * spans[0] * spans[1])


def _labellings(clustered: Clustered) -> tuple[Ints, Ints]:
    """Return two labellings of `groups.rows`: by cluster, and with all rows as one cluster."""
    labels = clustered.groups.spread(np.append(np.arange(len(clustered.groups) - 1), NOISE))
    return labels, np.zeros_like(labels)


def _lines(clustered: Clustered, by_cluster: Floats, overall: Floats) -> Floats:
    """Return a column of the table: the clusters' values, 0 for noise, then the overall value."""
    lines = np.zeros(len(clustered.groups) + 1)
    lines[: len(by_cluster)], lines[-1] = by_cluster, overall.sum()
    return lines


def _unit(clustered: Clustered, axes: list[str], power: str) -> str:
    unit = common_unit(clustered.table, axes)
    return unit and unit + power
