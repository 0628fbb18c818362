"""The compiled loop that measures pairs of records under the metric `records`."""

from math import exp, log
from typing import NamedTuple

import numpy as np

from densiscope.api import Array, Floats, Ints, compiled_in_place

_OMISSION, _CONFLICT = 0.5, 2.5  # How fast a column's likeness falls with its unmatched words.
_LONE_OMISSION = 0.9  # With no second column to bear a match out, a missing word says more.
_SHORTENED_LIKENESS, _INITIAL_LIKENESS = 0.7, 0.6
_LEAST_LIKENESS = 0.1  # Of a column whose texts have nothing in common.
_GAP_LIKENESS = 0.55


class Encoded(NamedTuple):
    """Records and their words as arrays. Each array of starts divides the arrays that follow it.

    A *cell* is one column of one record. A record's *keys* are its rarest words. A cell's whole
    text is numbered among the words, and is near the texts that differ by a slip in the spaces.
    """

    column_powers: Floats
    cell_wholes: Ints
    cell_starts: Ints
    cell_words: Ints
    key_starts: Ints
    keys: Ints
    weights: Floats
    letter_starts: Ints
    letters: Array
    near_starts: Ints
    near_words: Ints
    near_likeness: Floats


def measure(records: Encoded, sources: Ints, targets: Ints, longest_cell: int) -> Floats:
    """Return the distance from record `sources[i]` to record `targets[i]`, for each i."""
    distances = np.empty(len(sources))
    # Words are matched greedily, so a fixed order of the two records keeps this symmetric.
    ends = np.minimum(sources, targets), np.maximum(sources, targets)
    matched = np.empty((2, longest_cell), np.uint8)
    first, second = (end.astype(np.int64) for end in ends)
    _measure(tuple(records), first, second, matched, distances, records.cell_words)
    return distances


@compiled_in_place
def _measure(
    records: tuple[Array, ...],
    sources: Ints,
    targets: Ints,
    matched: Array,
    distances: Floats,
    cell_words: Ints,
) -> None:
    """Fill `distances`. `matched` is scratch space, with a flag for each word of the two cells.

    `cell_words` comes last so that the size of the table, and not of one call, decides whether
    this is compiled. Slow calls are made shorter, so they would never grow long enough.
    """
    powers, cell_wholes, cell_starts, _, key_starts, keys, weights = records[:7]
    letter_starts, letters, near_starts, near_words, near_likeness = records[7:]
    omission = _LONE_OMISSION if len(powers) == 1 else _OMISSION
    for pair in range(len(distances)):
        source, target = sources[pair], targets[pair]
        shares_key = False
        for our_key in range(key_starts[source], key_starts[source + 1]):
            ours = keys[our_key]
            for their_key in range(key_starts[target], key_starts[target + 1]):
                shares_key |= ours == keys[their_key]
                if not shares_key:
                    for near in range(near_starts[ours], near_starts[ours + 1]):
                        shares_key |= near_words[near] == keys[their_key]
        if source == target or not shares_key:
            distances[pair] = 0.0 if source == target else 1.0
            continue
        log_likeness = 0.0
        for column in range(len(powers)):
            our_cell, their_cell = source * len(powers) + column, target * len(powers) + column
            our_start, their_start = cell_starts[our_cell], cell_starts[their_cell]
            our_count = cell_starts[our_cell + 1] - our_start
            their_count = cell_starts[their_cell + 1] - their_start
            if our_count == 0 or their_count == 0:
                log_likeness += powers[column] * log(_GAP_LIKENESS)
                continue
            for place in range(max(our_count, their_count)):
                matched[0, place] = matched[1, place] = 0
            shared = agreeing = 0.0
            for attempt in range(3):  # Equal words, then near spellings, then abbreviations.
                for our_place in range(our_count):
                    ours = cell_words[our_start + our_place]
                    for their_place in range(their_count):
                        if matched[0, our_place]:
                            break
                        if matched[1, their_place]:
                            continue
                        theirs, likeness = cell_words[their_start + their_place], 0.0
                        if attempt == 0:
                            likeness = 1.0 if ours == theirs else 0.0
                        elif attempt == 1:
                            for near in range(near_starts[ours], near_starts[ours + 1]):
                                if near_words[near] == theirs:
                                    likeness = near_likeness[near]
                        else:
                            short, short_end = letter_starts[ours], letter_starts[ours + 1]
                            long, long_end = letter_starts[theirs], letter_starts[theirs + 1]
                            if short_end - short > long_end - long:
                                short, short_end, long, long_end = long, long_end, short, short_end
                            length = short_end - short
                            if length == 0 or letters[short] != letters[long]:
                                continue
                            if length + 2 > long_end - long:
                                continue
                            for letter in range(long, long_end):
                                if short < short_end and letters[short] == letters[letter]:
                                    short += 1
                            if short == short_end:
                                likeness = _SHORTENED_LIKENESS if length > 1 else _INITIAL_LIKENESS
                        if likeness > 0:
                            matched[0, our_place] = matched[1, their_place] = 1
                            weight = min(weights[ours], weights[theirs])
                            shared += weight
                            agreeing += weight * likeness
            our_rest = their_rest = 0.0
            for place in range(our_count):
                if not matched[0, place]:
                    our_rest += weights[cell_words[our_start + place]]
            for place in range(their_count):
                if not matched[1, place]:
                    their_rest += weights[cell_words[their_start + place]]
            likeness = 0.0
            if shared > 0:
                omitted = log(shared / (shared + max(our_rest, their_rest)))
                conflicting = log(shared / (shared + min(our_rest, their_rest)))
                likeness = agreeing / shared * exp(omission * omitted + _CONFLICT * conflicting)
            whole = cell_wholes[our_cell]
            for near in range(near_starts[whole], near_starts[whole + 1]):
                if near_words[near] == cell_wholes[their_cell]:
                    likeness = max(likeness, near_likeness[near])
            log_likeness += powers[column] * log(_LEAST_LIKENESS + (1 - _LEAST_LIKENESS) * likeness)
        distances[pair] = max(1 - exp(log_likeness), 0.0)
