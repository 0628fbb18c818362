"""Placing the points of a neighbour graph, by stochastic gradient descent on UMAP's objective.

In an epoch each point moves alone, against the places that the others had before the epoch. So the
threads' timing cannot change the result. All the points take the same kind of step at once, which
runs as SIMD: a pull toward the neighbour in one slot of the graph, or a push away from the point
that comes a random number of points later.

Arrays of places have a row for each axis.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from densiscope.api import Array, Floats, Ints, checkpoint, in_parallel, inline, kernel, stage
from densiscope_plugins.transforms._fuzzy_graph import SLOTS, coarsened

_EPOCHS, _EPOCHS_FOR_MANY, _MANY = 800, 150, 10_000  # Many points start nearer to their places.
_COARSE_EPOCHS = 100  # A coarse layout is only a start.
_PULLS = 4  # In each epoch.
_PUSHES = 5  # For each pull: UMAP's rate of negative samples.
_FIRST_RATE = 0.5  # The rate of descent falls from this to zero.
_STRONGEST_PUSH = 4.0  # UMAP's limit on a gradient.
_MOST_UNCOARSENED, _COARSENING = 1000, 8
_SMOOTHINGS_OF_NOISE, _SMOOTHINGS_OF_COARSE, _SLOTS_TO_SMOOTH = 800, 2, 8
_STARTING_SPREAD, _JITTER = 4.0, 0.01
_BLOCK = 256  # So many points stay in the fastest cache through all their steps.
_BITS_OF_ONE = 127 << 23  # As a float32.

Curve = tuple[np.float32, np.float32]
"""UMAP's a and b. Points at a distance d are linked with the chance 1 / (1 + a d^2b)."""


def lay_out(links: Ints, min_dist: float, axes: int) -> Floats:
    """A matrix with a row for each point of a `fuzzy_graph`, whose order must have no pattern."""
    epochs = _EPOCHS if links.shape[1] <= _MANY else _EPOCHS_FOR_MANY
    places = _places(links, fitted_curve(min_dist), axes, epochs, np.random.default_rng(0))
    return np.array(places.T, np.float64, order="C")


@cache
def fitted_curve(min_dist: float) -> Curve:
    """The curve that best fits 1 up to `min_dist` and an exponential decay beyond, as in UMAP."""
    distances = np.linspace(0, 3, 300)[1:]
    wanted, logs = np.exp(np.minimum(min_dist - distances, 0)), 2 * np.log(distances)
    log_a_and_b = np.array([0.0, 1.0])
    for _ in range(30):  # Gauss-Newton. Importing SciPy's would take longer than a layout.
        chances = 1 / (1 + np.exp(log_a_and_b[0] + log_a_and_b[1] * logs))
        slopes = np.column_stack([np.ones_like(logs), logs]) * (chances * (chances - 1))[:, None]
        log_a_and_b += np.linalg.lstsq(slopes, wanted - chances)[0]
    a, b = np.round([np.exp(log_a_and_b[0]), log_a_and_b[1]], 3).astype(np.float32)
    return a, b


