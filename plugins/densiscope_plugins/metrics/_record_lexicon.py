"""A column's texts as lists of numbered words, and how much each word tells."""

from typing import NamedTuple

import numpy as np
import polars as pl

from densiscope.api import Array, Flags, Ints, checkpoint
from densiscope_plugins.metrics import _word_lists as lists
from densiscope_plugins.metrics._near_spellings import NearPairs, SpellingIndex, Spellings
from densiscope_plugins.metrics._plain_text import UNSPACED
from densiscope_plugins.metrics._ragged import is_new, starts_of
from densiscope_plugins.metrics._record_words import MOST_TYPO_SHARE, WordReader
from densiscope_plugins.metrics._sequences import code_points

NO_WORD = -1

_READINGS = 3  # The word itself, and the commoner words that it is most like.
_FEWEST_ESTABLISHED = 3
_TYPO_COST, _ESTABLISHED_COST, _CROWDING_COST = 0.7, 3.0, 0.9
_INITIAL_COST = 0.8  # People seldom mistype a first letter: Card is not Ward.
_LEAST_LIKENESS = 0.4
_WEAK_SHARE = 0.25
_IMAGINED_TEXTS = 30  # Added to the count of texts, so that a short list's weights stay even.
_ACRONYM_LENGTHS, _MOST_CHANCE_OF_AN_ACRONYM = range(3, 7), 0.03


class Words(NamedTuple):
    """Facts about words, a row for each.

    A word's `readings` are itself and commoner words that it may be a slip for, and are padded with
    `NO_WORD`. A likely slip has the count of the commoner word, or a misspelt "Hospital" would be
    the most telling word of its name.
    """

    counts: Ints
    weights: Array
    readings: Ints
    likeness: Array


def positions_in(known: pl.DataFrame, wanted: pl.DataFrame) -> Ints:
    """Return the position in `known` of each row of `wanted`."""
    found = wanted.join(known.with_row_index("at"), known.columns, "left", maintain_order="left")
    return found["at"].to_numpy().astype(np.int64)


def absent_from(known: pl.DataFrame, wanted: pl.DataFrame) -> pl.DataFrame:
    """Return the distinct rows of `wanted` that `known` lacks."""
    return wanted.unique().join(known, known.columns, "anti")


