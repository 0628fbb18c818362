"""The options of `densiscope cluster` that choose settings, alone or on top of a project's."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from densiscope.cli.reader_flags import assignments, reader_options
from densiscope.engine.checking import checked, declared_parameters
from densiscope.engine.keywords import as_chosen, with_parameters, with_settings
from densiscope.engine.setting_changes import (
    with_algorithm,
    with_metric,
    without_suggestible,
    without_transform_parameters,
)
from densiscope.engine.setting_types import Choice, PluginName
from densiscope.engine.settings import SETTINGS, UNCHOSEN, Settings
from densiscope.engine.shape_changes import for_other_key
from densiscope.goals.goal_changes import with_goal
from densiscope.goals.planning import goals_asked_for
from densiscope.host.registry import Registry
from densiscope.scripting.flags import PARAMETER_OPTIONS, flag_for


def configure(parser: argparse.ArgumentParser, registry: Registry) -> None:
    add = parser.add_argument_group("settings").add_argument
    add(
        "--like",
        type=Path,
        metavar="PROJECT",
        help="reuse the settings of a saved project; other options given here override them",
    )
    for name, text in PARAMETER_OPTIONS.items():
        add(flag_for(name), help=text)
    for name, setting in SETTINGS.items():
        kind, text = setting.type, setting.help.replace("%", "%%")
        metavar = "|".join(kind.offered(registry)) if isinstance(kind, Choice) else kind.metavar
        if name == "find":
            metavar = "|".join(goal.name for goal in registry.goals)
        if isinstance(kind, PluginName):
            text += " See: densiscope plugins list"
        action = "append" if kind.repeated_flag else "store"
        add(flag_for(name), dest=name, action=action, metavar=metavar, help=text)
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="set any other parameter of the goal, the algorithm or the metric",
    )


def settings_and_options(
    arguments: argparse.Namespace, registry: Registry, like: Settings | None, of_readers: set[str]
) -> tuple[Settings, dict[str, object]]:
    """Return the checked settings and the reader options. `of_readers` names the latter."""
    base = _fitted_to(like, arguments, registry) if like else UNCHOSEN
    given = _given(arguments)
    flags = {name: getattr(arguments, name) for name in PARAMETER_OPTIONS}
    parameters = {name: value for name, value in flags.items() if value is not None}
    options, chosen = reader_options(arguments), with_settings(base, given, registry)
    # A reader's new option must not take a name away from a metric or an algorithm.
    of_readers = of_readers - declared_parameters(chosen, registry).keys()
    for name, value in assignments(arguments.set).items():
        (options if name in of_readers else parameters)[name] = value
    settings = as_chosen(with_parameters(chosen, parameters, registry), given)
    # A goal may yet choose the algorithm that the parameters are for.
    has_goal = "find" in given or (settings.planning.is_due and goals_asked_for(settings, registry))
    return settings if has_goal else checked(settings, registry), options


def _fitted_to(like: Settings, arguments: argparse.Namespace, registry: Registry) -> Settings:
    """Return a project's settings without the parameters of anything that the flags replace."""
    if arguments.find not in (None, "", like.find):
        return with_goal(like, arguments.find)
    if arguments.per is not None and (arguments.per or None) != like.per:
        like = for_other_key(replace(like, per=None, summaries=()))
    if arguments.algorithm not in (None, "", like.algorithm):
        like = with_algorithm(like, arguments.algorithm, registry)
    if arguments.metric not in (None, "", like.metric):
        like = with_metric(like, arguments.metric, registry, [])
    if arguments.count:
        like = without_suggestible(like, registry)
    for name in ("scale", "reduce"):
        if getattr(arguments, name) not in (None, getattr(like, name)):
            like = without_transform_parameters(like, name, registry)
    return like


def _given(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings given as flags, other than parameters. An empty value resets one."""
    given: dict[str, Any] = {}
    for name, setting in SETTINGS.items():
        text = getattr(arguments, name)
        if isinstance(text, list):
            given[name] = tuple(setting.type.from_flag(each) for each in text if each)
        elif text:
            given[name] = setting.type.from_flag(text)
        elif text == "" and not isinstance(setting.type, PluginName):
            given[name] = setting.default
    if arguments.time == "":
        given.setdefault("time_eps", None)
    return given