def _places(
    links: Ints, curve: Curve, axes: int, epochs: int, random: np.random.Generator
) -> Array:
    count, places = links.shape[1], _starting_places(links, curve, axes, random)
    # The first block is repeated at the end, so that a block which wraps around is unbroken.
    places = np.hstack([places, places[:, :_BLOCK]])
    moved, scratch = np.empty_like(places), np.empty((axes + 1, count), np.float32)
    stage("Laying out with UMAP")
    slots = _slots_by_turns(epochs, _PULLS, random)
    shifts = random.integers(1, count, (epochs, _PULLS, _PUSHES))
    for epoch in range(epochs):
        checkpoint(epoch / epochs)
        rate = np.float32(_FIRST_RATE * (1 - epoch / epochs))
        arguments = places, moved, scratch, links, slots[epoch], shifts[epoch], rate, curve
        in_parallel(_move, -(-count // _BLOCK), *arguments, grain=8, report=False)
        moved[:, count:] = moved[:, : places.shape[1] - count]
        places, moved = moved, places
    return places[:, :count]


def _starting_places(links: Ints, curve: Curve, axes: int, random: np.random.Generator) -> Array:
    """Places near the graph's spectral layout, or for a large graph near that of a coarser one.

    From any other start, a large graph would stay tangled.
    """
    count = links.shape[1]
    if count > _MOST_UNCOARSENED:
        coarse_links, parents = coarsened(links, count // _COARSENING)
        places = _places(coarse_links, curve, axes, _COARSE_EPOCHS, random).take(parents, axis=1)
        smoothings = _SMOOTHINGS_OF_COARSE
    else:
        places, smoothings = random.random((axes, count), np.float32), _SMOOTHINGS_OF_NOISE
    sums = np.empty_like(places)
    for slots in _slots_by_turns(smoothings, _SLOTS_TO_SMOOTH, random):
        in_parallel(_add_neighbours, count, places, sums, links, slots, grain=4096, report=False)
        places[:] = _whitened(sums)
    places /= np.sqrt(1 + np.abs(places) / 3)  # A small island can lie far beyond all the rest.
    starts: Array = _STARTING_SPREAD * places + _JITTER * random.random(places.shape, np.float32)
    return starts


def _slots_by_turns(turns: int, each: int, random: np.random.Generator) -> Ints:
    """`each` slots for every turn, such that all slots are used equally often."""
    rounds = [random.permutation(SLOTS) for _ in range(-(-turns * each // SLOTS))]
    return np.concatenate(rounds)[: turns * each].reshape(turns, each)


def _whitened(places: Array) -> Array:
    """Make the axes uncorrelated, each with mean 0 and variance 1, in place."""
    total, count = np.add.reduce, places.shape[1]  # `mean` takes thrice as long on short rows.
    for number, axis in enumerate(places):
        axis -= total(axis) / count
        for earlier in places[:number]:
            axis -= earlier * (total(earlier * axis) / count)
        axis /= np.sqrt(total(axis * axis) / count) or 1
    return places


@kernel
def _add_neighbours(
    start: int, stop: int, places: Array, sums: Array, links: Ints, slots: Ints
) -> None:
    """Add up each point's place, twice, and the places of its neighbours in some slots."""
    for axis in range(len(places)):
        along, own, totals = places[axis], places[axis, start:stop], sums[axis, start:stop]
        for point in range(len(totals)):
            totals[point] = own[point] + own[point]
        for slot in slots:
            neighbours = links[slot, start:stop]
            for point in range(len(totals)):
                totals[point] += along[np.uint32(neighbours[point])]


@inline
def _power(base: np.float32, exponent: np.float32) -> np.float32:
    """`base ** exponent` to within 9%, by taking a float's bits for its logarithm."""
    logarithm = np.float32(np.float32(base).view(np.int32) - _BITS_OF_ONE)
    return np.int32(np.int32(logarithm * exponent) + _BITS_OF_ONE).view(np.float32)


@inline
def _step(
    start: int,
    stop: int,
    moved: Array,
    others: Array,
    first_other: int,
    scratch: Array,
    rate: np.float32,
    curve: Curve,
    pulls: bool,
) -> None:
    """Move some points toward or away from as many places of `others`, from `first_other` on."""
    (a, b), one = curve, np.float32(1)
    squares = scratch[len(moved), start:stop]
    for axis in range(len(moved)):
        own, theirs = moved[axis, start:stop], others[axis, first_other:]
        for point in range(len(squares)):
            gap = own[point] - theirs[point]
            squares[point] = (squares[point] if axis else np.float32(1e-12)) + gap * gap
    shares = squares  # Each square gives way to the share of the gap by which its point moves.
    for point in range(len(squares)):
        square = squares[point]
        odds = a * _power(square, b)
        if pulls:  # A point that overshot its neighbour would wander off.
            shares[point] = -min(rate * (b + b) * odds / (square * (one + odds)), one)
        else:
            push = (b + b) / ((np.float32(0.001) + square) * (one + odds))
            shares[point] = rate * min(push, np.float32(_STRONGEST_PUSH) / np.sqrt(square))
    for axis in range(len(moved)):
        own, theirs = moved[axis, start:stop], others[axis, first_other:]
        for point in range(len(shares)):
            own[point] += shares[point] * (own[point] - theirs[point])


@kernel
def _move(
    first_block: int,
    last_block: int,
    places: Array,
    moved: Array,
    scratch: Array,
    links: Ints,
    slots: Ints,
    shifts: Ints,
    rate: np.float32,
    curve: Curve,
) -> None:
    """Take one epoch's steps for some blocks of points, from `places` to `moved`."""
    axes, count = len(places), links.shape[1]
    for block in range(first_block, last_block):
        start, stop = block * _BLOCK, min(count, (block + 1) * _BLOCK)
        for axis in range(axes):
            before, after = places[axis, start:stop], moved[axis, start:stop]
            for point in range(len(after)):
                after[point] = before[point]
        for turn in range(len(slots)):
            for shift in shifts[turn]:
                first = (start + shift) % count
                _step(start, stop, moved, places, first, scratch, rate, curve, False)
            neighbours = links[slots[turn], start:stop]
            for axis in range(axes):
                along, theirs = places[axis], scratch[axis, start:stop]
                for point in range(len(theirs)):
                    theirs[point] = along[np.uint32(neighbours[point])]
            _step(start, stop, moved, scratch, start, scratch, rate, curve, True)
