"""How one change by the user carries over to the other settings."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from densiscope.api import MIN_SAMPLES, Algorithm, InputError, Table, Value
from densiscope.columns.column_choice import metric_by_roles, metric_for_words
from densiscope.columns.units import has_unit
from densiscope.engine.checking import declared_parameters, own_parameters, transforms_in
from densiscope.engine.run import Run
from densiscope.engine.setting_types import ColumnName
from densiscope.engine.settings import PREPARATION, SETTINGS, UNREDUCED, Settings
from densiscope.host.registry import Registry


def with_parameters(
    settings: Settings, values: Mapping[str, Value], shown: Run | None, registry: Registry
) -> Settings:
    """Return the settings with some parameters set. None resets one to default or suggested."""
    parameters = {**settings.parameters, **values}
    algorithm = registry.algorithms.get(settings.algorithm)
    deciding = (algorithm.deciding_parameter, algorithm.branch_parameter) if algorithm else ()
    ends_suggesting = any(values.get(name or "") is not None for name in deciding)
    if ends_suggesting and shown and shown.settings.algorithm == settings.algorithm:
        # The other suggested values stay, and do not jump to their defaults.
        parameters = {key: shown.settings.parameters[key] for key in shown.suggested} | parameters
    if ends_suggesting:  # The user's value now decides the number of clusters.
        settings = replace(settings, count=None)
    # A transform whose parameter the user has set is no longer the suggestion's to change.
    tuned = {
        name
        for name, transform in transforms_in(settings, registry).items()
        if any(each.name in values for each in own_parameters(transform, settings, registry))
    }
    return replace(
        settings,
        parameters={name: value for name, value in parameters.items() if value is not None},
        left_open=tuple(name for name in settings.left_open if name not in tuned),
    )


def without_suggestible(settings: Settings, registry: Registry) -> Settings:
    """Return the settings without the algorithm's numeric parameters, so these are suggested."""
    declared = registry.algorithms[settings.algorithm].parameters
    numbers = {parameter.name for parameter in declared if parameter.type in (int, float)}
    kept = {name: value for name, value in settings.parameters.items() if name not in numbers}
    return replace(settings, parameters=kept)


def _without_deciding(
    settings: Settings, suggested: Collection[str], registry: Registry
) -> Settings:
    """Return the settings without the parameters that a search for a count must be free to choose.

    Those are the deciding parameter, the distances and the `suggested` ones. Other values, such as
    a MinPts or a seed that the user chose, are kept.
    """
    algorithm = registry.algorithms[settings.algorithm]
    freed = {algorithm.deciding_parameter, *(p.name for p in algorithm.parameters if p.is_distance)}
    if algorithm.for_count:  # It has other values to vary, even if MinPts is the deciding one.
        freed.discard(MIN_SAMPLES.name)
    freed.update(suggested)
    kept = {name: value for name, value in settings.parameters.items() if name not in freed}
    return replace(settings, parameters=kept)


def with_algorithm(settings: Settings, name: str, registry: Registry) -> Settings:
    """Return the settings with another algorithm, and the values that it shares with the old one.

    A value that would end the suggesting only under the new algorithm is left to be suggested.
    """
    old, new = (registry.algorithms.get(each) for each in (settings.algorithm, name))
    parameters = dict(settings.parameters)
    if old and new and new.deciding_parameter != old.deciding_parameter:
        parameters.pop(new.deciding_parameter or "", None)
    if new and new is not old and new.deciding_parameter in parameters:
        settings = replace(settings, count=None)  # The shared value decides the number of clusters.
    if new and not new.has_radius:
        settings = replace(settings, time=None, time_eps=None)
    return _still_valid(replace(settings, algorithm=name, parameters=parameters), registry)


def comparable_algorithms(settings: Settings, registry: Registry) -> list[Algorithm]:
    """The other algorithms, the most similar first. With weights, only those that take them."""
    own = registry.algorithms.get(settings.algorithm)
    names = {parameter.name for parameter in own.parameters} if own else set()

    def likeness(other: Algorithm) -> list[int]:
        lists = other.main_parameters, other.parameters
        return [sum(parameter.name in names for parameter in each) for each in lists]

    metric = registry.metrics.get(settings.metric)
    has_coordinates = settings.reduce != UNREDUCED or bool(metric and metric.takes == "numbers")
    may_be_scan = len(settings.columns) == 3 and settings.reduce == UNREDUCED and not settings.time
    others = [
        each
        for each in registry.algorithms
        if each is not own and (each.weighted or not settings.weights)
        if each.has_radius or not settings.time
        if has_coordinates or not each.needs_coordinates
        if settings.time or not each.needs_times
        if may_be_scan or not each.needs_heights
    ]
    return sorted(others, key=likeness, reverse=True)


def without_branches(settings: Settings, registry: Registry) -> Settings:
    """Return the settings without any branches that were kept by hand."""
    algorithm = registry.algorithms.get(settings.algorithm)
    name = algorithm.branch_parameter if algorithm else None
    return replace(settings, parameters={k: v for k, v in settings.parameters.items() if k != name})


