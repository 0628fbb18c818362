"""Checking settings against the plugins that they name, and finding those plugins' parameters."""

from collections.abc import Mapping
from dataclasses import replace

from densiscope.api import InputError, Parameter, Transform, Value
from densiscope.columns.units import has_unit, parse_in_unit
from densiscope.engine.settings import SETTINGS, UNREDUCED, UNSCALED, Settings
from densiscope.host.registry import Registry


def checked(settings: Settings, registry: Registry, unit: str | None = None) -> Settings:
    """Return the settings with every value parsed. A bad name or value raises `InputError`.

    A distance such as "2 km" is converted to `unit`, or stays as it is while that is None.
    """
    metric = registry.metrics[settings.metric or Settings.metric]
    algorithm = registry.algorithms[settings.algorithm]
    used = settings.in_use().items()
    settings = settings.changed(
        {n: SETTINGS[n].type.parse(n, value, registry) for n, value in used}
    )
    if shared := {p.name for p in metric.parameters} & {p.name for p in algorithm.parameters}:
        raise InputError(
            f"{metric.name} and {algorithm.name} cannot be used together: "
            f"both have a parameter named {min(shared)}."
        )
    declared = declared_parameters(settings, registry)
    if unknown := sorted(settings.parameters.keys() - declared.keys()):
        owners = (t for t in registry.transforms if unknown[0] in (p.name for p in t.parameters))
        hint = "".join(
            f" To use that parameter of {each.name}, set {'reduce' if each.reduces else 'scale'} "
            f"to {each.name}."
            for each in owners
        )
        hint += "".join(
            f" To use that parameter of the goal {goal.name}, set find to {goal.name}."
            for goal in registry.goals
            if unknown[0] in (p.name for p in goal.parameters)
        )
        raise InputError(
            f"{algorithm.name} with {metric.name} has no parameter {unknown[0]!r}. "
            f"It has: {', '.join(declared)}.{hint}"
        )
    parameters = {
        name: str(value)
        if unit is None and declared[name].is_distance and has_unit(value)
        else parse_in_unit(declared[name], value, unit or "")
        for name, value in settings.parameters.items()
        if value is not None
    }
    return replace(settings, parameters=parameters)


def declared_parameters(settings: Settings, registry: Registry) -> dict[str, Parameter]:
    """The parameters of the algorithm, the metric and the transforms that are there, by name.

    If two have a parameter of one name, it belongs to the first in that order.
    """
    plugins = (
        registry.algorithms.get(settings.algorithm),
        registry.metrics.get(settings.metric or Settings.metric),
        *transforms_in(settings, registry).values(),
    )
    declared: dict[str, Parameter] = {}
    for plugin in plugins:
        for parameter in plugin.parameters if plugin else ():
            declared.setdefault(parameter.name, parameter)
    return declared


def transforms_in(settings: Settings, registry: Registry) -> dict[str, Transform]:
    """The transforms that the settings use and the registry has, under "scale" and "reduce"."""
    names = {"scale": settings.scale, "reduce": settings.reduce}
    found = {setting: registry.transforms.get(name) for setting, name in names.items()}
    return {setting: transform for setting, transform in found.items() if transform}


def own_parameters(
    transform: Transform, settings: Settings, registry: Registry
) -> tuple[Parameter, ...]:
    """The transform's parameters, less any whose name another plugin in the settings has taken."""
    declared = declared_parameters(settings, registry)
    return tuple(each for each in transform.parameters if declared.get(each.name) is each)


def transform_arguments(
    transform: Transform, settings: Settings, registry: Registry
) -> dict[str, Value]:
    """The keywords for a transform's `fit` or `embed`."""
    own = {each.name for each in own_parameters(transform, settings, registry)}
    return with_defaults(
        transform.parameters, {n: v for n, v in settings.parameters.items() if n in own}
    )


def with_defaults(declared: tuple[Parameter, ...], given: Mapping[str, object]) -> dict[str, Value]:
    """Return the given value or the default for each declared parameter."""
    return {parameter.name: parameter.parse(given.get(parameter.name)) for parameter in declared}


def missing_plugins(settings: Settings, registry: Registry) -> list[str]:
    """Return a phrase for each metric, algorithm or transform in the settings that is missing."""
    is_there = {
        f"the metric “{settings.metric}”": not settings.metric
        or settings.metric in registry.metrics,
        f"the algorithm “{settings.algorithm}”": settings.algorithm in registry.algorithms,
    }
    for name in (settings.scale, settings.reduce):
        is_there[f"the transform “{name}”"] = (
            name in (UNSCALED, UNREDUCED) or name in registry.transforms
        )
    return [phrase for phrase in is_there if not is_there[phrase]]
