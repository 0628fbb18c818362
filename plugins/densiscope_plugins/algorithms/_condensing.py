"""HDBSCAN's condensed tree: the groups of a density tree that are large enough to be clusters."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from densiscope.api import (
    NONE,
    SLACK,
    DensityTree,
    Flags,
    Floats,
    Hierarchy,
    Ints,
    checkpoint,
    compiled_in_place,
    ranked,
)

_PLACES_AT_ONCE = 1 << 20
_CLEARLY_MORE = 1 + 1e-12  # So that the order of a sum cannot break a tie between stabilities.
_LEAST_EPS, _MOST_EPS = 1e-200, 1e200
_UNLINKED = np.finfo(float).max
"""The level at which the unlinked parts of one group separate. Groups separate at infinity."""


class Condensed(NamedTuple):
    """A hierarchy with the further facts needed to select its clusters and score its points."""

    tree: Hierarchy
    first_rows: Ints  # The lowest row in each branch.
    lowest_ends: Floats  # For each branch, the least eps at which it or any below it ends.
    weights: Floats | None
    is_group_too_small: Flags  # For each point: whether its group is too small to cluster.


def bounded(eps: Floats) -> Floats:
    """Clip eps away from 0 and infinity, so that it is safe to divide by."""
    return eps.clip(_LEAST_EPS, _MOST_EPS)


def condense(
    density: DensityTree, rows: Ints, min_cluster_size: int, weights: Floats | None
) -> Condensed:
    """Condense a density tree to the branches of at least `min_cluster_size` points or weight.

    Branches are numbered depth first, and siblings in the order of their first rows. No branch is
    kept as a cluster yet.
    """
    count = len(rows)
    each = np.empty(0) if weights is None else np.array(weights, np.float64)
    levels, own_levels = _levels(density, weighted=weights is not None)
    # Room for the worst case. Only the few pages that are written take up memory.
    parents: Ints = np.empty(2 * count, np.int32)
    ends, sizes = np.empty((2, 2 * count))
    places, amounts = np.empty((count + 1, 4), np.int32), np.empty((count + 1, 2))
    depths = np.zeros(4, np.int64)
    last_branches, falls_out = np.empty(count, np.int32), np.empty(count)
    arguments = density.line, levels, own_levels, each, min_cluster_size / SLACK
    sweep = partial(_sweep, *arguments, places, amounts, depths, parents, ends, sizes)
    for first in range(0, count, _PLACES_AT_ONCE):
        checkpoint(first / count)
        found = sweep(first, min(first + _PLACES_AT_ONCE, count), last_branches, falls_out)
    parents, ends, sizes = parents[:found], ends[:found], sizes[:found]
    appears = np.append(ends[parents[:-1]], np.inf)
    stabilities, lowest_ends = np.zeros(found), ends.copy()
    first_rows, spans = np.full(found, count, np.int32), np.ones(found, np.int32)
    born = 1 / bounded(appears)
    totals = stabilities, lowest_ends, first_rows, spans
    _sum_up(parents, born, sizes, *totals, each, rows.astype(np.int32), falls_out, last_branches)
    checkpoint()
    numbers = np.zeros(found, np.int32)
    _renumber(np.lexsort((first_rows, -parents))[:-1], parents, spans, numbers, last_branches)
    order = np.empty_like(numbers)
    order[numbers] = np.arange(found)
    islands, is_group_too_small = appears == _UNLINKED, np.isinf(falls_out)
    for each in (appears, ends, lowest_ends, falls_out):
        each[each == _UNLINKED] = np.inf
    tree = Hierarchy(
        np.append(numbers[parents[:-1]], np.int32(NONE))[order],
        appears[order],
        ends[order],
        sizes[order],
        stabilities[order],
        labels=np.full(found, NONE, np.int32),
        last_branches=last_branches,
        falls_out=falls_out,
        islands=islands[order],
    )
    return Condensed(tree, first_rows[order], lowest_ends[order], weights, is_group_too_small)


def zero_levels(density: DensityTree) -> Floats:
    """Return for each point the length that replaces a link of length zero.

    It is half the shortest positive link in the point's group. It is 0 if the group has no positive
    link, or no core distance of zero.
    """
    levels = np.zeros(len(density.line))
    if not density.cores.all():
        starts, cores = density.group_starts, density.cores[density.line]
        positive = np.minimum(*(np.where(each > 0, each, np.inf) for each in (density.gaps, cores)))
        least = ranked(np.minimum.reduceat(positive, starts))
        applies = (np.minimum.reduceat(cores, starts) == 0) & (least < np.inf)
        sizes = np.diff(starts, append=len(levels))
        levels[density.line] = np.where(applies, least / 2, 0).repeat(sizes)
    return levels


def _levels(density: DensityTree, *, weighted: bool) -> tuple[Floats, Floats]:
    """Return the eps at which each gap in the line closes, rounded so that ties are exact.

    With weights, also returns each point's core distance, rounded in the same way.
    """
    levels, starts = ranked(density.gaps), density.group_starts
    if np.count_nonzero(is_infinite := np.isinf(levels)) > len(starts):
        has_core = np.logical_or.reduceat(np.isfinite(density.cores)[density.line], starts)
        levels[is_infinite & has_core.repeat(np.diff(starts, append=len(levels)))] = _UNLINKED
        levels[starts] = np.inf
    own_levels = ranked(density.cores) if weighted or len(levels) == 1 else np.empty(0)
    if not density.cores.all():
        zeros = zero_levels(density)
        levels = np.maximum(levels, zeros[density.line])
        own_levels = np.maximum(own_levels, zeros[: len(own_levels)])
    return levels, own_levels


@compiled_in_place
def _sweep(
    line: Ints,
    levels: Floats,
    own_levels: Floats,
    weights: Floats,
    least_size: float,
    places: Ints,
    amounts: Floats,
    depths: Ints,
    parents: Ints,
    ends: Floats,
    sizes: Floats,
    first: int,
    last: int,
    last_branches: Ints,
    falls_out: Floats,
) -> int:
    """Build the branches from the places `first` to `last` of the line. Returns their total so far.

    A group of points is complete where a wider gap follows it. Three stacks carry over from call to
    call, with their heights in `depths`: the groups that are still open, the branches that have no
    parent yet, and the loose points, which are in no large group yet. A parent is numbered after
    its children.
    """
    group_starts, loose_places = places[:, 0], places[:, 1]
    orphans, orphan_starts = places[:, 2], places[:, 3]
    group_levels, group_sizes = amounts[:, 0], amounts[:, 1]
    groups, loose, orphaned, found = depths[0], depths[1], depths[2], depths[3]
    for place in range(first, last):
        is_last = place == len(line) - 1
        following = np.inf if is_last else levels[place + 1]
        start, size = place, weights[line[place]] if len(weights) else 1.0
        loose_places[loose] = place
        loose += 1
        if size >= least_size or len(line) == 1:
            # A heavy point is a group by itself, as that many copies would be.
            level = own_levels[line[place]]
            if not groups or level < group_levels[groups - 1]:
                group_starts[groups], group_levels[groups], group_sizes[groups] = place, level, 0
                groups += 1
        while groups and (is_last or group_levels[groups - 1] < following):
            groups -= 1
            start, level = group_starts[groups], group_levels[groups]
            size += group_sizes[groups]
            if size < least_size and (groups or not is_last):
                continue
            large = 0
            while large < orphaned and orphan_starts[orphaned - 1 - large] >= start:
                large += 1
            if large != 1:
                for _ in range(large):
                    orphaned -= 1
                    parents[orphans[orphaned]] = found
                orphans[orphaned], parents[found], ends[found] = found, NONE, level
                orphaned, found = orphaned + 1, found + 1
            branch, orphan_starts[orphaned - 1] = orphans[orphaned - 1], start
            sizes[branch] = size
            while loose and loose_places[loose - 1] >= start:
                loose -= 1
                point = line[loose_places[loose]]
                last_branches[point], falls_out[point] = branch, level
        if groups and group_levels[groups - 1] == following:  # Tied gaps open at once.
            group_sizes[groups - 1] += size
        else:
            group_starts[groups], group_levels[groups], group_sizes[groups] = start, following, size
            groups += 1
    depths[0], depths[1], depths[2], depths[3] = groups, loose, orphaned, found
    return int(found)


@compiled_in_place
def _sum_up(
    parents: Ints,
    born: Floats,
    sizes: Floats,
    stabilities: Floats,
    lowest_ends: Floats,
    first_rows: Ints,
    spans: Ints,
    weights: Floats,
    rows: Ints,
    falls_out: Floats,
    last_branches: Ints,
) -> None:
    """Compute each branch's stability, lowest end, first row and span.

    `born` is 1 / eps where a branch appears. A span counts a branch and all those below it.
    """
    for point in range(len(rows)):
        branch = last_branches[point]
        stay = 1 / min(max(falls_out[point], _LEAST_EPS), _MOST_EPS) - born[branch]
        stabilities[branch] += stay * weights[point] if len(weights) else stay
        first_rows[branch] = min(first_rows[branch], rows[point])
    for branch in range(len(parents) - 1):
        parent = parents[branch]
        stabilities[parent] += sizes[branch] * (born[branch] - born[parent])
        lowest_ends[parent] = min(lowest_ends[parent], lowest_ends[branch])
        first_rows[parent] = min(first_rows[parent], first_rows[branch])
        spans[parent] += spans[branch]


@compiled_in_place
def _renumber(
    families: Ints, parents: Ints, spans: Ints, numbers: Ints, last_branches: Ints
) -> None:
    """Number the branches depth first, into `numbers`, and update `last_branches` to match.

    `families` lists the branches with siblings together, and after their parent.
    """
    parent, number = NONE, 0
    for branch in families:
        if parents[branch] != parent:
            parent = parents[branch]
            number = numbers[parent] + 1
        numbers[branch] = number
        number += spans[branch]
    for point in range(len(last_branches)):
        last_branches[point] = numbers[last_branches[point]]


def stability_below(tree: Hierarchy) -> Floats:
    """Return for each branch the greatest total stability of a selection of branches below it."""
    below = np.zeros(len(tree))
    _add_best(tree.parents, tree.stabilities, below, tree.last_branches)
    return below


@compiled_in_place
def _add_best(parents: Ints, stabilities: Floats, below: Floats, _points: Ints) -> None:
    """Fill `below`, from the tips upward.

    `_points` is not read. `compiled_in_place` decides whether to compile by the length of the last
    argument, and this makes it decide by the number of points.
    """
    for branch in range(len(parents) - 1, 0, -1):
        below[parents[branch]] += max(stabilities[branch], below[branch])


def with_trunks(condensed: Condensed, least_size: int, least_eps: float) -> Condensed:
    """Split each root in two, so that its lower part, the *trunk*, can be kept as a cluster.

    A trunk holds the points that stay until the root ends, or until `least_eps` if that is larger.
    """
    tree = condensed.tree
    is_split = tree.is_root & np.isfinite(tree.ends) & (tree.sizes >= least_size / SLACK)
    pieces = np.where(is_split, 2, 1)
    old_branches = np.arange(len(tree)).repeat(pieces)
    lower = (np.cumsum(pieces) - 1).astype(np.int32)
    trunks, levels = lower[is_split], np.maximum(tree.ends, ranked(least_eps))
    parents = np.append(lower, np.int32(NONE))[tree.parents[old_branches]]
    appears, ends, stabilities = (
        tree.appears[old_branches],
        tree.ends[old_branches],
        tree.stabilities[old_branches],
    )
    parents[trunks], stabilities[trunks - 1] = trunks - 1, 0
    appears[trunks] = ends[trunks - 1] = levels[is_split]
    is_early = is_split[tree.last_branches] & (tree.falls_out > levels[tree.last_branches])
    last_branches = lower[tree.last_branches] - is_early
    sizes, weights = tree.sizes[old_branches], condensed.weights
    early = np.bincount(
        last_branches, is_early if weights is None else np.where(is_early, weights, 0)
    )
    sizes[trunks] -= np.pad(early, (0, len(old_branches)))[trunks - 1]
    labels = np.full(len(old_branches), NONE, np.int32)
    islands = (np.isinf(tree.appears) & ~tree.is_root)[old_branches]
    by_branch = parents, appears, ends, sizes, stabilities, labels
    return condensed._replace(
        tree=Hierarchy(*by_branch, last_branches, tree.falls_out, islands=islands),
        first_rows=condensed.first_rows[old_branches],
        lowest_ends=condensed.lowest_ends[old_branches],
    )


def is_preferred(tree: Hierarchy, selection: str, most_size: int | None = None) -> Flags:
    """Flag the branches that the selection would keep in preference to the branches below them."""
    if selection == "leaf":
        preferred = np.append(tree.parents[1:] != np.arange(len(tree) - 1), True)
    else:
        if most_size:
            too_large = tree.sizes > most_size * SLACK
            tree = replace(tree, stabilities=np.where(too_large, -1, tree.stabilities))
        preferred = stability_below(tree) <= tree.stabilities * _CLEARLY_MORE
    preferred[tree.is_root] = False
    return preferred


def selected(tree: Hierarchy, selection: str, most_size: int | None = None) -> Flags:
    """Flag the branches to keep: the preferred ones that have no preferred ancestor."""
    preferred = is_preferred(tree, selection, most_size)
    topmost: Flags = preferred & (tree.nearest_above(preferred)[tree.parents] == NONE)
    return topmost


def merged(tree: Hierarchy, kept: Flags, least_eps: float) -> Flags:
    """Replace each kept branch that appears below `least_eps` by its ancestor at that eps.

    The children of a root stay as they are, since a root cannot be kept.
    """
    can_stay = (tree.appears >= ranked(least_eps)) | tree.is_root[tree.parents]
    return np.isin(np.arange(len(tree)), tree.nearest_above(can_stay)[kept])


def with_kept(condensed: Condensed, kept: Flags) -> Hierarchy:
    """Return the hierarchy with the `kept` branches as clusters, numbered by their first rows."""
    branches, labels = np.flatnonzero(kept), np.full(len(kept), NONE, np.int32)
    labels[branches[np.argsort(condensed.first_rows[branches])]] = np.arange(len(branches))
    return replace(condensed.tree, labels=labels)


def point_labels(tree: Hierarchy) -> Ints:
    """Return each point's cluster, or noise."""
    # Where no kept branch holds a point, it takes the root's label, which is always noise.
    return tree.labels[np.maximum(tree.holders, 0)].take(tree.last_branches)
