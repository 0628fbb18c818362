"""A quick filter for the relative edit distance, by the bigrams that two texts share.

A bigram is a pair of adjacent characters. With a marker at each end, a text of length n has n + 1
bigrams, and one edit changes at most two. So near texts must share most of theirs.
"""

import numpy as np

from densiscope.api import Array, Ints, compiled_in_place
from densiscope_plugins.metrics._sequences import characters

_FULL = 255  # The cap on counts and lengths, which are bytes so that SIMD takes many at once.
_BUCKETS = 256
_TILE = 4096  # Within a tile the texts are in order of length, so similar lengths are adjacent.
_WORTH_SIEVING = 50  # If more than one pair in this many gets through, whole blocks are cheaper.


class BigramSieve:
    """A `Sieve` over some texts. It hashes bigrams into buckets, and counts them for each text."""

    def __init__(self, texts: Array) -> None:
        count = len(texts)
        symbols, padded = characters([f"\0{text}\0" for text in texts])
        self._lengths = padded - 2
        keys = np.arange(count) // _TILE * (_FULL + 1) + np.minimum(self._lengths, _FULL)
        order = np.argsort(keys, kind="stable")
        firsts = np.searchsorted(keys[order], np.arange((count // _TILE + 1) * (_FULL + 1) + 1))
        owners = np.repeat(np.arange(count), padded)
        hashes = (symbols[:-1] * np.uint32(40503) + symbols[1:]) * np.uint32(2654435761) >> 24
        cells = (owners[1:] * _BUCKETS + hashes)[owners[1:] == owners[:-1]]
        cells, counts = np.unique(cells, return_counts=True)
        owners, buckets = np.divmod(cells, _BUCKETS)
        starts, places = np.searchsorted(owners, np.arange(count + 1)), np.argsort(order)
        table = np.zeros((_BUCKETS, count), np.uint8)
        table[buckets, places[owners]] = np.minimum(counts, _FULL)
        self._texts = starts, buckets.astype(np.uint8), table, order, places, firsts
        self._needs = -1.0, np.empty(0, np.uint8)

    def __call__(self, sources: Ints, targets: slice, radius: float) -> tuple[Ints, Ints] | None:
        if (radius := radius + 1e-9) >= 0.5:
            return None
        known, needs = self._needs
        if known != radius:
            lengths = self._lengths[self._texts[3]]
            needs = lengths + 1 - 2 * np.floor(radius * lengths)
            needs = np.where(lengths < _FULL, needs, 0).astype(np.uint8)  # Their sums may overflow.
            self._needs = radius, needs
        own = self._lengths[sources]
        spans = np.column_stack([np.ceil(own * (1 - radius)), own, own / (1 - radius)])
        spans = np.minimum(spans, _FULL).astype(np.intp)
        start, stop = int(targets.start), int(targets.stop)
        pairs = np.empty((_TILE + len(sources) * (stop - start) // _WORTH_SIEVING, 2), np.int32)
        shared = np.empty(_TILE + 8, np.uint8)
        question = needs, sources.astype(np.int32), spans, start, stop
        count = _sift(self._texts, *question, shared, shared.view(np.uint64), pairs)
        return None if count < 0 else (pairs[:count, 0], pairs[:count, 1])


@compiled_in_place
def _sift(
    texts: tuple[Array, ...],
    needs: Array,
    sources: Ints,
    spans: Ints,
    start: int,
    stop: int,
    shared: Array,
    words: Array,
    pairs: Ints,
) -> int:
    """List the pairs that share enough bigrams. Returns how many, or -1 if they do not fit.

    `needs` has the number that each text must share, and the longer text of a pair decides. `spans`
    has three lengths for each source: the shortest in reach, its own, and the longest in reach.
    `shared` is scratch space, and `words` is a view of it, eight bytes at a time.
    """
    starts, buckets, table, order, places, firsts = texts
    found = 0
    for tile in range(start // _TILE, (stop - 1) // _TILE + 1):
        by_length = firsts[tile * (_FULL + 1) :]
        for line in range(len(sources)):
            source = sources[line]
            first, last = by_length[spans[line, 0]], by_length[spans[line, 2] + 1]
            for place in range(last - first + 8):
                shared[place] = 0
            for entry in range(starts[source], starts[source + 1]):
                counts = table[buckets[entry]]
                own, theirs = counts[places[source]], counts[first:last]
                for place in range(len(theirs)):
                    shared[place] += min(own, theirs[place])
            longer, own_need = by_length[spans[line, 1] + 1], needs[places[source]]
            for place in range(longer - first):
                shared[place] = shared[place] >= own_need
            rest, their_needs = shared[longer - first :], needs[longer:last]
            for place in range(len(their_needs)):
                rest[place] = rest[place] >= their_needs[place]
            for word in range((last - first + 7) // 8):
                if not words[word]:
                    continue
                for place in range(8 * word, 8 * word + 8):
                    if shared[place] and start <= order[first + place] < stop:
                        if found == len(pairs):
                            return -1
                        pairs[found, 0], pairs[found, 1] = source, order[first + place]
                        found += 1
    return found
