"""Lists of different lengths, kept end to end in one array, with the start of each list."""

import numpy as np

from densiscope.api import Array, Ints


def starts_of(sizes: Array) -> Ints:
    """Return where each list starts, and where the last one ends."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def ranges(firsts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """List the numbers in some ranges. Returns the position of each one's range, and the number."""
    lines = np.arange(len(sizes)).repeat(sizes)
    return lines, np.arange(len(lines)) + (firsts - np.cumsum(sizes) + sizes).repeat(sizes)


def entries_of(starts: Ints, lists: Ints) -> tuple[Ints, Ints]:
    """List the entries of some lists. Returns each entry's place in `lists`, and the entry."""
    firsts = starts[lists]
    return ranges(firsts, starts[lists + 1] - firsts)


def is_new(values: Array) -> Array:
    """Flag the first of each run of equal values."""
    flags = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=flags[1:])
    return flags


def distinct_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Sort pairs of numbers, and drop the repeats."""
    pairs = first.astype(np.int64) << 32 | second
    pairs.sort()
    pairs = pairs[is_new(pairs)]
    return pairs >> 32, pairs & 0xFFFFFFFF
