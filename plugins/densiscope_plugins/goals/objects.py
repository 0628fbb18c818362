"""The goal of objects: the things that stand on the ground in a point cloud."""

from typing import Any

import numpy as np

from densiscope.api import Goal, InputError, Inquiry, Parameter, Plan, Table, hookimpl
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
_UNCLASSIFIED = {0, 1}
_FOUND_GROUND = "is_ground()"

_LOWEST_METRES = 2  # Grass, and ground that was left unclassified, would join everything.
_LEAST_REACH_METRES = 1  # In a dense scan, a smaller eps parts a tree into its limbs.
_COARSE_REACH_METRES = 5  # From here on, a crown is no wider than a cell or two.
_DIP_METRES, _FLAT_METRES = 0.75, 0.25
_NEIGHBOUR_FOR_REACH = 16
_LEAST_POINTS = 10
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
    columns = position.x, position.y, table.scaled_z or position.z
    return Places(columns, False, table.columns[position.x].unit)


def _class_conditions(inquiry: Inquiry) -> tuple[str, str]:
    """Return the conditions for the ground and for a possible object. Either may be empty.

    A scan of other classes alone, such as buildings and trees, has had its ground taken out.
    """
    name = _class_column(inquiry.table)
    codes = np.unique(inquiry.numbers(name)) if name else np.empty(0)
    classes = set(codes[np.isfinite(codes)])
    # Some programs give every point the class of ground, so that alone says nothing.
    if not name or classes <= set(_NO_OBJECTS):
        return _FOUND_GROUND, ""

    def listed(wanted: tuple[int, ...]) -> str:
        return ", ".join(str(code) for code in sorted(wanted) if code in classes)

    column = inquiry.quoted(name)
    is_object = f"{column} NOT IN ({listed(_NO_OBJECTS)})" if listed(_NO_OBJECTS) else ""
    if _GROUND in classes:
        return f"{column} IN ({listed(_SURFACES)})", is_object
    return _FOUND_GROUND if classes & _UNCLASSIFIED else "", is_object


def _heights_from(inquiry: Inquiry, places: Places, ground: str) -> tuple[str, dict[str, Any]]:
    """Return a derived column of heights as a formula writes it, and the settings that add it."""
    unit = f" ({places.unit})" if places.unit else ""
    name = "height above ground"
    while name + unit in inquiry.table.columns:
        name = f"derived {name}"
    height = inquiry.quoted(name + unit)
    return height, {
        "derive": {name + unit: f"height_above({ground})"},
        # By z, the crowns on a steep slope would be steps up to the highest tree, with no dips.
        "columns": [*places.columns[:2], name + unit],
        "measures": {"height": f"max({height})", "mean height": f"mean({height})"},
    }


def plan(inquiry: Inquiry, taller_than: str | None, dip: str | None) -> Plan:
    if not (places := _places_in_space(inquiry.table)):
        raise InputError("Objects need a point cloud with x, y and z as lengths, not as degrees.")
    # A survey that does not give its unit is nearly always in metres.
    metre, z = places.length_of(inquiry, 1) or 1, inquiry.quoted(places.columns[2])

    def length(name: str, given: str | None, metres: float) -> float:
        return inquiry.in_unit(name, given, places.unit) if given else round(metres * metre, 2)

    ground, is_object = _class_conditions(inquiry)
    rows = places.settings | {"where": is_object, "measures": {"height": f"max({z}) - min({z})"}}
    lowest = length("taller_than", taller_than, _LOWEST_METRES)
    if ground:
        height, heights = _heights_from(inquiry, places, ground)
        conditions = is_object, f"{height} >= {lowest:g}"
        rows |= heights | {"where": " AND ".join(filter(None, conditions))}
    note = "found ground" if ground == _FOUND_GROUND else "" if ground else "no ground"
    try:
        points = inquiry.points(**rows)[:, :2]
    except InputError:  # The filter leaves no row. Any other fault is raised again without it.
        rows, note = rows | {"where": "", "keep": f"height >= {lowest:g}"}, "bare"
        points = inquiry.points(**rows)[:, :2]
    if note == "bare" and taller_than:
        raise InputError("No point stands high enough above the ground. Lower `taller_than`.")
    points = points[np.isfinite(points[:, 0])]
    spacing = typical_spacing(distinct_points(points), _NEIGHBOUR_FOR_REACH)
    reach = round_number(max(spacing, _LEAST_REACH_METRES * metre))
    if reach > _COARSE_REACH_METRES * metre and note != "bare":
        note = "coarse"
    least_dip = length("dip", dip, _DIP_METRES)
    method = {
        "algorithm": "height-peaks",
        "eps": reach,
        "dip": least_dip,
        "flatness": length("flatness", None, _FLAT_METRES),
    }
    in_use = {"dip": (least_dip, places.unit)}
    if ground:
        in_use["taller_than"] = lowest, places.unit
    settings = rows | method | {"least_size": _LEAST_POINTS, "rank_by": "size"}
    return Plan(settings, note, in_use=in_use)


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
            cluster_noun="object",
            name_by=("height",),
            parameters=(
                Parameter(
                    "taller_than",
                    str,
                    label="Taller than",
                    help="Points less than this high above the ground are left out. The default "
                    "is 2m.",
                ),
                Parameter(
                    "dip",
                    str,
                    label="Minimum dip",
                    help="Treetops that touch count as two trees if the canopy dips this far "
                    "between them. Raise it if single trees are split. The default is 0.75m.",
                ),
            ),
            notes={
                "found ground": (
                    "The scan does not mark which points are ground, so the ground was estimated "
                    "from its shape."
                ),
                "no ground": "The scan has no ground, so each height is from an object's lowest "
                "point to its highest.",
                "bare": "The scan is bare ground: nothing in it stands 2 m high.",
                "coarse": "The points are too far apart to show single trees, so an object may be "
                "a group of trees or buildings.",
            },
        )
    ]
