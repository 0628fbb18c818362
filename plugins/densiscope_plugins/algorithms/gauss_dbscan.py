"""Gauss-DBSCAN: clusters grow downhill from the peaks of a Gaussian density."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from densiscope.api import (
    EPS,
    MIN_SAMPLES,
    NOISE,
    NONE,
    SLACK,
    Action,
    Algorithm,
    Flags,
    Floats,
    Index,
    Ints,
    Line,
    NewRows,
    Parameter,
    Result,
    Step,
    Value,
    checkpoint,
    compiled_in_place,
    hookimpl,
    in_parallel,
    inline,
    kernel,
    ranked,
    stage,
)

PARAMETERS = (
    EPS,
    MIN_SAMPLES,
    Parameter(
        "k",
        int,
        8,
        label="Neighbours (k)",
        help="How many of a point's nearest neighbours are used to measure its density.",
        minimum=1,
    ),
    Parameter(
        "sigma",
        float,
        label="Width (sigma)",
        help="How quickly a neighbour's contribution to the density fades with distance. By "
        "default it is half of eps.",
        is_distance=True,
        above=0,
        minimum=1e-150,
    ),
    Parameter(
        "ratio",
        float,
        0.7,
        label="Density ratio",
        help="A neighbour joins a cluster if its density is at least this share of the density at "
        "the cluster's peak.",
        above=0,
        maximum=1,
    ),
    Parameter(
        "border",
        str,
        "nearest",
        label="Border points",
        help="Whether a point that is left over joins the cluster of its nearest clustered "
        "neighbour, or counts as noise.",
        choices=("nearest", "noise"),
        choice_labels={"nearest": "Nearest neighbour's cluster", "noise": "Count as noise"},
    ),
)
_SEEDS_AT_ONCE = 4096
_TAKEN = -1.0  # Below every density.
_ranked = inline(ranked)


class _Growth(NamedTuple):
    """The record of how the clusters grew, from which both the result and the steps are made."""

    first_copy: Ints  # Rows at distance zero act as one point: the first of them.
    density: Floats
    neighbours: Ints  # Nearest first, and NONE beyond eps.
    peak: Flags
    order: Ints  # The points that passed the density test, in the order that they did.
    members: Ints  # For each point, its cluster if it passed, and otherwise noise.
    labels: Ints


def _influences(distances: Floats, sigma: float) -> Floats:
    """Return the Gaussian of each distance: its contribution to a density."""
    exponents = np.empty(distances.shape)
    divisor = max(-2.0 * sigma * sigma, -1e308)  # An absent neighbour's distance is infinite.
    _write_exponents(distances.ravel(), divisor, exponents.ravel())
    influences: Floats = np.exp(exponents, out=exponents)
    return influences


@kernel
def _write_exponents(distances: Floats, divisor: float, exponents: Floats) -> None:
    for place in range(len(distances)):
        distance = _ranked(distances[place])
        exponents[place] = distance * distance / divisor


@kernel
def _drop_distant(distances: Floats, reach: float, points: Ints) -> None:
    for place in range(len(points)):
        points[place] = NONE if distances[place] > reach else points[place]


def _measure_density(index: Index, eps: float, k: int, sigma: float) -> tuple[Ints, Floats, Ints]:
    """Return each point's first copy, its density, and its nearest distinct points within eps."""
    stage("Finding nearest neighbours")
    nearest = index.nearest(min(k + 1, len(index)))
    first_copy, everyone = nearest.points[:, 0].copy(), np.arange(len(index), dtype=np.int32)
    distinct = first_copy == everyone
    if not distinct.take(first_copy[~distinct]).all():
        # Equal rows form a chain in time. Each copies the first in reach that is no copy itself.
        first_copy = index.points_by_row[index.pool(0).cover(index.points_by_row)]
        distinct = first_copy == everyone
    density, again = np.empty(len(index)), np.zeros(len(index), bool)

    def weigh(first: int, last: int) -> None:
        points, distances = nearest.points[first:last], nearest.distances[first:last]
        # Whole rows are faster than leaving out the point itself at the start.
        # `einsum` is faster, but its order of adding, and so a near tie, depends on the system.
        _influences(distances, sigma)[:, 1:].sum(axis=1, out=density[first:last])
        _drop_distant(distances.ravel(), eps * SLACK, points.ravel())

    stage("Measuring density")
    in_parallel(weigh, len(index), grain=32)
    if not distinct.all():
        in_parallel(_find_crowded_out, len(index), nearest.points, distinct, again)
    if again.any():
        others = index.nearest(nearest.points.shape[1], asking=again, among=distinct, radius=eps)
        nearest.points[np.flatnonzero(again)] = others.points
    return first_copy, density, nearest.points


