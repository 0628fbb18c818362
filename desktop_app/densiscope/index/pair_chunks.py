"""Producing pairs of points in chunks of bounded time and memory, and combining the chunks."""

from collections.abc import Callable, Iterable, Iterator
from time import perf_counter
from typing import TypeVar

import numpy as np

from densiscope.api import (
    NONE,
    Array,
    Floats,
    Ints,
    Neighbours,
    Pairs,
    checkpoint,
    in_parallel,
    ranked,
    require_memory,
)
from densiscope.api.threads import serial_blas

Answer = TypeVar("Answer")

_CHUNK_SECONDS = 0.04
_NO_PAIRS = Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


def joined(chunks: Iterable[Pairs]) -> Pairs:
    """Concatenate chunks of pairs."""
    return Pairs(*map(np.concatenate, zip(_NO_PAIRS, *chunks, strict=True)))


def regrouped(chunks: Iterable[Pairs], fewest: int) -> Iterator[Pairs]:
    """Join successive chunks, so that each but the last has at least `fewest` pairs."""
    waiting, count = [], 0
    for chunk in chunks:
        waiting.append(chunk)
        if (count := count + len(chunk.source)) >= fewest:
            yield joined(waiting)
            waiting, count = [], 0
    yield joined(waiting)


def selected(pairs: Pairs, which: Array) -> Pairs:
    """Take some of the pairs, by flags or by positions."""
    return Pairs(pairs.source[which], pairs.target[which], pairs.distance[which])


def rising_order(lengths: Floats) -> Ints:
    """Return the `argsort` of non-negative values, at a third of its usual cost.

    It first sorts integers that hold each value's top bits and its position. That leaves the values
    nearly in order, and a stable sort finishes quickly.
    """
    place_bits = (1 << len(lengths).bit_length()) - 1
    order = lengths.view(np.int64) & ~place_bits
    order |= np.arange(len(lengths))
    order.sort()
    order &= place_bits
    checkpoint()
    return order.take(np.argsort(lengths.take(order), kind="stable"))


def shortest_first(pairs: Pairs) -> Pairs:
    return selected(pairs, rising_order(pairs.distance))


def streamed(
    find: Callable[[Ints], Answer | None],
    sources: Ints,
    *,
    threads: int,
    most: int,
    least: int = 1,
    triangular: bool = False,
) -> Iterator[Answer]:
    """Yield `find(chunk)` for successive chunks of `sources`, of `least` to `most` each.

    `find` may return None to ask for a smaller chunk. `triangular` says that the work for each
    source falls steadily to zero, which matters for the estimate of the time left.
    """
    done, size = 0, least
    while done < len(sources):
        left = 1 - done / len(sources)
        checkpoint(1 - (left**2 if triangular else left))
        starts = range(done, min(done + threads * size, len(sources)), size)
        chunks = [sources[start : start + size] for start in starts]
        began = perf_counter()
        answers = _map(find, chunks)
        speed_up = min(8, _CHUNK_SECONDS / (perf_counter() - began + 1e-6))
        for chunk, answer in zip(chunks, answers, strict=True):
            if answer is None:
                most = max(1, size // 2)
                break
            done += len(chunk)
            yield answer
        size = min(max(least, int(size * speed_up)), most)


def _map(function: Callable[[Ints], Answer], chunks: list[Ints]) -> list[Answer]:
    answers: dict[int, Answer] = {}

    def work(first: int, last: int) -> None:
        answers.update((index, function(chunks[index])) for index in range(first, last))

    with serial_blas:
        in_parallel(work, len(chunks), grain=1, report=False)
    return [answers[index] for index in range(len(chunks))]


def empty_lists(count: int, k: int) -> Neighbours:
    require_memory(12 * count * k, f"Finding {k:,} neighbours for each point")
    return Neighbours(np.full((count, k), NONE, np.int32), np.full((count, k), np.inf))


def fill_lists(lists: Neighbours, sources: Ints, pairs: Pairs, rows: Ints) -> None:
    """Write each source's nearest targets into its row of `lists`. `sources` must be sorted."""
    # Sorts of packed integers run as SIMD, and are several times faster than `np.lexsort`.
    levels = np.unique(ranked(pairs.distance), return_inverse=True)[1]
    places = np.arange(len(levels))
    nearest_first = np.argsort(levels << 32 | rows[pairs.target])
    by_source = np.sort(pairs.source[nearest_first].astype(np.int64) << 32 | places) & 0xFFFFFFFF
    pairs = selected(pairs, nearest_first[by_source])
    place = places - np.searchsorted(pairs.source, pairs.source)
    fits = place < lists.points.shape[1]
    cells = np.searchsorted(sources, pairs.source[fits]), place[fits]
    lists.points[cells], lists.distances[cells] = pairs.target[fits], pairs.distance[fits]


def spans(starts: Ints, sizes: Ints) -> Ints:
    """Concatenate `range(start, start + size)` for each start and size."""
    found: Ints = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return found
