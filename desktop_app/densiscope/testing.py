"""The checks behind `densiscope plugins check`, for use in a plugin's own tests."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from densiscope.api import (
    SLACK,
    Array,
    BlockSpace,
    Flags,
    Floats,
    Index,
    InputError,
    Metric,
    NormSpace,
    PluginError,
    RowSpace,
    Space,
    Value,
)
from densiscope.engine.checking import with_defaults
from densiscope.engine.dataset import Dataset, make_space
from densiscope.host.guards import guarded, guarding, read_only
from densiscope.index.distance_measures import describe_point
from densiscope.index.pair_chunks import joined
from densiscope.predict.space_extension import stacked, with_placed
from densiscope.prepare.points import Rows, given_values, usable_points
from densiscope.prepare.text_vectors import TextEncoding

__all__ = ["Report", "check_metric", "examine_metric"]

_ROWS = 3200  # Enough for the app to choose the index that it uses for large data.
_PAIRED = 150
_QUERIED = 40
_ROUNDING = 1e-7
_RUNNING = "running"


@dataclass
class Report:
    """The outcome of checking a metric.

    `checks` maps each check to a counter-example, or to "" if it passed.
    """

    metric: str
    checks: dict[str, str] = field(default_factory=dict)
    speed: str = ""

    @property
    def passed(self) -> bool:
        return not any(self.checks.values())

    def __str__(self) -> str:
        lines = [
            f"  FAILED  {check}: {example}" if example else f"  ok      {check}"
            for check, example in self.checks.items()
        ]
        verdict = f"The metric {self.metric} {'passed' if self.passed else 'failed'}."
        return "\n".join(filter(None, [verdict, *lines, self.speed]))


def check_metric(metric: Metric, points: Any = None, /, **parameters: object) -> None:
    """Raise `AssertionError`, with a counter-example, unless `metric` is a sound distance.

    It is tested on `points`, or else on made-up rows of the kind that it takes.
    """
    report = examine_metric(metric, points, **parameters)
    if not report.passed:
        raise AssertionError(str(report))


def examine_metric(metric: Metric, points: Any = None, /, **parameters: object) -> Report:
    """Run the checks of `check_metric`, and return their outcome."""
    for name in parameters.keys() - {parameter.name for parameter in metric.parameters}:
        raise InputError(f"The metric {metric.name} has no parameter {name!r}.")
    values = with_defaults(metric.parameters, parameters)
    if points is not None:
        return _examine(metric, points, values)
    reports = []
    # A metric may assume a number of columns without declaring it.
    for width in [len(metric.columns)] if metric.columns else [3, 2, 4]:
        reports.append(_examine(metric, _made_up(metric, width), values))
        if _RUNNING not in reports[-1].checks:
            return reports[-1]
    reports[0].checks[_RUNNING] += "\n  The rows were made up. If it needs others, give your own."
    return reports[0]


def _examine(metric: Metric, points: Any, values: dict[str, Value]) -> Report:
    report, culprit = Report(metric.name), f"The metric {metric.name!r}"
    given = given_values(points, metric)
    given = given[np.random.default_rng(0).permutation(len(given))[:_ROWS]]
    usable = usable_points(Rows(given), (), metric)
    try:
        with guarding(culprit), np.errstate(all="ignore"):
            metric = guarded(metric, culprit)
            if metric.encoder:
                encoding = TextEncoding(usable.values, metric, values, culprit, {})
                usable = replace(usable, values=encoding.unit_vectors(usable.values))
            usable, space = make_space(usable, metric, values, culprit)
            rows = usable.values
            if len(rows) < 3:
                raise InputError("The checks need at least three rows that it can use.")
            truth = _brute_force(space, _PAIRED, _PAIRED)
            report.checks.update(_properties(space, truth, rows))
            if report.passed and space.place:
                report.checks["place keeps the fit"] = _misplaced(space, rows)
            if report.passed:
                began = perf_counter()
                index = Dataset(usable, space, metric, culprit).index
                built = perf_counter() - began
                report.checks["agreement with brute force"] = _disagreement(index, space, rows)
                report.speed = _speed(index, float(np.quantile(truth, 0.02)), built)
    except InputError as error:
        report.checks[_RUNNING] = str(error)
    return report


def _made_up(metric: Metric, width: int) -> Array:
    """Make test rows with awkward values: zeros, both signs, several sizes and equal rows."""
    random = np.random.default_rng(0)
    shape = _ROWS, width
    numbers = (random.uniform(-8, 8, shape) * random.choice([0.1, 1, 10], (_ROWS, 1))).round(3)
    rows = np.where(random.random(shape) < 0.05, 0.0, numbers)
    if metric.takes == "distances":
        return np.asarray(np.abs(rows[:, :1] - rows[:, 0]))
    if metric.takes == "records":
        texts = [
            " ".join(random.choice(["acme", "acne", "été", "ltd", "12"], 3)) for _ in rows.flat
        ]
        return np.array(texts, object).reshape(shape)
    if metric.takes != "numbers":
        words = [
            "".join(random.choice(list("abcdé "), n)) + "s" for n in random.integers(9, size=_ROWS)
        ]
        rows = rows.astype(object)
        rows[:, -1] = words if metric.takes == "text" else random.choice(words[:4], _ROWS).tolist()
    rows[:200] = rows[random.integers(8, size=200)]
    return rows[:, -1] if metric.takes == "text" else rows


def _brute_force(space: Space, height: int, width: int) -> Floats:
    """The distances among the first rows, with no index and nothing compiled."""
    ours, theirs = copy(space.points[:height]), copy(space.points[:width])
    if isinstance(space, RowSpace):
        distance = space.distance
        return np.array([[float(distance(copy(a), copy(b))) for b in theirs] for a in ours])
    if isinstance(space, BlockSpace):
        matrix = np.asarray(space.distances(ours, theirs), np.float64)
        if matrix.shape != (wanted := (len(ours), len(theirs))):
            raise PluginError(f"It returned the shape {matrix.shape}, and not {wanted}.")
        return matrix
    return np.asarray(space.from_norm(_norms(space, height, width)), np.float64)


def _norms(space: NormSpace, height: int, width: int) -> Floats:
    points = np.asarray(space.points, np.float64).reshape(len(space.points), -1)
    return np.array([np.linalg.norm(points[:width] - a, space.p, axis=1) for a in points[:height]])


def _properties(space: Space, truth: Floats, rows: Array) -> Iterator[tuple[str, str]]:
    """Yield the name of each property of a distance, with a counter-example or ""."""

    def d(a: int, b: int) -> str:
        return f"d({describe_point(rows[a])}, {describe_point(rows[b])}) = {truth[a, b]:.9g}"

    def first(wrong: Flags, rest: Callable[[int, int], str] = lambda a, b: "") -> str:
        return next((d(a, b) + rest(a, b) for a, b in np.argwhere(wrong)), "")

    invalid = first(~(truth >= 0) | np.isinf(truth))
    yield "finite, non-negative values", invalid
    if invalid:
        return
    error = _ROUNDING * truth.max()
    yield "zero self-distance", first(np.eye(len(truth), dtype=bool) & (truth > error))
    yield "symmetry", first(abs(truth - truth.T) > error, lambda a, b: f", but {d(b, a)}")
    if isinstance(space, RowSpace) and space.triangle_inequality:
        detours = truth[:, None] + truth.T
        via = detours.argmin(axis=2)
        yield (
            "triangle inequality",
            first(
                truth > detours.min(axis=2) + error,
                lambda a, b: f", but {d(a, via[a, b])} and {d(via[a, b], b)}",
            ),
        )
    if isinstance(space, BlockSpace) and (bound := space.lower_bound):
        least = _norms(bound, _PAIRED, _PAIRED)
        yield (
            "lower bound",
            first(
                least > bound.to_norm(truth * SLACK),
                lambda a, b: f", but the bound has them {least[a, b]:.9g} apart",
            ),
        )
    if isinstance(space, NormSpace):
        norms = _norms(space, _PAIRED, _PAIRED)
        back = np.asarray(space.to_norm(truth))
        yield (
            "to_norm undoes from_norm",
            first(
                abs(space.from_norm(back) - truth) > error,
                lambda a, b: (
                    f" from the norm {norms[a, b]:.9g}, but to_norm gives {back[a, b]:.9g}"
                ),
            ),
        )


def _misplaced(space: Space, rows: Array) -> str:
    """Check that `place` maps some of the space's own rows onto their points.

    Returns a counter-example, or "" if the check passes.
    """
    count = min(_QUERIED, len(rows) // 2)
    whole = with_placed(space, read_only(rows[:count]), "It")
    old, new = whole.points[:count], whole.points[len(rows) :]
    matrix = _brute_force(replace(space, points=stacked(new, old)), 2 * count, 2 * count)
    gaps = matrix.diagonal(count)
    for row in np.flatnonzero(~(gaps <= _ROUNDING * matrix.max())):
        return f"it puts {describe_point(rows[row])} at {gaps[row]:.9g} from its own point"
    return ""


def _disagreement(index: Index, space: Space, rows: Array) -> str:
    """Return a pair on which the index and brute force disagree, or "" if there is none."""
    truth = _brute_force(space, _QUERIED, len(rows))
    error = _ROUNDING * truth.max()
    for radius in np.quantile(truth, [0.002, 0.02, 0.3]):
        pairs = joined(index.pairs_within(radius, index.points_by_row[:_QUERIED]))
        found = np.full(truth.shape, np.inf)
        found[index.rows[pairs.source], index.rows[pairs.target]] = pairs.distance
        wrong = np.where(found < np.inf, ~(abs(found - truth) <= error), ~(truth >= radius - error))
        for a, b in np.argwhere(wrong):
            answer = f"has {found[a, b]:.9g}" if found[a, b] < np.inf else "misses the pair"
            return (
                f"d({describe_point(rows[a])}, {describe_point(rows[b])}) = {truth[a, b]:.9g}, "
                f"but within {radius:.9g} the index {answer}"
            )
    return ""


def _speed(index: Index, radius: float, built: float) -> str:
    some = np.arange(min(len(index), _PAIRED))
    began = perf_counter()
    joined(index.pairs_within(radius, some))
    rate = len(some) / (perf_counter() - began)
    return (
        f"Speed: {built:.2g} s to index {len(index):,} rows, then {rate:,.0f} neighbourhoods "
        f"a second. {index.remark}"
    ).strip()
