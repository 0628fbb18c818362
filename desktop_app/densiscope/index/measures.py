"""Exact distances for the scan, from each form of metric. Every answer is checked."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from densiscope.api import (
    Array,
    BlockSpace,
    Floats,
    Ints,
    NormSpace,
    PluginError,
    RowSpace,
    checkpoint,
)
from densiscope.api.threads import THREADS
from densiscope.blame import blaming, describe

_GAPS_AT_ONCE = 1 << 16
_SOURCES_A_BLOCK = 32
_WORTH_COMPILING = 300


class Measure(ABC):
    """Points are given by their rows."""

    threads = THREADS
    remark = ""

    def __init__(self, points: Array, culprit: str) -> None:
        self.points = points
        self.culprit = culprit

    def paired(self, sources: Ints, targets: Ints) -> Floats:
        """The distance from each source to the target beside it."""
        with blaming(self.culprit):
            return self._checked(self._paired(sources, targets), sources, targets)

    def matrix(self, sources: Ints, targets: Ints) -> Floats:
        with blaming(self.culprit):
            return self._checked(self._matrix(sources, targets), sources[:, None], targets)

    @abstractmethod
    def _paired(self, sources: Ints, targets: Ints) -> Array: ...

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        flat = self._paired(np.repeat(sources, len(targets)), np.tile(targets, len(sources)))
        return flat.reshape(len(sources), len(targets))

    def _checked(self, distances: Array, sources: Ints, targets: Ints) -> Floats:
        distances = np.asarray(distances, np.float64)
        if not distances.min(initial=0) >= 0:
            wrong = ~(distances >= 0)
            a, b = (np.broadcast_to(rows, wrong.shape)[wrong][0] for rows in (sources, targets))
            between = " ".join(f"{self.points[a]} and {self.points[b]}".split())
            raise PluginError(
                f"{self.culprit} gave {distances[wrong][0]:g} as the distance between "
                f"{between:.200}. A distance must be a number that is not negative."
            )
        return distances


class NormMeasure(Measure):
    """In plain NumPy, so that small inputs need nothing compiled."""

    def __init__(self, space: NormSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        self.space = space

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        distances = np.empty(len(sources))
        step = max(1, _GAPS_AT_ONCE // self.points.shape[1])
        for start in range(0, len(sources), step):
            checkpoint()
            some = slice(start, start + step)
            gaps = self.points[sources[some]] - self.points[targets[some]]
            distances[some] = self._norms(gaps.T)
        return distances

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        distances = np.empty((len(sources), len(targets)))
        ours, theirs = self.points[sources].T, np.ascontiguousarray(self.points[targets].T)
        step = max(1, _GAPS_AT_ONCE // max(1, theirs.size))
        for start in range(0, len(sources), step):
            checkpoint()
            some = slice(start, start + step)
            distances[some] = self._norms(ours[:, some, None] - theirs[:, None])
        return distances

    def _norms(self, gaps: Floats) -> Any:
        """Along the first axis."""
        p = self.space.p
        if p == 2:
            norms = np.sqrt(np.einsum("i...,i...->...", gaps, gaps))
        elif p in (1, np.inf):
            norms = np.linalg.norm(gaps, p, axis=0)
        else:
            widest = np.abs(gaps).max(axis=0)  # Scaling by it keeps the powers from overflowing.
            norms = widest * np.linalg.norm(gaps / np.where(widest, widest, 1), p, axis=0)
        return self.space.from_norm(norms)


class BlockMeasure(Measure):
    def __init__(self, space: BlockSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        self.function = space.distances

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        wanted = len(sources), len(targets)
        if 0 in wanted:
            return np.empty(wanted)
        distances = np.asarray(self.function(self.points[sources], self.points[targets]))
        if distances.shape != wanted:
            raise PluginError(
                f"{self.culprit} returned the shape {distances.shape} for blocks of "
                f"{wanted[0]} and {wanted[1]} rows. It must return {wanted}."
            )
        return distances

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        """Neighbouring sources share most of their targets, so small blocks waste little."""
        distances = np.empty(len(sources))
        distinct, first, line = np.unique(sources, return_index=True, return_inverse=True)
        arrival = np.argsort(first)
        line = np.argsort(arrival)[line]
        order = np.argsort(line, kind="stable")
        starts = range(0, len(distinct), _SOURCES_A_BLOCK)
        groups = np.split(order, np.searchsorted(line[order], starts[1:]))
        for start, pairs in zip(starts, groups, strict=False):
            checkpoint()
            theirs, column = np.unique(targets[pairs], return_inverse=True)
            block = self._matrix(distinct[arrival[start : start + _SOURCES_A_BLOCK]], theirs)
            distances[pairs] = block[line[pairs] - start, column]
        return distances


class RowMeasure(Measure):
    def __init__(self, space: RowSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        self.function = space.distance
        self._compiled: Callable[[Ints, Ints], Floats] | None = None
        if len(self.points) > _WORTH_COMPILING:
            self._compile()
        if not self._compiled:
            self.threads = 1
            self._rows = list(self.points)

    def _compile(self) -> None:
        why = "its rows are not plain numbers"
        if self.points.dtype == np.float64 and self.points.ndim == 2:
            from densiscope.index.tree.row_function import compile_row_function

            try:
                self._compiled = compile_row_function(self.function, self.points)
                return
            except Exception as error:  # numba raises many kinds, and all mean the same here.
                reason = describe(error).split("frontend)")[-1].split('File "')[0].strip()
                why = f"numba cannot compile it ({reason:.160})"
        self.remark = f"{self.culprit} runs slowly, as plain Python, because {why}."

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        if self._compiled:
            return self._compiled(sources, targets)
        distances = []
        for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
            checkpoint()
            distances.append(float(self.function(self._rows[source], self._rows[target])))
        return np.array(distances)
