"""What an algorithm can ask about rows that were not in its run."""

from abc import ABC, abstractmethod

import numpy as np

from densiscope.api.arrays import Array, Flags, Floats, Ints
from densiscope.api.index import Index, Neighbours
from densiscope.api.metric import NormSpace


class NewRows(ABC):
    """Neighbour search from new rows to the points of a run's `index`.

    Arguments have one entry a point of `index`, and answers have one a new row. New rows are not
    neighbours of each other, or of themselves. The methods are otherwise those of an `Index`.
    """

    index: Index

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    def groups(self) -> Ints | None:
        """The number of each new row's group, as in `index`, or None if rows are not grouped."""
        return None

    @property
    def times(self) -> Floats | None:
        """Each new row's time, as in `index`, or None if the run has no time."""
        return None

    def coordinates(self) -> NormSpace | None:
        """The metric's space with the new rows for its points, or None if it is no norm."""
        return None

    @abstractmethod
    def count_within(self, radius: float, cap: int, weights: Floats | None = None) -> Array:
        """How many points, or how much weight, each new row has within `radius`, up to `cap`."""

    @abstractmethod
    def lowest_within(self, radius: float, values: Ints) -> Ints:
        """The lowest of the points' `values` within `radius` of each new row, or `NONE`."""

    @abstractmethod
    def nearest(self, k: int, *, among: Flags | None = None, radius: float = np.inf) -> Neighbours:
        """The `k` nearest points within `radius` of each new row, of those flagged in `among`."""

    @abstractmethod
    def nearest_label(self, labels: Ints, among: Flags, radius: float) -> Ints:
        """The label of the nearest point flagged in `among` within `radius`, or `NOISE`."""
