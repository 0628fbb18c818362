"""The one name that all the records of a group should have, under a goal that gives such names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import NOISE, PluginError, Table
from densiscope.engine.run import Run
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry

if TYPE_CHECKING:
    import polars as pl


def canonical_names(
    table: Table,
    run: Run,
    registry: Registry,
    names: Mapping[int, str] | None = None,
    model: tuple[Table, Run] | None = None,
) -> pl.Series | None:
    """Return each row's canonical name, or None if the run's goal gives none.

    The user's `names` for clusters come first. If the rows were labelled by an earlier run, `model`
    is that run with its table, and a row that matches a group gets the name that it has there.
    """
    import polars as pl

    goal, labels = registry.goals.get(run.settings.find), run.result.labels
    if not (goal and goal.canonical and run.settings.columns):
        return None
    with guarding(culprit := registry.goals.culprit(goal.name)):
        found = goal.canonical(table, run.settings.columns, labels)
    if not isinstance(found, pl.Series) or len(found) != len(labels):
        raise PluginError(f"{culprit} must give a canonical name for each row.")
    given = dict(names or {})
    if model and (earlier := names_of_groups(*model, registry)) is not None:
        given = dict(enumerate(earlier)) | given
    given = {cluster: name for cluster, name in given.items() if cluster > NOISE}
    if not given:
        return found
    return pl.Series(labels).replace_strict(given, default=found, return_dtype=pl.String)


def names_of_groups(table: Table, run: Run, registry: Registry) -> pl.Series | None:
    """Return each cluster's canonical name, or None if the run's goal gives none."""
    if (names := canonical_names(table, run, registry)) is None:
        return None
    clusters, firsts = np.unique(run.result.labels, return_index=True)
    return names.cast(str).gather(firsts[clusters > NOISE])
