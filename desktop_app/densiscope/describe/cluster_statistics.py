"""Statistics for all clusters at once, at a cost that does not depend on their number."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from densiscope.api import EXCLUDED, NOISE, NONE, Array, Floats, Ints, Result

_SIGN = np.uint64(1 << 63)
_ROWS_AT_A_TIME = 1 << 17


class Tally(NamedTuple):
    """The count or weight of each category found in each group, sorted by group and category."""

    groups: Ints
    codes: Ints
    amounts: Floats

    def best(self, merits: Array, group_count: int) -> Ints:
        """Return the index of each group's entry with the highest merit, or `NONE` if it has none.

        The first entry wins a tie.
        """
        highest = np.full(group_count, -np.inf)
        np.maximum.at(highest, self.groups, merits)
        winners = np.flatnonzero(merits == highest[self.groups])[::-1]
        found = np.full(group_count, NONE)
        found[self.groups[winners]] = winners
        return found


@dataclass(frozen=True, eq=False)
class Groups:
    """Row numbers sorted by group. The methods take their values in the order of `rows`."""

    rows: Ints
    sizes: Ints
    weights: Floats | None

    @classmethod
    def of(cls, result: Result, weights: Floats | None) -> "Groups":
        """Group a result's rows: the clusters in order, then the noise. `weights` is indexed by
        row.
        """
        count = result.cluster_count
        keys = np.append(np.arange(count), [count + 1, count])[result.labels] << 32
        keys |= np.arange(len(keys))
        keys.sort()  # Several times quicker than a stable argsort.
        ends = np.searchsorted(keys, np.arange(count + 2) << 32)
        rows = keys[: ends[-1]] & 0xFFFFFFFF
        return cls(rows, np.diff(ends), None if weights is None else weights[rows])

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def pooled(self) -> "Groups":
        """The same rows as one group."""
        return Groups(self.rows, np.array([len(self.rows)]), self.weights)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def amounts(self) -> Floats:
        """Each group's total weight, or its number of rows if there are no weights."""
        return (
            self.sizes.astype(float)
            if self.weights is None
            else self.reduce(np.add, self.weights, 0)
        )

    def spread(self, by_group: Array) -> Array:
        """Give each row its group's value."""
        return np.repeat(by_group, self.sizes)

    def reduce(self, operation: np.ufunc, values: Array, empty: float = np.nan) -> Floats:
        """Reduce each group's values with a ufunc. A group with no rows gets `empty`."""
        found, filled = np.full(len(self), empty, np.float64), self.sizes > 0
        found[filled] = operation.reduceat(values, self.starts[filled], dtype=np.float64)
        return found

    def count(self, flags: Array) -> Ints:
        return self.reduce(np.add, flags, 0).astype(np.int64)

    def bounds(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each group's minimum and maximum, ignoring NaN."""
        return self.reduce(np.fmin, values), self.reduce(np.fmax, values)

    def means(self, values: Floats) -> Floats:
        """Return each group's weighted mean, ignoring NaN."""
        amounts, is_gap = self.amounts, np.isnan(values)
        if is_gap.any():
            known = ~is_gap if self.weights is None else ~is_gap * self.weights
            values, amounts = np.where(is_gap, 0, values), self.reduce(np.add, known)
        sums = self.reduce(np.add, values if self.weights is None else values * self.weights)
        return sums / np.where(amounts > 0, amounts, np.nan)

    def without_gaps(self, values: Floats) -> tuple["Groups", Floats]:
        """Return the groups and the values without the rows whose value is NaN."""
        is_known = ~np.isnan(values)
        if is_known.all():
            return self, values
        weights = None if self.weights is None else self.weights[is_known]
        return Groups(self.rows[is_known], self.count(is_known), weights), values[is_known]

    def quantiles(self, values: Floats, levels: Floats, *, midway: bool = True) -> Floats:
        """Return the weighted quantiles at `levels`, a row for each group, ignoring NaN.

        With `midway`, a level that falls between two values gets their mean. The values lose as
        many low bits as it takes to number the groups, because both are packed into one sort key.
        """
        known, values = self.without_gaps(values)
        if known is not self:
            return known.quantiles(values, levels, midway=midway)
        if not len(values):
            return np.full((len(self), len(levels)), np.nan)
        spare = (len(self) - 1).bit_length()
        keys = self._keys(values, spare) if spare else values.copy()
        first, last = self.starts[:, None], (self.starts + self.sizes - 1)[:, None]
        wanted = self.amounts[:, None] * levels
        if self.weights is None:
            keys.sort()
            below, above = first + np.ceil(wanted - 1e-9) - 1, first + np.floor(wanted + 1e-9)
        else:
            keys = keys[order := keys.argsort()]
            running = np.append(0, np.cumsum(self.weights[order]))
            wanted, slack = wanted + running[first], running[-1] * 1e-12
            below, above = (np.searchsorted(running, wanted + e) - 1 for e in (-slack, slack))
        low, high = (
            keys.take(np.minimum(np.maximum(at, first), last).astype(np.intp), mode="clip")
            for at in (below, above)
        )
        if spare:
            low, high = _values_in(low, spare), _values_in(high, spare)
        return np.where(self.amounts[:, None] > 0, low / 2 + high / 2 if midway else low, np.nan)

    def _keys(self, values: Floats, spare: int) -> Array:
        """Pack group and value into one integer sort key, which sorts far quicker than pairs do."""
        keys = (values.view(np.int64) >> 63).view(np.uint64)
        keys |= _SIGN
        keys ^= values.view(np.uint64)
        keys += np.uint64(1 << spare - 1)
        keys >>= np.uint64(spare)
        keys |= self.spread(np.arange(len(self), dtype=np.uint64) << np.uint64(64 - spare))
        return keys

    def tally(self, codes: Ints, kinds: int) -> Tally:
        """Add up the rows, or their weights, by group and code. The code `kinds` means missing."""
        keys = self.spread(np.arange(len(self)) * (kinds + 1)) + codes
        if len(self) * (kinds + 1) <= 2 * len(keys):
            amounts = np.bincount(keys, self.weights)
            keys, amounts = np.flatnonzero(amounts), amounts[amounts > 0]
        elif self.weights is None:
            keys, amounts = np.unique(keys, return_counts=True)
        else:
            keys, places = np.unique(keys, return_inverse=True)
            amounts = np.bincount(places, self.weights)
        groups, codes = np.divmod(keys, kinds + 1)
        known = (codes < kinds) & (amounts > 0)
        return Tally(groups[known], codes[known], amounts[known].astype(float))


def _values_in(keys: Array, spare: int) -> Floats:
    """Unpack the values from the sort keys that `Groups._keys` made."""
    bits = keys << np.uint64(spare)
    return np.where(bits & _SIGN, bits ^ _SIGN, -bits).view(np.float64)


def cluster_sizes(result: Result) -> Ints:
    """How many rows each cluster has."""
    counts = np.zeros(result.cluster_count - EXCLUDED, np.intp)
    step = max(_ROWS_AT_A_TIME, len(counts))  # bincount makes a copy, and fresh memory is slow.
    for start in range(0, len(result.labels), step):
        counts += np.bincount(result.labels[start : start + step] - EXCLUDED, minlength=len(counts))
    return counts[NOISE - EXCLUDED + 1 :]


def largest_first(sizes: Ints) -> Ints:
    """Return the cluster numbers by size, largest first. Ties keep their order."""
    return np.argsort(-sizes, kind="stable")
