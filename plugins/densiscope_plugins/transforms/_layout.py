"""Placing the points of a neighbour graph, by stochastic gradient descent on UMAP's objective.

In an epoch each point moves alone, against the places that the others had before the epoch. So the
threads' timing cannot change the result. All the points take the same kind of step at once, which
runs as SIMD: toward the neighbour in one slot of the graph, or away from the point that lies a
random number of places further on.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from densiscope.api import Array, Floats, Ints, checkpoint, in_parallel, inline, kernel
from densiscope_plugins.transforms._fuzzy_graph import SLOTS, Graph

_EPOCHS, _EPOCHS_FOR_MANY, _MANY = 400, 150, 10_000
_PULLS = 4  # In each epoch.
_PUSHES = 5  # After each pull: UMAP's rate of negative samples.
_LONGEST_STEP = 4.0  # UMAP's limit on a gradient.
_SMOOTHINGS = 60
_STARTING_SPREAD = 2.5
_BLOCK = 256  # So many points stay in the fastest cache through all their steps.
_BITS_OF_ONE = 127 << 23
_ATTRACTION = 2.0
_RATE = 1.0
_SEED = 0


class _Curve(NamedTuple):
    """Points at a distance d are taken to be linked with the chance 1 / (1 + a d^2b)."""

    a: np.float32
    b: np.float32


def lay_out(graph: Graph, min_dist: float, axes: int) -> Floats:
    """A matrix with a row for each point. The order of the points must have no pattern."""
    count, random = len(graph.degrees), np.random.default_rng(_SEED)
    places = _starting_places(graph, axes, random)
    moved, scratch = np.empty_like(places), np.empty((axes + 1, count), np.float32)
    shares = (graph.degrees / graph.degrees.mean()).astype(np.float32)
    epochs, curve = _EPOCHS if count <= _MANY else _EPOCHS_FOR_MANY, tuple(_curve(min_dist))
    for epoch, slots in enumerate(_slots_by_turns(epochs, _PULLS, random)):
        checkpoint(epoch / epochs)
        shifts = random.integers(1, count, (_PULLS, _PUSHES))
        rates = shares * np.float32(_RATE * (1 - epoch / epochs))
        arguments = places, moved, scratch, graph.links, slots, shifts, rates, curve
        in_parallel(_move, -(-count // _BLOCK), *arguments, grain=8, report=False)
        places, moved = moved, places
    return np.array(places.T, np.float64, order="C")


@cache
def _curve(min_dist: float) -> _Curve:
    """The curve that best fits 1 up to `min_dist` and an exponential decay beyond, as in UMAP."""
    distances = np.linspace(0, 3, 300)[1:]
    wanted, logs = np.exp(np.minimum(min_dist - distances, 0)), 2 * np.log(distances)
    log_a_and_b = np.array([0.0, 1.0])
    for _ in range(30):  # Gauss-Newton. Importing SciPy's would take longer than a layout.
        chances = 1 / (1 + np.exp(log_a_and_b[0] + log_a_and_b[1] * logs))
        slopes = np.column_stack([np.ones_like(logs), logs]) * (chances * (chances - 1))[:, None]
        log_a_and_b += np.linalg.lstsq(slopes, wanted - chances)[0]
    return _Curve(*np.round([np.exp(log_a_and_b[0]), log_a_and_b[1]], 3).astype(np.float32))


def _slots_by_turns(turns: int, each: int, random: np.random.Generator) -> Ints:
    """`each` slots for every turn, such that all slots are used equally often."""
    rounds = [random.permutation(SLOTS) for _ in range(-(-turns * each // SLOTS))]
    return np.concatenate(rounds)[: turns * each].reshape(turns, each)


def _starting_places(graph: Graph, axes: int, random: np.random.Generator) -> Array:
    """Approach the graph's spectral layout, by averaging random places over the links."""
    count = len(graph.degrees)
    places = random.random((axes, count), np.float32)
    averaged = np.empty_like(places)
    for slots in _slots_by_turns(_SMOOTHINGS, 8, random):
        in_parallel(_average, count, places, averaged, graph.links, slots, grain=4096, report=False)
        places[:] = _orthonormal(averaged)
    jitter = random.random(places.shape, np.float32) / 100
    starts: Array = places * np.float32(_STARTING_SPREAD) + jitter
    return starts


