"""Why a point is where it is, from a few questions to the index about that point alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context

import numpy as np

from densiscope.analysis.kdistance import reachers
from densiscope.api import EXCLUDED, NOISE, SLACK, Ints, ranked
from densiscope.pipeline import Dataset, Run

_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Explanation:
    """Rows are the table's. Whatever does not apply to the point or the algorithm is None.

    `neighbours` are the other rows within eps, nearest first. `count` includes the point, and is
    a weight if the run has weights. `claimed_by` is the nearest other core point of its cluster
    within eps, and `rivals` gives the same for each other cluster. `core_eps` and `join_eps` are
    where DBSCAN makes it a core point and puts it in a cluster: infinite if it never does.
    """

    run: Run
    row: int
    label: int
    role: str
    neighbours: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    count: float | None = None
    min_samples: int | None = None
    claimed_by: int | None = None
    rivals: Mapping[int, int] = field(default_factory=dict)
    core_eps: float | None = None
    join_eps: float | None = None
    extras: Mapping[str, float] = field(default_factory=dict)

    def sentences(self, name: Callable[[int], str]) -> list[str]:
        if self.role == "excluded":
            reason = next(why for why, rows in self.run.exclusions.items() if self.row in rows)
            return [f"{name(self.row)} was not clustered: {reason}."]
        role = "noise" if self.label == NOISE else f"a {self.role} point of cluster {self.label}"
        said = [f"{name(self.row)} is {role}."]
        if self.count is not None:
            said += [self._counted(), *self._reached(name), *self._thresholds()]
        if self.extras:
            values = (f"{key} {_shown(value)}" for key, value in self.extras.items())
            said.append(f"The algorithm also reports: {', '.join(values)}.")
        return said

    @property
    def _is_dbscan(self) -> bool:
        return self.run.settings.algorithm == "dbscan"

    def _counted(self) -> str:
        amount = f"{self.count:,.10g} point{'' if self.count == 1 else 's'}"
        if self.run.settings.weights:
            amount = f"a weight of {self.count:,.10g}"
        against = f", and MinPts is {self.min_samples:,}" if self.min_samples else ""
        said = f"It has {amount} within eps, itself included{against}."
        enough = (self.count or 0) * SLACK >= (self.min_samples or 0)
        if self.min_samples and enough != (self.role == "core"):
            said += " This algorithm does not choose its core points by that count alone."
        return said

    def _reached(self, name: Callable[[int], str]) -> list[str]:
        said = []
        if self.role == "border" and self.claimed_by is not None:
            said.append(f"The core point {name(self.claimed_by)} of that cluster is within eps.")
        elif self.role == "border":
            said.append("No core point of that cluster is within eps.")
        elif self.role == "noise" and not self.rivals:
            said.append("No core point is within eps.")
        if self.rivals:
            rivals = [f"cluster {label} through {name(row)}" for label, row in self.rivals.items()]
            more = f" and {len(rivals) - _MOST_NAMED} more" if len(rivals) > _MOST_NAMED else ""
            also = "" if self.role == "noise" else "also "
            listed = ", ".join(rivals[:_MOST_NAMED])
            said.append(f"It is {also}within eps of {listed}{more}. {self._tie_rule()}")
        return said

    def _tie_rule(self) -> str:
        if not self._is_dbscan:
            return "This algorithm's own rule decides; step through it to see how."
        return {
            "first": "The lowest-numbered cluster takes it.",
            "nearest": "The cluster of the nearest core point takes it.",
            "noise": "Border points are set to be noise.",
        }[str(self.run.settings.parameters["border"])]

    def _thresholds(self) -> list[str]:
        if self.core_eps is None or self.join_eps is None:
            return []
        if np.isinf(self.core_eps):
            return ["No eps would give it MinPts."]
        subject = "It is" if self._is_dbscan else "Under plain DBSCAN it would be"
        core = f"a core point from eps {_rounded_up(self.core_eps)}"
        if not self.core_eps:
            return [f"{subject} a core point at any eps."]
        if self.join_eps >= self.core_eps:
            return [f"{subject} {core}, and noise below that."]
        return [f"{subject} in a cluster from eps {_rounded_up(self.join_eps)}, and {core}."]


def explain_point(dataset: Dataset, run: Run, row: int) -> Explanation:
    labels, core, parameters = run.result.labels, run.result.core, run.settings.parameters
    label = int(labels[row])
    if label == EXCLUDED:
        return Explanation(run, row, label, "excluded")
    role = "noise" if label == NOISE else "core" if core[row] else "border"
    extras = {name: values[row].item() for name, values in run.result.extras.items()}
    if "eps" not in parameters:
        return Explanation(run, row, label, role, extras=extras)

    point = dataset.point_at(row)
    (pairs,) = dataset.index.pairs_within(float(parameters["eps"] or 0), np.array([point]))
    count = len(pairs.target) if dataset.weights is None else dataset.weights[pairs.target].sum()
    rows = dataset.table_rows(pairs.target)
    rows = rows[np.lexsort((rows, ranked(pairs.distance)))]
    rows = rows[rows != row]
    cores = rows[core[rows] & (labels[rows] > NOISE)]
    clusters, firsts = np.unique(labels[cores], return_index=True)
    rivals = dict(zip(clusters.tolist(), cores[firsts].tolist(), strict=True))
    claimed_by = rivals.pop(label, None)

    min_samples = int(parameters.get("min_samples") or 0) or None
    core_eps = join_eps = None
    if min_samples:
        _, costs, core_eps = reachers(dataset.index, dataset.weights, min_samples, point)
        cores_only = run.settings.algorithm == "dbscan" and parameters["border"] == "noise"
        join_eps = core_eps if cores_only else float(costs.min())
    facts = float(count), min_samples, claimed_by, rivals, core_eps, join_eps
    return Explanation(run, row, label, role, rows, *facts, extras)


def _shown(value: float) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else f"{value:.6g}"


def _rounded_up(eps: float) -> str:
    """Upward, so that the value does what the sentence says when it is typed in."""
    return f"{float(Context(6, ROUND_CEILING).create_decimal(eps / SLACK)):g}"
