"""Splitting a column's texts into plain words, and learning how much each word tells."""

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from densiscope.api import Ints, checkpoint
from densiscope_plugins.metrics import _word_lists as lists
from densiscope_plugins.metrics._near_spellings import NearPairs, near_words, respaced_texts

WHOLE = "|"

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]"
_FEWEST_ESTABLISHED, _MOST_TYPO_SHARE = 3, 0.15
_TYPO_COST, _ESTABLISHED_COST = 0.7, 2.0
_CROWDING_COST = 0.9
_WEAK_SHARE = 0.25
_IMAGINED_TEXTS = 30  # Added to the count of texts, so that a short list's weights stay even.

_WORD, _TEXT = pl.col("word"), pl.col("text")


def plain_texts(texts: pl.Series) -> pl.Series:
    """Return the texts in lower case, without accents or punctuation."""
    plain = (
        texts.str.replace_all("[´™®]", "")
        .str.normalize("NFKD")
        .str.to_lowercase()
        # In other scripts a combining mark is a vowel, or makes another letter.
        .str.replace_all(r"[\u0300-\u036f\p{Cf}'‘’ʼ`]", "")
        .str.normalize("NFC")
        .str.replace_many(lists.PLAIN_LETTERS)
        .str.replace_all(rf"(\S)\s*(?:{lists.UNSPACED_LEGAL_FORMS})", "$1 ")
        .str.replace_all(rf"^(?:{lists.UNSPACED_LEGAL_FORMS})\s*(?<next>\S)", "$next")
        .str.replace_all(f"({'|'.join(lists.CHINESE_PLACES)})[省市]?", " $1 ")
        .str.replace_all(r"^(\p{Han}{2})市", "$1")
        .str.replace_all(f"{_UNSPACED}+", " $0 ")
        .str.replace_all(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace_all(r"[^\p{L}\p{M}\p{N}]+", " ")
        .str.strip_chars()
    )
    # Telephone numbers and dates are one word, however they are punctuated.
    is_number = _TEXT.str.contains(r"^[\d ]+$")
    whole = pl.when(is_number).then(_TEXT.str.replace_all(" ", "", literal=True)).otherwise(_TEXT)
    return plain.to_frame("text").select(whole).to_series()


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
    )
    is_letter = _WORD.str.contains("^[a-z]$")
    continues = (is_letter & is_letter.shift() & (_TEXT.diff() == 0)).fill_null(False)
    words = words.with_columns(run=(~continues).cum_sum(), continues=continues)
    initials = words.filter(pl.col("continues") | pl.col("continues").shift(-1))
    initials = initials.group_by("run").agg(joined=_WORD.str.join(""))
    return (
        words.filter(~pl.col("continues"))
        .join(initials, "run", "left", maintain_order="left")
        .select("text", word=pl.coalesce("joined", "word"))
        .with_columns(
            start=pl.when(_WORD.str.contains(_UNSPACED))
            .then(pl.int_ranges(pl.max_horizontal(_WORD.str.len_chars().cast(int) - 1, 1)))
            .otherwise(None)
        )
        .explode("start")
        .select("text", word=pl.coalesce(_WORD.str.slice("start", 2), "word"))
    )


def _with_next(words: pl.DataFrame) -> pl.DataFrame:
    """Add the column `compound`: each word run together with the next, where that could be one."""
    after = _WORD.shift(-1)
    is_possible = (_TEXT.shift(-1) == _TEXT) & ~(
        _WORD.str.contains(r"\d$") & after.str.contains(r"^\d")
    )
    return words.with_columns(compound=pl.when(is_possible).then(_WORD + after))


