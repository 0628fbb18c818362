"""Computing exact distances under each form of metric, and checking what a plugin returns."""

import re
from abc import ABC, abstractmethod
from textwrap import shorten
from time import perf_counter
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
    stage,
)
from densiscope.api.threads import THREADS
from densiscope.host.guards import cancellable, guarding

MANY_DIMENSIONS = 40
"""Above this many, a matrix product is the fastest way to Euclidean distances."""
SOURCES_A_BLOCK = 32

_GAPS_AT_ONCE = 1 << 16
_WORTH_COMPILING = 300
_COMPILED_TYPES = (np.float64, np.float32, np.int64, np.bool_)
_MOST_COLUMNS_ON_STACK = 10_000
_PIECE_SECONDS = 0.01


def describe_point(point: Any) -> str:
    return shorten(repr(point.tolist() if hasattr(point, "tolist") else point), 120)


class Measure(ABC):
    """Measures the distances between rows of `points`, which are given by their numbers."""

    threads = THREADS
    is_slow = False
    remark = ""

    def __init__(self, points: Array, culprit: str) -> None:
        self.points = points
        self.culprit = culprit

    def paired(self, sources: Ints, targets: Ints) -> Floats:
        """Return the distance from `sources[i]` to `targets[i]`, for each i."""
        with guarding(self.culprit):
            return self._checked(self._paired(sources, targets), sources, targets)

    def matrix(self, sources: Ints, targets: Ints) -> Floats:
        """Return the distances from every source to every target."""
        with guarding(self.culprit):
            return self._checked(self._matrix(sources, targets), sources[:, None], targets)

    @abstractmethod
    def _paired(self, sources: Ints, targets: Ints) -> Array: ...

    @abstractmethod
    def _matrix(self, sources: Ints, targets: Ints) -> Array: ...

    def _checked(self, distances: Array, sources: Ints, targets: Ints) -> Floats:
        distances = np.asarray(distances, np.float64)
        if not (distances.min(initial=0) >= 0 and distances.max(initial=0) < np.inf):
            wrong = ~(distances >= 0) | np.isinf(distances)
            a, b = (np.broadcast_to(rows, wrong.shape)[wrong][0] for rows in (sources, targets))
            raise PluginError(
                f"{self.culprit} gave {distances[wrong][0]:g} as the distance between "
                f"{describe_point(self.points[a])} and {describe_point(self.points[b])}. "
                "A distance must be a finite number that is not negative."
            )
        return distances

    def _require_symmetry(self) -> None:
        """Check a few pairs in both directions, since a scan measures each pair only once."""
        rows = np.unique(np.linspace(0, len(self.points) - 1, 6).astype(np.int32))
        matrix = self.matrix(rows, rows)
        if len(uneven := np.argwhere(abs(matrix - matrix.T) > 1e-4 * matrix.max() + 1e-7)):
            a, b = uneven[0]
            raise PluginError(
                f"{self.culprit} is not symmetric: it gave {matrix[a, b]:g} from "
                f"{describe_point(self.points[rows[a]])} to "
                f"{describe_point(self.points[rows[b]])}, "
                f"and {matrix[b, a]:g} back."
            )


