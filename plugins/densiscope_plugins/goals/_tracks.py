"""Finding the columns that turn placed rows into tracks: the time, and whose track it is."""

import re
from dataclasses import dataclass

import numpy as np

from densiscope.api import Floats, InputError, Inquiry, Kind, Role, Table
from densiscope_plugins.goals._places import Places, words_in

_TRACKED = re.compile(
    r"\b(user|person|participant|subject|individual|animal|bird|tag|collar|device|tracker|track|"
    r"traj\w*|vehicle|driver|car|cab|taxi|bus|truck|bike|ship|vessel|mmsi|imei|icao\d*|"
    r"callsign|particle|player|storm)( ?(f?id|no|number|name|local identifier))?$"
    r"|^(name|u?id)$|用户|车辆|设备|车牌"
)
_PART_OF_TRACK = re.compile(r"\bseg")
_STEP = re.compile(r"\b(t|time|timestamp|frame|seconds?|secs?|minutes|hours)\b")
_MOST_TIMES, _MOST_IDS = 3, 12
_FEWEST_FIXES_A_TRACK = 4
_ROWS_TO_SEE_CODES = 200
_ABOUT_AS_SHORT = 1.5
_LONGEST_STEP = 0.2  # As a share of the distance between two fixes of a track taken at random.
_STILL_METRES = 25  # Steps this short may be the mere jitter of a logger that stays put.
# A thinned log has long steps, but unlike a list of events it often has two fixes at one spot.
_LONGEST_THINNED_STEP, _LEAST_STOPPED_SHARE, _STOP_IN_JITTERS = 0.7, 0.2, 4


@dataclass(frozen=True)
class Tracking:
    """One way to read the rows as tracks.

    `length` is the mean step from a fix to the next, and `interval` the usual time that it takes.
    `is_smooth` says that each fix is much nearer to the next than to most others of its track,
    or that it hardly moves. `has_stops` says that many steps take time and go nowhere.
    """

    time: str
    by: str | None
    fix_count: int
    track_count: int
    length: float
    interval: float
    is_smooth: bool
    has_stops: bool = False


def best_tracking(inquiry: Inquiry, places: Places) -> Tracking | None:
    """Return the time and the id that give the shortest paths, keeping any that the user chose."""
    table, given = inquiry.table, inquiry.given
    points, is_usable = places.read(inquiry)
    ids = [given["by"] or None] if "by" in given else [None, *_id_columns(table, places)]
    groups = {name: inquiry.groups(name) if name else np.zeros(len(table)) for name in ids}
    found, refusal, still = [], None, places.length_of(inquiry, _STILL_METRES) or 0
    for time in [given["time"]] if given.get("time") else time_columns(table):
        try:
            times = np.where(is_usable, inquiry.times(time), np.nan)
        except InputError as error:  # Such as dates that may have the day or the month first.
            refusal = error
            continue
        order = np.argsort(times)[: np.isfinite(times).sum()]
        steps = np.linalg.norm(np.diff(points[order], axis=0), axis=1)
        readings = [
            _measured(time, by, points, times, groups[by], still)
            for by in ids
            if not by or by == given.get("by") or _parts_tracks(by, groups[by][order], steps, still)
        ]
        if usable := [each for each in readings if each]:
            found.append(_likeliest(usable))
    if refusal and not found:
        raise refusal
    return min(found, key=lambda each: (not each.is_smooth, not each.interval), default=None)


def _is_named_like_an_id(name: str | None) -> bool:
    return bool(_TRACKED.search(words_in(name or "")))


def _parts_tracks(name: str, groups: Floats, steps: Floats, still: float) -> bool:
    """Whether a column may be an id, given its values and the steps in order of time.

    Where an id changes, the position leaps. It does not where an accuracy or a speed changes.
    """
    at_changes = steps[np.diff(groups) != 0]
    leaps = len(at_changes) and at_changes.mean() > _STOP_IN_JITTERS * still
    return bool(leaps) or _is_named_like_an_id(name)


