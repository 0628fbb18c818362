"""Choosing each cluster's colour: unlike its neighbours', and kept from one run to the next."""

from typing import NamedTuple

import numpy as np

from densiscope.api import NONE, Ints, Result, checkpoint
from densiscope.describe.adjacency import neighbouring_clusters
from densiscope.describe.cluster_matching import predecessors, some_members
from densiscope.engine.dataset import Dataset

CLUSTER_COLOURS = 10


class Colouring(NamedTuple):
    """A result, and a colour number from 0 for each of its clusters."""

    result: Result
    colours: Ints


def colour_clusters(
    result: Result, dataset: Dataset, before: Colouring | None, *, roughly: bool = False
) -> Colouring:
    """Colour a new result. A cluster that continues a cluster of `before` keeps its colour.

    If two neighbours would then have the same colour, the smaller gets a new one. `roughly`
    searches less thoroughly for neighbours, and is for the frames drawn during a drag.
    """
    members = some_members(result)
    sample = result.labels[:: 1 + len(result.labels) // 20_000]
    sizes = np.bincount(sample[sample >= 0], minlength=len(members))
    if len(members) <= CLUSTER_COLOURS:
        pairs = np.column_stack(np.triu_indices(len(members), 1))
    else:
        pairs = neighbouring_clusters(result.labels, members, sizes, dataset, roughly=roughly)
    colours = _assign_colours(_inherited(result, members, before), sizes, pairs)
    return Colouring(result, colours.astype(np.int32))


def colour_to_match(own: Colouring, beside: Colouring) -> Colouring:
    """Recolour a result so that its clusters match those of the result that it is shown beside."""
    inherited = _inherited(own.result, some_members(own.result), beside)
    # Clusters with no match take the least used colours.
    taken = np.bincount(inherited[inherited != NONE], minlength=CLUSTER_COLOURS)
    colours, new = inherited.copy(), np.flatnonzero(inherited == NONE)
    ranks = np.unique(own.colours[new], return_inverse=True)[1]
    colours[new] = np.argsort(taken, stable=True)[ranks % CLUSTER_COLOURS]
    return Colouring(own.result, colours)


def _inherited(result: Result, members: Ints, before: Colouring | None) -> Ints:
    if not before:
        return np.full(len(members), NONE)
    return np.append(before.colours, NONE)[predecessors(result, before.result, members)]


def _assign_colours(inherited: Ints, sizes: Ints, pairs: Ints) -> Ints:
    """Return a colour number for each cluster, such that the clusters in each pair differ.

    Clusters that inherit no colour get the least used colours, which on a first run are the first
    in the palette.
    """
    count, is_new = len(inherited), inherited == NONE
    wanted, new = inherited.copy(), np.flatnonzero(is_new)
    least_used = np.argsort(np.bincount(wanted[~is_new], minlength=CLUSTER_COLOURS), stable=True)
    if count > CLUSTER_COLOURS:
        new = new[np.argsort(-sizes[new], stable=True)]
    wanted[new] = np.resize(least_used, len(new))
    # Ties are broken at random: in row order, each cluster of a long line would wait for the last.
    turns = np.empty(count, np.intp)
    turns[np.lexsort((np.random.default_rng(0).random(count), -sizes, is_new))] = np.arange(count)
    earlier, later = np.where(
        (turns[pairs[:, 0]] < turns[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1]
    ).T
    # A cluster that must change colour avoids its neighbours' inherited colours, or they would have
    # to change too.
    claimed, barred = np.zeros((2, count, CLUSTER_COLOURS), bool)
    heirs = ~is_new[later]
    claimed[earlier[heirs], inherited[later[heirs]]] = True
    colours, choices = np.full(count, NONE), np.arange(CLUSTER_COLOURS)
    while (is_ready := colours == NONE).any():
        checkpoint()
        is_ready[later] = False
        ready = np.flatnonzero(is_ready)
        steps = (choices - wanted[ready, None]) % CLUSTER_COLOURS
        costs = steps + 100 * barred[ready] + CLUSTER_COLOURS * (claimed[ready] & (steps > 0))
        colours[ready] = costs.argmin(axis=1)
        done = is_ready[earlier]
        barred[later[done], colours[earlier[done]]] = True
        earlier, later = earlier[~done], later[~done]
    return colours
