"""Running an algorithm, and checking what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from densiscope.api import (
    EXCLUDED,
    NOISE,
    NONE,
    Algorithm,
    Floats,
    Hierarchy,
    Index,
    InputError,
    Ints,
    PluginError,
    Result,
    Value,
)
from densiscope.engine.checking import with_defaults
from densiscope.engine.dataset import Dataset
from densiscope.engine.reasons import Reason
from densiscope.engine.refinement import Refinement
from densiscope.engine.settings import Planning, Settings
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry


@dataclass(frozen=True, eq=False)
class Run:
    """A clustering result, with the full settings that reproduce it.

    `suggested` names the parameters whose values were suggested, and not chosen by the user.
    `reason` says why the suggestion prepared the rows as it did, or that it found no groups.
    `refinement` is None as long as `result` is the algorithm's own: `refine.chain` finishes a run.
    """

    settings: Settings
    result: Result
    exclusions: Mapping[str, Ints]
    suggested: tuple[str, ...]
    seconds: float
    remark: str = ""  # Why it was slow, if it was.
    gap_count: int = 0  # The rows that were excluded for a gap, or were filled.
    reason: Reason = field(default_factory=Reason)
    refinement: Refinement | None = None

    @property
    def own_result(self) -> Result:
        """The result as the algorithm gave it."""
        return self.refinement.own if self.refinement else self.result

    @property
    def excluded_count(self) -> int:
        return sum(map(len, self.exclusions.values()))

    @property
    def used_count(self) -> int:
        return len(self.result.labels) - self.excluded_count


def algorithm_arguments(
    algorithm: Algorithm, parameters: Mapping[str, object], weights: Floats | None
) -> dict[str, Any]:
    """The keywords for the algorithm's `run` and `steps`."""
    arguments: dict[str, Any] = with_defaults(algorithm.parameters, parameters)
    if algorithm.weighted:
        return arguments | {"weights": weights}
    if weights is not None:
        raise InputError(f"The algorithm {algorithm.name} does not take weights.")
    return arguments


def run_algorithm(
    algorithm: Algorithm,
    index: Index,
    parameters: Mapping[str, object],
    weights: Floats | None = None,
    culprit: str = "The algorithm",
) -> Result:
    """Run an algorithm and check its result, which is in the index's order."""
    with guarding(culprit):
        result = algorithm.run(index, **algorithm_arguments(algorithm, parameters, weights))
        if not isinstance(result, Result):
            raise PluginError(f"{culprit} must return a Result.")
        labels, core = np.asarray(result.labels), np.asarray(result.core, bool)
        extras = {str(name): np.asarray(values) for name, values in result.extras.items()}
    for name, values in {"labels": labels, "core": core, **extras}.items():
        if values.shape != (len(index),) or values.dtype.kind not in "biuf":
            raise PluginError(f"{culprit} must give one number a point in {name}.")
    if labels.dtype.kind not in "iu" or labels.min() < NOISE or labels.max() >= len(index):
        raise PluginError(f"{culprit} must label clusters 0, 1, ... and noise -1.")
    return Result(labels.astype(np.int32, copy=False), core, extras)


def run_settings(
    dataset: Dataset, settings: Settings, suggested: Mapping[str, Value], registry: Registry
) -> Run:
    """Cluster with the settings' values and the `suggested` ones.

    The result is the algorithm's own, in row order. `refine.chain` finishes it.
    """
    algorithm = registry.algorithms[settings.algorithm]
    declared = dataset.metric.parameters + algorithm.parameters
    given = {**settings.parameters, **suggested}
    parameters = with_defaults(declared, given)
    # Those of the transforms, and of the metric before a reduction, stay as they were given.
    parameters |= {name: value for name, value in given.items() if name not in parameters}
    began = perf_counter()
    culprit = registry.algorithms.culprit(algorithm.name)
    found = run_algorithm(algorithm, dataset.index, parameters, dataset.weights, culprit)
    extras = {
        name: dataset.to_rows(values, np.nan if values.dtype.kind == "f" else 0)
        for name, values in found.extras.items()
    }
    labels, core = dataset.to_rows(found.labels, EXCLUDED), dataset.to_rows(found.core, False)
    return Run(
        replace(
            settings,
            parameters={k: v for k, v in parameters.items() if v is not None},
            left_open=(),
            planning=Planning(settings.planning.parameters, settings.planning.note),
        ),
        Result(labels, core, extras),
        dataset.points.exclusions,
        tuple(suggested),
        perf_counter() - began,
        dataset.index.remark,
        dataset.points.gap_count,
    )


def refinement_of(dataset: Dataset, run: Run, registry: Registry) -> Refinement:
    """Return how a run's result came from its algorithm's.

    Projects of format 2 do not store that, so there the algorithm is run again.
    """
    if run.refinement or not run.settings.is_refined:
        return run.refinement or Refinement.none(run.result)
    own = run_settings(dataset, run.settings, {}, registry).result
    renumbering = Refinement.none(own).renumbering
    renumbering[own.labels] = run.result.labels
    return Refinement(own, renumbering, run.result.labels)


def find_hierarchy(dataset: Dataset, run: Run, registry: Registry) -> Hierarchy | None:
    """The tree behind a run, with its points in row order. None if the algorithm declares none."""
    algorithm = registry.algorithms[run.settings.algorithm]
    if algorithm.hierarchy is None:
        return None
    culprit = registry.algorithms.culprit(algorithm.name)
    arguments = algorithm_arguments(algorithm, run.settings.parameters, dataset.weights)
    with guarding(culprit):
        tree = algorithm.hierarchy(dataset.index, **arguments)
        if not (isinstance(tree, Hierarchy) and _is_well_formed(tree, len(dataset))):
            raise PluginError(
                f"{culprit} must return a Hierarchy with one entry a branch or a point in each "
                "array, and each branch after its parent."
            )
        if run.settings.is_refined:
            destinations = refinement_of(dataset, run, registry).destinations(run.result.labels)
            tree = replace(tree, labels=destinations[tree.labels])
        return replace(
            tree,
            last_branches=dataset.to_rows(tree.last_branches.astype(np.int32, copy=False), NONE),
            falls_out=dataset.to_rows(tree.falls_out.astype(np.float64, copy=False), np.nan),
            parameter=algorithm.branch_parameter or "",
        )


def _is_well_formed(tree: Hierarchy, points: int) -> bool:
    by_branch = tree.parents, tree.appears, tree.ends, tree.sizes, tree.stabilities, tree.labels
    return bool(
        all(each.shape == (len(tree),) for each in by_branch)
        and tree.last_branches.shape == tree.falls_out.shape == (points,)
        and 0 <= tree.last_branches.min() <= tree.last_branches.max() < len(tree)
        and tree.parents[0] == NONE < tree.parents[1:].min(initial=0)
        and (tree.parents < np.arange(len(tree))).all()
    )
