"""Taking a run on one row for each key back to the rows of the file."""

from dataclasses import replace

import numpy as np

from densiscope.api import EXCLUDED, Result
from densiscope.engine.run import Run
from densiscope.engine.sources import Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.phrases import counted
from densiscope.shape.shaping import Shaping


def summarising(source: Source, run: Run) -> Shaping | None:
    """Return the run's shaping if it has one row for each key, or else None."""
    if isinstance(source, Pipeline) and run.settings.per:
        return source.shaped(run.settings).shaping
    return None


def on_source_rows(shaping: Shaping | None, run: Run) -> Run:
    """Return the run with an entry for each source row, which is that of the row's key."""
    if not shaping or shaping.keys is None:
        return run
    result, spread = run.result, shaping.spread
    exclusions = dict(shaping.left_out)
    for reason, keys in run.exclusions.items():
        exclusions[reason] = np.flatnonzero(np.isin(shaping.keys, keys))
    extras = {
        name: spread(values, np.nan if values.dtype.kind == "f" else 0)
        for name, values in result.extras.items()
    }
    assigned = None if result.assigned is None else spread(result.assigned, False)
    labels, core = spread(result.labels, EXCLUDED), spread(result.core, False)
    is_there = set(run.settings.columns) <= shaping.derived.columns.keys()
    return replace(
        run,
        settings=run.settings if is_there else replace(run.settings, columns=()),
        result=Result(labels, core, extras, assigned=assigned),
        exclusions=exclusions,
        refinement=None,
    )


def on_keys(shaping: Shaping | None, result: Result) -> Result:
    """The inverse of `on_source_rows`, for a result."""
    if not shaping:
        return result
    extras = {name: shaping.gathered(values) for name, values in result.extras.items()}
    return Result(shaping.gathered(result.labels), shaping.gathered(result.core), extras)


def describe_summarising(shaping: Shaping) -> list[str]:
    """Sentences on how many rows became how many keys, and on the rows that were left out."""
    if shaping.keys is None:
        return []
    used = len(shaping.keys) - sum(map(len, shaping.left_out.values()))
    keys = counted(len(shaping.table), "row")
    return [
        f"{counted(used, 'row')} became {keys}, one for each {shaping.shape.per}.",
        *(
            f"{counted(len(rows), 'row')} left out: {why}."
            for why, rows in shaping.left_out.items()
        ),
    ]