def without_stale_branches(old: Settings, new: Settings, registry: Registry) -> Settings:
    """Return `new` without hand-picked branches if another setting, and so the tree, changed."""
    algorithm = registry.algorithms.get(new.algorithm)
    name = (algorithm and algorithm.branch_parameter) or ""
    is_stale = new != old and new.parameters.get(name) == old.parameters.get(name)
    return without_branches(new, registry) if is_stale else new


def with_preparation(settings: Settings, name: str, value: str, registry: Registry) -> Settings:
    """Choose `scale` or `reduce`, or with "" leave that or the metric open to the suggestion.

    Distances that were given are dropped when they lose their meaning.
    """
    left_open = tuple(
        each for each in PREPARATION if (not value if each == name else each in settings.left_open)
    )
    if value != getattr(settings, name):
        settings = without_transform_parameters(settings, name, registry)
    if not value:
        return replace(without_suggestible(settings, registry), left_open=left_open)
    changed = replace(settings.changed({name: value}), left_open=left_open)
    algorithm = registry.algorithms.get(settings.algorithm)
    if changed.reduce == settings.reduce or not algorithm:
        return changed
    distances = {each.name for each in algorithm.parameters if each.is_distance}
    return replace(
        changed, parameters={k: v for k, v in settings.parameters.items() if k not in distances}
    )


def without_transform_parameters(settings: Settings, name: str, registry: Registry) -> Settings:
    """Return the settings without the parameters of the transform under `scale` or `reduce`."""
    transform = transforms_in(settings, registry).get(name)
    own = {each.name for each in own_parameters(transform, settings, registry)} if transform else ()
    return replace(
        settings, parameters={n: v for n, v in settings.parameters.items() if n not in own}
    )


def with_setting(
    settings: Settings,
    name: str,
    value: Any,
    table: Table,
    registry: Registry,
    suggested: Collection[str] = (),
) -> Settings:
    """Return the settings with one declared setting changed, and with what follows from that.

    `suggested` names the parameters whose values came from a suggestion, and not from the user.
    """
    setting = SETTINGS[name]
    if setting.may_be_suggested:
        return with_preparation(settings, name, value, registry)
    changed = settings.changed({name: value})
    if setting.replaces_parameters and value and settings.algorithm in registry.algorithms:
        changed = _without_deciding(without_branches(changed, registry), suggested, registry)
    if setting.follow:
        changed = setting.follow(changed, table)
    if isinstance(setting.type, ColumnName):  # That column is then not one to cluster on.
        columns = tuple(each for each in settings.columns if each != value)
        changed = replace(changed, columns=columns or settings.columns)
    return changed


def with_columns(
    settings: Settings, columns: tuple[str, ...], before: Table, after: Table, registry: Registry
) -> Settings:
    """Change the columns. The metric follows when they become, or cease to be, a position.

    `before` and `after` are the table as it was read until now, and as it is read from now on.
    """

    def metric_for(table: Table, names: tuple[str, ...]) -> str:
        metric = metric_by_roles(table, names, registry) or metric_for_words(table, names, registry)
        return metric.name if metric else Settings.metric

    old, new = metric_for(before, settings.columns), metric_for(after, columns)
    if settings.metric == old != new:
        settings = with_metric(settings, new, registry, [])
    return replace(settings, columns=columns)


def with_metric(
    settings: Settings, name: str, registry: Registry, past: list[Settings]
) -> Settings:
    """Return the settings with another metric.

    If it takes other columns or has another unit, the columns and the distance parameters are taken
    from the latest suitable settings in `past`, or else cleared.
    """
    metrics = registry.metrics
    new, old = metrics[name], metrics.get(settings.metric)
    changed = replace(settings, metric=name)
    known = [(each, metrics[each.metric]) for each in past if each.metric in metrics]
    if not old or (old.takes, old.columns) != (new.takes, new.columns):
        fitting = [s for s, m in known if (m.takes, m.columns) == (new.takes, new.columns)]
        last = fitting[-1] if fitting else Settings()
        changed = replace(
            changed, columns=last.columns, scale=last.scale, reduce=last.reduce, gaps=last.gaps
        )
    if (not old or old.unit != new.unit) and settings.algorithm in registry.algorithms:
        declared = registry.algorithms[settings.algorithm].parameters
        distances = {parameter.name for parameter in declared if parameter.is_distance}
        alike = [each for each, metric in known if metric.unit == new.unit]
        earlier = alike[-1].parameters if alike else {}
        kept = {key: value for key, value in settings.parameters.items() if key not in distances}
        changed = replace(
            changed, parameters=kept | {k: earlier[k] for k in distances & earlier.keys()}
        )
    return _still_valid(changed, registry)


def _still_valid(settings: Settings, registry: Registry) -> Settings:
    """Return the settings without the parameters that are no longer declared or valid."""
    if settings.metric not in registry.metrics or settings.algorithm not in registry.algorithms:
        return settings
    kept = {}
    for parameter in declared_parameters(settings, registry).values():
        if parameter.name in settings.parameters:
            value = settings.parameters[parameter.name]
            waits_for_table = parameter.is_distance and has_unit(value)
            with suppress(InputError):
                kept[parameter.name] = value if waits_for_table else parameter.parse(value)
    return replace(settings, parameters=kept)
