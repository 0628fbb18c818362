"""Where the rows of a table are, for the goals that ask about places."""

import re
from dataclasses import dataclass

import numpy as np

from densiscope.api import Flags, Floats, InputError, Inquiry, Role, Table

_EARTH_RADIUS = 6_371_008.8
_MOST_PROBES = 5000
_ROUND_MANTISSAS = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10])


@dataclass(frozen=True)
class Places:
    """The columns that place the rows. On a map they are latitude and longitude, in that order.

    `unit` is the unit of distances, or "" if it is not known.
    """

    columns: tuple[str, ...]
    is_map: bool
    unit: str

    @property
    def settings(self) -> dict[str, object]:
        """The settings that measure true distances between the rows."""
        return {
            "columns": list(self.columns),
            "metric": "haversine" if self.is_map else "euclidean",
            "scale": "none",
            "reduce": "none",
        }

    def read(self, inquiry: Inquiry) -> tuple[Floats, Flags]:
        """Return each row's point, and flags for the rows that have one and meet the filter.

        A map's points are in three dimensions, in metres from the centre of the Earth.
        """
        points = np.column_stack([inquiry.numbers(name) for name in self.columns])
        is_usable = np.isfinite(points).all(axis=1)
        is_usable &= inquiry.rows_where(inquiry.given.get("where") or "")
        if not self.is_map:
            return points, is_usable
        is_usable &= points.any(axis=1) & (np.abs(points[:, 0]) <= 90)  # (0, 0) stands for a gap.
        north, east = np.radians(np.where(is_usable[:, None], points, 0)).T
        width = np.cos(north)
        on_sphere = np.column_stack([width * np.cos(east), width * np.sin(east), np.sin(north)])
        return _EARTH_RADIUS * on_sphere, is_usable

    def length_of(self, inquiry: Inquiry, metres: float) -> float | None:
        """Return so many metres in the places' unit, or None if that is no known length."""
        try:
            return inquiry.in_unit("length", f"{metres}m", self.unit)
        except InputError:
            return None


def places_in(inquiry: Inquiry) -> Places | None:
    """Return the columns that the user chose, or else the table's position, if it has one."""
    table, position = inquiry.table, inquiry.table.position
    columns = tuple(inquiry.given.get("columns") or ((position.x, position.y) if position else ()))
    if not columns:
        return None
    by_role = {table.columns[name].role: name for name in columns}
    if len(columns) == 2 and by_role.keys() == {Role.LATITUDE, Role.LONGITUDE}:
        return Places((by_role[Role.LATITUDE], by_role[Role.LONGITUDE]), True, "m")
    if len(columns) == 2 and inquiry.given.get("metric") == "haversine":
        return Places(columns, True, "m")
    units = {table.columns[name].unit for name in columns}
    return Places(columns, False, units.pop() if len(units) == 1 else "")


def required_places(inquiry: Inquiry, goal: str) -> Places:
    """Return `places_in`, or raise `InputError` if nothing places the rows."""
    places = places_in(inquiry)
    if not places or len(places.columns) > 3:
        raise InputError(
            f"{goal} need a position for each row: latitude and longitude, or x and y. "
            "Choose those columns."
        )
    return places


def is_on_earth(table: Table) -> bool:
    """Whether the rows are points on a map, rather than shapes, a scan or plain x and y."""
    position = table.position
    if not position or position.shape or (position.z and not position.is_geographic):
        return False
    return bool(position.crs) or "east" in position.x.lower()


def typical_distance_from_centre(points: Floats) -> float:
    """Return the median distance of the points from their middle, which outliers cannot sway."""
    return float(np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1)))


def distinct_points(points: Floats) -> Floats:
    """Return each point once, sorted so that the order of the rows does not matter."""
    import polars as pl

    return pl.DataFrame(points, orient="row").unique().sort(pl.all()).to_numpy()


def typical_spacing(distinct: Floats, neighbour: int) -> float:
    """Return the median distance from a point to its nth nearest neighbour, on a sample."""
    from scipy.spatial import KDTree

    tree = KDTree(distinct, leafsize=64, balanced_tree=False, compact_nodes=False)
    probes = distinct[:: 1 + len(distinct) // _MOST_PROBES]
    return float(np.median(tree.query(probes, [min(neighbour + 1, len(distinct))])[0]))


def words_in(name: str) -> str:
    """Return a column's name as words in lower case: "trackID" becomes "track id"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def round_number(value: float) -> float:
    """Return the nearest number that a person would choose, such as 40, 150 or 2,500."""
    power = 10.0 ** np.floor(np.log10(value))
    nearest = _ROUND_MANTISSAS[np.abs(np.log(_ROUND_MANTISSAS * power / value)).argmin()]
    return float(f"{nearest * power:.3g}")
