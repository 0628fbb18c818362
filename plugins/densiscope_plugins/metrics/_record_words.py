"""Splitting a column's plain texts into the words that count, each in the column's usual form."""

import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from densiscope.api import checkpoint
from densiscope_plugins.metrics import _word_lists as lists
from densiscope_plugins.metrics._plain_text import UNSPACED, plain_texts

MOST_TYPO_SHARE = 0.15
"""A word may be a slip for a near word if the column has it this much less often."""

_WORD, _TEXT = pl.col("word"), pl.col("text")
_IS_FIRST, _IS_LAST = _TEXT.ne_missing(_TEXT.shift()), _TEXT.ne_missing(_TEXT.shift(-1))


def _split(texts: pl.Series) -> pl.DataFrame:
    """List the words of plain texts in order, with the number of each word's `text`.

    Adjacent single letters become one word, as in I.B.M. A script without spaces gives each two
    adjacent characters as a word.
    """
    words = (
        texts.str.split(" ")
        .to_frame("word")
        .with_row_index("text")
        .explode("word")
        .filter(_WORD != "")
        .with_row_index("place")
    )
    place = pl.col("place")
    initials = (
        words.filter(_WORD.str.len_bytes() == 1, _WORD >= "a")
        .group_by(run=(_IS_FIRST | (place.diff() > 1)).cum_sum())
        .agg(place.first(), rest=place.slice(1), word=_WORD.str.join(""))
    )
    words = (
        words.with_columns(words["word"].scatter(initials["place"], initials["word"]))
        .filter(~place.is_in(initials["rest"].explode().drop_nulls().implode()))
        .drop("place")
    )
    if not texts.str.contains(UNSPACED).any():
        return words
    starts = pl.int_ranges(pl.max_horizontal(_WORD.str.len_chars().cast(int) - 1, 1))
    return (
        words.with_columns(start=pl.when(_WORD.str.contains(UNSPACED)).then(starts))
        .explode("start")
        .select("text", word=pl.coalesce(_WORD.str.slice("start", 2), "word"))
    )


def _compounds(words: pl.DataFrame, among: pl.Series) -> pl.DataFrame:
    """List the words that make one of `among` when they are run together with the next word."""
    return (
        words.lazy()
        .with_row_index("place")
        .with_columns(after=_WORD.shift(-1))
        .filter(~_IS_LAST)
        .with_columns(compound=_WORD + pl.col("after"))
        .join(among.to_frame("compound").lazy(), "compound", "semi")
        .filter(~(_WORD.str.contains(r"\d$") & pl.col("after").str.contains(r"^\d")))
        .sort("place")
        .collect()
    )


def _spelt_out(written: pl.Series) -> dict[str, str]:
    """Map "mueller" to "muller" if the column has "Müller", and so on."""
    letters = "".join(lists.SPELT_OUT_LETTERS)
    texts = written.filter(written.str.contains(f"[{letters}{letters.upper()}]")).str.to_lowercase()
    words = texts.str.extract_all(rf"\p{{L}}*[{letters}]\p{{L}}*").explode().drop_nulls().unique()
    words = words.sort()
    longer = plain_texts(words.str.replace_many(lists.SPELT_OUT_LETTERS))
    return dict(zip(longer, plain_texts(words), strict=True))


class WordReader:
    """Reads plain texts as words. It is fitted to a column's distinct `texts`, and to the column
    as it was `written`. `own` is the `words_of` those texts.
    """

    def __init__(self, texts: pl.Series, written: pl.Series) -> None:
        words = _split(texts)
        counts = words.group_by("word").len("whole")
        compounds = _compounds(words, counts["word"])
        forms = (
            compounds.group_by("compound", "word", "after")
            .len("parted")
            .sort("parted", "word", descending=True)
            .unique("compound", keep="first")
            .join(counts, left_on="compound", right_on="word")
        )
        is_usually_whole = pl.col("whole") > pl.col("parted")
        self._joined = forms.filter(is_usually_whole)["compound"]
        parted = forms.filter(~is_usually_whole)
        head, tail = (parted[name].replace(lists.SHORT_FORMS) for name in ("word", "after"))
        respelt = _spelt_out(written) | lists.SHORT_FORMS
        self._usual_forms = pl.concat(
            [
                pl.DataFrame({"word": list(respelt), "usual": list(respelt.values())}),
                pl.DataFrame({"word": parted["compound"], "usual": head, "tail": tail}),
            ],
            how="diagonal",
        ).unique("word", keep="first")
        self._misspelt_forms = _misspelt_forms(counts, words.filter(_IS_LAST & ~_IS_FIRST))
        self.own = self._essential(self._respelt(words, compounds))

    def words_of(self, texts: pl.Series) -> pl.DataFrame:
        """List the words that count in plain texts, with the number of each word's `text`."""
        words = _split(texts)
        return self._essential(self._respelt(words, _compounds(words, self._joined)))

    def _respelt(self, words: pl.DataFrame, compounds: pl.DataFrame) -> pl.DataFrame:
        """Write "wal mart" and "walmart" alike, in the form that the column has more often."""
        checkpoint()
        joins = compounds.filter(pl.col("compound").is_in(self._joined.implode()))
        joins = joins.filter(pl.col("place").diff().ne_missing(1))
        spelt = words["word"].scatter(joins["place"], joins["compound"])
        words = (
            words.with_columns(spelt.scatter(joins["place"] + 1, None))
            .drop_nulls()
            .join(self._usual_forms, "word", "left", maintain_order="left")
            .with_row_index("place")
        )
        heads = words.select("place", "text", word=pl.coalesce("usual", "word"))
        tails = words.drop_nulls("tail").select("place", "text", word="tail")
        return pl.concat([heads, tails]).sort("place", maintain_order=True).drop("place")

    def _essential(self, words: pl.DataFrame) -> pl.DataFrame:
        """Drop legal forms and linking words, unless a text has no other."""
        checkpoint()
        is_kept = ~(
            _WORD.is_in(lists.IGNORED_ANYWHERE)
            | (_WORD.is_in(lists.IGNORED_UNLESS_FIRST) & ~_IS_FIRST)
            | (_WORD.is_in(self._misspelt_forms.implode()) & _IS_LAST & ~_IS_FIRST)
        )
        kept = pl.col("is_kept")
        words = words.with_columns(_TEXT.set_sorted(), is_kept=is_kept)
        return words.filter(kept | ~kept.any().over("text")).drop("is_kept")


def _misspelt_forms(counts: pl.DataFrame, endings: pl.DataFrame) -> pl.Series:
    """Return the last words that are one edit from a far commoner legal form."""
    forms = counts.filter(_WORD.is_in(lists.IGNORED_ANYWHERE), _WORD.str.len_chars() > 2)
    words = counts.join(endings.select(_WORD.unique()), "word", "semi")
    ours, theirs = (each["word"].to_list() for each in (words, forms))
    edits = cdist(theirs, ours, scorer=OSA.distance, score_cutoff=1)
    is_rarer = words["whole"].to_numpy() < MOST_TYPO_SHARE * forms["whole"].to_numpy()[:, None]
    return words["word"].filter(((edits <= 1) & is_rarer).any(axis=0))