class Lexicon:
    """The words of one column, fitted to its distinct plain texts.

    Texts that are added later get further numbers, and change no fact about the earlier words.
    """

    def __init__(self, texts: pl.Series, written: pl.Series) -> None:
        self._reader = WordReader(texts, written)
        self._texts, self._fitted_count = texts.to_frame("text"), len(texts)
        own = self._reader.own
        counted = own.group_by("word").len().sort("len", "word", descending=True)
        self._vocabulary, self._own_counts = counted.select("word"), counted["len"].to_numpy()
        self.text_words = positions_in(self._vocabulary, own.select("word"))
        self.text_starts = starts_of(np.bincount(own["text"].to_numpy(), minlength=len(texts)))
        self.spellings = _spellings(counted["word"])
        self._index = SpellingIndex(self.spellings)
        pairs, counts = self._index.own_pairs(self.spellings), self._own_counts
        self._around = np.bincount(pairs.commoner, counts[pairs.rarer], len(counts))
        self._around += np.bincount(pairs.rarer, counts[pairs.commoner], len(counts))
        self.words = self._described(0, counts, pairs, self._around)
        self.acronyms = self._acronyms()

    @property
    def is_number(self) -> Flags:
        """Flags for the words that are Arabic or Roman numerals, such as 12, 12b and III."""
        return self._vocabulary["word"].str.contains(r"^\d|^[ivx]{2,}$").to_numpy()

    @property
    def rare_weight(self) -> float:
        """The weight of a word that only one text has."""
        return float(np.log((self._fitted_count + _IMAGINED_TEXTS) / 2))

    def numbers_of(self, texts: pl.Series) -> Ints:
        """Return the numbers of plain texts, and add the texts that are new."""
        if len(new := absent_from(self._texts, texts.to_frame("text"))):
            self._add(new)
        return positions_in(self._texts, texts.to_frame("text"))

    def _add(self, texts: pl.DataFrame) -> None:
        words, first = self._reader.words_of(texts["text"]), len(self._vocabulary)
        new = absent_from(self._vocabulary, words.select("word"))
        self._texts = pl.concat([self._texts, texts])
        self._vocabulary = pl.concat([self._vocabulary, new])
        sizes = np.bincount(words["text"].to_numpy(), minlength=len(texts))
        self.text_starts = np.append(self.text_starts, len(self.text_words) + np.cumsum(sizes))
        numbers = positions_in(self._vocabulary, words.select("word"))
        self.text_words = np.append(self.text_words, numbers)
        self.acronyms = np.append(self.acronyms, np.full(len(texts), NO_WORD))
        self.spellings = _spellings(self._vocabulary["word"])
        pairs = self._index.new_pairs(self.spellings, first)
        around = np.bincount(pairs.rarer - first, self._own_counts[pairs.commoner], len(new))
        added = self._described(first, np.zeros(len(new), int), pairs, around)
        self.words = Words(*map(np.concatenate, zip(self.words, added, strict=True)))

    def _described(self, first: int, own: Ints, pairs: NearPairs, around: Array) -> Words:
        """Describe the words from `first` on, which occur `own` times.

        `around` is the number of times that each word's near words occur.
        """
        checkpoint()
        rarer, commoner = pairs.rarer - first, pairs.commoner
        fewer, more = own[rarer], self._own_counts[commoner]
        is_slip = (fewer < _FEWEST_ESTABLISHED) | (fewer < MOST_TYPO_SHARE * more)
        # Where many words are as near, as among short first names, a near word is no evidence.
        odds = np.maximum(more / around[rarer], fewer / self._around[commoner].clip(1))
        cost = np.where(is_slip, _TYPO_COST, _ESTABLISHED_COST) - _CROWDING_COST * np.log(odds)
        initials = self.spellings.letters[self.spellings.starts[:-1]]
        cost += _INITIAL_COST * (initials[pairs.rarer] != initials[commoner])
        alike = 1 - cost * pairs.edits / pairs.lengths
        # Two usual words, such as northern and southern, are two words.
        kept = np.flatnonzero((alike >= _LEAST_LIKENESS) & (is_slip | (pairs.edits == 1)))
        counts = np.maximum(own, 1).astype(np.int64)
        slips = kept[is_slip[kept]]
        np.maximum.at(counts, rarer[slips], more[slips].astype(np.int64))
        readings = np.full((len(own), _READINGS), NO_WORD, np.int32)
        likeness = np.zeros(readings.shape, np.float32)
        readings[:, 0], likeness[:, 0] = first + np.arange(len(own)), 1
        kept = kept[np.argsort(rarer[kept] + (1 - alike[kept].round(4)), kind="stable")]
        for slot in range(1, _READINGS):
            is_best = is_new(rarer[kept])
            best, kept = kept[is_best], kept[~is_best]
            readings[rarer[best], slot], likeness[rarer[best], slot] = commoner[best], alike[best]
        weights = np.log((self._fitted_count + _IMAGINED_TEXTS) / (counts + 1))
        weights[self._vocabulary["word"][first:].is_in(lists.WEAK_WORDS).to_numpy()] *= _WEAK_SHARE
        return Words(counts, weights.clip(0.01).astype(np.float32), readings, likeness)

    def _acronyms(self) -> Ints:
        """Return for each text the word that stands for it alone, as IBM may, or `NO_WORD`.

        The word must be a whole text. It must fit no other name, and be unlikely to fit by chance.
        """
        starts, words, sizes = self.text_starts, self.text_words, np.diff(self.text_starts)
        acronyms = np.full(len(sizes), NO_WORD)
        numbers = np.unique(words[starts[:-1][sizes == 1]])
        alone = pl.DataFrame({"word": self._vocabulary["word"].gather(numbers), "number": numbers})
        initials = self.spellings.letters[self.spellings.starts[:-1]]
        shares = np.bincount(initials, self._own_counts) / max(len(words), 1)
        for length in _ACRONYM_LENGTHS:
            texts = np.flatnonzero(sizes == length)
            parts = words[starts[texts, None] + np.arange(length)]
            letters = initials[parts]
            is_rare = len(texts) * shares[letters].prod(axis=1) < _MOST_CHANCE_OF_AN_ACRONYM
            names = pl.DataFrame(
                {
                    "text": texts[is_rare],
                    "word": letters[is_rare].view(f"U{length}")[:, 0],
                    "name": pl.Series(parts[is_rare]).hash(),
                }
            )
            found = names.join(alone, "word").filter(pl.col("name").n_unique().over("word") == 1)
            acronyms[found["text"].to_numpy()] = found["number"].to_numpy()
        return acronyms


def _spellings(words: pl.Series) -> Spellings:
    is_spelt = ~words.str.contains(rf"\d|^[ivx]{{2,}}$|{UNSPACED}")
    return Spellings(
        starts_of(words.str.len_chars().to_numpy()),
        code_points(words.str.join("").item()).copy(),
        is_spelt.to_numpy(),
    )
