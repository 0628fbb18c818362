"""Helpers for the edit distances: measuring blocks of sequences, and counting their symbols."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil

import numpy as np

from densiscope.api import Array, Ints, in_parallel

_LONG = 256
"""From this length one pair takes microseconds, and a block is worth sharing among the cores."""
_MOST_REMEMBERED = 2000
"""The distances among this many rows take 32 MB."""
_LANES = 8
"""RapidFuzz measures several long sequences of its first block at once, for the cost of one."""


def edit_measure(
    rows: Array, lengths: Ints, *, relative: bool = False
) -> Callable[[Array, Array], Array]:
    """Return the block distance function for these rows.

    If the rows are few and long, it caches its results, so that each pair is measured once.
    """
    measure = partial(edit_distances, relative=relative)
    if len(rows) > _MOST_REMEMBERED or lengths.max(initial=0) < _LONG:
        return measure
    numbers = {row: number for number, row in enumerate(dict.fromkeys(rows))}
    known: Array = np.where(np.eye(len(numbers)), 0, np.nan)

    def remembering(first: Array, second: Array) -> Array:
        if not all(row in numbers for row in (*first, *second)):  # New rows.
            return measure(first, second)
        ours, theirs = (np.array([numbers[row] for row in each], int) for each in (first, second))
        lacking = np.isnan(known[np.ix_(ours, theirs)])
        lines, columns = lacking.any(axis=1), lacking.any(axis=0)
        found = measure(first[lines], second[columns])
        known[np.ix_(ours[lines], theirs[columns])] = found
        known[np.ix_(theirs[columns], ours[lines])] = found.T
        distances: Array = known[np.ix_(ours, theirs)]
        return distances

    return remembering


def edit_distances(first: Array, second: Array, *, relative: bool = False) -> Array:
    """Return the edit distances between two blocks. `relative` divides by the longer length."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    scorer = Levenshtein.normalized_distance if relative else Levenshtein.distance
    dtype = np.float64 if relative else np.int32
    ours, theirs = first.tolist(), second.tolist()
    if max(map(len, ours), default=0) < _LONG:
        return cdist(ours, theirs, scorer=scorer, dtype=dtype)
    if len(ours) < min(_LANES, len(theirs)):
        return edit_distances(second, first, relative=relative).T
    distances = np.zeros((len(ours), len(theirs)), dtype)
    is_symmetric = ours == theirs

    def fill(start: int, stop: int) -> None:
        for line in range(start * _LANES, stop * _LANES, _LANES):
            some, later = slice(line, line + _LANES), slice(line if is_symmetric else 0, None)
            distances[some, later] = cdist(ours[some], theirs[later], scorer=scorer, dtype=dtype)

    in_parallel(fill, ceil(len(ours) / _LANES), grain=1, report=False)
    return np.maximum(distances, distances.T) if is_symmetric else distances


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def characters(texts: Sequence[str]) -> tuple[Array, Ints]:
    """The code points of all the texts in one array, and the length of each text."""
    return code_points("".join(texts)), np.fromiter(map(len, texts), np.intp, len(texts))


def symbol_counts(symbols: Array, lengths: Ints, buckets: int) -> Ints:
    """Count each sequence's symbols by bucket. The commonest symbols get separate buckets."""
    _, kind, frequency = np.unique(symbols, return_inverse=True, return_counts=True)
    bucket = np.argsort(np.argsort(-frequency)) % buckets
    cells = np.repeat(np.arange(len(lengths)), lengths) * buckets + bucket[kind]
    return np.bincount(cells, minlength=len(lengths) * buckets).reshape(-1, buckets)
