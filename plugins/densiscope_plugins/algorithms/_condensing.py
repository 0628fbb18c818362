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
    """A hierarchy with no branch kept yet, and what choosing and scoring need of each branch."""

    tree: Hierarchy
    first_rows: Ints
    lowest_ends: Floats  # The least eps at which it, or any branch below it, ends.
    weights: Floats | None
    is_group_too_small: Flags  # For each point: whether its group has no cluster at any eps.


def bounded(eps: Floats) -> Floats:
    """eps with 0 and infinity brought into the range where it can be divided by."""
    return eps.clip(_LEAST_EPS, _MOST_EPS)


def condense(
    density: DensityTree, rows: Ints, min_cluster_size: int, weights: Floats | None
) -> Condensed:
    """Branches are numbered depth first, and the children of one by their first rows."""
    count = len(rows)
    each = np.empty(0) if weights is None else np.array(weights, np.float64)
    levels, own_levels = _levels(density, weighted=weights is not None)
    # Room for the worst case. Only the few pages that are written take up memory.
    parents: Ints = np.empty(2 * count, np.int32)
    ends, sizes = np.empty((2, 2 * count))
    places, amounts = np.empty((count + 1, 4), np.int32), np.empty((count + 1, 2))
    depths = np.zeros(4, np.int64)
    last_branches, falls_out = np.empty(count, np.int32), np.empty(count)
    question = density.line, levels, own_levels, each, min_cluster_size / SLACK
    sweep = partial(_sweep, *question, places, amounts, depths, parents, ends, sizes)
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
    """For each point, what a link of length zero counts as.

    It is half the least positive link in the point's group, or 0 without both.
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
    """The line's gaps as they are compared, and with weights each point's core distance too."""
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
    """Close each group of the line where a wider gap follows it. Returns the branches so far.

    Three stacks carry over from call to call: the open groups, the branches with no parent yet,
    and the loose points, which are in no large group yet. A parent is numbered after its children.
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
    """`born` is 1 / eps where a branch appears. `spans` counts the branches at or below each."""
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
    """`families` lists the children of each branch together, and after the branch itself."""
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
    """For each branch, the most stability that branches below it have in sum."""
    below = np.zeros(len(tree))
    _add_best(tree.parents, tree.stabilities, below, tree.last_branches)
    return below


@compiled_in_place
def _add_best(parents: Ints, stabilities: Floats, below: Floats, _points: Ints) -> None:
    """`_points` only tells `compiled` the size of the data, so that warming up compiles it."""
    for branch in range(len(parents) - 1, 0, -1):
        below[parents[branch]] += max(stabilities[branch], below[branch])


def with_trunks(condensed: Condensed, least_size: int, least_eps: float) -> Condensed:
    """Split each root in two, so that its lower part, the *trunk*, can be kept as a cluster.

    A trunk has the points that stay until the root ends, or until `least_eps` if that is more.
    """
    tree = condensed.tree
    is_split = tree.is_root & np.isfinite(tree.ends) & (tree.sizes >= least_size / SLACK)
    olds = np.arange(len(tree)).repeat(1 + is_split)
    lower = (np.cumsum(1 + is_split) - 1).astype(np.int32)
    trunks, levels = lower[is_split], np.maximum(tree.ends, ranked(least_eps))
    parents = np.append(lower, np.int32(NONE))[tree.parents[olds]]
    appears, ends, stabilities = tree.appears[olds], tree.ends[olds], tree.stabilities[olds]
    parents[trunks], stabilities[trunks - 1] = trunks - 1, 0
    appears[trunks] = ends[trunks - 1] = levels[is_split]
    is_early = is_split[tree.last_branches] & (tree.falls_out > levels[tree.last_branches])
    last_branches = lower[tree.last_branches] - is_early
    sizes, weights = tree.sizes[olds], condensed.weights
    early = np.bincount(last_branches, is_early if weights is None else is_early * weights)
    sizes[trunks] -= np.pad(early, (0, len(olds)))[trunks - 1]
    labels = np.full(len(olds), NONE, np.int32)
    islands = (np.isinf(tree.appears) & ~tree.is_root)[olds]
    by_branch = parents, appears, ends, sizes, stabilities, labels
    return condensed._replace(
        tree=Hierarchy(*by_branch, last_branches, tree.falls_out, islands=islands),
        first_rows=condensed.first_rows[olds],
        lowest_ends=condensed.lowest_ends[olds],
    )


def is_preferred(tree: Hierarchy, selection: str, most_size: int | None = None) -> Flags:
    """Flags the branches that the selection prefers to those below them."""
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
    """Flags the preferred branches that have no preferred one above them."""
    preferred = is_preferred(tree, selection, most_size)
    topmost: Flags = preferred & (tree.nearest_above(preferred)[tree.parents] == NONE)
    return topmost


def merged(tree: Hierarchy, kept: Flags, least_eps: float) -> Flags:
    """Put the branch that holds it at `least_eps` in place of each kept one that appears lower.

    The children of a root have no such branch, and stay.
    """
    can_stay = (tree.appears >= ranked(least_eps)) | tree.is_root[tree.parents]
    return np.isin(np.arange(len(tree)), tree.nearest_above(can_stay)[kept])


def with_kept(condensed: Condensed, kept: Flags) -> Hierarchy:
    """The hierarchy with those branches as clusters, numbered by their first rows."""
    branches, labels = np.flatnonzero(kept), np.full(len(kept), NONE, np.int32)
    labels[branches[np.argsort(condensed.first_rows[branches])]] = np.arange(len(branches))
    return replace(condensed.tree, labels=labels)


def point_labels(tree: Hierarchy) -> Ints:
    # The root is never kept, and so stands in where no branch is.
    return tree.labels[np.maximum(tree.holders, 0)].take(tree.last_branches)
