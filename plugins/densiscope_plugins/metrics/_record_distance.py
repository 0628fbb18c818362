"""The compiled loop that measures pairs of records under the metric `records`."""

from math import exp, inf, log
from typing import NamedTuple

import numpy as np

from densiscope.api import Array, Flags, Floats, Ints, compiled_in_place

_OMISSION, _CONFLICT = 0.5, 2.5  # How fast a column's likeness falls with its unmatched words.
_LONE_OMISSION = 0.9  # With no second column to bear a match out, a missing word says more.
_SHORTENED_LIKENESS, _INITIAL_LIKENESS, _ACRONYM_LIKENESS = 0.7, 0.6, 0.8
_LEAST_LIKENESS = 0.1  # Of a column whose texts have nothing in common.
_GAP_LIKENESS = 0.55
_LIKENESS_TO_AGREE = 0.5  # Of a column that must agree.
_MOST_SHARED_WORDS = 2  # Rare words. A long likeness does not excuse the word that differs.
_OTHER_NUMBER = 0.3  # The likeness that is left if each text has a number that the other lacks.
_SHORT_ACRONYM = 3  # So few letters have many meanings: UPS is not Universal Protection Service.
_OMITTED_INITIAL = 0.3  # The share of its weight that a missing middle initial costs.
_VOWELS = tuple(map(ord, "aeiou"))
_EQUAL, _RUN_TOGETHER, _MISSPELT, _ACRONYM, _SHORTENED = range(5)


class Encoded(NamedTuple):
    """Records and their words as arrays. Each array of starts divides the array that follows it.

    A *cell* is one column of one record. A record's *keys* are the readings of its rarest words.
    A column whose power is 0 must agree, and adds no likeness. The arrays from `weights` on have
    an entry for each word.
    """

    column_powers: Floats
    cell_starts: Ints
    cell_words: Ints
    key_starts: Ints
    keys: Ints
    weights: Array
    readings: Ints
    reading_likeness: Array
    letter_starts: Ints
    letters: Array
    is_spelt: Flags
    is_number: Flags


def measure(
    records: Encoded, sources: Ints, targets: Ints, longest_cell: int, rare_weight: float
) -> Floats:
    """Return the distance from record `sources[i]` to record `targets[i]`, for each i."""
    distances = np.empty(len(sources))
    # Words are matched greedily, so a fixed order of the two records keeps this symmetric.
    ends = np.minimum(sources, targets), np.maximum(sources, targets)
    first, second = (end.astype(np.int64) for end in ends)
    scratch = np.empty((2, longest_cell), np.int32), np.empty((2, longest_cell), bool)
    _measure(tuple(records), first, second, *scratch, rare_weight, distances, records.cell_words)
    return distances