@compiled_in_place
def _find_crowded_out(first: int, last: int, nearest: Ints, distinct: Flags, found: Flags) -> None:
    """Flag the distinct points whose lists of neighbours have places taken up by copies."""
    for point in range(first, last):
        has_copy = False
        for other in nearest[point]:
            has_copy |= (other != NONE) & (not distinct[other])
        found[point] = distinct[point] & has_copy


@compiled_in_place
def _keep_local_maxima(
    first: int, last: int, neighbours: Ints, on_offer: Floats, peak: Flags
) -> None:
    """Clear the `peak` flag of each point that has a denser neighbour."""
    for point in range(first, last):
        if peak[point]:
            highest = _TAKEN
            for other in neighbours[point]:  # Stopping early would cost a mispredicted branch.
                highest = max(highest, on_offer[other])
            peak[point] = highest <= on_offer[point]


@compiled_in_place
def _expand(
    seeds: Ints,
    neighbours: Ints,
    on_offer: Floats,
    peak: Flags,
    ratio: float,
    joined: int,
    order: Ints,
    members: Ints,
) -> int:
    """Grow a cluster from each seed that is still free, breadth first.

    `order` lists the points as they join, and serves as the queue. `joined` is the number of points
    in it, and the new number is returned. `on_offer` has each point's density until it joins.
    """
    for seed in seeds:
        if members[seed] != NOISE:
            continue
        cluster = members[order[joined - 1]] + 1 if joined else 0
        threshold, on_offer[seed], order[joined] = ratio * on_offer[seed], _TAKEN, seed
        head, joined = joined, joined + 1
        while head < joined:
            point = order[head]
            members[point], head = cluster, head + 1
            if peak[point] and point != seed:
                continue
            for other in neighbours[point]:
                if on_offer[other] >= threshold:
                    on_offer[other], order[joined] = _TAKEN, other
                    joined += 1
    return joined


@compiled_in_place
def _label_border_points(
    first: int, last: int, neighbours: Ints, members: Ints, labels: Ints
) -> None:
    """Give each point the cluster of its nearest neighbour that passed the density test."""
    for point in range(first, last):
        for other in neighbours[point]:  # The point itself comes first.
            if other != NONE and members[other] != NOISE:
                labels[point] = members[other]
                break


def _grow(
    index: Index,
    eps: float,
    min_samples: int,
    k: int,
    sigma: float | None,
    ratio: float,
    border: str,
) -> _Growth:
    first_copy, density, neighbours = _measure_density(index, eps, k, sigma or eps / 2)
    stage("Finding peaks")
    peak = index.count_within(eps, min_samples) >= min_samples
    peak &= first_copy == np.arange(len(index), dtype=np.int32)
    on_offer = np.append(density, _TAKEN)  # The last entry is read for NONE.
    in_parallel(_keep_local_maxima, len(index), neighbours, on_offer, peak)
    seeds = np.flatnonzero(peak)
    seeds = seeds[np.lexsort((index.rows[seeds], -density[seeds]))]

    stage("Growing clusters")
    order, members = np.full((2, len(index)), NOISE, np.int32)
    joined = 0
    for start in range(0, len(seeds), _SEEDS_AT_ONCE):
        checkpoint(start / len(seeds))
        some = seeds[start : start + _SEEDS_AT_ONCE]
        joined = _expand(some, neighbours, on_offer, peak, ratio, joined, order, members)
    labels = members.copy()
    if border == "nearest":
        in_parallel(_label_border_points, len(index), neighbours, members, labels)
    order = order[:joined]
    return _Growth(first_copy, density, neighbours, peak, order, members, labels)


def run(index: Index, **parameters: Any) -> Result:
    growth = _grow(index, **parameters)
    first = growth.first_copy.astype(np.intp)
    extras = {"density": growth.density, "peak": growth.peak.take(first)}
    return Result(growth.labels.take(first), (growth.members != NOISE).take(first), extras)


