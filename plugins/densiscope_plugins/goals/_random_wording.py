"""Telling texts whose words were drawn at random, which have no topics.

A model finds such texts alike when they share a word, so their vectors do form communities. But
the words of a real topic come together, and random words are independent of each other.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Array

if TYPE_CHECKING:
    import polars as pl

_WORD = r"\p{Han}|[\p{L}&&\P{Han}]{3,}"
_FEWEST_TEXTS, _MOST_TEXTS, _MOST_WORDS, _LONGEST_READ = 80, 1500, 300, 1000
_FEWEST_USES = 5  # A word in fewer texts cannot show what it comes with.
_LEAST_COMMON_SHARE, _FEWEST_COMMON_WORDS = 0.6, 3  # Of all the words, and in a text on average.
_DEVIATIONS = 3


def has_random_wording(texts: pl.Series) -> bool:
    """Whether the texts repeat their words enough to tell, and no words come together."""
    uses = _word_uses(texts)
    if uses is None:
        return False
    uses -= uses.mean(axis=0)
    by_chance = _togetherness(np.random.default_rng(0).permuted(uses, axis=0))
    lengths = uses.sum(axis=1)  # Any two words meet more often in long texts.
    uses -= np.outer(lengths, lengths @ uses / max(lengths @ lengths, 1))
    deviation = uses.shape[1] / len(uses)  # About that of the togetherness of random words.
    return bool(_togetherness(uses) <= by_chance + _DEVIATIONS * deviation)


def _word_uses(texts: pl.Series) -> Array | None:
    """Return a matrix of texts by their commonest words, or None if most words are rare."""
    import polars as pl

    texts = texts.drop_nulls().str.head(_LONGEST_READ).unique().sort()
    texts = texts.gather_every(len(texts) // _MOST_TEXTS + 1)
    words = texts.str.to_lowercase().str.extract_all(_WORD).list.unique()
    found = words.to_frame("word").with_row_index("text").explode("word").drop_nulls()
    common = found.filter(pl.len().over("word") >= _FEWEST_USES)
    needed = max(_LEAST_COMMON_SHARE * len(found), _FEWEST_COMMON_WORDS * len(texts))
    if len(texts) < _FEWEST_TEXTS or len(common) < needed:
        return None
    by_word = common.group_by("word").agg("text", pl.len()).sort("len", "word")[-_MOST_WORDS:]
    uses = np.zeros((len(texts), len(by_word)), np.float32)
    for word, rows in enumerate(by_word["text"]):
        uses[rows.to_numpy(), word] = 1
    return uses


def _togetherness(centred: Array) -> float:
    """Sum the squares of the positive correlations between the columns."""
    products = centred.T @ centred
    spreads = np.sqrt(products.diagonal().clip(1))
    return float(np.square(np.triu(products / np.outer(spreads, spreads), 1).clip(0)).sum())