@compiled_in_place
def _measure(
    records: tuple[Array, ...],
    sources: Ints,
    targets: Ints,
    words: Ints,
    is_free: Flags,
    rare_weight: float,
    distances: Floats,
    cell_words: Ints,
) -> None:
    """Fill `distances`. `words` and `is_free` are scratch space for the two *sides* of a column.

    `rare_weight` is about the weight of a word that only one text has.

    `cell_words` comes last so that the size of the table, and not of one call, decides whether
    this is compiled. Slow calls are made shorter, so they would never grow long enough.
    """
    powers, cell_starts, _, key_starts, keys, weights, readings, reading_likeness = records[:8]
    letter_starts, letters, is_spelt, is_number = records[8:]

    def length_of(word: int) -> int:
        return int(letter_starts[word + 1] - letter_starts[word])

    def spelling_likeness(ours: int, theirs: int) -> float:
        best = 0.0
        for our in range(readings.shape[1]):
            for their in range(readings.shape[1]):
                if readings[ours, our] == readings[theirs, their]:
                    both = float(reading_likeness[ours, our]) * reading_likeness[theirs, their]
                    best = max(best, float(both))
        return best

    def is_found_at(part: int, start: int) -> bool:
        found = 0
        while found < length_of(part) and letters[letter_starts[part] + found] == letters[start]:
            found, start = found + 1, start + 1
        return found == length_of(part)

    def joining_likeness(whole: int, head: int, tail: int) -> float:
        """Compare a word with two words, whose space it lacks or has a letter for."""
        extra = length_of(whole) - length_of(head) - length_of(tail)
        if extra < 0 or extra > 1 or not is_spelt[whole]:
            return 0.0
        tail_start = letter_starts[whole + 1] - length_of(tail)
        is_same = is_found_at(head, letter_starts[whole]) and is_found_at(tail, tail_start)
        return 1 - extra / length_of(whole) if is_same else 0.0

    def shortening_likeness(short: int, long: int) -> float:
        """An abbreviation is the start of a word, and then only consonants of the rest."""
        letter, end = letter_starts[short], letter_starts[short + 1]
        if length_of(short) + 2 > length_of(long) or not (is_spelt[short] and is_spelt[long]):
            return 0.0
        if letters[letter] != letters[letter_starts[long]]:
            return 0.0
        for other in range(letter_starts[long], letter_starts[long + 1]):
            if letter < end and letters[letter] == letters[other]:
                is_start = letter - letter_starts[short] == other - letter_starts[long]
                if is_start or letters[letter] not in _VOWELS:
                    letter += 1
        if letter < end:
            return 0.0
        return _SHORTENED_LIKENESS if length_of(short) > 1 else _INITIAL_LIKENESS

    def are_initials(acronym: int, side: int, first: int) -> bool:
        """Whether a word spells the initials of words that are all free, or all matched."""
        fits = bool(is_spelt[acronym]) and length_of(acronym) > (1 if is_free[side, first] else 2)
        for step in range(length_of(acronym)):
            fits = fits and is_free[side, first + step] == is_free[side, first]
            initial = letter_starts[words[side, first + step]]
            fits = fits and letters[letter_starts[acronym] + step] == letters[initial]
        return fits

    def match(way: int, ours: int, side: int, first: int, count: int) -> tuple[float, int]:
        """Compare our word with a side's words from `first` on. Returns a likeness and a count."""
        theirs, likeness, taken = words[side, first], 0.0, 1
        if way == _ACRONYM:
            taken = length_of(ours)
            if first + taken <= count and are_initials(ours, side, first):
                likeness = _ACRONYM_LIKENESS if taken > _SHORT_ACRONYM else _SHORTENED_LIKENESS
        elif not is_free[side, first]:
            likeness = 0.0
        elif way == _EQUAL:
            likeness = 1.0 if ours == theirs else 0.0
        elif way == _MISSPELT:
            likeness = spelling_likeness(ours, theirs)
        elif way == _SHORTENED:
            likeness = shortening_likeness(ours, theirs)
        elif first + 1 < count and is_free[side, first + 1]:
            likeness, taken = joining_likeness(ours, theirs, words[side, first + 1]), 2
        return likeness, taken

    def load(side: int, cell: int) -> int:
        count = int(cell_starts[cell + 1] - cell_starts[cell])
        for place in range(count):
            words[side, place], is_free[side, place] = cell_words[cell_starts[cell] + place], True
        return count

    def free_weight(side: int, first: int, stop: int) -> float:
        total = 0.0
        for place in range(first, stop):
            total += float(weights[words[side, place]]) if is_free[side, place] else 0.0
        return total

    def initials_weight(side: int, count: int) -> float:
        """Return the weight of the unmatched single letters between other words."""
        total = 0.0
        for place in range(1, count - 1):
            if length_of(words[side, place]) == 1 and is_spelt[words[side, place]]:
                total += free_weight(side, place, place + 1)
        return total

    def has_free_number(side: int, count: int) -> bool:
        found = False
        for place in range(count):
            found |= is_free[side, place] and is_number[words[side, place]]
        return found

    is_lone = len(powers) == 1 or powers[1] == 0
    omission = _LONE_OMISSION if is_lone else _OMISSION
    for pair in range(len(distances)):
        source, target = sources[pair], targets[pair]
        shares_key = False
        for our_key in range(key_starts[source], key_starts[source + 1]):
            for their_key in range(key_starts[target], key_starts[target + 1]):
                shares_key |= keys[our_key] == keys[their_key]
        if source == target or not shares_key:
            distances[pair] = 0.0 if source == target else 1.0
            continue
        log_likeness = 0.0
        for column in range(len(powers)):
            counts = load(0, source * len(powers) + column), load(1, target * len(powers) + column)
            if counts[0] == 0 or counts[1] == 0:
                log_likeness += powers[column] * log(_GAP_LIKENESS)
                continue
            shared = agreeing = 0.0
            match_count, has_equal_word, is_acronym = 0, False, False
            for way in range(_SHORTENED + 1):
                for side in range(1 if way in (_EQUAL, _MISSPELT) else 2):
                    other = 1 - side
                    for place in range(counts[side]):
                        for first in range(counts[other]):
                            if not is_free[side, place]:
                                break
                            ours = words[side, place]
                            likeness, taken = match(way, ours, other, first, counts[other])
                            if likeness == 0:
                                continue
                            weight = free_weight(other, first, first + taken)
                            if way in (_RUN_TOGETHER, _MISSPELT):
                                weight = min(weight, float(weights[ours]))
                            shared, agreeing = shared + weight, agreeing + weight * likeness
                            match_count += 1
                            has_equal_word |= likeness == 1
                            is_acronym = way == _ACRONYM and match_count == 1
                            is_free[side, place] = False
                            for step in range(taken):
                                is_free[other, first + step] = False
            likeness = 0.0
            if shared > 0:
                our_rest, their_rest = free_weight(0, 0, counts[0]), free_weight(1, 0, counts[1])
                missing = max(our_rest, their_rest)
                if min(our_rest, their_rest) == 0:
                    initials = initials_weight(0, counts[0]) + initials_weight(1, counts[1])
                    missing -= (1 - _OMITTED_INITIAL) * initials
                counted = min(shared, _MOST_SHARED_WORDS * rare_weight)
                omitted = log(counted / (counted + missing))
                conflicting = log(counted / (counted + min(our_rest, their_rest)))
                # With no word in common, nothing bears out a doubtful match: Truce, Truck.
                is_borne_out = has_equal_word or (match_count == 1 and not is_lone) or is_acronym
                likeness = (agreeing / shared) ** (1 if is_borne_out else 2)
                likeness *= exp(omission * omitted + _CONFLICT * conflicting)
                numbered = int(has_free_number(0, counts[0])) + has_free_number(1, counts[1])
                if numbered == 2 or (numbered and is_lone and column == 0):
                    likeness *= _OTHER_NUMBER
            if powers[column] == 0 and likeness < _LIKENESS_TO_AGREE:
                log_likeness = -inf
            log_likeness += powers[column] * log(_LEAST_LIKENESS + (1 - _LEAST_LIKENESS) * likeness)
        distances[pair] = max(1 - exp(log_likeness), 0.0)