def _likeliest(readings: list[Tracking]) -> Tracking:
    """Choose among ids. A column that is not named like one must shorten the paths a great deal."""
    whole = next((each for each in readings if each.by is None), readings[0])
    split = [each for each in readings if each.by and each.is_smooth and each.track_count > 1]
    if named := [each for each in split if _is_named_like_an_id(each.by)]:
        split = named
    elif whole.is_smooth:
        split = [each for each in split if 5 * each.length < whole.length]
    if not split:  # Things that never move have no smooth paths, but may still have a named id.
        split = [
            each
            for each in readings
            if _is_named_like_an_id(each.by) and each.track_count > 1
            if each.length < _ABOUT_AS_SHORT * whole.length
        ]
    if not split:
        return whole
    # An id that no row lacks. Then a person, rather than each of that person's trips, so that the
    # stays between trips are found.
    shortest = min(each.length for each in split)
    short = [each for each in split if each.length <= _ABOUT_AS_SHORT * shortest]
    return min(short, key=lambda each: (-each.fix_count, each.track_count))


def _measured(
    time: str, by: str | None, points: Floats, times: Floats, groups: Floats, still: float
) -> Tracking | None:
    rows = np.flatnonzero(np.isfinite(times + groups))
    if not len(rows) or (by and 2 * len(rows) < np.isfinite(times).sum()):
        return None
    rows = rows[np.lexsort((times[rows], groups[rows]))]
    points, groups = points[rows], groups[rows]
    is_step = np.diff(groups) == 0
    track_count = len(rows) - int(is_step.sum())
    if len(rows) < _FEWEST_FIXES_A_TRACK * track_count:
        return Tracking(time, by, len(rows), track_count, np.inf, 0, False)
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)[is_step]
    shuffled = np.argsort(groups + np.random.default_rng(0).random(len(rows)))
    leaps = np.linalg.norm(np.diff(points[shuffled], axis=0), axis=1)[is_step]
    intervals = np.diff(times[rows])[is_step]
    has_stops = np.mean((steps < _STOP_IN_JITTERS * still) & (intervals > 0)) > _LEAST_STOPPED_SHARE
    # Cutting off the longest keeps a few wild fixes from deciding.
    steps, leaps = (np.minimum(each, np.quantile(leaps, 0.9)) for each in (steps, leaps))
    may_be_thinned = has_stops and (by is None or _is_named_like_an_id(by))
    longest = (_LONGEST_THINNED_STEP if may_be_thinned else _LONGEST_STEP) * leaps.mean()
    length, interval = float(steps.mean()), float(np.median(intervals))
    is_smooth = length < max(float(longest), still)
    return Tracking(
        time, by, len(rows), track_count, length, interval, is_smooth, bool(may_be_thinned)
    )


def time_columns(table: Table) -> list[str]:
    """Return the columns that may hold each fix's time, the likeliest first."""
    clocks = {column.clock for column in table.columns.values()}
    dates = [name for name, column in table.columns.items() if column.kind is Kind.DATETIME]
    others = [
        name
        for name, column in table.columns.items()
        if name not in clocks
        and (
            column.kind is Kind.DURATION
            or (column.kind is Kind.NUMBER and _STEP.search(words_in(name)))
        )
    ]
    return [*dates, *others][:_MOST_TIMES]


def _id_columns(table: Table, places: Places) -> list[str]:
    """Return the columns that may say whose fix a row is, with those named like an id first."""
    named, others, whole_numbers, times = [], [], [], time_columns(table)
    for name, column in table.columns.items():
        if name in (*places.columns, *times) or _PART_OF_TRACK.search(words_in(name)):
            continue
        if column.kind in (Kind.NUMBER, Kind.CATEGORY, Kind.TEXT) and _is_named_like_an_id(name):
            named.append(name)
        elif column.kind is Kind.CATEGORY or column.role in (Role.ID, Role.NAME):
            others.append(name)
        elif (
            name in table.numbers and (table.numbers[name].head(_ROWS_TO_SEE_CODES) % 1 == 0).all()
        ):
            whole_numbers.append(name)
    return [*named, *others, *whole_numbers][:_MOST_IDS]
