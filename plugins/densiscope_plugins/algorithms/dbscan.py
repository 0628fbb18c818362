"""DBSCAN. `run` uses three bulk queries, and `steps` replays the textbook's expansion."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from densiscope.api import (
    EPS,
    MIN_SAMPLES,
    NOISE,
    NONE,
    Action,
    Algorithm,
    Flags,
    Floats,
    Index,
    Ints,
    Line,
    NewRows,
    Parameter,
    Question,
    Result,
    Step,
    hookimpl,
    stage,
)

BORDER = Parameter(
    "border",
    str,
    "first",
    label="Border points",
    help="A border point is near a core point, but is not a core point itself. It can join the "
    "first cluster that reaches it (as in scikit-learn), join the cluster of its nearest "
    "core point, or count as noise.",
    choices=("first", "nearest", "noise"),
    choice_labels={
        "first": "First cluster to reach it",
        "nearest": "Nearest core point's cluster",
        "noise": "Count as noise",
    },
)


def run(index: Index, eps: float, min_samples: int, border: str, weights: Floats | None) -> Result:
    stage("Counting neighbours")
    counts = index.count_within(eps, min_samples, weights)
    core = counts >= min_samples
    # A count of 1 means no neighbour, but a weight does not: neighbours may weigh nothing.
    may_border = ~core & (counts > 1) if weights is None else ~core
    del counts  # They would add to the peak of memory.
    stage("Connecting core points")
    labels = index.components(eps, core)
    stage("Placing border points")
    if border == "first":
        labels = index.lowest_within(eps, labels, may_border)
    elif border == "nearest":
        points, nearest = _nearest_cores(index, eps, core, may_border)
        labels[points] = labels[nearest]
    return Result(labels, core)


def predict(
    new_rows: NewRows,
    result: Result,
    eps: float,
    min_samples: int,
    border: str,
    weights: Floats | None,
) -> Ints:
    """Label each new row as a border point. With `border="noise"`, it must have MinPts too."""
    if border == "nearest":
        return new_rows.nearest_label(result.labels, result.core, eps)
    labels = new_rows.lowest_within(eps, np.where(result.core, result.labels, NONE))
    if border == "noise":
        labels[new_rows.count_within(eps, min_samples, weights) < min_samples] = NOISE
    return labels


def _nearest_cores(index: Index, eps: float, core: Flags, asking: Flags) -> tuple[Ints, Ints]:
    """Return the asking points that have a core point within eps, and each one's nearest."""
    nearest = index.nearest(1, asking=asking, among=core, radius=eps).points[:, 0]
    return np.flatnonzero(asking)[nearest != NONE], nearest[nearest != NONE]


_HAS = "{point} has {count} within {eps}, itself included, and MinPts is {min_samples}, so it is "
_LOOK = "Look for the points within {eps} of {point}."
PSEUDOCODE = (
    Line("for each unvisited point p:", "{point} is the next point that has not been visited."),
    Line("  find the neighbours of p", _LOOK),
    Line("  if too few: p is noise for now", _HAS + "noise, unless a cluster reaches it later."),
    Line("", _HAS + "noise."),
    Line("  else p is a core point:", _HAS + "a core point."),
    Line("    start a cluster, and spread(p)", "{point} starts cluster {cluster}."),
    Line("    for each q taken off the queue:", "{point} leaves the queue. " + _LOOK),
    Line("      if q is core: spread(q)", _HAS + "a core point, and the cluster grows from it."),
    Line("      else q is a border point", _HAS + "a border point: nothing is reached through it."),
    Line("    until the queue is empty", "The queue is empty, so cluster {cluster} is complete."),
    Line(
        "",
        "The queue is empty, so cluster {cluster} has all its core points. Border points may "
        "still move at the end.",
    ),
    Line(
        "move borders to the nearest core",
        "{point} moves to cluster {cluster}, since the nearest core point to it is {other}.",
        only_if=("border", "nearest"),
    ),
    Line(""),
    Line("spread(c): for each free neighbour n:"),
    Line(
        "  if n is not core: it is noise",
        "{point} is within {eps} of {centre}, but has too few neighbours of its own. Border points "
        "count as noise, so it is noise.",
        only_if=("border", "noise"),
    ),
    Line(
        "  n joins the cluster", "{point} is within {eps} of {centre}: it joins cluster {cluster}."
    ),
    Line(
        "  if n was noise: now a border point",
        "{point} was noise, but the core point {centre} reaches it, so it becomes a border "
        "point of cluster {cluster}.",
    ),
    Line(
        "  else put n on the queue", "{point} waits in the queue for its neighbours to be counted."
    ),
)
PICK, LOOK, TOO_FEW, FOR_GOOD, ENOUGH, START, NEXT, GROW, STOP, *_REST = range(len(PSEUDOCODE))
DONE, CORES_DONE, MOVE, _, _, LEAVE, ADD, RESCUE, QUEUE = _REST


