"""Runs, rows and settings in words, for the window and the command line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Ints, Parameter, Result, Table, Value, readable
from densiscope.columns.units import Units, amount_in_words
from densiscope.columns.values import shown_cells
from densiscope.describe.row_roles import ROLES, role_codes
from densiscope.engine.checking import declared_parameters
from densiscope.engine.run import Run
from densiscope.engine.settings import UNREDUCED, Settings, Situation
from densiscope.engine.sources import Source
from densiscope.host.phrases import counted, share
from densiscope.host.registry import Registry

_MOST_REASONS = 3
_LONGEST_CELL = 600
_LONGEST_FILTER = 60
_UNKNOWN_UNITS = Units()


def describe_text_model(source: Source, settings: Settings) -> Iterator[str]:
    """A sentence that names the model, if the texts were compared by meaning."""
    if source.registry.metrics[settings.metric].encoder:
        encoding = source.dataset(replace(settings, reduce=UNREDUCED)).points.recipe.encoding
        assert encoding
        model = encoding.model
        title = f"{model.label} ({model.name})" if model.label else f"the model {model.name}"
        yield f"The texts were compared by meaning, using {title}."


def describe_outcome(run: Run) -> str:
    """The command line's summary: the counts of points, clusters and noise, and the time."""
    used, excluded = run.used_count, run.excluded_count
    noise = np.count_nonzero(run.result.labels == NOISE)
    assigned = 0 if run.result.assigned is None else np.count_nonzero(run.result.assigned)
    edits = len(run.refinement.edited) if run.refinement else 0
    parts = [
        counted(used, "point"),
        counted(run.result.cluster_count, "cluster"),
        f"{noise:,} noise ({share(int(noise), used)})",
        *([f"{assigned:,} assigned"] if assigned else []),
        *([f"{excluded:,} excluded"] if excluded else []),
        *([f"{counted(edits, 'edit')} by hand"] if edits else []),
        _time_taken(run),
    ]
    return ", ".join(parts)


def outcome_sentences(run: Run, registry: Registry) -> Iterator[str]:
    """The same counts in the words of the run's goal, for a reader who knows no jargon."""
    noun, used, result = cluster_noun(run.settings, registry), run.used_count, run.result
    found = counted(result.cluster_count, noun)
    yield f"Found {found} among {counted(used, 'row')}, in {_time_taken(run)}."
    if noise := int(np.count_nonzero(result.labels == NOISE)):
        yield f"In no {noun}: {counted(noise, 'row')} ({share(noise, used)})."
    if result.assigned is not None and (assigned := int(np.count_nonzero(result.assigned))):
        yield f"Put in the nearest {noun}: {counted(assigned, 'row')}."
    if run.excluded_count:
        yield f"Excluded: {counted(run.excluded_count, 'more row')}."
    if run.refinement and (edits := len(run.refinement.edited)):
        yield f"Changed by hand: {counted(edits, 'edit')}."


def cluster_noun(settings: Settings, registry: Registry) -> str:
    """What the settings' goal calls a cluster, such as "hotspot"."""
    goal = registry.goals.get(settings.find)
    return goal.cluster_noun if goal else "cluster"


def _time_taken(run: Run) -> str:
    return f"{run.seconds:.2f} s" if run.seconds >= 0.01 else "under 0.01 s"


def describe_exclusions(run: Run) -> Iterator[str]:
    """A line for each reason that rows were excluded, or one line if the reasons are many."""
    reasons = dict(run.exclusions)
    if len(reasons) > _MOST_REASONS:
        summary = f"{next(iter(reasons))}, or for one of {len(reasons) - 1} other reasons"
        reasons = {summary: np.sort(np.concatenate(list(reasons.values())))}
    for reason, rows in reasons.items():
        numbers = first_row_numbers(rows, 5)
        yield f"Excluded {counted(len(rows), 'row')} ({numbers}) because {reason}."


def first_row_numbers(rows: Ints, most: int) -> str:
    return ", ".join(str(row + 1) for row in rows[:most]) + (", …" if len(rows) > most else "")


def row_name(table: Table, columns: tuple[str, ...], name_column: str | None, row: int) -> str:
    """What to call a row: its name, or its position if all are as short as (3,7), or its number."""
    if name_column and (name := table.cells[name_column][row]) is not None:
        return f"“{name!s:.40}{'…' if len(str(name)) > 40 else ''}”"
    if 0 < len(columns) <= 2 and set(columns) <= set(table.numbers.columns):
        positions = table.numbers[list(columns)]
        values, first = positions.row(row), np.nan_to_num(positions.head(100).to_numpy())
        if None not in values and (np.abs(first) < 1000).all() and (first.round(1) == first).all():
            texts = [readable(value, 15) for value in values]
            return f"({(',' if max(map(len, texts)) < 3 else ', ').join(texts)})"
    return f"row {row + 1:,}"


def describe_row(table: Table, result: Result | None, row: int, columns: Sequence[str]) -> str:
    """Lines with a row's number and result, and its cells in some columns."""
    heading = f"Row {row + 1:,}"
    lines = [f"{name}: {_cell(table, name, row)}" for name in columns]
    if result:
        label, role = int(result.labels[row]), ROLES[role_codes(result, np.array([row]))[0]]
        heading += {NOISE: ": noise", EXCLUDED: ": excluded"}.get(
            label, f": cluster {label}, {role}"
        )
        for name, values in result.extras.items():
            if values.dtype == bool:
                heading += f", {name}" if values[row] else ""
            else:
                is_float = values.dtype.kind == "f"
                value = readable(values[row]) if is_float else values[row]
                lines.append(f"{name.replace('_', ' ')}: {value}")
    return "\n".join([heading, *lines])


def _cell(table: Table, name: str, row: int) -> str:
    cell = shown_cells(table, name)[row]
    text = "" if cell is None else " ".join(f"{cell!s:.{2 * _LONGEST_CELL}}".split())
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def describe_filter(where: str) -> str:
    return where if len(where) <= _LONGEST_FILTER else f"{where[:_LONGEST_FILTER]}…"


def _value_in_words(parameter: Parameter, value: Value, units: Units) -> str:
    unit = units.time if parameter.is_duration else parameter.unit
    unit = units.distance if parameter.is_distance else unit
    if unit and isinstance(value, int | float):
        return amount_in_words(value, unit)
    return parameter.describe(value)


def describe_settings(
    settings: Settings, registry: Registry, units: Units = _UNKNOWN_UNITS, *, in_full: bool = False
) -> str:
    """The algorithm and its main values, or `in_full` also the metric and every other value."""
    algorithm = registry.algorithms.get(settings.algorithm)
    metric = registry.metrics.get(settings.metric)
    declared = declared_parameters(settings, registry)
    main = {each.name for each in algorithm.main_parameters} if algorithm else set()
    parts = [algorithm.label or algorithm.name if algorithm else settings.algorithm]
    if in_full:
        parts.append(metric.label or metric.name if metric else settings.metric)
    for name, value in settings.parameters.items():
        parameter = declared.get(name, Parameter(name, str))
        if algorithm and name == algorithm.branch_parameter:
            parts.append("branches kept by hand")
        elif name in main or (in_full and value != parameter.default) or not algorithm:
            is_number = parameter.type in (int, float)
            shown = _value_in_words(parameter, value, units)
            parts.append(f"{parameter.title}{' ' if is_number else ': '}{shown}")
    situation = Situation(settings, registry, time_unit=units.time)
    return ", ".join([*parts, *(situation.phrases() if in_full else ())])
