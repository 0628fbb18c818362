"""The cells of the profile chart, as bars that the window and the report both draw."""

from typing import NamedTuple

import numpy as np

from densiscope.describe.column_profiles import MeasureProfile, TermProfile
from densiscope.describe.column_wording import percentages, shortened
from densiscope.describe.profiles import ShareProfile

KEY = (
    "For a column of numbers, the value shown is the cluster's median. The bar covers the middle "
    "half of the cluster's rows, and the thin line covers 80% of them, on a scale that ranks all "
    "rows from lowest to highest. For a category, the bar is its share of the cluster. The "
    "upright line marks all rows, for comparison. Colour marks what sets a cluster apart."
)
_NARROWEST = 0.02


class Bar(NamedTuple):
    """A bar in a cell. `left` and `right` are fractions of the cell's width.

    `thickness` is a fraction of a full bar's thickness.
    """

    left: float
    right: float
    thickness: float


class Cell(NamedTuple):
    """One cluster's summary of one column.

    `tick` marks the value for all rows, as a fraction of the cell's width. `is_telling` means that
    the column sets this cluster apart.
    """

    text: str
    bars: tuple[Bar, ...] = ()
    tick: float = 0
    is_telling: bool = False
    detail: str = ""


def cell_of(column: MeasureProfile | ShareProfile | TermProfile, line: int) -> Cell:
    """Return the cell of one of `Profiles.charted` for a cluster, the noise or all rows."""
    if isinstance(column, ShareProfile):
        share, overall = column.shares[line], column.shares[-1]
        if np.isnan(share):
            return Cell("")
        text, usual = percentages(np.array([share, overall]))
        detail = f"{column.title} in {text} ({usual} overall)"
        return Cell(text, (Bar(0, share, 1),), overall, bool(column.is_telling[line]), detail)
    is_telling = bool(column.strengths[line] > 0)
    if isinstance(column, TermProfile):
        share, overall = column.shares[line], column.overall[line]
        if np.isnan(share):
            return Cell("")
        word, percentage = shortened(column.terms[line : line + 1])[0], percentages(share[None])[0]
        detail = column.phrases(np.array([line]))[0]
        return Cell(f"{percentage} {word}", (Bar(0, share, 1),), overall, is_telling, detail)
    ranks = column.ranks[line]
    if np.isnan(ranks[2]):
        return Cell("")
    lowest, low, median, high, highest = column.written(column.quantiles[line])
    padding = max(0, _NARROWEST - (ranks[3] - ranks[1])) / 2
    box = Bar(max(0, ranks[1] - padding), min(1, ranks[3] + padding), 1)
    detail = (
        f"{column.name}: median {median}, middle half from {low} to {high}, middle 80% from "
        f"{lowest} to {highest}"
    )
    return Cell(
        median, (Bar(ranks[0], ranks[4], 0.25), box), column.ranks[-1, 2], is_telling, detail
    )
