"""How a metric or a transform declares the data that it suits, so that it can be suggested."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from densiscope.api.arrays import Floats
from densiscope.api.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class DataSummary:
    """The rows that are to be clustered, as far as a `UseCase` needs to know them.

    `sample` is a read-only float64 matrix of rows drawn at random, in which a category has a column
    for each of its values. It has no rows if the data is sparse, or is not all numbers. `names` are
    the names of its columns, if they are known.
    """

    rows: int
    columns: int
    sample: Floats
    names: tuple[str, ...] = ()
    has_categories: bool = False
    is_sparse: bool = False
    is_text: bool = False

    @cached_property
    def ranges(self) -> Floats:
        """The range of each column of the sample, as a share of the largest absolute value."""
        if not self.sample.any():  # Sparse data has no rows here, and may have billions of columns.
            return np.zeros(self.sample.shape[1] if len(self.sample) else 0)
        ranges: Floats = np.ptp(self.sample / np.abs(self.sample).max(), axis=0)
        return ranges

    @property
    def varying_columns(self) -> int:
        """The number of the sample's columns that have more than one value."""
        return int(np.count_nonzero(self.ranges))

    @property
    def range_ratio(self) -> float:
        """The widest range of a column, divided by the median range of the columns that vary."""
        ranges = self.ranges[self.ranges > 0]
        if not len(ranges):
            return 1.0
        return float(ranges.max()) / float(np.quantile(ranges, 0.5, method="lower"))

    @property
    def widest(self) -> str:
        """The name of the column with the widest range, or "" if it is not known."""
        return self.names[int(self.ranges.argmax())] if self.names and self.ranges.any() else ""


@dataclass(frozen=True)
class UseCase:
    """A kind of data that a metric or a transform suits.

    `strength(data)` gets a `DataSummary`, and returns a number from 0, for data of another kind, to
    1. Leaving the data as it is has the strength 0.5.

    The user reads "`finding`, so `outcome`." Both are `str.format` templates, which may use `rows`,
    `columns`, `range_ratio` and `widest`. Projects store the `code` and those figures, so the words
    may change between versions of a plugin. `action` labels the button that applies it.
    """

    code: str
    strength: Callable[[DataSummary], float]
    finding: str
    outcome: str
    _: KW_ONLY
    action: str = ""

    def strength_for(self, data: DataSummary) -> float:
        """Return the strength, held between 0 and 1. It is 0 if the plugin's function fails."""
        with suppress(InputError):  # A faulty plugin that nobody asked for must not stop the run.
            if (strength := self.strength(data)) > 0:
                return min(strength, 1)
        return 0
