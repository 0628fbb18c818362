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
_MOST_CATEGORIES = 12  # With more, each category is too rare to describe a segment.
_LEAST_FILLED = 0.5
_LEAST_CORRELATION, _CHANCE_IN_DEVIATIONS = 0.1, 3.5
_FEWEST_TRAITS = 2


def is_number(table: Table, name: str) -> bool:
    return table.columns[name].kind in (Kind.NUMBER, Kind.DURATION)


def codes_of(inquiry: Inquiry, name: str) -> Ints | None:
    """Number a column's categories from 0, with -1 for a gap. None if it has too many."""
    texts = inquiry.texts(name)
    if texts.drop_nulls().n_unique() > _MOST_CATEGORIES:
        return None
    return texts.rank("dense").fill_null(0).to_numpy().astype(np.int32) - 1


def outcomes(inquiry: Inquiry) -> dict[str, tuple[str, str]]:
    """For each column that tells what became of a row, the name and formula of its measure."""
    found = {}
    for name, column in inquiry.table.columns.items():
        words = words_in(name)
        is_certain = _OUTCOME.search(words)
        if not (is_certain or _OUTCOME_IF_FLAG.search(words)):
            continue
        written, values = inquiry.quoted(name), inquiry.texts(name).drop_nulls()
        is_flag, title = values.n_unique() == 2, f"{name} rate"
        if column.kind is Kind.BOOLEAN:
            found[name] = title, f"rate({written})"
        elif column.kind is Kind.NUMBER and is_flag:
            found[name] = title, f"rate({written} = {np.nanmax(inquiry.numbers(name)):.15g})"
        elif column.kind is Kind.NUMBER and (is_certain or words.startswith("rate ")):
            found[name] = f"average {name}", f"mean({written})"
        elif column.kind is Kind.CATEGORY and (is_flag or is_certain) and len(values):
            rarest = min((count, value) for value, count in values.value_counts().iter_rows())[1]
            literal = rarest.replace("'", "''")
            found[name] = f"{name} {rarest} rate", f"rate({written} = '{literal}')"
    return found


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
    blocks: dict[str, Floats] = {}
    categories = []
    for name in possible_traits(table):
        texts = inquiry.texts(name).drop_nulls()
        if name in unwanted or len(texts) < _LEAST_FILLED * len(table) or texts.n_unique() < 2:
            continue
        if is_number(table, name) and texts.n_unique() > 2:
            blocks[name] = _ranks(inquiry.numbers(name))[:, None]
        elif (codes := codes_of(inquiry, name)) is not None:
            blocks[name] = (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
            categories.append(name)
    if not categories:
        return list(blocks)
    owners = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()])
    scores = np.hstack(list(blocks.values()))
    scores = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-12)
    least = max(_LEAST_CORRELATION, _CHANCE_IN_DEVIATIONS / np.sqrt(len(table)))

    def is_related(name: str) -> bool:
        correlations = scores[:, owners == name].T @ scores / len(table)
        return bool((np.abs(correlations[:, owners != name]) > least).any())

    related = [name for name in blocks if name not in categories or is_related(name)]
    return related if len(related) >= _FEWEST_TRAITS else list(blocks)


def _ranks(values: Floats) -> Floats:
    """Rank the values, with gaps in the middle."""
    ordered = np.sort(values[np.isfinite(values)])
    ranks = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
    return np.where(np.isfinite(values), ranks, len(ordered) / 2)
