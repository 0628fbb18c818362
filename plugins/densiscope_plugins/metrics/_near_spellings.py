"""Finding the words, or whole texts, that differ by a slip of the hand.

Only spellings that share a key, such as their first letters, are compared. The first `fitted`
spellings are a column's own. Any others are from new rows, and are compared only with those, so
that no new row affects another.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from densiscope.api import Floats, Ints, checkpoint

_WORD_LENGTHS = 4, 8  # From these lengths a word may have one slip, and two.
_TEXT_LENGTHS = 7, 13, 24
_LONGEST_WORD = 30
_LARGEST_WORD_BLOCK, _LARGEST_TEXT_BLOCK = 30, 8  # More spellings share an end only by chance.

_SPELLING = pl.col("spelling")
_LENGTH = _SPELLING.str.len_chars()


class NearPairs(NamedTuple):
    """The positions of the two ends of each pair, and its edits as a share of its length."""

    first: Ints
    second: Ints
    edit_share: Floats


def near_words(words: pl.Series, fitted: int) -> NearPairs:
    """Find the words that are one edit apart, or two if they are long. Numbers are never near."""
    spelt = _numbered(words, fitted).filter(
        _LENGTH.is_between(_WORD_LENGTHS[0] - 1, _LONGEST_WORD),
        ~_SPELLING.str.contains(r"\d|^[ivx]+$"),
    )
    cut = pl.col("cut")
    less_a_letter = (
        spelt.filter(_WORD_LENGTHS[0] <= _LENGTH)
        .with_columns(cut=pl.int_ranges(_LENGTH))
        .explode("cut")
        .select(
            "first",
            "is_fitted",
            key=(_SPELLING.str.head(cut) + _SPELLING.str.slice(cut + 1)).hash(),
        )
    )
    ends = _ends(spelt.filter(_WORD_LENGTHS[1] - 1 <= _LENGTH), (4,), _LARGEST_WORD_BLOCK)
    whole = spelt.select("first", "is_fitted", key=_SPELLING.hash())
    return _measured(words, *_sharing(pl.concat([whole, less_a_letter, ends])), _WORD_LENGTHS)


def respaced_texts(texts: pl.Series, fitted: int) -> NearPairs:
    """Find the texts that are a few edits apart, where a slip has added or removed a space.

    Their words cannot be matched one by one. Texts that differ in a number, or of which one only
    has a word more, are not such a pair.
    """
    unspaced = texts.str.replace_all(" ", "", literal=True)
    spelt = _numbered(unspaced, fitted).filter(_TEXT_LENGTHS[0] - 1 <= _LENGTH)
    candidates = _sharing(_ends(spelt, (4, 7, 12), _LARGEST_TEXT_BLOCK))
    near = _measured(unspaced, *candidates, _TEXT_LENGTHS)
    ends = pl.DataFrame({"ours": texts.gather(near.first), "theirs": texts.gather(near.second)})
    ours, theirs = (pl.col(name).str.split(" ") for name in ends.columns)
    our_digits, their_digits = (pl.col(name).str.replace_all(r"\D", "") for name in ends.columns)
    fewest_unmatched = pl.min_horizontal(
        ours.list.set_difference(theirs).list.len(), theirs.list.set_difference(ours).list.len()
    )
    is_respaced = (ours.list.len() != theirs.list.len()) | pl.Series(near.edit_share == 0)
    wanted = ends.select(is_respaced & (fewest_unmatched > 0) & (our_digits == their_digits))
    return NearPairs(*(each[wanted.to_series().to_numpy()] for each in near))


def _numbered(spellings: pl.Series, fitted: int) -> pl.DataFrame:
    numbered = spellings.to_frame("spelling").with_row_index("first")
    return numbered.with_columns(is_fitted=pl.col("first") < fitted)


def _ends(spelt: pl.DataFrame, lengths: tuple[int, ...], largest_block: int) -> pl.DataFrame:
    """Return keys for the first and the last letters of each spelling."""
    ends = [_SPELLING.str.head(length) + ">" for length in lengths]
    ends += ["<" + _SPELLING.str.tail(length) for length in lengths]
    keys = pl.concat(spelt.select("first", "is_fitted", key=end.hash()) for end in ends)
    return keys.filter(pl.col("is_fitted").sum().over("key") <= largest_block)


def _sharing(keys: pl.DataFrame) -> tuple[Ints, Ints]:
    """Return the two ends of each pair of spellings that share a key."""
    checkpoint()
    keys = keys.filter(pl.col("key").is_duplicated())
    pairs = (
        keys.lazy()
        .filter("is_fitted")
        .join(keys.lazy().select("key", second="first"), "key")
        .filter(pl.col("first") < pl.col("second"))
        .select("first", "second")
        .unique()
        .collect()
    )
    return pairs["first"].to_numpy().astype(np.int64), pairs["second"].to_numpy().astype(np.int64)


def _measured(spellings: pl.Series, first: Ints, second: Ints, steps: tuple[int, ...]) -> NearPairs:
    """Keep the pairs with no more edits than the longer spelling has reached `steps`."""
    checkpoint()
    lengths = spellings.str.len_chars().to_numpy().astype(np.int64)
    longer = np.maximum(lengths[first], lengths[second])
    allowed = np.searchsorted(steps, longer, side="right")
    is_possible = np.abs(lengths[first] - lengths[second]) <= allowed
    first, second, longer, allowed = (a[is_possible] for a in (first, second, longer, allowed))
    texts = spellings.to_numpy()
    edits = cpdist(texts[first], texts[second], scorer=OSA.distance, score_cutoff=len(steps))
    is_near = edits <= allowed
    return NearPairs(first[is_near], second[is_near], (edits / longer)[is_near])
