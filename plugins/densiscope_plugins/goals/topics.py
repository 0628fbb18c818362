"""The goal of topics: texts that are about the same thing, in whatever words."""

from __future__ import annotations

from typing import Any

import numpy as np

from densiscope.api import Goal, InputError, Inquiry, Parameter, Plan, hookimpl
from densiscope_plugins.algorithms.communities import N_COMMUNITIES
from densiscope_plugins.goals._sentences import columns_to_read, sentence_columns

_DETAIL = {"much-broader": 0.25, "broader": 0.5, "usual": 1, "finer": 2, "much-finer": 4}
"""The number of topics, as a multiple of the suggested number."""
_FEWEST_TEXTS, _LEAST_VARIETY = 30, 0.2  # Fewer different texts are the answers of a fixed list.
_MOST_NUMBERS_BESIDE = 8  # Among more measurements, a column of sentences is a remark on them.
_FEWEST_DIMENSIONS = 32


def suits(inquiry: Inquiry) -> float:
    if _vector_width(inquiry) >= _FEWEST_DIMENSIONS:
        return 0.3
    columns = sentence_columns(inquiry)
    if not columns or not columns[0].is_prose:
        return 0.05 if columns else 0
    best = columns[0]
    is_varied = best.distinct_count >= _FEWEST_TEXTS and best.variety >= _LEAST_VARIETY
    if not is_varied or _vector_width(inquiry) > _MOST_NUMBERS_BESIDE:
        return 0.3
    return 0.75 if best.filled >= 0.5 else 0.55


def plan(inquiry: Inquiry, detail: str) -> Plan:
    settings = {"algorithm": "communities", "scale": "none", "reduce": "none", **_compared(inquiry)}
    if detail == "usual" or inquiry.given.keys() & {"count", "algorithm", N_COMMUNITIES.name}:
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
    if _vector_width(inquiry) >= _FEWEST_DIMENSIONS:
        return {"metric": "cosine"}
    if not (columns := sentence_columns(inquiry)):
        raise InputError(
            "Finding topics needs a column of text, such as tickets or reviews, or embedding "
            f"vectors of at least {_FEWEST_DIMENSIONS} numbers."
        )
    return {"columns": columns_to_read(columns), "metric": "meaning"}


def _vector_width(inquiry: Inquiry) -> int:
    """How many numbers each row has."""
    table = inquiry.table
    if table.is_distances:
        return 0
    if table.matrix is not None:
        return table.matrix.shape[1] if isinstance(table.matrix, np.ndarray) else 0
    return len(table.features)


@hookimpl
def densiscope_goals() -> list[Goal]:
    return [
        Goal(
            "topics",
            plan,
            label="Topics",
            description="Texts that are about the same thing, in whatever words.",
            suits=suits,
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
            view={"kind": "embedding"},
        )
    ]
