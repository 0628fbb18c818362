"""Choosing each cluster's colour, so that it keeps that colour from one run to the next."""

from typing import NamedTuple

import numpy as np

from densiscope.analysis.matching import predecessors, some_members
from densiscope.api import NONE, Ints, Result
from densiscope.engine.dataset import Dataset

CLUSTER_COLOURS = 10


class Colouring(NamedTuple):
    """A result, and a colour number from 0 for each of its clusters."""

    result: Result
    colours: Ints


def colour_clusters(result: Result, dataset: Dataset, before: Colouring | None) -> Colouring:
    """Colour a new result. A cluster that continues one of `before` keeps that one's colour."""
    members = some_members(result)
    # The large clusters take their turns first: those are the ones that must differ.
    sample = result.labels[:: 1 + len(result.labels) // 20_000]
    small = np.bincount(sample[sample >= 0], minlength=len(members)) < len(sample) / 1000
    turns = dataset.points_of(members) + small * len(dataset)
    colours = _assign_colours(_inherited(result, members, before), turns)
    return Colouring(result, colours.astype(np.int32))


def colour_to_match(own: Colouring, beside: Colouring) -> Colouring:
    """Recolour a result so that its clusters match those of the result that it is shown beside."""
    inherited = _inherited(own.result, some_members(own.result), beside)
    return Colouring(own.result, _assign_colours(inherited, own.colours))


def _inherited(result: Result, members: Ints, before: Colouring | None) -> Ints:
    if not before:
        return np.full(len(members), NONE)
    return np.append(before.colours, NONE)[predecessors(result, before.result, members)]


def _assign_colours(inherited: Ints, places: Ints) -> Ints:
    """Return every cluster's colour number, giving the least used to those that inherit none.

    With more clusters than colours, the colours cycle in order of `places`, so that nearby clusters
    differ.
    """
    colours, new = inherited.copy(), np.flatnonzero(inherited == NONE)
    least_used = np.argsort(
        np.bincount(colours[colours != NONE], minlength=CLUSTER_COLOURS), stable=True
    )
    if len(colours) > CLUSTER_COLOURS:
        new = new[np.argsort(places[new])]
    colours[new] = np.resize(least_used, len(new))
    return colours