def steps(
    index: Index, eps: float, min_samples: int, border: str, weights: Floats | None
) -> Iterator[Step]:
    core = index.count_within(eps, min_samples, weights) >= min_samples
    is_core, visited = core.data, bytearray(len(index))
    labels = np.full(len(index), NOISE, np.int32).data
    free = index.pool(eps)
    queue: deque[int] = deque()
    cluster = -1

    def spread(centre: int) -> Iterator[Step]:
        for point in free.take(centre):
            if border == "noise" and not is_core[point]:
                visited[point] = True
                yield Action.NOISE, point, NOISE, LEAVE, 0
            elif point != centre:
                labels[point] = cluster
                yield Action.JOIN, point, cluster, RESCUE if visited[point] else ADD, 0
                if not visited[point]:
                    queue.append(point)
                    yield Action.ENQUEUE, point, cluster, QUEUE, 0

    for seed in index.points_by_row.data:
        if visited[seed]:
            continue
        visited[seed] = True
        yield Action.SEED, seed, NOISE, PICK, 0
        yield Action.QUERY, seed, NOISE, LOOK, 0
        if not is_core[seed]:
            yield Action.NOISE, seed, NOISE, FOR_GOOD if border == "noise" else TOO_FEW, 0
            continue
        cluster += 1
        yield Action.CORE, seed, NOISE, ENOUGH, 0
        yield Action.JOIN, seed, cluster, START, 0
        yield from spread(seed)
        while queue:
            point = queue.popleft()
            visited[point] = True
            yield Action.QUERY, point, cluster, NEXT, 0
            if is_core[point]:
                yield Action.CORE, point, cluster, GROW, 0
                yield from spread(point)
            else:
                yield Action.REJECT, point, cluster, STOP, 0
        labels[seed] = cluster
        yield Action.FINISH, seed, cluster, CORES_DONE if border == "nearest" else DONE, 0

    if border == "nearest":
        points, nearest = _nearest_cores(index, eps, core, ~core)
        for place in np.argsort(index.rows[points]):
            if labels[points[place]] != labels[nearest[place]]:
                yield Action.JOIN, points[place], labels[nearest[place]], MOVE, nearest[place]


_BORDER_RULES = {
    "first": "The lowest-numbered cluster takes it.",
    "nearest": "The cluster of the nearest core point takes it.",
    "noise": "Border points are set to be noise.",
}


def explain(question: Question) -> Iterator[str]:
    near, border = question.neighbourhood, str(question.parameters["border"])
    assert near
    if near.rivals:
        yield _BORDER_RULES[border]
    yield near.describe_thresholds("It is", borders=border != "noise")


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "dbscan",
            run,
            label="DBSCAN",
            description="Finds crowded regions of any shape, and leaves isolated points as "
            "noise. A point is in a crowd if it has MinPts points within eps.",
            parameters=(EPS, MIN_SAMPLES, BORDER),
            weighted=True,
            steps=steps,
            pseudocode=PSEUDOCODE,
            explain=explain,
            predict=predict,
            follows_landscape=True,
            citation="Ester, Kriegel, Sander and Xu 1996",
        )
    ]