def _orthonormal(axes: Array) -> Array:
    """Make the rows uncorrelated, each with mean 0 and variance 1, in place."""
    for number, axis in enumerate(axes):
        axis -= axis.mean()
        for earlier in axes[:number]:
            axis -= earlier * (earlier * axis).mean()
        axis /= np.sqrt(np.square(axis).mean()) or 1
    return axes


@kernel
def _average(
    start: int, stop: int, places: Array, averaged: Array, links: Ints, slots: Ints
) -> None:
    """Add up each point's place and those of its neighbours in some slots."""
    for axis in range(len(places)):
        old, new = places[axis], averaged[axis, start:stop]
        own = old[start:stop]
        for point in range(len(new)):
            new[point] = own[point] + own[point]
        for slot in slots:
            neighbours = links[slot, start:stop]
            for point in range(len(new)):
                new[point] += old[np.uint32(neighbours[point])]


@inline
def _power(base: np.float32, exponent: np.float32) -> np.float32:
    """`base ** exponent` to within 9%, by taking a float's bits for its logarithm."""
    logarithm = np.float32(np.float32(base).view(np.int32) - _BITS_OF_ONE)
    return np.int32(np.int32(logarithm * exponent) + _BITS_OF_ONE).view(np.float32)


@inline
def _step(
    start: int, stop: int, moved: Array, scratch: Array, rates: Array, curve: _Curve, pulls: bool
) -> None:
    """Move some points toward or away from the places in the first rows of `scratch`."""
    (a, b), one, limit = curve, np.float32(1), np.float32(_LONGEST_STEP)
    forces, rates = scratch[len(moved), start:stop], rates[start:stop]
    for point in range(len(forces)):
        forces[point] = 1e-12
    for axis in range(len(moved)):
        own, gaps = moved[axis, start:stop], scratch[axis, start:stop]
        for point in range(len(forces)):
            gaps[point] = own[point] - gaps[point]
            forces[point] += gaps[point] * gaps[point]
    for point in range(len(forces)):
        square = forces[point]
        odds = a * _power(square, b)
        if pulls:
            forces[point] = -np.float32(_ATTRACTION) * (b + b) * odds / (square * (one + odds))
        else:
            forces[point] = (b + b) / ((np.float32(0.001) + square) * (one + odds))
    for axis in range(len(moved)):
        own, gaps = moved[axis, start:stop], scratch[axis, start:stop]
        for point in range(len(forces)):
            own[point] += rates[point] * min(max(forces[point] * gaps[point], -limit), limit)


@inline
def _copy(source: Array, target: Array) -> None:
    for place in range(len(source)):
        target[place] = source[place]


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
    rates: Array,
    curve: _Curve,
) -> None:
    """Take one epoch's steps for some blocks of points, from `places` to `moved`."""
    axes, count = places.shape
    for block in range(first_block, last_block):
        start, stop = block * _BLOCK, min(count, (block + 1) * _BLOCK)
        for axis in range(axes):
            _copy(places[axis, start:stop], moved[axis, start:stop])
        for turn in range(len(slots)):
            for shift in shifts[turn]:
                first = (start + shift) % count
                before_end = min(stop - start, count - first)
                for axis in range(axes):
                    theirs = scratch[axis, start:stop]
                    _copy(places[axis, first : first + before_end], theirs)
                    _copy(places[axis, : len(theirs) - before_end], theirs[before_end:])
                _step(start, stop, moved, scratch, rates, curve, False)
            neighbours = links[slots[turn], start:stop]
            for axis in range(axes):
                old, theirs = places[axis], scratch[axis, start:stop]
                for point in range(len(theirs)):
                    theirs[point] = old[np.uint32(neighbours[point])]
            _step(start, stop, moved, scratch, rates, curve, True)
