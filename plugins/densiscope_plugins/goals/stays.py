"""The goal of stays: where each tracked person or thing stopped, and for how long."""

from typing import Any

import numpy as np

from densiscope.api import Goal, InputError, Inquiry, Kind, Parameter, Plan, hookimpl
from densiscope_plugins.goals._places import (
    Places,
    is_on_earth,
    places_in,
    required_places,
    round_number,
    typical_distance_from_centre,
)
from densiscope_plugins.goals._tracks import Tracking, best_tracking, time_columns

_ALGORITHM = "stay-points"
_USUAL_METRES, _USUAL_SECONDS = 100, 600.0
_SHORTER_STOPS = (0.5, 0.2)  # As shares of the usual time and radius, so a queue is still no stay.
_LONGEST_SILENCE_SECONDS = 86_400.0
_LONGEST_GPS_INTERVAL = 3600  # A sparser track, such as a storm's, seldom shows its stops.
_FEWEST_FIXES = 30
_WIDEST_PATCH_DEGREES, _PATCHES_FROM_ZERO = 0.5, 100
_LEAST_GRID_METRES = 100_000
_ROWS_TO_RATE, _ROWS_TO_PLAN, _BLOCKS = 6000, 100_000, 3


def _as_gps(inquiry: Inquiry, places: Places) -> Places | None:
    """Return plain x and y as degrees or as metres, if they look like a GPS log's.

    They need dates. Degrees fit the globe, and cover a patch that is tiny beside their values.
    Metres are as large as those of a national grid.
    """
    table = inquiry.table
    has_dates = any(column.kind is Kind.DATETIME for column in table.columns.values())
    if places.unit or len(places.columns) != 2 or "metric" in inquiry.given or not has_dates:
        return None
    points, is_usable = places.read(inquiry)
    if not len(points := points[is_usable]):
        return None
    patch, middle = typical_distance_from_centre(points), np.abs(np.median(points, axis=0))
    if middle.min() > _LEAST_GRID_METRES:
        return Places(places.columns, False, "m")
    is_patch = patch < _WIDEST_PATCH_DEGREES and middle.max() > _PATCHES_FROM_ZERO * patch
    fits_globe = (np.abs(points) <= (180, 90)).all()
    return Places(places.columns[::-1], True, "m") if is_patch and fits_globe else None


def _default_radius(inquiry: Inquiry, places: Places, *, is_gps: bool) -> float:
    """Return 100 m on a map, and elsewhere a small part of the area."""
    if is_gps or is_on_earth(inquiry.table) or places.is_map:
        return round_number(places.length_of(inquiry, _USUAL_METRES) or _USUAL_METRES)
    points, is_usable = places.read(inquiry)
    return round_number(typical_distance_from_centre(points[is_usable]) / 20 or 1)


def _measures(inquiry: Inquiry, tracking: Tracking) -> dict[str, str]:
    time = inquiry.quoted(tracking.time)
    measures = {
        "arrival": f"min({time})",
        "departure": f"max({time})",
        "duration": f"max({time}) - min({time})",
    }
    if tracking.by and tracking.track_count > 1:
        by = inquiry.quoted(tracking.by)  # The noise is of many tracks, and so names none.
        measures["track"] = f"CASE WHEN distinct({by}) = 1 THEN min(CAST({by} AS text)) END"
    return measures


