"""Stay points: the stretches of a track that remain near one spot for long enough.

A scan of each track proposes stretches. Each is then grown again round its own centre, and trimmed
of the way in and the way out. Those that are too short, or that only pass through, are dropped.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from densiscope.api import (
    EPS,
    NOISE,
    SLACK,
    Algorithm,
    Flags,
    Floats,
    Index,
    InputError,
    Ints,
    NewRows,
    NormSpace,
    Parameter,
    Question,
    Result,
    compiled_in_place,
    hookimpl,
    stage,
)

MIN_DURATION = Parameter(
    "min_duration",
    float,
    600.0,
    label="Minimum time",
    help="A stay lasts at least this long.",
    above=0,
    is_duration=True,
)
LONGEST = Parameter(
    "longest",
    int,
    label="Only the longest",
    help="Keep only this many stays, starting with the longest. The others become noise.",
    minimum=1,
    maximum=2**31 - 1,
)

# These times are multiples of `min_duration`.
_LONGEST_EXCURSION = 0.2  # From the first fix outside the radius to the last.
_STRAY_WITHIN = 3.0  # A far fix after a longer silence is a real trip, and no stray.
_LONGEST_APPROACH = 0.6
_WAKING_RADII = 5  # How far a logger may have moved before it wakes.
_SILENCE_IN_INTERVALS = 5
_JITTER_IN_MEDIANS = 2.5  # Of a normal scatter in a plane, this takes in 99%.
_MOMENTS = 30


@dataclass(frozen=True)
class _Tracks:
    """The fixes in order of group and time. `pieces` numbers the tracks between long silences."""

    points: Floats
    times: Floats
    pieces: Ints

    def sampled(self, firsts: Ints, lasts: Ints) -> Ints:
        """Return, for each stretch, the latest fix at each of some evenly spaced moments.

        So a position counts for as long as it was held, however seldom the logger wrote it.
        """
        steps = np.where(np.diff(self.pieces) == 0, np.diff(self.times), 1)
        clock = np.append(0, steps.cumsum())
        moments = np.linspace(clock[firsts], clock[lasts], _MOMENTS, axis=1)
        fixes = np.searchsorted(clock, moments, "right") - 1
        return np.clip(fixes, firsts[:, None], lasts[:, None])


def run(index: Index, eps: float, min_duration: float, longest: int | None) -> Result:
    stage("Following the tracks")
    space, times, groups = _euclidean(index.coordinates()), index.times, index.groups
    if times is None:
        raise InputError(
            "Stay points need to know when each row was recorded. Choose that column under Time."
        )
    groups = np.zeros(len(index), np.intp) if groups is None else groups
    by_row = index.points_by_row
    order = by_row[np.lexsort((times[by_row], groups[by_row]))]
    times, radius = times[order], float(space.to_norm(eps)) * SLACK
    is_break = (np.diff(groups[order]) != 0) | (np.diff(times) > index.time_reach * SLACK)
    tracks = _Tracks(space.points[order], times, np.append(0, is_break.cumsum()))
    has_woken = _hold_through_silences(tracks, radius, min_duration)
    found = _labels(tracks, radius, min_duration / SLACK)
    found = _renumbered(found, _are_longest(found, times, longest))
    labels, core = np.empty(len(index), np.int32), np.empty(len(index), bool)
    labels[order], core[order] = found, (found != NOISE) & ~has_woken
    return Result(labels, core)


def _euclidean(space: NormSpace | None) -> NormSpace:
    if space is None or space.p != 2 or not isinstance(space.points, np.ndarray):
        raise InputError("Stay points need positions. Set `metric` to `haversine` or `euclidean`.")
    return space


def _hold_through_silences(tracks: _Tracks, radius: float, min_duration: float) -> Flags:
    """Move each fix that ends a silence near where it began back to that spot, and flag it.

    Many loggers sleep while they are still, and write again only once they are on their way.
    """
    gaps = np.where(np.diff(tracks.pieces) == 0, np.diff(tracks.times), np.nan)
    is_silence = (gaps[:-1] >= min_duration) & (gaps[:-1] > _SILENCE_IN_INTERVALS * gaps[1:])
    before = np.flatnonzero(is_silence)
    moved = np.linalg.norm(tracks.points[before + 1] - tracks.points[before], axis=1) / radius
    before = before[(moved <= _WAKING_RADII) & (2 * moved * min_duration <= gaps[before])]
    tracks.points[before + 1] = tracks.points[before]
    has_woken = np.zeros(len(tracks.times), bool)
    has_woken[before + 1] = True
    return has_woken


def _labels(tracks: _Tracks, radius: float, min_duration: float) -> Ints:
    """Return the number of each fix's stay, in order of track and arrival, or `NOISE`."""
    points, times, pieces = tracks.points, tracks.times, tracks.pieces
    firsts, lasts = np.empty((2, len(times)), np.int64)
    centre = np.empty(points.shape[1])
    count = _propose(points, pieces, radius, min_duration, centre, firsts, lasts, times)
    firsts, lasts = firsts[:count], lasts[:count]
    for _ in range(2):  # The first centres are still drawn towards the way in.
        fixes = tracks.sampled(firsts, lasts)
        centres = np.median(points[fixes], axis=1)
        away = np.linalg.norm(points[fixes] - centres[:, None], axis=2)
        jitters = np.clip(_JITTER_IN_MEDIANS * np.median(away, axis=1), radius / 10, radius)
        anchors = fixes[np.arange(count), away.argmin(axis=1)]
        for step, ends in ((-1, firsts), (1, lasts)):
            _grow(
                points, pieces, radius, min_duration, centres, jitters, anchors, step, ends, times
            )
    is_stay = times[lasts] - times[firsts] >= min_duration
    is_stay &= ~_are_passing(tracks, firsts, lasts, radius, min_duration)
    labels = np.full(len(times), NOISE, np.int32)
    stays = _joined(tracks, firsts[is_stay], lasts[is_stay], centres[is_stay], radius, min_duration)
    for label, parts in enumerate(stays):
        for first, last, centre in parts:
            offsets = points[first : last + 1] - centre
            labels[first : last + 1][np.einsum("ij,ij->i", offsets, offsets) <= radius**2] = label
    # A stay whose fixes all went to the next one must not leave a gap in the numbers.
    return _renumbered(labels, np.bincount(labels + 1, minlength=1)[1:] > 0)


