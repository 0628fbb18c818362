"""Records as numbered lists of words, with the search for the pairs that are worth measuring."""

from collections.abc import Callable
from threading import Lock

import numpy as np
import polars as pl

from densiscope.api import Array, Floats, Ints, Table, checkpoint
from densiscope_plugins.metrics._plain_text import plain_texts
from densiscope_plugins.metrics._ragged import distinct_pairs, entries_of, starts_of
from densiscope_plugins.metrics._record_distance import Encoded, measure
from densiscope_plugins.metrics._record_lexicon import NO_WORD, Lexicon, absent_from, positions_in
from densiscope_plugins.metrics._word_lists import PLACEHOLDERS

_MOST_HOLDERS_OF_A_KEY = 30
_NEARLY_RAREST = 1.5
_LEAST_LIKENESS_OF_A_KEY = 0.72
_MAJOR_POWER = 0.6  # Of the greatest. Keys come only from such columns.
_GAP = rf"{Table.MISSING}|^\W*({'|'.join(PLACEHOLDERS)})\W*$"


def text_frame(values: Array) -> pl.DataFrame:
    """Return a matrix of texts as a frame, with "" for a gap or a placeholder such as N/A."""
    columns = (pl.Series(column.tolist(), dtype=pl.String, strict=False) for column in values.T)
    frame = pl.DataFrame({str(place): each for place, each in enumerate(columns)})
    return frame.select(pl.all().fill_null("").str.replace(_GAP, ""))


def _column_powers(records: pl.DataFrame, lexicons: list[Lexicon]) -> Floats:
    """Return how much each lexicon's column counts, which is by the entropy of its texts."""
    entropies = np.zeros(len(lexicons))
    for place, (texts, lexicon) in enumerate(zip(records, lexicons, strict=False)):
        counts = np.bincount(texts.to_numpy())[np.diff(lexicon.text_starts) > 0]
        entropies[place] = (counts * np.log((counts.sum() + 1) / counts)).sum()
    shares = entropies / entropies.max() if entropies.any() else np.ones(len(lexicons))
    # Each further column adds evidence, so it takes only part of its weight from the others.
    powers: Floats = shares / shares.sum() ** 0.8
    return powers


