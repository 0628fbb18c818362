"""Records as numbered lists of words, with the search for the pairs that are worth measuring."""

from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from densiscope.api import Array, Floats, Ints, Table, checkpoint
from densiscope_plugins.metrics._record_distance import Encoded, measure
from densiscope_plugins.metrics._record_words import WHOLE, Lexicon, plain_texts

_MOST_HOLDERS_OF_A_KEY = 30
_NEARLY_RAREST = 1.5
_MAJOR_POWER = 0.6  # Of the greatest. Keys come only from such columns.


def text_frame(values: Array) -> pl.DataFrame:
    """Return a matrix of texts as a frame, with "" for a gap or a placeholder such as N/A."""
    columns = (pl.Series(column.tolist(), dtype=pl.String, strict=False) for column in values.T)
    frame = pl.DataFrame({str(place): each for place, each in enumerate(columns)})
    return frame.select(pl.all().fill_null("").str.replace(Table.MISSING, ""))


def _plain_frame(values: Array) -> pl.DataFrame:
    return pl.DataFrame({column.name: plain_texts(column) for column in text_frame(values)})


def _column_powers(texts: pl.DataFrame) -> Floats:
    """Return how much each column counts. A column counts by the entropy of its texts."""
    entropies = np.zeros(texts.width)
    for place, column in enumerate(texts):
        counts = column.filter(column != "").unique_counts().sort().to_numpy()
        entropies[place] = (counts * np.log((counts.sum() + 1) / counts)).sum()
    shares = entropies / entropies.max() if entropies.any() else np.ones(texts.width)
    # Each further column adds evidence, so it takes only part of its weight from the others.
    powers: Floats = shares / shares.sum() ** 0.8
    return powers


def _starts(owners: Array, count: int) -> Ints:
    return np.append(0, np.cumsum(np.bincount(owners, minlength=count)))