class Lexicon:
    """The words of one column, fitted to its distinct plain texts. `own` is their `words_of`."""

    def __init__(self, texts: pl.Series) -> None:
        words = _split(texts)
        self._text_count = len(texts)
        self._whole = words.group_by("word").agg(whole=pl.len())
        self._parted = (
            _with_next(words)
            .drop_nulls()
            .group_by("compound", cut=_WORD.str.len_chars())
            .agg(parted=pl.len())
            .sort("parted", "cut", descending=True)
            .unique("compound", keep="first")
        )
        words = self._respaced(words)
        self._counts = words.unique().group_by("word").agg(count=pl.len())
        self.own = self._essential(words)

    def words_of(self, texts: pl.Series) -> pl.DataFrame:
        """List the words that count in plain texts, with the number of each word's `text`.

        Each text also has one entry that stands for the whole of it, and begins with `WHOLE`.
        """
        return self._essential(self._respaced(_split(texts)))

    def _respaced(self, words: pl.DataFrame) -> pl.DataFrame:
        """Write "wal mart" and "walmart" alike, in the form that the column has more often."""
        checkpoint()
        parted, whole = pl.col("parted").fill_null(0), pl.col("whole").fill_null(0)
        joins, cut = (whole > parted) & ~(whole > parted).shift(fill_value=False), pl.col("cut")
        words = (
            _with_next(words)
            .join(self._parted, "compound", "left", maintain_order="left")
            .join(
                self._whole.rename({"word": "compound"}), "compound", "left", maintain_order="left"
            )
            .with_columns(word=pl.when(joins).then("compound").otherwise("word"))
            .filter(~joins.shift(fill_value=False))
            .select("text", "word")
            .join(self._parted.rename({"compound": "word"}), "word", "left", maintain_order="left")
            .join(self._whole, "word", "left", maintain_order="left")
            .select("text", "word", cut=pl.when(parted >= whole).then(cut))
            .with_row_index("place")
        )
        heads = words.with_columns(word=pl.coalesce(_WORD.str.head(cut), "word"))
        tails = words.drop_nulls("cut").with_columns(_WORD.str.slice(cut))
        in_order = pl.concat([heads, tails]).sort("place", maintain_order=True)
        return in_order.select("text", _WORD.replace(lists.SHORT_FORMS))

    def _essential(self, words: pl.DataFrame) -> pl.DataFrame:
        """Drop legal forms and linking words, unless a text has no other, and add the wholes."""
        checkpoint()
        is_first, is_last = _TEXT.is_first_distinct(), _TEXT.is_last_distinct()
        last_words = words.filter(is_last & ~is_first)["word"].unique()
        is_dropped = (
            _WORD.is_in(lists.IGNORED_ANYWHERE)
            | (_WORD.is_in(lists.IGNORED_UNLESS_FIRST) & ~is_first)
            | (_WORD.is_in(self._misspelt_forms(last_words).implode()) & is_last & ~is_first)
        )
        kept = words.with_columns(is_dropped=is_dropped).filter(
            ~pl.col("is_dropped") | pl.col("is_dropped").all().over("text")
        )
        short, full = (each.group_by("text").agg(_WORD.str.join(" ")) for each in (kept, words))
        wholes = short.join(full, "text", suffix="s").select(
            "text", word=pl.concat_str(pl.lit(WHOLE), "word", pl.lit(WHOLE), "words")
        )
        return pl.concat([kept.select("text", "word").unique(), wholes])

    def _misspelt_forms(self, words: pl.Series) -> pl.Series:
        """Return the words that are one edit from a legal form which the column has far oftener."""
        forms = self._counts.filter(_WORD.is_in(lists.IGNORED_ANYWHERE), _WORD.str.len_chars() > 2)
        edits = cdist(words.to_list(), forms["word"].to_list(), scorer=OSA.distance, score_cutoff=1)
        is_rarer = self._counts_of(words)[:, None] < _MOST_TYPO_SHARE * forms["count"].to_numpy()
        return words.filter(((edits <= 1) & is_rarer).any(axis=1))

    def _counts_of(self, words: pl.Series) -> Ints:
        """Return the number of the column's distinct texts that hold each word."""
        known = words.to_frame("word").join(self._counts, "word", "left", maintain_order="left")
        return known["count"].fill_null(0).to_numpy().astype(np.int64)

    def describe(self, entries: pl.Series, fitted: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return facts about distinct entries of `words_of`, and the pairs that are spelt alike.

        The first `fitted` entries are the column's own, and any others are from new rows.

        The facts are `count` and `weight`. A word that looks like a slip for a commoner word takes
        that word's count, or a misspelt "Hospital" would be the most telling word of its name.
        A pair is the positions `first` and `second`, in both orders, and their `likeness`.
        """
        is_whole = entries.str.starts_with(WHOLE)
        own, words, wholes = self._counts_of(entries), (~is_whole).arg_true(), is_whole.arg_true()
        pairs = _in_both_orders(
            near_words(entries.gather(words), int((words < fitted).sum())), words
        )
        first, second, edit_share = (each.to_numpy() for each in pairs)
        fewer, more = np.minimum(own[first], own[second]), np.maximum(own[first], own[second])
        is_slip = (fewer < _FEWEST_ESTABLISHED) | (fewer < _MOST_TYPO_SHARE * more)
        # Where many words are as near, as among short first names, a near word is no evidence.
        around = np.bincount(first, own[second], len(own))
        odds = np.maximum(own[second] / around[first].clip(1), own[first] / around[second].clip(1))
        crowding = -_CROWDING_COST * np.log(odds.clip(1e-9, 1))
        costs = edit_share * (np.where(is_slip, _TYPO_COST, _ESTABLISHED_COST) + crowding)
        links = [pairs.select("first", "second", likeness=1 - costs.clip(max=0.9))]
        forms = entries.gather(wholes).str.split(WHOLE)
        for texts in (forms.list.get(1), forms.list.get(2)):  # Without legal forms, and with them.
            is_spaced = ~texts.str.contains(_UNSPACED)
            texts, places = texts.filter(is_spaced), wholes.filter(is_spaced)
            near = _in_both_orders(respaced_texts(texts, int((places < fitted).sum())), places)
            links.append(near.select("first", "second", likeness=1 - pl.col("edit_share")))
        counts = np.maximum(own, 1)
        np.maximum.at(counts, first[is_slip], own[second[is_slip]])
        weights = np.log((self._text_count + _IMAGINED_TEXTS) / (counts + 1))
        weights[entries.is_in(lists.WEAK_WORDS).to_numpy()] *= _WEAK_SHARE
        return (
            pl.DataFrame({"count": counts, "weight": weights}),
            pl.concat(links).group_by("first", "second").max(),
        )


def _in_both_orders(pairs: NearPairs, positions: pl.Series) -> pl.DataFrame:
    """Return the pairs and their reverses as a frame, with their ends looked up in `positions`."""
    first, second = (positions.to_numpy().astype(np.int64)[end] for end in pairs[:2])
    return pl.DataFrame(
        {
            "first": np.append(first, second),
            "second": np.append(second, first),
            "edit_share": np.tile(pairs.edit_share, 2),
        }
    )