def _are_longest(labels: Ints, times: Floats, count: int | None) -> Flags:
    """Flag the `count` longest stays, or all of them. The earlier stay wins a tie."""
    members = np.flatnonzero(labels != NOISE)
    stays = np.arange(labels.max(initial=NOISE) + 1)
    firsts, ends = (np.searchsorted(labels[members], stays, side) for side in ("left", "right"))
    durations = times[members[ends - 1]] - times[members[firsts]]
    return np.isin(stays, np.argsort(-durations, kind="stable")[:count])


def _renumbered(labels: Ints, is_kept: Flags) -> Ints:
    return np.append(np.where(is_kept, is_kept.cumsum() - 1, NOISE), NOISE)[labels]


def _are_passing(
    tracks: _Tracks, firsts: Ints, lasts: Ints, radius: float, min_duration: float
) -> Flags:
    """Flag the stretches that keep moving, judged by the middle position of each third."""
    sampled = tracks.points[tracks.sampled(firsts, lasts)]
    thirds = np.median(sampled.reshape(len(firsts), 3, _MOMENTS // 3, sampled.shape[2]), axis=2)
    steps = np.linalg.norm(np.diff(thirds, axis=1), axis=2) / radius
    between_thirds = (tracks.times[lasts] - tracks.times[firsts]) * 2 / 3
    is_too_quick = steps.sum(axis=1) * min_duration > between_thirds
    is_crossing = (steps.min(axis=1) > 1 / 3) & (
        np.linalg.norm(thirds[:, 2] - thirds[:, 0], axis=1) > 0.9 * radius
    )
    is_passing: Flags = is_too_quick | is_crossing
    return is_passing


def _joined(
    tracks: _Tracks, firsts: Ints, lasts: Ints, centres: Floats, radius: float, min_duration: float
) -> list[list[tuple[int, int, Floats]]]:
    """Group the stretches into visits. Those that touch in time at the same spot are one visit."""
    visits: list[list[tuple[int, int, Floats]]] = []
    end = -1
    for place in np.argsort(firsts, kind="stable"):
        first, last, centre = int(firsts[place]), int(lasts[place]), centres[place]
        if last <= end:
            continue
        touches = (
            end >= 0
            and tracks.pieces[first] == tracks.pieces[end]
            and tracks.times[first] - tracks.times[end] <= _LONGEST_EXCURSION * min_duration
        )
        if touches and np.linalg.norm(centre - visits[-1][0][2]) <= radius:
            visits[-1].append((end + 1, last, centre))
        elif tracks.times[last] - tracks.times[first := max(first, end + 1)] >= min_duration:
            visits.append([(first, last, centre)])
        else:
            continue
        end = last
    return visits


@compiled_in_place
def _propose(
    points: Floats,
    pieces: Ints,
    radius: float,
    min_duration: float,
    centre: Floats,
    firsts: Ints,
    lasts: Ints,
    times: Floats,
) -> int:
    """Fill in the long stretches that keep near their running mean, and return their number."""
    count, first = 0, 0
    while first < len(times):
        for axis in range(len(centre)):
            centre[axis] = points[first, axis]
        last, members, fix = first, 1, first + 1
        while fix < len(times) and pieces[fix] == pieces[first]:
            square = 0.0
            for axis in range(len(centre)):
                square += (points[fix, axis] - centre[axis]) ** 2
            if square <= radius * radius:
                last, members = fix, members + 1
                for axis in range(len(centre)):
                    centre[axis] += (points[fix, axis] - centre[axis]) / members
            elif (
                times[fix] - times[last + 1] > _LONGEST_EXCURSION * min_duration
                or times[fix] - times[fix - 1] > _STRAY_WITHIN * min_duration
            ):
                break
            fix += 1
        if times[last] - times[first] >= min_duration:
            firsts[count], lasts[count] = first, last
            count, first = count + 1, last + 1
        else:  # Growing backwards will recover any fix that this skips.
            first += 1 + (last - first) // 8
    return count


@compiled_in_place
def _grow(
    points: Floats,
    pieces: Ints,
    radius: float,
    min_duration: float,
    centres: Floats,
    jitters: Floats,
    anchors: Ints,
    step: int,
    ends: Ints,
    times: Floats,
) -> None:
    """Fill in where each stay ends, going from its anchor in the direction of `step`.

    That is its last fix within `radius`, or within its jitter if the rest is just the way out.
    """
    for stay in range(len(anchors)):
        last = last_still = anchors[stay]
        fix = last + step
        while 0 <= fix < len(times) and pieces[fix] == pieces[last]:
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[fix, axis] - centres[stay, axis]) ** 2
            if square <= radius * radius:
                last = fix
                if square <= jitters[stay] ** 2:
                    last_still = fix
            elif (
                abs(times[fix] - times[last + step]) > _LONGEST_EXCURSION * min_duration
                or abs(times[fix] - times[fix - step]) > _STRAY_WITHIN * min_duration
            ):
                break
            fix += step
        is_way_out = abs(times[last] - times[last_still]) <= _LONGEST_APPROACH * min_duration
        ends[stay] = last_still if is_way_out else last


def predict(new_rows: NewRows, result: Result, eps: float, **_: object) -> Ints:
    """Give a new row the stay that its track was in at that time, if it is within eps of it."""
    index, labels = new_rows.index, np.full(len(new_rows), NOISE, np.int32)
    members = np.flatnonzero(result.labels != NOISE)
    if index.times is None or new_rows.times is None or not len(members):
        return labels
    # NumPy orders complex numbers by their real part and then by their imaginary part.
    keys = (1j * index.times + (0 if index.groups is None else index.groups))[members]
    new_keys = 1j * new_rows.times + (0 if new_rows.groups is None else new_rows.groups)
    order = np.argsort(keys)
    members, keys = members[order], keys[order]
    before = np.searchsorted(keys, new_keys, "right") - 1
    stays = result.labels[members]
    is_known = (before >= 0) & (keys[before] == new_keys)
    is_between = (before >= 0) & (stays[before] == np.append(stays, NOISE)[before + 1])
    space, sizes = _euclidean(index.coordinates()), np.bincount(stays)
    centres = np.column_stack(
        [np.bincount(stays, axis) / sizes for axis in space.points[members].T]
    )
    new_points = _euclidean(new_rows.coordinates()).points
    away = np.linalg.norm(new_points - centres[stays[before]], axis=1)
    is_near = is_between & (away <= space.to_norm(eps) * SLACK)
    is_repeated = is_known & (new_points == space.points[members[before]]).all(axis=1)
    return np.where(is_near | is_repeated, stays[before], labels)


def explain(question: Question) -> Iterator[str]:
    radius = question.distance(float(question.parameters["eps"] or 0))
    if question.result.labels[question.row] == NOISE:
        yield (
            f"Its track did not remain within {radius} of this spot for long enough: it was "
            "travelling, the stop was short, or this position is a GPS error."
        )
        if longest := question.parameters.get("longest"):
            yield f"Only the {longest:,} longest stays are kept."
    elif question.result.core[question.row]:
        yield f"It is part of a stay, during which its track remained within {radius} of one spot."
    else:
        yield (
            "It is the first row after a pause in the recording that began nearby, so the stay "
            "is taken to last until this row."
        )


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "stay-points",
            run,
            label="Stay points",
            description="Finds where a GPS track stops: it remains within eps of one spot for the "
            "minimum time.",
            parameters=(EPS, MIN_DURATION, LONGEST),
            explain=explain,
            predict=predict,
            needs_coordinates=True,
            needs_times=True,
            time_reach=(
                "Longest gap",
                "If nothing is recorded for longer than this, the stay ends.",
            ),
            citation="after Li, Zheng, Xie, Chen, Liu and Ma 2008",
        )
    ]