def _spans(starts: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """List the entries of some owners. Returns each entry's place in `owners`, and the entry."""
    sizes = starts[owners + 1] - starts[owners]
    lines = np.arange(len(owners)).repeat(sizes)
    return lines, np.arange(len(lines)) + (starts[owners] - np.cumsum(sizes) + sizes)[lines]


class RecordStore:
    """Numbers the distinct records, and measures between those numbers.

    The weights of the words are fitted to the first records. Records that are added later get
    further numbers, and change no distance among the earlier ones.
    """

    def __init__(self, values: Array) -> None:
        texts = _plain_frame(values)
        # Sorting makes the numbers, and so the distances, independent of the order of the rows.
        self._records = texts.unique().sort(texts.columns)
        distinct = [column.unique(maintain_order=True) for column in self._records]
        self._lexicons = [Lexicon(each) for each in distinct]
        self._powers = _column_powers(self._records)
        self._lock = Lock()
        self._cells = [
            _by_record(column, own_texts, lexicon.own, 0)
            for column, own_texts, lexicon in zip(
                self._records, distinct, self._lexicons, strict=True
            )
        ]
        self._facts = [pl.DataFrame() for _ in distinct]
        self._fitted = [cells["word"].n_unique() for cells in self._cells]
        self._near = [pl.DataFrame() for _ in distinct]
        self._encode()
        self.points = self._numbers_of(texts)

    def place(self, values: Array) -> Ints:
        """Return the numbers of further records, and add those that are new."""
        texts = _plain_frame(values)
        with self._lock:
            new = texts.unique().join(self._records, texts.columns, "anti").sort(texts.columns)
            if len(new):
                cells = []
                for column, lexicon, old in zip(new, self._lexicons, self._cells, strict=True):
                    distinct = column.unique()
                    words = lexicon.words_of(distinct)
                    added = _by_record(column, distinct, words, len(self._records))
                    cells.append(pl.concat([old, added]))
                self._cells, self._records = cells, pl.concat([self._records, new])
                self._encode()
            return self._numbers_of(texts)

    def _numbers_of(self, texts: pl.DataFrame) -> Ints:
        known = self._records.with_row_index("record")
        found = texts.join(known, texts.columns, "left", maintain_order="left")
        return found["record"].to_numpy().astype(np.int64)[:, None]

    def _extend_vocabulary(self, column: int) -> None:
        """Number and describe a column's new words. What is known of the old words is kept."""
        old, found = self._facts[column], self._cells[column]["word"].unique().sort()
        if old.width:
            found = pl.concat([old["word"], found.filter(~found.is_in(old["word"].implode()))])
        facts, near = self._lexicons[column].describe(found, self._fitted[column])
        facts = facts.with_columns(word=found).slice(len(old))
        if not old.width:  # A first name is one text of its column, and yet many records have it.
            holders = self._cells[column].group_by("word").len().sort("word")["len"]
            facts = facts.with_columns(count=pl.max_horizontal("count", holders.cast(pl.Int64)))
        near = near.filter(pl.max_horizontal("first", "second") >= len(old))
        self._facts[column] = pl.concat([old, facts]) if old.width else facts
        self._near[column] = pl.concat([self._near[column], near]) if old.width else near

    def _encode(self) -> None:
        """Make the arrays that the compiled loop reads, with one numbering for all the words."""
        width, count = len(self._cells), len(self._records)
        entries, links, offset = [], [], 0
        for column, cells in enumerate(self._cells):
            checkpoint()
            self._extend_vocabulary(column)
            facts = self._facts[column].with_row_index("number", offset)
            is_major = self._powers[column] >= _MAJOR_POWER * self._powers.max()
            entries.append(
                cells.join(facts, "word").select(
                    "record",
                    "number",
                    "count",
                    cell=pl.col("record").cast(pl.Int64) * width + column,
                    is_whole=pl.col("word").str.starts_with(WHOLE),
                    is_major=pl.lit(bool(is_major)),
                )
            )
            links.append(self._near[column].with_columns(pl.col("first", "second") + offset))
            offset += len(facts)
        words, facts = pl.concat(entries).sort("cell", "number"), pl.concat(self._facts)
        near, frequency = pl.concat(links).sort("first", "second"), pl.col("count")
        is_rarest = frequency <= _NEARLY_RAREST * frequency.min().over("record", "is_whole")
        keys = words.filter("is_major").filter(is_rarest | (frequency <= _MOST_HOLDERS_OF_A_KEY))
        # Only words of letters have abbreviations.
        spellings = facts["word"].str.replace(rf"^.*[\d\p{{Han}}{WHOLE}].*$", "")
        wholes, words = words.filter("is_whole"), words.filter(~pl.col("is_whole"))
        cell_wholes = np.zeros(count * width, np.int32)
        cell_wholes[wholes["cell"].to_numpy()] = wholes["number"].to_numpy()
        cell_starts = _starts(words["cell"].to_numpy(), count * width)
        encoded = Encoded(
            self._powers,
            cell_wholes,
            cell_starts,
            words["number"].to_numpy().astype(np.int32),
            _starts(keys["record"].to_numpy(), count),
            keys["number"].to_numpy().astype(np.int32),
            facts["weight"].to_numpy(writable=True),
            np.append(0, spellings.str.len_chars().cum_sum().to_numpy().astype(np.int64)),
            np.frombuffer("".join(spellings).encode("utf-32-le"), np.uint32).copy(),
            _starts(near["first"].to_numpy(), offset),
            near["second"].to_numpy().astype(np.int32),
            near["likeness"].to_numpy(writable=True),
        )
        self._state = encoded, int(np.diff(cell_starts).max())

    def paired(self, ours: Ints, theirs: Ints) -> Floats:
        """Return the distance from `ours[i]` to `theirs[i]`, for each i."""
        encoded, longest_cell = self._state
        return measure(encoded, ours[:, 0], theirs[:, 0], longest_cell)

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

    def _finder(self, targets: Ints) -> Callable[[Ints], Any]:
        """Return a function that pairs some points with the `targets` that share a key with them.

        It gives the places of the pairs' two ends. A key's near spellings count as that key.
        """
        encoded = self._state[0]
        holders, entries = _spans(encoded.key_starts, targets[:, 0])
        held = encoded.keys[entries]
        holder_starts = _starts(held, len(encoded.weights))
        holders = holders[np.argsort(held, kind="stable")]

        def find(sources: Ints) -> Any:
            lines, entries = _spans(encoded.key_starts, sources[:, 0])
            keys = encoded.keys[entries]
            owners, links = _spans(encoded.near_starts, keys)
            lines, keys = (
                np.append(lines, lines[owners]),
                np.append(keys, encoded.near_words[links]),
            )
            owners, places = _spans(holder_starts, keys)
            pairs = np.sort(lines[owners] * len(targets) + holders[places])
            return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(len(targets), 1))

        return find


def _by_record(
    column: pl.Series, texts: pl.Series, words: pl.DataFrame, first: int
) -> pl.DataFrame:
    """List each record's words, given those of the distinct `texts`. Records count from `first`."""
    numbered = texts.to_frame("plain").with_row_index("text")
    cells = column.to_frame("plain").with_row_index("record", first)
    return cells.join(numbered, "plain").join(words, "text").select("record", "word")
