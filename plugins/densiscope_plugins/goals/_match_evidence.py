"""How loose a match of records the file itself bears out.

Duplicates lie close together, and thin out with distance. Different things that look alike do the
opposite: there are ever more of them as eps grows.
"""

from collections.abc import Mapping
from typing import Any

from densiscope.api import Inquiry, Ints

SAME_WORDS = 0.001
"""An eps that joins only records whose words are the same."""

_STEP, _STEP_COUNT = 1.4, 4
_MOST_BEYOND = 0.7  # Matches in the next step, for each match within eps.
_MOST_SLIPS_FOR_A_VARIANT = 3
_NAMES_FOR_A_LOOK_ALIKE = 100
_TOO_FEW_TO_JUDGE = 3


def supported_eps(inquiry: Inquiry, settings: Mapping[str, Any], most: float) -> float:
    """Return the largest eps up to `most` whose matches are not mainly chance likenesses."""

    def labels_at(eps: float) -> Ints:
        return inquiry.attempt(**settings, eps=eps).result.labels

    # The widest comes first, because the index keeps its pairs for every smaller eps.
    wider = _match_count(labels_at(_STEP * most))
    certain_labels = labels_at(SAME_WORDS)
    certain, most_slips = _match_count(certain_labels), float("inf")
    if len(settings["columns"]) - settings.get("must_agree", 0) == 1:
        # People who mistype names also vary their case and punctuation. In a list with no such
        # variants, Jon Reed and Joan Reed are more likely two people, above all in a long list.
        variants = _variant_count(inquiry, settings["columns"][0], certain_labels)
        by_chance = (len(certain_labels) - certain) // _NAMES_FOR_A_LOOK_ALIKE
        most_slips = max(_MOST_SLIPS_FOR_A_VARIANT * variants + _TOO_FEW_TO_JUDGE - by_chance, 0)
    for step in range(_STEP_COUNT):
        eps = round(most / _STEP**step, 2)
        found = _match_count(labels_at(eps))
        slips, beyond = found - certain, wider - found
        if slips <= most_slips and beyond <= _MOST_BEYOND * slips + _TOO_FEW_TO_JUDGE:
            return eps
        wider = found
    return SAME_WORDS


def _match_count(labels: Ints) -> int:
    """Return the number of rows that would go if each group kept one."""
    return int((labels >= 0).sum() - max(labels.max() + 1, 0))


def _variant_count(inquiry: Inquiry, column: str, labels: Ints) -> int:
    """Return the number of further ways in which the groups' texts are written."""
    import polars as pl

    rows = pl.DataFrame({"group": labels, "text": inquiry.table.cells[column]})
    grouped = rows.filter(pl.col("group") >= 0)
    return grouped.n_unique() - grouped["group"].n_unique()
