"""The goal of objects: the things that stand on the ground in a point cloud."""

from typing import Any

import numpy as np

from densiscope.api import Floats, Goal, InputError, Inquiry, Parameter, Plan, Table, hookimpl
from densiscope_plugins.goals._places import (
    Places,
    distinct_points,
    round_number,
    typical_spacing,
    words_in,
)

# The classes of the ASPRS LAS specification.
_GROUND = 2
_SURFACES = (_GROUND, 9, 11)  # With water and road surface.
_NO_OBJECTS = (*_SURFACES, 7, 8, 18, 20)  # With noise, model key points and ignored ground.

_LOWEST_METRES = 2  # Grass, and ground that was left unclassified, would join everything.
_LEAST_GAP_METRES = 0.6  # In a dense scan, a smaller eps parts a tree into its limbs.
_MIN_SAMPLES, _LEAST_POINTS = 4, 10
_NEIGHBOUR_FOR_SPACING = 8
_GAPS_IN_SPACINGS = 2, 1.5, 1.2, 1, 0.8
_LARGEST_SHARE, _MOST_NOISE = 0.3, 0.25
_FEWEST_SCANNED = 1000
_ROWS_FOR_RATING = 10_000


def _class_column(table: Table) -> str | None:
    names = (name for name in table.numbers.columns if words_in(name).endswith("classification"))
    return next(names, None)


def _places_in_space(table: Table) -> Places | None:
    """Return x, y and z in one unit, if the table has them."""
    position = table.position
    if not (position and position.z) or position.is_geographic:
        return None
    copies = (name for name, column in table.columns.items() if column.made_from == position.z)
    columns = position.x, position.y, next(copies, position.z)
    return Places(columns, False, table.columns[position.x].unit)


def _without_ground(inquiry: Inquiry, places: Places, taller_than: str | None) -> dict[str, Any]:
    """Return the filter that leaves only objects, and their heights if the ground is classified."""
    name = _class_column(inquiry.table)
    classes = set(np.unique(inquiry.numbers(name))) if name else set()
    if not name or classes <= set(_NO_OBJECTS):
        return {}

    def listed(wanted: tuple[int, ...]) -> str:
        return ", ".join(str(code) for code in sorted(wanted) if code in classes)

    column = inquiry.quoted(name)
    is_object = f"{column} NOT IN ({listed(_NO_OBJECTS)})"
    if _GROUND not in classes:
        return {"where": is_object} if listed(_NO_OBJECTS) else {}
    if taller_than:
        lowest = inquiry.in_unit("taller_than", taller_than, places.unit)
    else:  # A survey that does not give its unit is nearly always in metres.
        lowest = places.length_of(inquiry, _LOWEST_METRES) or _LOWEST_METRES
    height = f"height_above({column} IN ({listed(_SURFACES)}))"
    derived = "height above ground"
    while derived in inquiry.table.columns:
        derived += " (derived)"
    return {
        "derive": {derived: height},
        # The filter repeats the formula, so that it still works without the derived column.
        "where": f"{is_object} AND {height} >= {lowest:.3g}",
        "measures": {
            "height": f"max({inquiry.quoted(derived)})",
            "mean height": f"mean({inquiry.quoted(derived)})",
        },
    }


def _gaps(points: Floats, least: float) -> list[float]:
    """Return different values of eps that suit the spacing of the points, the widest first."""
    spacing = typical_spacing(distinct_points(points), _NEIGHBOUR_FOR_SPACING)
    gaps = {round_number(max(factor * spacing, least) or 1.0) for factor in _GAPS_IN_SPACINGS}
    return sorted(gaps, reverse=True)


def _fitting_gap(
    inquiry: Inquiry, settings: dict[str, Any], points: Floats, least: float
) -> tuple[float, bool]:
    """Return the widest eps at which no object takes most of the scan, and whether there is one.

    A forest comes apart as eps shrinks. One large roof does not, and then the widest eps is best.
    """
    gaps = _gaps(points, least)
    for gap in gaps:
        labels = inquiry.attempt(**settings, eps=gap).result.labels
        sizes = np.bincount(labels[labels >= 0], minlength=1)
        if sizes[sizes >= _LEAST_POINTS].sum() < (1 - _MOST_NOISE) * len(points):
            break
        if sizes.max() <= _LARGEST_SHARE * len(points):
            return gap, True
    return gaps[0], False


def plan(inquiry: Inquiry, taller_than: str | None, gap: str | None) -> Plan:
    if not (places := _places_in_space(inquiry.table)):
        raise InputError("Objects need a point cloud with x, y and z as lengths, not as degrees.")
    ground = _without_ground(inquiry, places, taller_than)
    z = inquiry.quoted(places.columns[2])
    settings = {
        "algorithm": "dbscan",
        **places.settings,
        "min_samples": _MIN_SAMPLES,
        "measures": {"height": f"max({z}) - min({z})"},
        "rank_by": "size",
        **ground,
    }
    points, is_usable = places.read(inquiry)
    is_usable &= inquiry.rows_where(ground.get("where", ""))
    if not is_usable.any():
        raise InputError("No point stands high enough above the ground. Set a lower height.")
    is_parted = True
    if gap:
        settings["eps"] = inquiry.in_unit("gap", gap, places.unit)
    elif not inquiry.given.keys() & {"eps", "count", "algorithm"}:
        geometry = {name: settings[name] for name in settings.keys() - {"derive", "measures"}}
        least = places.length_of(inquiry, _LEAST_GAP_METRES) if "derive" in ground else None
        settings["eps"], is_parted = _fitting_gap(inquiry, geometry, points[is_usable], least or 0)
    note = "no ground" if "derive" not in ground else "" if is_parted else "joined"
    return Plan(settings | {"least_size": _LEAST_POINTS}, note)


def suits(inquiry: Inquiry) -> float:
    table = inquiry.table
    if not _places_in_space(table):
        return 0
    if not (name := _class_column(table)) or len(table) < _FEWEST_SCANNED:
        return 0.35
    sample = inquiry.part(np.arange(0, len(table), 1 + len(table) // _ROWS_FOR_RATING))
    return 0.9 if _GROUND in sample.numbers(name) else 0.6


@hookimpl
def densiscope_goals() -> list[Goal]:
    return [
        Goal(
            "objects",
            plan,
            label="Objects",
            description="Trees, buildings and other things in a point cloud, without the ground.",
            suits=suits,
            name_by="height",
            parameters=(
                Parameter(
                    "taller_than",
                    str,
                    label="Taller than",
                    help="Points lower above the ground are left out. It is 2m unless given.",
                ),
                Parameter(
                    "gap",
                    str,
                    label="Apart by",
                    help="Things closer than this are one object. Unless given, it follows the "
                    "spacing of the points.",
                ),
            ),
            notes={
                "no ground": "No point is classified as ground, so any ground in the scan joins "
                "the things that stand on it. Classify the ground first, or filter it out.",
                "joined": "Things that touch, such as the crowns of a closed forest, are one "
                "object. A greater height may part them.",
            },
        )
    ]
