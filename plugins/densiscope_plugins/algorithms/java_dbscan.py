"""What a well-known Java listing of DBSCAN really computes.

It expands two hops from each unvisited core point and never merges clusters.
"""

from collections.abc import Iterator

import numpy as np

from densiscope.api import (
    NOISE,
    NONE,
    Action,
    Algorithm,
    Flags,
    Index,
    Ints,
    Line,
    NewRows,
    Result,
    Step,
    Value,
    hookimpl,
    stage,
)


def _seeds(index: Index, eps: float, core: Flags) -> tuple[Ints, Ints]:
    """Return the seeds: the core points, in row order, that are not within eps of an earlier seed.

    Also returns, for each core point, the number of the first seed within eps of it.
    """
    candidates = index.points_by_row[index.in_row_order(core)]
    turns = index.pool(eps).cover(candidates)
    is_seed = turns[candidates] == np.arange(len(candidates))
    numbers = np.append(np.cumsum(is_seed) - 1, NONE).astype(np.int32)
    return candidates[is_seed], numbers[np.where(core, turns, NONE)]


def run(index: Index, eps: float, min_samples: int) -> Result:
    stage("Counting neighbours")
    counts = index.count_within(eps, min_samples)
    core = counts >= min_samples
    stage("Finding seeds")
    seeds, first_seed = _seeds(index, eps, core)
    stage("Taking the second hop")
    reached_by = index.lowest_within(eps, first_seed, core | (counts > 1))
    # A seed that was reached first by itself opens a cluster. Others join their reacher's.
    opener = reached_by[seeds]
    while ((earlier := opener[opener]) != opener).any():
        opener = earlier
    clusters = (np.cumsum(opener == np.arange(len(seeds))) - 1)[opener]
    return Result(np.append(clusters, NOISE).astype(np.int32)[reached_by], core)


def predict(new_rows: NewRows, result: Result, eps: float, min_samples: int) -> Ints:
    """Give each new row the cluster of the first seed that reaches it in two hops."""
    seeds, first_seed = _seeds(new_rows.index, eps, result.core)
    return np.append(result.labels[seeds], NOISE)[new_rows.lowest_within(eps, first_seed)]


_HAS = "{point} has {count} within {eps}, itself included, and MinPts is {min_samples}, so it is "
PSEUDOCODE = (
    Line("for each unvisited point p:", "{point} is the next point that has not been visited."),
    Line("  find the neighbours of p", "Look for the points within {eps} of {point}."),
    Line("  if too few: noise, if free", _HAS + "noise, unless a cluster reaches it later."),
    Line("", _HAS + "a border point of cluster {cluster}."),
    Line("  else p is a core point", _HAS + "a core point."),
    Line(
        "  if p is free: start a cluster",
        "{point} is in no cluster, so it starts cluster {cluster}.",
    ),
    Line("  for each neighbour q of p:"),
    Line(
        "    if unvisited: look around q", "First hop: look for the points within {eps} of {point}."
    ),
    Line("      if q is a core point:", _HAS + "a core point."),
    Line(
        "        its free neighbours join",
        "Second hop: {point} joins cluster {cluster} through {centre}, but goes on no queue.",
    ),
    Line(
        "",
        "Second hop: {point} was noise, but the core point {centre} reaches it, so it becomes a "
        "border point of cluster {cluster}.",
    ),
    Line("      else no second hop", _HAS + "a border point, and there is no hop from it."),
    Line(
        "    if q is free: q joins",
        "{point} is within {eps} of {seed}: it joins cluster {cluster}.",
    ),
    Line(
        "",
        "{point} was noise, but the core point {seed} reaches it, so it becomes a border point of "
        "cluster {cluster}.",
    ),
    Line(
        "    else q stays where it is",
        "{point} is within {eps} of the core point {seed} of cluster {cluster}, but it stays in "
        "cluster {value}. Clusters are never merged.",
    ),
    Line("  stop after these two hops", "Both hops from {seed} are done for cluster {cluster}."),
)
PICK, LOOK, TOO_FEW, EDGE, ENOUGH, START, _, HOP, HOP_CORE, *_REST = range(len(PSEUDOCODE))
SECOND_HOP, SECOND_RESCUE, NO_HOP, ADD, RESCUE, STAY, DONE = _REST