class RecordStore:
    """Numbers the distinct records, and measures between those numbers.

    The weights of the words are fitted to the first records. Records that are added later get
    further numbers, and change no distance among the earlier ones. The last `must_agree` columns
    can only keep records apart.
    """

    def __init__(self, values: Array, must_agree: int = 0) -> None:
        self._compared_count = max(values.shape[1] - must_agree, 1)
        self._lexicons, self._lock, numbers = [], Lock(), {}
        for written in text_frame(values):
            # Sorting makes the numbers, and so the distances, independent of the order of the rows.
            texts, numbers[written.name] = _sorted_distinct(plain_texts(written))
            self._lexicons.append(Lexicon(texts, written))
        rows = self._with_blanks_apart(pl.DataFrame(numbers), np.arange(len(values)))
        self._records = rows.unique().sort(rows.columns)
        self._fitted_count = len(self._records)
        self._powers = np.zeros(values.shape[1])
        compared = slice(self._compared_count)
        self._powers[compared] = _column_powers(self._records, self._lexicons[compared])
        self._encode()
        self.points = positions_in(self._records, rows)[:, None]

    def _with_blanks_apart(self, rows: pl.DataFrame, serials: Ints) -> pl.DataFrame:
        """Add a last column that tells apart the rows with no words to compare."""
        compared = zip(rows, self._lexicons[: self._compared_count], strict=False)
        sizes = sum(np.diff(lexicon.text_starts)[texts.to_numpy()] for texts, lexicon in compared)
        return rows.with_columns(blank=pl.Series(np.where(sizes, -1, serials)))

    def place(self, values: Array) -> Ints:
        """Return the numbers of further records, and add those that are new."""
        with self._lock:
            columns = zip(text_frame(values), self._lexicons, strict=True)
            rows = pl.DataFrame(
                {texts.name: lexicon.numbers_of(plain_texts(texts)) for texts, lexicon in columns}
            )
            rows = self._with_blanks_apart(rows, np.full(len(rows), -2))
            if len(new := absent_from(self._records, rows)):
                self._records = pl.concat([self._records, new])
                self._encode()
            return positions_in(self._records, rows)[:, None]

    def _encode(self) -> None:
        """Make the arrays that the compiled loop reads, with one numbering for all the words."""
        checkpoint()
        lexicons = self._lexicons
        first_words = starts_of(np.array([len(each.words.counts) for each in lexicons]))
        first_texts = starts_of(np.array([len(each.acronyms) for each in lexicons]))

        def renumbered(words: list[Ints]) -> Ints:
            parts = zip(words, first_words.tolist(), strict=False)
            shifted = [np.where(each == NO_WORD, NO_WORD, each + first) for each, first in parts]
            return np.concatenate(shifted).astype(np.int32)

        def joined_starts(starts: list[Ints]) -> Ints:
            return starts_of(np.concatenate([np.diff(each) for each in starts]))

        cell_texts = (self._records.drop("blank").to_numpy() + first_texts[:-1]).ravel()
        text_starts = joined_starts([each.text_starts for each in lexicons])
        cells, entries = entries_of(text_starts, cell_texts)
        words = renumbered([each.text_words for each in lexicons])[entries]
        readings = renumbered([each.words.readings for each in lexicons])
        acronyms = renumbered([each.acronyms for each in lexicons])[cell_texts]
        sizes = np.diff(text_starts)[cell_texts]
        likeness = np.concatenate([each.words.likeness for each in lexicons])
        likely = np.where(likeness >= _LEAST_LIKENESS_OF_A_KEY, readings, NO_WORD)
        encoded = Encoded(
            self._powers,
            starts_of(sizes),
            words,
            *self._keys(cells, words, likely, acronyms),
            np.concatenate([each.words.weights for each in lexicons]),
            readings,
            likeness,
            joined_starts([each.spellings.starts for each in lexicons]),
            np.concatenate([each.spellings.letters for each in lexicons]),
            np.concatenate([each.spellings.is_spelt for each in lexicons]),
            np.concatenate([each.is_number for each in lexicons]),
        )
        self._state = encoded, int(sizes.max()), lexicons[0].rare_weight

    def _keys(self, cells: Ints, words: Ints, readings: Ints, acronyms: Ints) -> tuple[Ints, Ints]:
        """Return where each record's keys start, and the keys, given the cell of each word."""
        width, count = len(self._powers), len(self._records)
        is_major = np.tile(self._powers >= _MAJOR_POWER * self._powers.max(), count)[cells]
        records, words = cells[is_major] // width, words[is_major]
        # A first name is one text of its column, and yet many records have it.
        holders = np.bincount(words[records < self._fitted_count], minlength=len(readings))
        holders = np.maximum(holders, np.concatenate([e.words.counts for e in self._lexicons]))
        rarest, counts = np.full(count, holders.max(initial=0)), holders[words]
        np.minimum.at(rarest, records, counts)
        limits = np.maximum(_NEARLY_RAREST * rarest, _MOST_HOLDERS_OF_A_KEY)
        is_rare = counts <= limits[records]
        records, keys = records[is_rare], readings[words[is_rare]]
        lines, slots = np.nonzero((keys != NO_WORD) & (holders[keys] <= limits[records, None]))
        shortened = np.flatnonzero(acronyms != NO_WORD)
        records, keys = distinct_pairs(
            np.append(records[lines], shortened // width),
            np.append(keys[lines, slots], acronyms[shortened]),
        )
        return starts_of(np.bincount(records, minlength=count)), keys.astype(np.int32)

    def paired(self, ours: Ints, theirs: Ints) -> Floats:
        """Return the distance from `ours[i]` to `theirs[i]`, for each i."""
        encoded, longest_cell, rare_weight = self._state
        return measure(encoded, ours[:, 0], theirs[:, 0], longest_cell, rare_weight)

    def distances(self, ours: Ints, theirs: Ints) -> Floats:
        """Return the matrix of distances between two blocks of points."""
        matrix = np.ones((len(ours), len(theirs)))
        lines, columns = self._finder(theirs)(ours)
        matrix[lines, columns] = self.paired(ours[lines], theirs[columns])
        matrix[ours == theirs.T] = 0
        return matrix

    def sieve(self, points: Ints) -> Callable[[Ints, slice, float], tuple[Ints, Ints] | None]:
        """Return a `Sieve` over some points."""
        find = self._finder(points)

        def sift(sources: Ints, targets: slice, radius: float) -> tuple[Ints, Ints] | None:
            if radius >= 1:
                return None
            lines, found = find(points[sources])
            is_wanted = (targets.start <= found) & (found < targets.stop)
            return sources[lines[is_wanted]], found[is_wanted].astype(np.int32)

        return sift

    def _finder(self, targets: Ints) -> Callable[[Ints], tuple[Ints, Ints]]:
        """Return a function that pairs some points with the `targets` that share a key with them.

        It gives the places of the pairs' two ends.
        """
        encoded = self._state[0]
        holders, entries = entries_of(encoded.key_starts, targets[:, 0])
        held, holders = distinct_pairs(encoded.keys[entries], holders)
        holder_starts = starts_of(np.bincount(held, minlength=len(encoded.weights)))

        def find(sources: Ints) -> tuple[Ints, Ints]:
            lines, entries = entries_of(encoded.key_starts, sources[:, 0])
            owners, places = entries_of(holder_starts, encoded.keys[entries])
            return distinct_pairs(lines[owners], holders[places])

        return find


def _sorted_distinct(texts: pl.Series) -> tuple[pl.Series, Ints]:
    """Return the distinct texts in order, and the position of each text among them."""
    positions = texts.rank("dense").to_numpy().astype(np.int64) - 1
    examples = np.empty(positions.max() + 1, np.int64)
    examples[positions] = np.arange(len(texts))
    return texts.gather(examples), positions