def predict(
    new_rows: NewRows,
    result: Result,
    eps: float,
    min_samples: int,
    k: int,
    sigma: float | None,
    ratio: float,
    border: str,
) -> Ints:
    """Give a copy of a row that row's label, and any other new row its nearest core point's."""
    radius = np.inf if border == "noise" else eps  # Only a density needs the points beyond eps.
    points, distances = new_rows.nearest(min(k, len(new_rows.index)), radius=radius)
    offered = np.where(result.core, result.labels, NOISE)[points]
    offered[distances > eps * SLACK] = NOISE
    labels = offered[np.arange(len(offered)), (offered != NOISE).argmax(axis=1)]
    if border == "noise":
        peaks, seeds = result.extras["peak"] & result.core, np.zeros(result.cluster_count + 1)
        np.maximum.at(seeds, result.labels[peaks], result.extras["density"][peaks])
        labels[_influences(distances, sigma or eps / 2).sum(axis=1) < ratio * seeds[labels]] = NOISE
    return np.where(distances[:, 0] == 0, result.labels[points[:, 0]], labels)


_DENSITY = "{point} has density {density}, "
PSEUDOCODE = (
    Line("for each point:"),
    Line(
        "  density = Σ exp(−d² / 2σ²), k nearest",
        _DENSITY + "the sum of what its nearest points add, up to {k} of them.",
    ),
    Line("", "To find the density of {point}, add up a share for each of its {k} nearest points."),
    Line("", "{point} adds {value} to the density of {centre}. A nearer point adds more, up to 1."),
    Line(
        "  peak = MinPts near, and none denser",
        "{point} is a peak: it has {count} within {eps}, itself included, which is enough for "
        "MinPts {min_samples}, and no neighbour is denser.",
    ),
    Line("", "{point} is no peak, because its neighbour {other} is denser."),
    Line(
        "",
        "{point} is no peak: it has {count} within {eps}, itself included, and MinPts is "
        "{min_samples}.",
    ),
    Line(
        "for each free peak, densest first:",
        "{point} is the densest peak that is in no cluster yet. Its density is {density}.",
    ),
    Line(
        "  threshold = ratio × its density",
        "{point} starts cluster {cluster}. To join, a point needs {ratio} × {density} = {value}.",
    ),
    Line(
        "  take the next p off the queue",
        "Look at the points nearest to {point}: up to {k}, and none further than {eps}.",
    ),
    Line("  for each free neighbour q:"),
    Line(
        "    if dense enough: q joins",
        _DENSITY + "at least the threshold of {value}, so it joins cluster {cluster}.",
    ),
    Line("      q is a core point", "{point} passed the density test, so it is a core point."),
    Line(
        "      queue q, unless a peak",
        "{point} waits in the queue, for the cluster to grow on from it.",
    ),
    Line(
        "    else leave q",
        _DENSITY + "below the threshold of {value}, so it fails the test for cluster {cluster}.",
    ),
    Line(
        "  until the queue is empty",
        "The queue is empty, so the search from the peak {seed} is over.",
    ),
    Line("for each point left over:"),
    Line(
        "  join its nearest core, if any",
        "{point} joins cluster {cluster} as a border point, through its nearest core "
        "neighbour, {other}.",
        only_if=("border", "nearest"),
    ),
    Line(
        "  else it is noise",
        "{point} passed no peak's density test, and no neighbour takes it in: it is noise.",
        only_if=("border", "nearest"),
    ),
    Line(
        "  it is noise",
        "{point} passed no peak's density test, and border points count as noise, so it is noise.",
        only_if=("border", "noise"),
    ),
    Line("copies follow their first row", "{point} is a copy of {other}, and follows it."),
    Line("", "{point} is a core point, like the row that it copies."),
)
_, SUM, EXAMPLE, SHARE, PEAK, BELOW, SPARSE, PICK, START, *_REST = range(len(PSEUDOCODE))
NEXT, _, ADD, PASS, QUEUE, LEAVE, DONE, _, ADOPT, ALONE, LEFT, COPY, TWIN = _REST


def _first_sum(index: Index, eps: float, k: int, sigma: float | None, **_: Any) -> Iterator[Step]:
    """Add up the first row's density term by term, as an example of how all are found."""
    is_first = index.rows == 0
    first = int(is_first.argmax())
    points, distances = index.nearest(min(k + 1, len(index)), asking=is_first)
    yield Action.MEASURE, first, NOISE, EXAMPLE, 0
    shares = _influences(distances[0], sigma or eps / 2)
    for other, share in zip(points[0, 1:].tolist(), shares[1:].tolist(), strict=True):
        if other != NONE:
            yield Action.NOTE, other, NOISE, SHARE, share


