"""The goal of topics: texts that are about the same thing, in whatever words."""

from __future__ import annotations

from typing import Any

import numpy as np

from densiscope.api import Goal, InputError, Inquiry, Parameter, Plan, hookimpl
from densiscope_plugins.algorithms.communities import N_COMMUNITIES
from densiscope_plugins.goals._random_wording import has_random_wording
from densiscope_plugins.goals._sentences import columns_to_read, sentence_columns

_DETAIL = {"much-broader": 0.25, "broader": 0.5, "usual": 1, "finer": 2, "much-finer": 4}
"""The number of topics, as a multiple of the suggested number."""
_FEWEST_TEXTS, _LEAST_VARIETY = 30, 0.2  # Fewer different texts are the answers of a fixed list.
_MOST_NUMBERS_BESIDE = 8  # Among more measurements, a column of sentences is a remark on them.
_FEWEST_DIMENSIONS = 32
_SAMPLED_ROWS, _WIDEST_DIMENSION = 100, 8  # As a multiple of the usual dimension's range.


def suits(inquiry: Inquiry) -> float:
    if _vectors(inquiry):
        return 0.3
    columns = sentence_columns(inquiry)
    if not columns or not columns[0].is_prose:
        return 0.05 if columns else 0
    best = columns[0]
    is_varied = best.distinct_count >= _FEWEST_TEXTS and best.variety >= _LEAST_VARIETY
    if not is_varied or len(inquiry.table.features) > _MOST_NUMBERS_BESIDE:
        return 0.3
    return 0.75 if best.filled >= 0.5 else 0.55


def plan(inquiry: Inquiry, detail: str) -> Plan:
    settings = {"algorithm": "communities", "scale": "none", "reduce": "none", **_compared(inquiry)}
    if inquiry.given.keys() & {"count", "algorithm", N_COMMUNITIES.name}:
        return Plan(settings)
    columns = inquiry.given.get("columns") or settings.get("columns", ())
    if settings["metric"] == "meaning" and all(
        has_random_wording(inquiry.texts(name)) for name in columns
    ):
        return Plan({**settings, N_COMMUNITIES.name: 1}, note="random")
    if detail == "usual":
        return Plan(settings)
    usual = inquiry.attempt(**settings)
    if not usual.has_groups:
        return Plan(settings)
    count = round(usual.settings[N_COMMUNITIES.name] * _DETAIL[detail])
    return Plan({**settings, N_COMMUNITIES.name: int(np.clip(count, 2, N_COMMUNITIES.maximum))})


def _compared(inquiry: Inquiry) -> dict[str, Any]:
    """The columns and the metric: the vectors if the table has them, or else its best text."""
    table = inquiry.table
    if chosen := inquiry.given.get("columns"):
        is_numeric = all(name in table.numbers or name == table.matrix_column for name in chosen)
        return {"metric": "cosine" if is_numeric else "meaning"}
    if vectors := _vectors(inquiry):
        return vectors
    if not (columns := sentence_columns(inquiry)):
        raise InputError(
            "Finding topics needs a column of text, such as tickets or reviews, or at least "
            f"{_FEWEST_DIMENSIONS} columns of numbers that a language model made from texts "
            "(embeddings)."
        )
    return {"columns": columns_to_read(inquiry, columns), "metric": "meaning"}


def _vectors(inquiry: Inquiry) -> dict[str, Any]:
    """The settings that compare the table's embedding vectors, or none if it has no vectors.

    Their columns hold fractions of both signs and of like size, which sets them apart from the
    ratings of a survey, and from a price or a year beside them.
    """
    table = inquiry.table
    if table.is_distances or table.matrix is not None or not len(table):
        return {}
    names = np.array([name for name in table.features if name in table.numbers])
    if len(names) < _FEWEST_DIMENSIONS:
        return {}
    rows = np.linspace(0, len(table) - 1, _SAMPLED_ROWS).astype(int)
    values = np.nan_to_num(table.numbers[rows][names.tolist()].to_numpy().astype(float))
    sizes = np.abs(values).max(axis=0)
    is_dimension = (values % 1 > 0).any(axis=0) & (sizes <= _WIDEST_DIMENSION * np.median(sizes))
    is_signed = (values.min(axis=0) < 0).mean() > 0.5
    if not is_signed or is_dimension.sum() < _FEWEST_DIMENSIONS:
        return {}
    return {"metric": "cosine", "columns": names[is_dimension].tolist()}


@hookimpl
def densiscope_goals() -> list[Goal]:
    return [
        Goal(
            "topics",
            plan,
            label="Topics",
            description="Texts that are about the same thing, even if they use different words.",
            suits=suits,
            cluster_noun="topic",
            parameters=(
                Parameter(
                    "detail",
                    str,
                    "usual",
                    "Detail",
                    "How broad the topics are. Each step halves or doubles their number.",
                    choices=tuple(_DETAIL),
                    choice_labels={name: name.replace("-", " ").capitalize() for name in _DETAIL},
                ),
            ),
            notes={
                "random": (
                    "No groups were found: the words of these texts come together no more often "
                    "than chance would give. To sort them anyway, ask for a number of topics."
                )
            },
            view={"kind": "embedding"},
        )
    ]
