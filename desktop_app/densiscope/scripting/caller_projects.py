"""A caller's data or result as a project, for the window to open."""

from dataclasses import replace
from typing import Any

from densiscope.api import Column, InputError, Kind, Role, SparseRows, Table
from densiscope.describe.run_record import make_record
from densiscope.engine.array_tables import table_of, with_arrays
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.forking import require_usable_polars
from densiscope.host.registry import Registry
from densiscope.scripting.public_functions import AnyMetric, naming_allows_downloads, prepare
from densiscope.scripting.results import Clustering
from densiscope.storage.project import Project

_NAME = "Data from Python"
_COLUMN_NAMES = {"weights": "weight", "by": "group", "time": "time"}


@naming_allows_downloads
def project_for(
    points: Any, algorithm: str | None = None, metric: AnyMetric = None, **options: Any
) -> tuple[Project, Registry]:
    """The project for a result, or for the arguments of `cluster`, and the plugins it needs."""
    result = points if isinstance(points, Clustering) else None
    if result is None:
        source, settings = prepare(points, algorithm, metric, **options)
    elif algorithm or metric or options:
        raise InputError("A result has its own settings. To change them, pass its data.")
    else:
        source, settings = result.findings.source, result.findings.run.settings
    pipeline, settings = _as_table(source, settings)
    table = pipeline.shaping.source
    project = Project(
        table.file_name or _NAME,
        table,
        settings,
        name_column=table.column_with(Role.NAME),
        class_column=table.column_with(Role.CLASS),
    )
    if result is not None:
        run = replace(result.findings.run, settings=settings)
        record = replace(make_record(pipeline, settings, None, run), number=1, names=result.names)
        project = replace(project, records=[record], shown=record.number)
    return project, source.registry


def _as_table(source: Source, settings: Settings) -> tuple[Pipeline, Settings]:
    """The same rows and settings, with all that came as an array in a column of the table."""
    require_usable_polars()
    if isinstance(source, Pipeline):
        table = source.shaping.source
    else:
        is_matrix = source.registry.metrics[settings.metric].takes == "distances"
        table = _of_distances(source, settings) if is_matrix else table_of(source, settings)
        settings = replace(settings, columns=table.features)
    given = source.arrays
    arrays: dict[str, Any] = {
        "weights": given.weights,
        "by": given.group_keys(len(table)),
        "time": given.times,
    }
    for setting, values in arrays.items():
        if values is None:
            continue
        name = Table.unique_names([*table.cells.columns, _COLUMN_NAMES[setting]])[-1]
        table = with_arrays(table, {name: values})
        named: dict[str, Any] = {setting: name}
        settings = replace(settings, **named)
    pipeline = Pipeline(table, source.registry)
    return pipeline, pipeline.settle(settings)


def _of_distances(source: Source, settings: Settings) -> Table:
    import polars as pl

    matrix = source.rows(settings).values.matrix
    if isinstance(matrix, SparseRows):
        return replace(Table.from_sparse(matrix), is_distances=True)
    names = Table.unique_names([None] * len(matrix))
    return replace(
        Table.from_frame(pl.DataFrame(matrix, names, orient="row")),
        features=tuple(names),
        columns=dict.fromkeys(names, Column(Kind.NUMBER, Role.FEATURE)),
        is_distances=True,
    )
