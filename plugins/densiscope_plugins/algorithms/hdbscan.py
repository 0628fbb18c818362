"""HDBSCAN: the most stable of the clusters that DBSCAN* finds at any eps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np

from densiscope.api import (
    MIN_SAMPLES,
    NOISE,
    NONE,
    SLACK,
    Action,
    Algorithm,
    Floats,
    Hierarchy,
    Index,
    Ints,
    Line,
    NewRows,
    Parameter,
    Question,
    Result,
    Step,
    Value,
    hookimpl,
    ranked,
    readable,
    stage,
)
from densiscope_plugins.algorithms._condensing import (
    Condensed,
    bounded,
    condense,
    is_preferred,
    merged,
    point_labels,
    selected,
    stability_below,
    with_kept,
    with_trunks,
    zero_levels,
)
from densiscope_plugins.algorithms._tuning import hdbscan_for_count, tuned_hdbscan, undivided

MIN_CLUSTER_SIZE = Parameter(
    "min_cluster_size",
    int,
    label="Smallest cluster",
    help="A group with fewer points than this is not a cluster.",
    minimum=2,
    maximum=MIN_SAMPLES.maximum,
    is_size=True,
)
CORE_SAMPLES = replace(
    MIN_SAMPLES,
    default=None,
    help="A point's core distance is the eps at which it has this many points in reach, counting "
    "itself. A higher value gives more noise. By default it equals the smallest cluster.",
)
SELECTION = Parameter(
    "selection",
    str,
    "eom",
    label="Clusters to keep",
    help="Which branches of the cluster tree become clusters: the most stable (eom, for excess of "
    "mass), or the tips (leaf), which give more and smaller clusters.",
    choices=("eom", "leaf"),
    choice_labels={"eom": "Most stable", "leaf": "Tips of the tree"},
)
MERGE_EPS = Parameter(
    "cluster_selection_epsilon",
    float,
    label="Merge below eps",
    help="Clusters that are closer together than this distance are merged.",
    is_distance=True,
    minimum=0,
)
MAX_CLUSTER_SIZE = Parameter(
    "max_cluster_size",
    int,
    label="Largest cluster",
    help="A branch with more points than this is replaced by its sub-branches. It applies when "
    "the most stable clusters are kept.",
    minimum=1,
    maximum=MIN_SAMPLES.maximum,
    is_size=True,
)
SINGLE_CLUSTER = Parameter(
    "allow_single_cluster",
    bool,
    False,
    label="Allow one cluster",
    help="Allows a result with a single cluster. Otherwise there are at least two clusters, or "
    "none.",
)
BRANCHES = Parameter(
    "branches",
    str,
    label="Kept branches",
    help="The numbers of the branches to use as clusters, such as 2,5,6. They replace the "
    "automatic choice.",
)


def _choose(
    index: Index,
    min_cluster_size: int,
    min_samples: int | None,
    selection: str,
    cluster_selection_epsilon: float | None,
    max_cluster_size: int | None,
    allow_single_cluster: bool,
    branches: str | None,
    weights: Floats | None,
) -> Condensed:
    """Build the condensed tree, and select the branches that are clusters."""
    density = index.density_tree(min_samples or min_cluster_size, weights)
    stage("Choosing the clusters")
    condensed = condense(density, index.rows, min_cluster_size, weights)
    if allow_single_cluster:
        condensed = with_trunks(condensed, min_cluster_size, cluster_selection_epsilon or 0)
    tree = replace(condensed.tree, parameter=BRANCHES.name)
    if _is_given(branches):
        kept = tree.named_in(branches)
    else:
        kept = selected(tree, selection, max_cluster_size)
        if cluster_selection_epsilon:
            kept = merged(tree, kept, cluster_selection_epsilon)
    return condensed._replace(tree=with_kept(condensed._replace(tree=tree), kept))


def _is_given(branches: Value) -> TypeGuard[str]:
    return isinstance(branches, str) and bool(branches.strip())


def hierarchy(index: Index, **arguments: Any) -> Hierarchy:
    return _choose(index, **arguments).tree


def run(index: Index, **arguments: Any) -> Result:
    tree, _, lowest_ends, _, is_group_too_small = _choose(index, **arguments)
    labels, falls_out, holder = point_labels(tree), bounded(tree.falls_out), tree.holders
    probability = np.where(holder == NONE, 0, bounded(tree.ends)[holder]).take(tree.last_branches)
    probability /= falls_out
    np.minimum(probability, 1, out=probability)
    outlier = bounded(lowest_ends).take(tree.last_branches)
    outlier /= falls_out
    np.subtract(1, outlier, out=outlier)
    outlier[is_group_too_small] = 0  # Where all are noise, no point stands out.
    return Result(labels, labels != NOISE, {"probability": probability, "outlier": outlier})


def predict(new_rows: NewRows, result: Result, **arguments: Any) -> Ints:
    """A new row joins its nearest point's cluster, if nearer than the eps where that appears.

    A copy of a point always gets its label, as the cluster of a lone pile appears at an eps of 0.
    """
    tree = hierarchy(new_rows.index, **arguments)
    kept, reaches = tree.labels != NONE, np.zeros(result.cluster_count + 1)
    reaches[tree.labels[kept]] = tree.appears[kept]
    points, distances = new_rows.nearest(1, radius=reaches.max())
    labels = result.labels[points[:, 0]]
    is_near = (ranked(distances[:, 0]) < reaches[labels]) | (distances[:, 0] == 0)
    return np.where(is_near, labels, NOISE)


def suggest(
    index: Index,
    weights: Floats | None,
    min_samples: int | None = None,
    selection: str = "eom",
    **_: Value,
) -> dict[str, Value]:
    """Suggest settings. Other parameters are ignored, so that `branches` keeps its meaning."""
    return tuned_hdbscan(index, weights, min_samples, selection)


PSEUDOCODE = (
    Line(
        "all the points are one branch",
        "All the points that any eps could join start in one root, branch {cluster}.",
    ),
    Line("lower eps, and in each branch:"),
    Line(
        "  a small part falls out",
        "Below eps {distance}, {point} is in no group of size {min_cluster_size} or more, so "
        "it falls out of branch {cluster}.",
    ),
    Line("", "No eps puts {point} in a group of size {min_cluster_size} or more, so it is noise."),
    Line(
        "  two or more large parts branch off",
        "Below eps {distance} a branch splits into large groups, and one of them is branch "
        "{cluster}.",
    ),
    Line("", "No link joins this large group to the others, so it is branch {cluster}."),
    Line(
        "  copies leave last",
        "No eps separates {point} from its copies. A distance of zero counts as {distance}, and "
        "there it leaves branch {cluster}.",
    ),
    Line("from the tips up, for each branch:", only_if=("selection", "eom")),
    Line(
        "  if it is too large: pass",
        "Branch {cluster} has a size of {value}, and the largest cluster is {max_cluster_size}.",
        only_if=("selection", "eom"),
    ),
    Line(
        "  if those below are more stable: pass",
        "The best branches below branch {cluster} have more stability in total than its {value}.",
        only_if=("selection", "eom"),
    ),
    Line(
        "  else prefer it to them",
        "Branch {cluster} has a stability of {value}, and the best below it have no more in total.",
        only_if=("selection", "eom"),
    ),
    Line(
        "keep the topmost preferred branches",
        "Branch {cluster} is kept as cluster {value}, with every point that was in it.",
        only_if=("selection", "eom"),
    ),
    Line(
        "keep the branches that never split",
        "Branch {cluster} never splits, so it is kept as cluster {value}, with every point that "
        "was in it.",
        only_if=("selection", "leaf"),
    ),
    Line(
        "or the branch that merges them",
        "Branch {cluster} splits only below eps {cluster_selection_epsilon}, so it is kept whole "
        "as cluster {value}.",
    ),
    Line(
        "or keep those chosen by hand",
        "Branch {cluster} was chosen by hand, and is kept as cluster {value}.",
    ),
    Line("the rest is noise", "The points that were in no kept branch stay noise: {value} in all."),
)
ROOT, _, FALL, APART, PART, ISLAND, COPY, _, TOO_LARGE, PASS, PREFER, *_KEEPING = range(
    len(PSEUDOCODE)
)
KEEP_STABLE, KEEP_TIP, KEEP_MERGED, KEEP_CHOSEN, REST = _KEEPING


def steps(index: Index, **arguments: Any) -> Iterator[Step]:
    tree, first_rows, *_ = _choose(index, **arguments)
    firsts = index.points_by_row[first_rows].tolist()
    yield Action.PART, firsts[0], 0, ROOT, 0
    min_samples = arguments["min_samples"] or arguments["min_cluster_size"]
    zeros = zero_levels(index.density_tree(min_samples, arguments["weights"]))
    yield from _sweep_steps(index, tree, firsts, zeros)
    keep = KEEP_STABLE if arguments["selection"] == "eom" else KEEP_TIP
    keep = KEEP_CHOSEN if _is_given(arguments["branches"]) else keep
    preferred = is_preferred(tree, arguments["selection"], arguments["max_cluster_size"])
    if keep == KEEP_STABLE:
        too_large = tree.sizes > (arguments["max_cluster_size"] or np.inf) * SLACK
        weighed = np.union1d(tree.parents[1:], np.flatnonzero(too_large))[::-1]
        for branch in weighed[~tree.is_root[weighed]].tolist():
            if too_large[branch]:
                yield Action.FINISH, firsts[branch], branch, TOO_LARGE, tree.sizes[branch]
            else:
                line = PREFER if preferred[branch] else PASS
                yield Action.FINISH, firsts[branch], branch, line, tree.stabilities[branch]
    for branch in np.argsort(tree.labels)[np.count_nonzero(tree.labels == NONE) :].tolist():
        line = keep if keep == KEEP_CHOSEN or preferred[branch] else KEEP_MERGED
        yield Action.KEEP, firsts[branch], branch, line, tree.labels[branch]
    yield Action.FINISH, firsts[0], NOISE, REST, int((point_labels(tree) == NOISE).sum())


def _sweep_steps(index: Index, tree: Hierarchy, firsts: list[int], zeros: Floats) -> Iterator[Step]:
    """Yield a step for each point that falls out and each branch that appears, as eps falls."""
    points, count = index.points_by_row, len(index)
    levels = np.append(tree.falls_out[points], tree.appears[1:])
    for event in np.argsort(-levels, kind="stable").data:
        if event < count:
            point = points[event]
            line = FALL if levels[event] > zeros[point] else COPY
            line = APART if levels[event] == np.inf else line
            yield Action.NOISE, point, tree.last_branches[point], line, levels[event]
        else:
            branch = event - count + 1
            line = ISLAND if levels[event] == np.inf else PART
            line = ROOT if tree.is_root[branch] else line
            yield Action.PART, firsts[branch], branch, line, levels[event]


def explain(question: Question) -> Iterator[str]:
    subject, distance = question.subject, question.distance
    arguments: dict[str, Any] = {
        each.name: question.parameters.get(each.name, each.default) for each in PARAMETERS
    }
    least_size = arguments["min_cluster_size"]
    min_samples = arguments["min_samples"] or least_size
    density = subject.index.density_tree(min_samples, subject.weights)
    core = density.cores[subject.point]
    if np.isinf(core):
        yield f"No eps is large enough to give it MinPts ({min_samples:,}) points in reach."
        return
    yield (
        f"Its core distance is {distance(core)}: the smallest eps at which it has MinPts points "
        "in reach."
    )
    tree = hierarchy(subject.index, **arguments, weights=subject.weights)
    branch, falls_out = tree.last_branches[subject.point], tree.falls_out[subject.point]
    if len(tree) == 1:
        yield f"At no eps are there two groups of size {least_size:,} or more, so all is noise."
        return
    if np.isinf(falls_out):
        yield (
            "It is connected to fewer rows than the smallest cluster needs, which is "
            f"{least_size:,}."
        )
        return
    home = f"branch {branch}" if branch else "the root"
    home += ", the root of its group" if branch and tree.is_root[branch] else ""
    if falls_out > zero_levels(density)[subject.point]:
        yield (
            f"Below eps {distance(falls_out)} it is in no group of size {least_size:,} or more, so "
            f"it falls out of {home}."
        )
    else:
        yield f"It stays in {home} with its copies, whose distance counts as {distance(falls_out)}."
    holder = tree.holders[branch]
    if holder == NONE:
        yield (
            "The root is never a cluster."
            if tree.is_root[branch]
            else "That branch is not part of any cluster."
        )
        return
    within = "" if holder == branch else f", and holds branch {branch}"
    appears, ends = tree.appears[holder], distance(tree.ends[holder])
    span = f"from eps {distance(appears)} down to {ends}"
    if np.isinf(appears):
        span = f"down to eps {ends}, with no link to any other"
    yield (f"Its cluster is branch {holder}, which lasts {span}{within}.")
    if _is_given(arguments["branches"]):
        yield f"Branch {holder} is among those kept by hand."
    elif not is_preferred(tree, arguments["selection"], arguments["max_cluster_size"])[holder]:
        yield (
            f"Branch {holder} is kept whole because it splits only below eps "
            f"{distance(arguments[MERGE_EPS.name])}."
        )
    elif not len(tree.children(holder)):
        yield f"Branch {holder} never splits, and no branch above it is kept."
    else:
        own, below = (
            readable(each[holder], 6) for each in (tree.stabilities, stability_below(tree))
        )
        yield (
            f"Branch {holder} is kept because its stability is {own}, and the best branches below "
            f"it have {below} in total."
        )


PARAMETERS = (
    MIN_CLUSTER_SIZE,
    CORE_SAMPLES,
    SELECTION,
    MERGE_EPS,
    MAX_CLUSTER_SIZE,
    SINGLE_CLUSTER,
    BRANCHES,
)


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "hdbscan",
            run,
            label="HDBSCAN",
            citation="Campello, Moulavi and Sander 2013",
            description="Tries every eps and keeps the clusters that last longest, so it finds "
            "tight and loose clusters together.",
            parameters=PARAMETERS,
            weighted=True,
            steps=steps,
            pseudocode=PSEUDOCODE,
            suggest=suggest,
            for_count=hdbscan_for_count,
            undivided=lambda *data: undivided(*data) | {"allow_single_cluster": True},
            alternatives={"Several densities": {}, "Finest branches": {"selection": "leaf"}},
            explain=explain,
            predict=predict,
            hierarchy=hierarchy,
            branch_parameter=BRANCHES.name,
        )
    ]