def _neighbour_lists(index: Index, eps: float, seeds: Ints) -> Iterator[list[int]]:
    """Yield the neighbours of each seed in turn, in row order.

    Seeds are more than eps apart, so the lists overlap little and fit in memory together.
    """
    chunks = [(pairs.source, pairs.target) for pairs in index.pairs_within(eps, seeds)]
    sources, targets = (index.rows[np.concatenate(side)] for side in zip(*chunks, strict=True))
    order = np.lexsort((targets, sources))
    targets = index.points_by_row[targets[order]]
    start = 0
    for stop in np.searchsorted(sources[order], index.rows[seeds], "right"):
        yield targets[start:stop].tolist()
        start = stop


def steps(index: Index, eps: float, min_samples: int) -> Iterator[Step]:
    core = index.count_within(eps, min_samples) >= min_samples
    neighbour_lists = _neighbour_lists(index, eps, _seeds(index, eps, core)[0])
    is_core, visited, is_noise = core.data, bytearray(len(index)), bytearray(len(index))
    labels = np.full(len(index), NOISE, np.int32).data
    unreached = index.pool(eps)
    opened = 0
    for seed in index.points_by_row.data:
        if visited[seed]:
            continue
        visited[seed] = True
        cluster = labels[seed]
        yield Action.SEED, seed, cluster, PICK, 0
        yield Action.QUERY, seed, cluster, LOOK, 0
        if not is_core[seed]:
            is_noise[seed] = cluster == NOISE
            action, line = (Action.NOISE, TOO_FEW) if is_noise[seed] else (Action.REJECT, EDGE)
            yield action, seed, cluster, line, 0
            continue
        yield Action.CORE, seed, cluster, ENOUGH, 0
        if cluster == NOISE:
            labels[seed] = cluster = opened
            opened += 1
            yield Action.JOIN, seed, cluster, START, 0
        for point in next(neighbour_lists):
            if not visited[point]:
                visited[point] = True
                yield Action.QUERY, point, cluster, HOP, 0
                if is_core[point]:
                    yield Action.CORE, point, cluster, HOP_CORE, 0
                    for other in unreached.take(point):
                        if labels[other] == NOISE and other != point:
                            labels[other] = cluster
                            line = SECOND_RESCUE if is_noise[other] else SECOND_HOP
                            yield Action.JOIN, other, cluster, line, 0
                else:
                    yield Action.REJECT, point, cluster, NO_HOP, 0
            if labels[point] == NOISE:
                labels[point] = cluster
                yield Action.JOIN, point, cluster, RESCUE if is_noise[point] else ADD, 0
            elif labels[point] != cluster:
                yield Action.REJECT, point, cluster, STAY, labels[point]
        yield Action.FINISH, seed, cluster, DONE, 0


def candidates(eps: float, min_samples: int) -> list[dict[str, Value]]:
    """Two hops must span a whole cluster, so it often needs a wider eps than DBSCAN does."""
    return [
        {"eps": eps * wider, "min_samples": round(min_samples * wider**power)}
        for wider in (1, 0.8, 1.25, 1.55, 1.95, 2.45, 3.05, 3.8)
        for power in (0, 2)
    ]


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "java-dbscan",
            run,
            label="Java-faithful DBSCAN",
            description="A variant of DBSCAN for teaching. It grows only two hops from each "
            "starting point and never merges clusters, so the result depends on the order of the "
            "rows.",
            steps=steps,
            pseudocode=PSEUDOCODE,
            citation="a variant of DBSCAN, by Ester, Kriegel, Sander and Xu 1996",
            candidates=candidates,
            predict=predict,
        )
    ]
