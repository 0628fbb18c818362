"""Sorting a table's columns into the traits that make segments, and the outcomes to measure."""

import re

import numpy as np

from densiscope.api import Floats, Inquiry, Ints, Kind, Role, Table
from densiscope_plugins.goals._places import words_in

_OUTCOME = re.compile(r"\b(churn\w*|attrit\w+|exited|fraud\w*|outcome|survived)\b|流失|违约")
_OUTCOME_IF_FLAG = re.compile(
    r"\b(default\w*|respon(se|ded)|conver(ted|sion)|target|label|class|anomal\w+|cancell?ed|"
    r"subscribed|purchased|retained|renewed|approved|accepted|clicked|readmitted)\b|^(y|left)$"
)
_OUTCOME_IF_ALONE = re.compile(r"response|result|default|target")
_LOSS = re.compile(
    r"churn(ed)?|attrited( customer)?|exited|defaulted|charged off|cancell?ed|terminated|resigned|"
    r"lapsed|drop(ped)? ?out|fraud(ulent)?|(已)?流失|违约"
)
"""A value that makes its column an outcome, as in a status of Joined, Stayed or Churned."""
_RANK = re.compile(r"\brank(ing)?\b|排名")  # It stands before the score that it was made from.
_LONG_TAILED = 1.0  # As a skewness.
_MOST_CATEGORIES = 12  # With more, each category is too rare to describe a segment.
_LEAST_FILLED = 0.5
_LEAST_CORRELATION, _CHANCE_IN_DEVIATIONS = 0.1, 3.5
_RECODED, _REPEATED = 0.9, 0.97  # Rank correlations.
_MOST_COMPARED = 200
_FEWEST_TRAITS = 2


def is_number(table: Table, name: str) -> bool:
    return table.columns[name].kind in (Kind.NUMBER, Kind.DURATION)


def codes_of(inquiry: Inquiry, name: str) -> Ints | None:
    """Number a column's categories from 0, with -1 for a gap. None if it has too many."""
    texts = inquiry.texts(name)
    if texts.drop_nulls().n_unique() > _MOST_CATEGORIES:
        return None
    return texts.rank("dense").fill_null(0).to_numpy().astype(np.int32) - 1


def is_tally(inquiry: Inquiry, name: str) -> bool:
    """Whether a column has only a few values, or is an amount with a long tail."""
    if not is_number(inquiry.table, name):
        return True
    values = inquiry.numbers(name)
    values = values[np.isfinite(values)]
    if len(np.unique(values)) <= _MOST_CATEGORIES:
        return True
    offsets = values / np.abs(values).max()
    offsets -= offsets.mean()
    return bool(np.mean(offsets**3) > _LONG_TAILED * offsets.std() ** 3)


def outcomes(inquiry: Inquiry) -> dict[str, tuple[str, str]]:
    """For each column that tells what became of a row, the name and formula of its measure."""
    measures = {name: _measure_of(inquiry, name) for name in inquiry.table.columns}
    return {name: measure for name, measure in measures.items() if measure}


def _measure_of(inquiry: Inquiry, name: str) -> tuple[str, str] | None:
    """The name and formula of a measure, if the column's name or a value shows it is an outcome."""
    kind, words = inquiry.table.columns[name].kind, words_in(name)
    is_hinted = _OUTCOME_IF_FLAG.search(words)
    is_certain = _OUTCOME.search(words) or _OUTCOME_IF_ALONE.fullmatch(words)
    if not (is_certain or is_hinted or kind is Kind.CATEGORY):
        return None
    written, values = inquiry.quoted(name), inquiry.texts(name).drop_nulls()
    is_flag = values.n_unique() == 2
    if kind is Kind.BOOLEAN:
        return f"{name} rate", f"rate({written})"
    if kind is Kind.NUMBER and is_flag:
        return f"{name} rate", f"rate({written} = {np.nanmax(inquiry.numbers(name)):.15g})"
    if kind is Kind.NUMBER and (is_certain or words.startswith(("rate ", "target "))):
        return f"average {name}", f"mean({written})"
    if kind is not Kind.CATEGORY or not len(values):
        return None
    rarest_first = [v for _, v in sorted((n, v) for v, n in values.value_counts().iter_rows())]
    losses = [value for value in rarest_first if _LOSS.fullmatch(words_in(value))]
    if not (losses or is_certain or (is_hinted and is_flag)):
        return None
    value = losses[-1] if losses else rarest_first[0]
    literal = value.replace("'", "''")
    return f"{name} {value} rate", f"rate({written} = '{literal}')"


