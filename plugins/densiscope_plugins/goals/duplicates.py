"""The goal of duplicates: records of the same thing, however they are written."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from densiscope.api import Goal, InputError, Inquiry, Ints, Kind, Parameter, Plan, Table, hookimpl
from densiscope_plugins.goals._confirming_column import confirming_column
from densiscope_plugins.goals._match_evidence import supported_eps
from densiscope_plugins.goals._record_columns import (
    has_messy_names,
    is_part_of_a_name,
    leading_column,
    record_columns,
    text_columns,
)

if TYPE_CHECKING:
    import polars as pl

_EPS = {"strict": (0.12, 0.25), "usual": (0.25, 0.42), "loose": (0.35, 0.52)}
"""For one column, and for several: a second column that agrees bears out a weaker likeness."""
_OWN_METHOD = {"eps", "metric", "algorithm", "min_samples", "count"}
_MOST_COLUMNS_OF_A_LIST = 8  # More columns of words are answers or attributes, to group rows by.
_MOST_NUMBERS_OF_A_REGISTER = 2  # Such as a year and an amount.
_MANY_NAMES, _LEAST_VARIETY = 30, 0.4


def suits(inquiry: Inquiry) -> float:
    table, columns = inquiry.table, text_columns(inquiry)
    if not columns or table.is_guessed or table.is_distances or table.matrix is not None:
        return 0
    lead = leading_column(inquiry, columns)
    is_varied = lead.variety >= _LEAST_VARIETY and lead.distinct_count > 2
    if len(columns) > 1 and not is_varied and lead.distinct_count < _MANY_NAMES:
        return 0
    if lead.is_prose:
        return 0.15
    kinds = {table.columns[name].kind for name in table.features}
    is_only_text = not kinds or (kinds == {Kind.DATETIME} and is_varied)
    if is_only_text and len(columns) <= _MOST_COLUMNS_OF_A_LIST:
        return 0.7
    number_count = sum(table.columns[name].kind is Kind.NUMBER for name in table.features)
    is_register = number_count <= _MOST_NUMBERS_OF_A_REGISTER and has_messy_names(inquiry, lead)
    return 0.68 if is_register else 0.3


def plan(inquiry: Inquiry, match: str) -> Plan:
    confirming = None
    if not (columns := inquiry.given.get("columns")):
        if not (texts := text_columns(inquiry)):
            raise InputError(
                "Finding duplicates needs a column of text, such as names or addresses. "
                "To compare ids or numbers, choose them as the columns."
            )
        compared = record_columns(inquiry, texts)
        columns = [each.name for each in compared]
        confirming = confirming_column(inquiry, compared, texts)
    for_one, for_several = _EPS[match]
    eps = for_one if len(columns) == 1 else for_several
    settings = {"columns": list(columns), "metric": "records", "min_samples": 2}
    if confirming and "metric" not in inquiry.given:
        settings |= {"columns": [*columns, confirming], "must_agree": 1}
    if match == "loose" or _OWN_METHOD & set(inquiry.given):
        return Plan(settings | {"eps": eps})
    supported = supported_eps(inquiry, settings, eps)
    return Plan(settings | {"eps": supported}, "look_alikes" if supported < eps else "")


def canonical(table: Table, columns: Sequence[str], labels: Ints) -> pl.Series:
    """Return for each row the best spelling of its group's name, or its own if it has no group.

    The best is the commonest. Between equals it has the fewest words that occur nowhere else,
    which are likely slips, and then both upper and lower case. A slip may be repeated, so the
    spelling whose rarest word is commonest comes next, and last the one with the most letters.
    """
    import polars as pl

    parts = [name for name in columns if is_part_of_a_name(name)]
    named_by = parts if columns[0] in parts else columns[:1]
    whole = pl.concat_str(pl.col(named_by).cast(str), separator=" ", ignore_nulls=True)
    text, group = pl.col("text"), pl.col("group")
    rows = table.cells.select(
        text=whole.str.replace_all(r"\s+", " ").str.strip_chars(" ,;").replace("", None),
        group=pl.Series(labels),
    )
    spellings = (
        rows.filter(group >= 0, text.is_not_null())
        .group_by("group", "text")
        .len()
        .with_columns(lowered=text.str.to_lowercase())
        .with_row_index()
    )
    words = spellings.select("index", "len", word=pl.col("lowered").str.extract_all(r"\w+"))
    slips = (
        words.explode("word")
        .with_columns(uses=pl.col("len").sum().over("word"))
        .group_by("index")
        .agg(slips=(pl.col("uses") == 1).sum(), rarest=pl.col("uses").min())
    )
    ranked = spellings.join(slips, "index", "left").sort(
        pl.col("len").sum().over("group", "lowered"),
        -pl.col("slips").cast(int),
        (text != pl.col("lowered")) & (text != text.str.to_uppercase()),
        "len",
        "rarest",
        text.str.len_bytes(),
        "text",
    )
    best = ranked.group_by("group").agg(best=text.last())
    joined = rows.join(best, "group", "left", maintain_order="left")
    return joined.select(pl.coalesce("best", "text")).to_series()


@hookimpl
def densiscope_goals() -> list[Goal]:
    return [
        Goal(
            "duplicates",
            plan,
            label="Duplicates",
            description="Records that describe the same thing, even if they are spelled "
            "differently.",
            suits=suits,
            cluster_noun="duplicate group",
            parameters=(
                Parameter(
                    "match",
                    str,
                    "usual",
                    "Match",
                    "How alike two records must be. A strict match joins fewer by mistake, and a "
                    "loose match misses fewer.",
                    choices=tuple(_EPS),
                    choice_labels={name: name.title() for name in _EPS},
                ),
            ),
            notes={
                "look_alikes": (
                    "Many different records here look alike, so only close matches were joined. "
                    "To join more, set Match to Loose."
                )
            },
            canonical=canonical,
        )
    ]