class NormMeasure(Measure):
    """Measures a norm in plain NumPy, so that small inputs need nothing compiled."""

    def __init__(self, space: NormSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        self.space = space

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        distances = np.empty(len(sources))
        step = max(1, min(len(sources), _GAPS_AT_ONCE // 2 // self.points.shape[1]))
        buffers = np.empty((2, step, self.points.shape[1]))  # Fresh memory would cost page faults.
        for start in range(0, len(sources), step):
            checkpoint()
            some = slice(start, start + step)
            gaps, theirs = buffers[:, : len(sources) - start]
            self.points.take(sources[some], axis=0, out=gaps, mode="clip")
            gaps -= self.points.take(targets[some], axis=0, out=theirs, mode="clip")
            distances[some] = self._norms(gaps.T)
        return distances

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        distances = np.empty((len(sources), len(targets)))
        if self.space.p == 2 and self.points.shape[1] > MANY_DIMENSIONS and distances.size:
            return self._by_product(sources, targets, distances)
        ours, theirs = self.points[sources].T, np.ascontiguousarray(self.points[targets].T)
        step = max(1, _GAPS_AT_ONCE // max(1, theirs.size))
        for start in range(0, len(sources), step):
            checkpoint()
            some = slice(start, start + step)
            distances[some] = self._norms(ours[:, some, None] - theirs[:, None])
        return distances

    def _by_product(self, sources: Ints, targets: Ints, distances: Floats) -> Floats:
        """Fill `distances` from a matrix product, and measure the nearest pairs again exactly."""
        origin = self.points[sources[0]]
        ours = self.points[sources] - origin
        own_squares = np.einsum("ij,ij->i", ours, ours)[:, None]
        step = max(16, 8 * _GAPS_AT_ONCE // max(ours.shape))
        for start in range(0, len(targets), step):
            checkpoint()
            some = targets[start : start + step]
            theirs = self.points[some] - origin
            lengths = own_squares + np.einsum("ij,ij->i", theirs, theirs)
            squares = lengths - 2 * (ours @ theirs.T)
            block = self.space.from_norm(np.sqrt(np.maximum(squares, 0)))
            line, column = np.nonzero(squares < lengths / 100)  # These lost digits to cancellation.
            block[line, column] = self._paired(sources[line], some[column])
            distances[:, start : start + step] = block
        return distances

    def _norms(self, gaps: Floats) -> Any:
        """Turn coordinate differences, which run along the first axis, into distances."""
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
    """Measures with a plugin's function of two blocks of rows."""

    def __init__(self, space: BlockSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        self.function, self._pair_function = space.distances, space.paired
        # Passing a row of Python objects can cost as much as measuring it many times, so blocks
        # with many sources are cheaper. A metric with a filter already gets those from `_paired`.
        is_filtered = bool(space.lower_bound or space.sieve)
        self.favours_tall_blocks = is_filtered and space.points.dtype == object
        self._require_symmetry()

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        wanted = len(sources), len(targets)
        if 0 in wanted:
            return np.empty(wanted)
        # A copy, because the scan writes to it.
        distances = np.array(self.function(self.points[sources], self.points[targets]), np.float64)
        if distances.shape != wanted:
            raise PluginError(
                f"{self.culprit} returned the shape {distances.shape} for blocks of "
                f"{wanted[0]} and {wanted[1]} rows. It must return {wanted}."
            )
        return distances

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        """Measure the pairs in small blocks. Nearby sources share targets, so little is wasted."""
        if self._pair_function:
            paired = np.array(self._pair_function(self.points[sources], self.points[targets]))
            if paired.shape != sources.shape:
                raise PluginError(f"{self.culprit} must return one distance a pair from paired.")
            return paired
        distances = np.empty(len(sources))
        distinct, first, line = np.unique(sources, return_index=True, return_inverse=True)
        arrival = np.argsort(first)
        line = np.argsort(arrival)[line]
        order = np.argsort(line, kind="stable")
        starts = range(0, len(distinct), SOURCES_A_BLOCK)
        groups = np.split(order, np.searchsorted(line[order], starts[1:]))
        for start, pairs in zip(starts, groups, strict=False):
            checkpoint()
            theirs, column = np.unique(targets[pairs], return_inverse=True)
            block = self._matrix(distinct[arrival[start : start + SOURCES_A_BLOCK]], theirs)
            distances[pairs] = block[line[pairs] - start, column]
        return distances


class RowMeasure(Measure):
    """Measures with a plugin's function of two rows, compiled with numba where possible.

    Each call gets its own copies of the rows, whether it is compiled or not.
    """

    def __init__(self, space: RowSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        self.function = space.distance
        self._loop = self._python_loop
        self._pairs_at_once = 1
        self._require_symmetry()  # Before compiling, as Python's own errors say more.
        if len(self.points) <= _WORTH_COMPILING:
            self.threads = 1
        elif obstacle := self._compile():
            self.threads, self.is_slow = 1, True
            self.remark = f"{culprit} runs slowly, as plain Python, because {obstacle}."
            if not space.triangle_inequality:
                self.remark += " It declares no triangle inequality, so every pair is measured."

    def _compile(self) -> str:
        """Compile the function. Returns why that failed, or "" if it worked."""
        if self.points.dtype not in _COMPILED_TYPES or self.points.ndim != 2:
            return "its points are not a matrix of numbers"
        if self.points.shape[1] > _MOST_COLUMNS_ON_STACK:
            return f"its rows have over {_MOST_COLUMNS_ON_STACK:,} columns"
        from densiscope.index.row_function import compile_row_function

        stage("Compiling the metric")
        try:
            self._loop = cancellable(compile_row_function)(self.function, self.points)
        except Exception as error:  # numba raises many kinds, and all mean the same here.
            lines = re.sub(r"\x1b\[\d+m", "", str(error)).strip().splitlines()  # Drops colours.
            reason = next((line for line in lines if not line.startswith("Failed in")), repr(error))
            return f"numba cannot compile it ({reason.strip(' .:'):.160})"
        return ""

    def _python_loop(self, ours: Array, theirs: Array, stride: int, distances: Floats) -> None:
        if not stride:
            lines, columns = np.indices(distances.shape).reshape(2, -1)
            ours, theirs = ours[lines], theirs[columns]
        with np.errstate(divide="log", invalid="log", call=_StrictDivision()):
            distances.flat[:] = list(map(float, map(self.function, ours, theirs)))

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        return self._fill(sources, targets, 1, np.empty((len(sources), 1)))[:, 0]

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        return self._fill(sources, targets, 0, np.empty((len(sources), len(targets))))

    @cancellable
    def _fill(self, sources: Ints, targets: Ints, stride: int, distances: Floats) -> Floats:
        """Fill `distances` and return it, in pieces of about 10 ms so that Cancel works.

        With a `stride` of 0 every source meets every target. With 1, each meets only its own.
        """
        done, width = 0, distances.shape[1]
        while done < distances.size:
            checkpoint()
            began, most = perf_counter(), self._pairs_at_once
            line, column = divmod(done, width)
            lines = slice(line, line + (1 if column else max(1, most // width)))
            columns = slice(column, column + most)
            piece = distances[lines, columns]
            ours = self.points.take(sources[lines], axis=0)
            theirs = self.points.take(targets[lines if stride else columns], axis=0)
            self._loop(ours, theirs, stride, piece)
            done += piece.size
            fitting = piece.size * _PIECE_SECONDS / (perf_counter() - began + 1e-7)
            self._pairs_at_once = max(1, int(min(fitting, 8 * most)))
        return distances


class _StrictDivision:
    """A NumPy error handler that raises on scalar division by zero, as compiled code does."""

    def write(self, fault: str) -> None:
        if "scalar" in fault and ("divide" in fault or "remainder" in fault):
            raise ZeroDivisionError("division by zero")
