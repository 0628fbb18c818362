"""Finding the words that differ by a slip of the hand.

Only words that share a key are compared. A word's keys are hashes: of itself, of itself less each
letter, and of its two ends.
"""

from typing import NamedTuple

import numpy as np

from densiscope.api import Array, Flags, Floats, Ints, checkpoint, compiled_in_place, in_parallel
from densiscope_plugins.metrics._ragged import distinct_pairs, is_new, ranges

_ONE_SLIP_LENGTH, _TWO_SLIPS_LENGTH, _LONGEST = 4, 8, 30
_END_LENGTH = 4
_LARGEST_BLOCK = 8  # More words share a key only by chance, or as slips for the commonest of them.
_WORD_BITS = 26
_WORD_MASK = np.uint64((1 << _WORD_BITS) - 1)
_FACTORS = np.random.default_rng(0).integers(0, 1 << 63, (3, _LONGEST), np.uint64) * 2 + 1


class Spellings(NamedTuple):
    """The letters of words. `is_spelt` is false for numbers, which have no near spellings."""

    starts: Ints
    letters: Array
    is_spelt: Flags


class NearPairs(NamedTuple):
    """Pairs of words, in the order of `rarer`, with their edits and their longer length."""

    rarer: Ints
    commoner: Ints
    edits: Ints
    lengths: Floats


class SpellingIndex:
    """The keys of a column's words, which must be numbered from the commonest down."""

    def __init__(self, spellings: Spellings) -> None:
        self._keys = _sorted_keys(spellings, 0)
        self._is_first = is_new(self._keys >> _WORD_BITS)

    def own_pairs(self, spellings: Spellings) -> NearPairs:
        """Find the near pairs among the indexed words."""
        later = np.flatnonzero(~self._is_first)
        begins_block = self._is_first[later - 1]
        blocks = np.cumsum(begins_block) - 1
        firsts, sizes = later[begins_block] - 1, np.bincount(blocks) + 1
        firsts = firsts[blocks]
        return self._pairs(spellings, self._keys[later], firsts, later - firsts, sizes[blocks])

    def new_pairs(self, spellings: Spellings, first_new: int) -> NearPairs:
        """Pair the words from `first_new` on with indexed words, and never with each other."""
        keys = _sorted_keys(spellings, first_new)
        firsts = np.searchsorted(self._keys, keys & ~_WORD_MASK)
        sizes = np.searchsorted(self._keys, keys | _WORD_MASK) - firsts
        return self._pairs(spellings, keys, firsts, sizes, sizes)

    def _pairs(
        self, spellings: Spellings, keys: Array, firsts: Ints, counts: Ints, block_sizes: Ints
    ) -> NearPairs:
        """Compare each key's word with the `counts` indexed words from `firsts` on."""
        checkpoint()
        lines, others = ranges(firsts, np.where(block_sizes > _LARGEST_BLOCK, 1, counts))
        rarer, commoner = distinct_pairs(
            (keys & _WORD_MASK).view(np.int64)[lines],
            (self._keys[others] & _WORD_MASK).view(np.int64),
        )
        edits, lengths = np.empty(len(rarer), np.int8), np.empty(len(rarer), np.int8)

        def count(start: int, stop: int) -> None:
            ends = rarer[start:stop], commoner[start:stop]
            results = edits[start:stop], lengths[start:stop]
            _count_edits(*ends, *results, spellings.starts, spellings.letters)

        in_parallel(count, len(rarer), grain=16_384, report=False)
        allowed = (lengths >= _ONE_SLIP_LENGTH).astype(np.int8) + (lengths >= _TWO_SLIPS_LENGTH)
        near = np.flatnonzero((edits > 0) & (edits <= allowed))
        return NearPairs(rarer[near], commoner[near], edits[near], lengths[near].astype(float))


def _sorted_keys(spellings: Spellings, first_word: int) -> Array:
    """Return the keys of the words from `first_word` on, with the word in each key's low bits."""
    lengths = np.diff(spellings.starts) * spellings.is_spelt
    lengths[:first_word] = 0
    keys = [np.empty(0, np.uint64)]
    for length in range(_ONE_SLIP_LENGTH - 1, min(lengths.max(initial=0), _LONGEST) + 1):
        checkpoint()
        words = np.flatnonzero(lengths == length)
        letters = spellings.letters[spellings.starts[words] + np.arange(length)[:, None]]
        in_place, head, tail = _FACTORS[:, :length, None]
        hashes = [(letters * in_place).sum(axis=0)]
        if length >= _ONE_SLIP_LENGTH:
            hashes.append((letters[1:] * in_place[:-1]).sum(axis=0))
            for cut in range(length - 1):  # The gap moves one letter to the right.
                step = letters[cut].astype(np.uint64) - letters[cut + 1]
                hashes.append(hashes[-1] + step * in_place[cut])
        if length >= _TWO_SLIPS_LENGTH - 1:
            hashes.append((letters[:_END_LENGTH] * head[:_END_LENGTH]).sum(axis=0))
            hashes.append((letters[-_END_LENGTH:] * tail[:_END_LENGTH]).sum(axis=0))
        keys += [each & ~_WORD_MASK | words.view(np.uint64) for each in hashes]
    joined = np.concatenate(keys)
    joined.sort()
    return joined[is_new(joined)]


@compiled_in_place
def _count_edits(
    ours: Ints, theirs: Ints, edits: Ints, lengths: Ints, starts: Ints, letters: Array
) -> None:
    """Fill in each pair's longer length, and its edits up to 3. A swap is one edit."""

    def is_swap(our: int, our_end: int, their: int, their_end: int) -> bool:
        if min(our_end - our, their_end - their) < 2:
            return False
        return bool(letters[our] == letters[their + 1] and letters[our + 1] == letters[their])

    def equal_run(our: int, our_end: int, their: int, their_end: int) -> int:
        run, most = 0, min(our_end - our, their_end - their)
        while run < most and letters[our + run] == letters[their + run]:
            run += 1
        return run

    def is_one_edit(our: int, our_end: int, their: int, their_end: int) -> bool:
        """For stretches whose last letters differ."""
        run = equal_run(our, our_end, their, their_end)
        our, their = our + run, their + run
        if our_end - our == 2 and their_end - their == 2:
            return is_swap(our, our_end, their, their_end)
        return max(our_end - our, their_end - their) <= 1

    for pair in range(len(edits)):
        our, our_end = starts[ours[pair]], starts[ours[pair] + 1]
        their, their_end = starts[theirs[pair]], starts[theirs[pair] + 1]
        lengths[pair] = max(our_end - our, their_end - their)
        while (
            our < our_end and their < their_end and letters[our_end - 1] == letters[their_end - 1]
        ):
            our_end, their_end = our_end - 1, their_end - 1
        run = equal_run(our, our_end, their, their_end)
        our, their = our + run, their + run
        if our == our_end or their == their_end:
            edits[pair] = min(max(our_end - our, their_end - their), 3)
            continue
        edits[pair] = 1 if is_one_edit(our, our_end, their, their_end) else 3
        swapped = 2 if is_swap(our, our_end, their, their_end) else 1
        for our_step, their_step in ((1, 0), (0, 1), (1, 1), (swapped, swapped)):
            if edits[pair] == 3 and is_one_edit(
                our + our_step, our_end, their + their_step, their_end
            ):
                edits[pair] = 2