def _peak_steps(index: Index, growth: _Growth) -> Iterator[Step]:
    """Give each point's density, and say why it is a peak or is none. Copies are left out."""
    density = np.append(growth.density, -np.inf)  # For NONE.
    best = density[growth.neighbours].argmax(axis=1)
    densest = growth.neighbours[np.arange(len(index)), best]
    lines = np.select([growth.peak, density[densest] > growth.density], [PEAK, BELOW], SPARSE).data
    first_copy, others = growth.first_copy.data, densest.data
    for point in index.points_by_row.data:
        if first_copy[point] == point:
            yield Action.MEASURE, point, NOISE, SUM, 0
            yield Action.NOTE, point, NOISE, lines[point], others[point]


def steps(index: Index, **parameters: Any) -> Iterator[Step]:
    """Replay the growth of the clusters from the order in which the points joined."""
    growth = _grow(index, **parameters)
    yield from _first_sum(index, **parameters)
    yield from _peak_steps(index, growth)
    density, members, peak = growth.density.data, growth.members.data, growth.peak.data
    joined = bytearray(len(index))
    seed, cluster, threshold = NONE, NOISE, 0.0
    for point in growth.order.data:
        if members[point] != cluster:
            if seed != NONE:
                yield Action.FINISH, seed, cluster, DONE, 0
            seed, cluster = point, members[point]
            threshold = parameters["ratio"] * density[seed]
            joined[seed] = True
            yield Action.SEED, seed, NOISE, PICK, 0
            yield Action.JOIN, seed, cluster, START, threshold
            yield Action.CORE, seed, cluster, PASS, 0
        elif peak[point]:
            continue
        yield Action.QUERY, point, cluster, NEXT, 0
        for other in growth.neighbours[point].tolist():
            if other == NONE or joined[other]:
                continue
            if density[other] < threshold:
                yield Action.REJECT, other, cluster, LEAVE, threshold
                continue
            joined[other] = True
            yield Action.JOIN, other, cluster, ADD, threshold
            yield Action.CORE, other, cluster, PASS, 0
            if not peak[other]:
                yield Action.ENQUEUE, other, cluster, QUEUE, 0
    if seed != NONE:
        yield Action.FINISH, seed, cluster, DONE, 0

    labels, first_copy = growth.labels.data, growth.first_copy.data
    alone = ALONE if parameters["border"] == "nearest" else LEFT
    for point in index.points_by_row.data:
        if joined[point]:
            continue
        first = first_copy[point]
        action = Action.NOISE if labels[first] == NOISE else Action.JOIN
        if first != point:
            yield action, point, labels[first], COPY, first
            if joined[first]:
                yield Action.CORE, point, labels[first], TWIN, 0
        elif action == Action.NOISE:
            yield action, point, NOISE, alone, 0
        else:
            near = growth.neighbours[point].tolist()
            yield (
                action,
                point,
                labels[point],
                ADOPT,
                next(n for n in near if n != NONE and joined[n]),
            )


def candidates(eps: float, min_samples: int) -> list[dict[str, Value]]:
    """List a few settings that together suit most data. The first is the safest for large data."""
    return [
        {
            "eps": eps * wider,
            "min_samples": min_samples,
            "k": k,
            "sigma": eps * width,
            "ratio": ratio,
        }
        for wider, k, width, ratio in (
            (1, 16, 0.25, 0.4),
            (1, 8, 0.25, 0.15),
            (1.6, 16, 0.4, 0.7),
            (1, 16, 1, 0.15),
            (1.6, 8, 0.4, 0.4),
            (1, 16, 0.25, 0.7),
            (1.6, 8, 0.8, 0.7),
        )
    ]


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "gauss-dbscan",
            run,
            label="Gauss-DBSCAN",
            citation="a reconstruction from Wang, Yang and Deng, “A clustering algorithm using "
            "the Gaussian function”",
            description="Grows each cluster downhill from a density peak, so it can separate "
            "clusters that touch.",
            parameters=PARAMETERS,
            steps=steps,
            pseudocode=PSEUDOCODE,
            candidates=candidates,
            alternatives={"Around density peaks": {}},
            predict=predict,
            marked=("peak",),
            step_measure="density",
        )
    ]