def without_repeated_sums(summaries: list[str]) -> list[str]:
    """Of the usual summaries of a customer's purchases, keep only the money's total as their size.

    The number of items and the mean amount say much the same, above all for a single purchase.
    Together they would outweigh how lately and how often the customer bought.
    """
    means = [name for name in summaries if name.startswith("mean_")]
    money = {
        total: mean
        for mean in means
        for total in (mean.replace("mean_", "total_", 1), mean.removeprefix("mean_"))
        if total in summaries
    }
    repeats = {*money.values(), *(name for name in summaries if name.startswith("total_"))}
    return [name for name in summaries if name in money or not (money and name in repeats)]


def possible_traits(table: Table) -> list[str]:
    """The columns of numbers and categories that describe a row, judged without reading them."""
    places = (table.position.x, table.position.y) if table.position else ()
    return [
        name
        for name, column in table.columns.items()
        if column.role is Role.FEATURE
        and column.kind in (Kind.NUMBER, Kind.DURATION, Kind.BOOLEAN, Kind.CATEGORY)
        and not (name in places and table.position and table.position.crs)
    ]


def traits(inquiry: Inquiry) -> list[str]:
    """The columns to make segments from.

    Outcomes and columns that are constant or mostly empty are left out. So is a flag or a category
    that is unrelated to every other column, since it would only cut each segment into copies.
    """
    table = inquiry.table
    unwanted = {*outcomes(inquiry), *(inquiry.given.get(each) for each in ("by", "weights", "per"))}
    scores = _scores(inquiry, [name for name in possible_traits(table) if name not in unwanted])
    least = max(_LEAST_CORRELATION, _CHANCE_IN_DEVIATIONS / np.sqrt(len(table)))

    def is_related(name: str) -> bool:
        others = (block for other, block in scores.items() if other != name)
        return any(_correlations(scores[name], block).max() > least for block in others)

    related = [name for name, block in scores.items() if block.shape[1] == 1 or is_related(name)]
    return related if len(related) >= _FEWEST_TRAITS else list(scores)


def without_repeats(inquiry: Inquiry, names: list[str]) -> list[str]:
    """Leave out each column that only repeats an earlier one, as a tax does a price.

    Otherwise that one trait would count several times. A band or a code of a few values cannot
    follow its source as closely as a number can.
    """
    if len(names) > _MOST_COMPARED:
        return names
    kept: dict[str, Floats] = {}
    ranks_last = sorted(names, key=lambda name: bool(_RANK.search(words_in(name))))
    for name, block in _scores(inquiry, ranks_last).items():
        least = _RECODED if len(np.unique(block)) <= _MOST_CATEGORIES else _REPEATED
        if not any(_correlations(block, e).max(axis=1).min() > least for e in kept.values()):
            kept[name] = block
    return [name for name in names if name in kept] if len(kept) >= _FEWEST_TRAITS else names


def _scores(inquiry: Inquiry, names: list[str]) -> dict[str, Floats]:
    """For each usable column, a standardised matrix of its ranks, or of a flag for each value."""
    table, scores = inquiry.table, {}
    for name in names:
        texts = inquiry.texts(name).drop_nulls()
        if len(texts) < _LEAST_FILLED * len(table) or texts.n_unique() < 2:
            continue
        if is_number(table, name) and texts.n_unique() > 2:
            block = _ranks(inquiry.numbers(name))[:, None]
        elif (codes := codes_of(inquiry, name)) is not None:
            block = (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
        else:
            continue
        scores[name] = (block - block.mean(axis=0)) / np.maximum(block.std(axis=0), 1e-12)
    return scores


def _correlations(ours: Floats, theirs: Floats) -> Floats:
    sizes: Floats = np.abs(ours.T @ theirs) / len(ours)
    return sizes


def _ranks(values: Floats) -> Floats:
    """Rank the values, with gaps in the middle."""
    ordered = np.sort(values[np.isfinite(values)])
    ranks = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
    return np.where(np.isfinite(values), ranks, len(ordered) / 2)
