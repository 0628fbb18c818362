"""The words of a column of texts, and the few words that name each cluster of those texts."""

from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from densiscope.api import Flags, Ints, Result, SparseRows, Table
from densiscope.columns.values import texts_of
from densiscope.describe.cluster_statistics import Groups
from densiscope.describe.column_wording import joined
from densiscope.describe.telling_terms import telling_terms

# Addresses and tags are matched whole, so that their pieces are not taken for words.
_TOKEN = (
    r"https?://\S+|www\.\S+|\S+@\S+\.\S+|</?[a-zA-Z][^<>]{0,200}>|&#?\w+;"
    r"|\p{Han}+|[\p{Katakana}ー]+|\p{Hiragana}+"
    r"|[\w&&[^\p{Han}\p{Katakana}\p{Hiragana}]]+(?:['’]\p{Latin}+|\+\+|#)?|[.,;:!?，。]"
)
_NO_WORD = r"[/@<;.]|^[\d\p{Hiragana}_]+$|^.$"
_FILLERS = frozenset(
    """
    about after again all also am an and any anything are aren't as at be because been before being
    but by can can't cannot corp could couldn't did didn't do does doesn't doing don't dont for from
    get gets getting got had has hasn't have haven't having he her here him his how i'd i'll i'm
    i've if im in inc into is isn't it it's its just know let like ltd me more much my need no not
    now of on one or our out please said says she should so some something still such tell than that
    that's the their them then there there's these they this those to too use using very want was
    wasn't way we were what what's when where which while who why will with without won't would yet
    you you're your
    al como de del el en es esto la lo los las más muy para pero por que se su un una
    au avec ce dans du est et je le les ne pas pour qui sur une
    auch auf das dem der ein eine für ich ist nicht und von zu
    一个 不是 为什么 什么 他们 但是 可以 因为 如何 就是 已经 怎么 我们
    所以 没有 现在 自己 还是 这个 非常
    """.split()  # noqa: SIM905  # As a list, it would take a line for each word.
)
_LONGEST_READ = 4000  # Characters of a text. Later ones seldom change which words tell.
_WORDS_IN_A_NAME, _CANDIDATES, _LEAST_SURPRISE = 3, 10, 0.08
_LEAST_SHARE = 0.05  # Of a cluster's texts. A rarer word, such as a misspelling, cannot name it.
_SHORTEST_STEM, _LONGEST_ENDING = 4, 3

_words: WeakKeyDictionary[Table, dict[tuple[str, ...], SparseRows]] = WeakKeyDictionary()


def whole_texts(table: Table, columns: tuple[str, ...]) -> pl.Series:
    """Return each row's text, which joins its cells in these columns, such as title and body."""
    parts = (texts_of(table, name) for name in columns)
    return joined(*parts, separator=" – ")


def words_of(table: Table, columns: tuple[str, ...]) -> SparseRows:
    """Return a matrix with a row for each text, and a 1 for each word that the text has.

    A word is named by its commonest spelling. Filler words and numbers are left out.
    """
    known = _words.setdefault(table, {})
    if columns not in known:
        known[columns] = _word_matrix(whole_texts(table, columns))
    return known[columns]


def _word_matrix(texts: pl.Series) -> SparseRows:
    from scipy.sparse import csr_array

    spelling = pl.col("spelling")
    tokens = _with_chinese_split(texts.str.head(_LONGEST_READ)).str.extract_all(_TOKEN)
    found = (
        tokens.to_frame("spelling")
        .with_row_index("row")
        .explode("spelling")
        .with_columns(word=spelling.str.to_lowercase().str.replace("’", "'"))
        .filter(~(spelling.str.contains(_NO_WORD) | pl.col("word").is_in(_FILLERS)))
        .unique(["row", "word"], keep="first")
    )
    words = found.group_by("word").agg(spelling.mode().max()).sort("word")
    columns = words["word"].search_sorted(found["word"]).to_numpy()
    cells = np.ones(len(found)), (found["row"].to_numpy(), columns)
    matrix = csr_array(cells, (len(texts), max(len(words), 1)))
    return SparseRows.of(matrix, tuple(words["spelling"]))


def _with_chinese_split(texts: pl.Series) -> pl.Series:
    """Put spaces between Chinese words, which are written with none."""
    if not len(rows := texts.str.contains(r"\p{Han}{3}").arg_true()):
        return texts
    import rjieba

    runs = texts.gather(rows).str.extract_all(r"\p{Han}+|\P{Han}+")
    split = [
        " ".join(word for run in text for word in (rjieba.cut(run) if run[0] > "\u2e7f" else [run]))
        for text in runs.to_list()
    ]
    return texts.clone().scatter(rows, split)


def topic_names(table: Table, columns: tuple[str, ...], result: Result) -> pl.Series:
    """Name each cluster by the most telling words of its texts, as in "Exchange, rate, currency".

    Two clusters get the same words only if no further word tells them apart. A cluster with no
    telling word, such as one of plain praise, is named by its commonest words.
    """
    words, names = words_of(table, columns), list[str]()
    terms = telling_terms(words, Groups.of(result, None), _CANDIDATES)
    taken: set[frozenset[str]] = set()
    for cluster, found in enumerate(terms.columns[:-1]):
        is_common = terms.shares[cluster] >= _LEAST_SHARE
        found, surprises = found[is_common], terms.surprises[cluster, is_common]
        if not len(found) and result.cluster_count > 1:
            found = _commonest(words, result.labels == cluster)
            surprises = np.ones(len(found))
        chosen: list[str] = []
        for column, surprise in zip(found, surprises, strict=True):
            is_enough = len(chosen) >= _WORDS_IN_A_NAME or surprise < _LEAST_SURPRISE * surprises[0]
            if is_enough and frozenset(chosen) not in taken:
                break
            if not any(_share_a_stem(words.names[column], each) for each in chosen):
                chosen.append(words.names[column])
        taken.add(frozenset(chosen))
        if chosen and chosen[0].islower():  # A spelling such as iPhone stays as it is.
            chosen[0] = chosen[0].capitalize()
        names.append(", ".join(chosen) or f"Cluster {cluster}")
    return pl.Series(names, dtype=pl.String)


def _commonest(words: SparseRows, is_member: Flags) -> Ints:
    """Return the columns of the words that the most of these texts have."""
    counts = is_member @ words.csr
    columns = np.argsort(-counts, stable=True)[:_CANDIDATES]
    return np.asarray(columns[counts[columns] >= _LEAST_SHARE * is_member.sum()])


def _share_a_stem(first: str, second: str) -> bool:
    """Whether two words differ only in their endings, as "charge" and "charging" do."""
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    stem = longer[: max(len(longer) - _LONGEST_ENDING, _SHORTEST_STEM)]
    return shorter.startswith(stem) or longer == f"{shorter}s"