def plan(inquiry: Inquiry, within: str | None, at_least: str | None) -> Plan:
    places, table = required_places(inquiry, "Stays"), inquiry.table
    if inquiry.given.get("algorithm", _ALGORITHM) != _ALGORITHM:
        return Plan(places.settings)
    if "time" in inquiry.given and not inquiry.given["time"]:
        raise InputError(
            "Stays need to know when each row was recorded. Choose that column under Time."
        )
    sample = inquiry
    if len(table) > _ROWS_TO_PLAN:  # At random, since even steps could skip all but one track.
        rows = np.random.default_rng(0).choice(len(table), _ROWS_TO_PLAN, replace=False)
        sample = inquiry.part(np.sort(rows))
    guessed = _as_gps(sample, places)
    places = guessed or places
    guess = "" if not guessed else "degrees" if places.is_map else "metres"
    tracking = best_tracking(sample, places)
    if sample is not inquiry and not (tracking and tracking.is_smooth):
        # A sample of many short tracks holds too few fixes of each to show them.
        sample, tracking = inquiry, best_tracking(inquiry, places)
    if not tracking:
        raise InputError(
            "Stays need rows that have both a position and a time, and that meet any filter. "
            "If the time was not recognised, choose it under Time."
        )
    column = table.columns[tracking.time]
    unit = "s" if column.kind in (Kind.DATETIME, Kind.DURATION) else column.unit
    interval = tracking.interval * len(sample.table) / len(table)
    is_clock_time = unit == "s" and (
        places.is_map or is_on_earth(table) or column.kind is Kind.DATETIME
    )
    if at_least:
        duration = inquiry.in_unit("at_least", at_least, unit)
    else:
        duration = _USUAL_SECONDS if is_clock_time else round_number(10 * interval or 1)
    silence = _LONGEST_SILENCE_SECONDS if is_clock_time else 100 * duration
    settings: dict[str, Any] = places.settings | {
        "algorithm": _ALGORITHM,
        "by": tracking.by,
        "time": tracking.time,
        "time_eps": max(silence, round_number(3 * interval or 1), duration),
        "eps": inquiry.in_unit("within", within, places.unit)
        if within
        else _default_radius(sample, places, is_gps=bool(guessed)),
        "min_duration": duration,
        "measures": _measures(inquiry, tracking),
        "rank_by": "duration",
    }
    tries = [settings]
    for share in _SHORTER_STOPS if is_clock_time and not at_least else ():
        radius = settings["eps"] if within else round_number(share * settings["eps"])
        tries.append(settings | {"min_duration": share * duration, "eps": radius})

    def in_use(tried: dict[str, Any]) -> dict[str, tuple[float, str]]:
        return {"within": (tried["eps"], places.unit), "at_least": (tried["min_duration"], unit)}

    count, most = inquiry.given.get("count"), 0
    for tried in tries:
        found = inquiry.attempt(**tried, count=None).result.cluster_count
        if found >= (count or 1):
            is_known = tracking.is_smooth or tracking.by or "by" in inquiry.given
            note = "short" if tried is not settings else guess if is_known else "jumps"
            longest = {"longest": count} if count else {}
            return Plan(tried | longest, note, meets_count=True, in_use=in_use(tried))
        most = max(most, found)
    if count:
        raise InputError(
            f"`count` is {count:,}, but the number of stays is only {most:,}. Ask for fewer, or "
            "lower `at_least`."
        )
    return Plan(settings, "none", in_use=in_use(settings))


def suits(inquiry: Inquiry) -> float:
    table, places = inquiry.table, places_in(inquiry)
    if not places or not time_columns(table):
        return 0
    if len(table) < _FEWEST_FIXES:
        return 0.2
    if len(table) > _ROWS_TO_RATE:  # Blocks of rows keep each fix beside the next in its track.
        length = _ROWS_TO_RATE // _BLOCKS
        starts = np.linspace(0, len(table) - length, _BLOCKS).astype(np.intp)
        inquiry = inquiry.part((starts[:, None] + np.arange(length)).ravel())
    if not (on_earth := places if is_on_earth(table) else _as_gps(inquiry, places)):
        return 0.2
    tracking = best_tracking(inquiry, on_earth)
    if not (tracking and tracking.is_smooth):
        return 0.1
    is_timed = table.columns[tracking.time].unit == "s"
    shows_stops = tracking.has_stops or 0 < tracking.interval <= _LONGEST_GPS_INTERVAL
    return 0.85 if is_timed and shows_stops else 0.4


@hookimpl
def densiscope_goals() -> list[Goal]:
    return [
        Goal(
            "stays",
            plan,
            label="Stays",
            description="Where each tracked person or thing stopped, and for how long.",
            suits=suits,
            cluster_noun="stay",
            parameters=(
                Parameter(
                    "within",
                    str,
                    label="Staying within",
                    help="How far a track may move from one spot and still count as staying. On a "
                    "map, the default is 100m.",
                ),
                Parameter(
                    "at_least",
                    str,
                    label="For at least",
                    help="How long a stop must last to be a stay. The default is 10min.",
                ),
            ),
            notes={
                "degrees": "x and y were read as longitude and latitude.",
                "metres": "x and y were assumed to be in metres.",
                "short": "Too few stops lasted 10 minutes, so shorter ones are shown.",
                "none": "No stop was long enough. Try a shorter time, or a greater distance.",
                "jumps": (
                    "The positions jump back and forth. If the file holds several tracks, choose "
                    "the column that names them under Group by."
                ),
            },
            name_by=("track", "arrival"),
            view={"outlines": True, "label_by": "duration"},
        )
    ]
