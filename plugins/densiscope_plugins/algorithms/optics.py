"""OPTICS: the points in an order whose plot of reachability shows clusters as valleys."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from densiscope.api import (
    EPS,
    MIN_SAMPLES,
    NOISE,
    NONE,
    SLACK,
    Action,
    Algorithm,
    Floats,
    Index,
    InputError,
    Ints,
    Line,
    NewRows,
    Parameter,
    Question,
    Result,
    Step,
    Subject,
    Value,
    Walk,
    hookimpl,
    ranked,
    readable,
    stage,
)
from densiscope_plugins.algorithms._tuning import optics_for_count, tuned_optics, undivided
from densiscope_plugins.algorithms._valleys import Plot

_PAIRS_AT_ONCE = 1 << 20

CORE_SAMPLES = replace(
    MIN_SAMPLES,
    default=None,
    minimum=2,
    help="A point's core distance is the eps at which it has this many points in reach, counting "
    "itself. A higher value makes the reachability plot smoother.",
)
MAX_EPS = replace(
    EPS,
    name="max_eps",
    label="Largest eps",
    help="Points further apart than this are never neighbours. By default there is no limit.",
)
XI = Parameter(
    "xi",
    float,
    0.05,
    label="Steepness (xi)",
    help="How steep the sides of a valley in the reachability plot must be, as the relative "
    "change from one point to the next. A lower value finds more clusters.",
    minimum=0,
    maximum=0.999,
)
MIN_CLUSTER_SIZE = Parameter(
    "min_cluster_size",
    int,
    label="Smallest cluster",
    help="A valley with fewer points than this is not a cluster. By default it equals MinPts.",
    minimum=2,
    maximum=MIN_SAMPLES.maximum,
    is_size=True,
)
CUT_EPS = replace(
    EPS,
    name="cut_eps",
    label="Cut at eps",
    help="Cuts the reachability plot at this height, as DBSCAN would, instead of looking for "
    "steep valleys.",
)
CORRECTION = Parameter(
    "predecessor_correction",
    bool,
    True,
    label="Trim valleys",
    help="Leaves out the high points at a valley's end that were reached from outside it.",
)


def run(
    index: Index,
    min_samples: int,
    max_eps: float | None,
    xi: float,
    min_cluster_size: int | None,
    cut_eps: float | None,
    predecessor_correction: bool,
) -> Result:
    if cut_eps and max_eps and cut_eps > max_eps:
        raise InputError(
            f"`cut_eps` must be at most `max_eps`, {readable(max_eps, 6)}, and not "
            f"{readable(cut_eps, 6)}."
        )
    walk = index.walk(min_samples, max_eps or np.inf)
    stage("Finding the valleys")
    plot = Plot(walk, predecessor_correction)
    if cut_eps:
        core, is_far = walk.cores <= cut_eps * SLACK, walk.reachability > cut_eps * SLACK
        labels = np.cumsum((is_far & core)[walk.order], dtype=np.int32).take(plot.places) - 1
        labels[is_far & ~core] = NOISE
    else:
        labels = plot.labels(min_samples, xi, min_cluster_size or min_samples)
        core = np.isfinite(walk.cores) & (labels != NOISE)
    return Result(labels, core, {"reachability": walk.reachability.copy(), "order": plot.places})


def predict(new_rows: NewRows, result: Result, cut_eps: float | None, **_: Any) -> Ints:
    """A new row joins its nearest point's valley, if it is no further than the valley is high.

    Under a cut, it joins its nearest core point within that eps, unless it is a copy of a point.
    Then it gets that point's label, which for a border point depends on the order of the walk.
    """
    if cut_eps:
        labels = new_rows.nearest_label(result.labels, result.core, cut_eps)
        # The tiny radius allows for rounding in a transform of the new rows.
        originals = new_rows.nearest(1, radius=cut_eps * (SLACK - 1)).points[:, 0]
        return np.where(originals == NONE, labels, result.labels[originals])
    order = np.empty_like(result.labels)
    order[result.extras["order"]] = np.arange(len(order))
    labels, heights = result.labels[order], result.extras["reachability"][order]
    # A valley's first point is reached from outside, so its reachability does not count.
    inside = np.append(False, labels[1:] == labels[:-1]) & (labels != NOISE) & (heights < np.inf)
    reaches = np.zeros(result.cluster_count + 1)
    np.maximum.at(reaches, labels[inside], heights[inside])
    points, distances = new_rows.nearest(1, radius=reaches.max())
    labels = result.labels[points[:, 0]]
    return np.where(distances[:, 0] <= reaches[labels] * SLACK, labels, NOISE)


def suggest(
    index: Index,
    max_eps: float | None = None,
    xi: float | None = None,
    min_cluster_size: int | None = None,
    **_: Value,
) -> dict[str, Value]:
    values = tuned_optics(index, max_eps, xi, min_cluster_size)
    # The unlinked parts of a graph separate only at an infinite eps, which is no limit at all.
    return values | {"max_eps": None} if values.get("max_eps") == np.inf else values


PSEUDOCODE = (
    Line("until every point is in the order:"),
    Line(
        "  if the queue is empty: p is the next row",
        "The queue is empty, so the walk goes on from the first row left, {point}.",
    ),
    Line(
        "  else take p from the queue's front",
        "{point} leaves the queue, in which its reachability of {reachability} is the least.",
    ),
    Line(
        "  if p is never core: go on",
        "{point} does not have {min_samples} points in reach, itself included, so it reaches no "
        "other.",
    ),
    Line(
        "  else, for each q in reach and not in the order:",
        "The core distance of {point} is {distance}: from that eps it has {min_samples} points in "
        "reach, itself included.",
    ),
    Line("    r = max(core distance of p, distance to q)"),
    Line(
        "    if q is not in the queue: add it at r",
        "{point} enters the queue, since {centre} reaches it at {distance}.",
    ),
    Line(
        "    else if r is less: move q forward",
        "{centre} reaches {point} at {distance}, which is less than any point before it did.",
    ),
    Line("the plot is complete", "Every point is in the order, and the plot is complete."),
    Line(
        "each innermost steep valley is a cluster",
        "{point} lies in the valley that is cluster {cluster}.",
    ),
    Line(
        "or each stretch below the cut",
        "{point} lies in the stretch below eps {cut_eps} that is cluster {cluster}.",
    ),
    Line("the rest is noise", "{point} is in no valley that is a cluster, so it is noise."),
    Line("", "{point} is in no stretch below eps {cut_eps}, so it is noise."),
)
_, RESTART, TAKE, SPARSE, DENSE, _, ADD, MOVE, COMPLETE, VALLEY, CUT, REST, ABOVE = range(
    len(PSEUDOCODE)
)


def steps(index: Index, min_samples: int, max_eps: float | None, **choosing: Any) -> Iterator[Step]:
    result = run(index, min_samples, max_eps, **choosing)
    walk = index.walk(min_samples, max_eps or np.inf)
    # A copy of its predecessor offers nothing new, and a pile of them would take quadratic time.
    is_offering = np.isfinite(walk.cores) & (walk.reachability > 0)
    neighbourhoods = _neighbourhoods(index, walk.order[is_offering[walk.order]], max_eps or np.inf)
    queued_at = np.full(len(index), np.inf)
    for point in walk.order.data:
        yield Action.QUERY, point, NOISE, RESTART if walk.predecessor[point] == NONE else TAKE, 0
        queued_at[point], core = -np.inf, walk.cores[point]
        verdict = Action.CORE if result.core[point] else Action.REJECT
        yield verdict, point, NOISE, DENSE if core < np.inf else SPARSE, core
        if is_offering[point]:
            others, distances = next(neighbourhoods)
            offers = ranked(np.maximum(distances, core))
            for place in np.flatnonzero(offers < queued_at[others]):
                other, offer = others[place], offers[place]
                yield Action.OFFER, other, NOISE, ADD if queued_at[other] == np.inf else MOVE, offer
                queued_at[other] = offer
    yield Action.FINISH, walk.order[-1], NOISE, COMPLETE, 0
    for point, label in zip(walk.order.data, result.labels[walk.order].data, strict=True):
        if label == NOISE:
            yield Action.NOISE, point, NOISE, ABOVE if choosing["cut_eps"] else REST, 0
        else:
            yield Action.JOIN, point, label, CUT if choosing["cut_eps"] else VALLEY, 0


def _neighbourhoods(index: Index, points: Ints, radius: float) -> Iterator[tuple[Ints, Floats]]:
    """Yield the neighbours of each of `points` in turn, in row order, with their distances."""
    done, at_once = 0, 1
    while done < len(points):
        some = points[done : done + at_once]
        chunks = index.pairs_within(radius, some)
        source, target, distance = map(np.concatenate, zip(*chunks, strict=True))
        order = np.lexsort((index.rows[target], source))
        source = source[order]
        for start, stop in np.searchsorted(source, np.column_stack([some, some + 1])).tolist():
            yield target[order[start:stop]], distance[order[start:stop]]
        done += len(some)
        at_once = max(1, min(2 * at_once, 1024, at_once * _PAIRS_AT_ONCE // len(source)))


def explain(question: Question) -> Iterator[str]:
    result, row = question.result, question.row
    places, label = result.extras["order"], result.labels[row]
    given, subject = question.parameters, question.subject
    radius = float(given.get("max_eps") or np.inf)
    walk = subject.index.walk(int(given["min_samples"] or 0), radius)
    yield from _describe_visit(question, subject, walk)
    if label == NOISE and (cut := given.get("cut_eps")):
        height = question.distance(float(cut))
        yield f"Both its reachability and its core distance are above the cut at {height}."
    elif label == NOISE:
        yield f"Its place in the order, {places[row]:,}, is in no valley that is a cluster."
        yield (
            "A valley is a cluster if it is steep and large enough, and holds no smaller valley "
            "of that kind."
        )
    else:
        valley = places[result.labels == label]
        yield (
            f"Its place in the order, {places[row]:,}, is in the valley from {valley.min():,} to "
            f"{valley.max():,}."
        )


def _describe_visit(question: Question, subject: Subject, walk: Walk) -> Iterator[str]:
    core, predecessor = walk.cores[subject.point], walk.predecessor[subject.point]
    if core < np.inf:
        yield (
            f"Its core distance is {question.distance(core)}: the smallest eps at which it has "
            "MinPts points in reach."
        )
    elif question.parameters.get("max_eps"):
        yield "It has fewer than MinPts points within the largest eps, so it reaches no other."
    else:
        yield "No eps is large enough to give it MinPts points in reach."
    if predecessor == NONE:
        yield "No point before it in the order reaches it."
        return
    reachability = walk.reachability[subject.point]
    name = question.name(subject.row_of(predecessor))
    is_by_core = ranked(reachability) == ranked(walk.cores[predecessor])
    why = "that point's core distance" if is_by_core else "the distance between them"
    yield (
        f"Of the points before it, {name} reaches it at the smallest eps, "
        f"{question.distance(reachability)}, which is {why}."
    )


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "optics",
            run,
            label="OPTICS",
            citation="Ankerst, Breunig, Kriegel and Sander 1999",
            description="Puts the points in an order in which clusters of any density show as "
            "valleys.",
            parameters=(CORE_SAMPLES, MAX_EPS, XI, MIN_CLUSTER_SIZE, CUT_EPS, CORRECTION),
            steps=steps,
            pseudocode=PSEUDOCODE,
            suggest=suggest,
            for_count=optics_for_count,
            undivided=undivided,
            explain=explain,
            predict=predict,
            ordering=("order", "reachability"),
        )
    ]
