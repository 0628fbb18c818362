"""Turning the keywords of `densiscope.cluster` into settings."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from densiscope.engine.settings import SETTINGS, Settings
from densiscope.host.registry import Registry

_ALWAYS_SETTINGS = {"algorithm", "metric", "columns", "scale", "weights"}


def _parameter_names(keywords: Mapping[str, Any], base: Settings, registry: Registry) -> set[str]:
    """The names of the algorithm's and the metric's parameters, which no new setting may take."""
    plugins = (
        registry.algorithms[keywords.get("algorithm") or base.algorithm],
        registry.metrics[keywords.get("metric") or base.metric or Settings.metric],
    )
    return {each.name for plugin in plugins for each in plugin.parameters} - _ALWAYS_SETTINGS


def is_setting(name: str, keywords: Mapping[str, Any], registry: Registry) -> bool:
    """Whether one of some keywords is a setting, and not a plugin's parameter of the same name."""
    return name in SETTINGS and name not in _parameter_names(keywords, Settings(), registry)


def with_keywords(base: Settings, keywords: Mapping[str, Any], registry: Registry) -> Settings:
    """Return `base` with the values of some keywords, which are settings or else parameters."""
    of_plugins = _parameter_names(keywords, base, registry)
    values = {n: v for n, v in keywords.items() if n in SETTINGS and n not in of_plugins}
    parameters = {name: value for name, value in keywords.items() if name not in values}
    return with_parameters(with_settings(base, values, registry), parameters, registry)


def with_settings(base: Settings, values: Mapping[str, Any], registry: Registry) -> Settings:
    """Return `base` with some settings parsed and set. None or an empty text gives the default."""
    parsed = {}
    for name, value in values.items():
        setting, is_empty = SETTINGS[name], value is None or (isinstance(value, str) and not value)
        parsed[name] = setting.default if is_empty else setting.type.parse(name, value, registry)
    return replace(
        base.changed(parsed), left_open=tuple(n for n in base.left_open if n not in parsed)
    )


def with_parameters(base: Settings, values: Mapping[str, Any], registry: Registry) -> Settings:
    """Return `base` with more parameters. Each goes to the goal, to the plugins, or to both."""
    goal, of_plugins = registry.goals.get(base.find), _parameter_names({}, base, registry)
    of_goal = {each.name: each for each in goal.parameters} if goal else {}
    answers = {n: of_goal[n].parse(v) for n, v in values.items() if n in of_goal and v is not None}
    others = {
        n: v for n, v in values.items() if v is not None and (n in of_plugins or n not in of_goal)
    }
    return replace(
        base,
        parameters={**base.parameters, **others},
        planning=replace(base.planning, parameters={**base.planning.parameters, **answers}),
    )


def as_chosen(settings: Settings, names: Iterable[str]) -> Settings:
    """Record that the user gave these settings and all the parameters, so no goal alters them."""
    chosen = tuple(dict.fromkeys([*settings.planning.chosen, *names, *settings.parameters]))
    return replace(settings, planning=replace(settings.planning, chosen=chosen))
