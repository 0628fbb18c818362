"""The options of `densiscope cluster` that choose settings, alone or on top of a project's."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from densiscope.cli.options import assignments, column_names, reader_options
from densiscope.engine.settings import UNCHOSEN, Settings, checked
from densiscope.host.registry import Registry
from densiscope.pipeline.edits import with_algorithm, with_metric
from densiscope.scripting.flags import PARAMETER_OPTIONS, flag_for


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("settings").add_argument
    add(
        "--like",
        type=Path,
        metavar="PROJECT",
        help="those of the run that a project shows, but for any that are given here",
    )
    add("--algorithm", metavar="A", help="dbscan unless named; see: densiscope plugins list")
    add(
        "--metric",
        metavar="M",
        help="euclidean, or haversine for latitude and longitude, unless named",
    )
    for name, text in PARAMETER_OPTIONS.items():
        add(flag_for(name), help=text)
    add("--columns", metavar="a,b", help="by name, or by position from 1")
    add("--scale", help="none, standard, minmax, robust, log or a plugin's")
    add("--reduce", help="none, pca, umap or a plugin's; distances are then the embedding's")
    add("--gaps", metavar="exclude|fill", help="exclude their rows, or fill them with usual values")
    add("--by", metavar="COLUMN", help="cluster each category, or each day, by itself")
    add("--time", metavar="COLUMN", help="neighbours must also be near in this column")
    add("--time-eps", metavar="7d", help="how near in time")
    add("--where", metavar="SQL", help="only the rows that meet this: \"kind = 'a'\"")
    add("--least-size", metavar="N", help="a smaller cluster becomes noise")
    add("--weights", metavar="COLUMN", help="each row counts this much toward MinPts")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="any other parameter")


def settings_and_options(
    arguments: argparse.Namespace, registry: Registry, like: Settings | None, of_readers: set[str]
) -> tuple[Settings, dict[str, object]]:
    """The checked settings, and the options for the readers, which have the names `of_readers`."""
    chosen = (
        registry.metrics[arguments.metric or (like or UNCHOSEN).metric or Settings.metric],
        registry.algorithms[arguments.algorithm or (like or UNCHOSEN).algorithm],
    )
    flags = {name: getattr(arguments, name) for name in PARAMETER_OPTIONS}
    parameters = {name: value for name, value in flags.items() if value is not None}
    options = reader_options(arguments)
    # A reader's new option must not take a name away from a metric or an algorithm.
    of_readers = of_readers - {each.name for item in chosen for each in item.parameters}
    for name, value in assignments(arguments.set).items():
        (options if name in of_readers else parameters)[name] = value
    base = _fitted_to(like, arguments, registry) if like else UNCHOSEN
    given = _given(arguments)
    settings = replace(
        base,
        **given,
        parameters={**base.parameters, **parameters},
        left_open=tuple(name for name in base.left_open if name not in given),
    )
    return checked(settings, registry), options


def _fitted_to(like: Settings, arguments: argparse.Namespace, registry: Registry) -> Settings:
    """A project's settings, less the values that mean nothing to another algorithm or metric."""
    if arguments.algorithm not in (None, "", like.algorithm):
        like = with_algorithm(like, arguments.algorithm, registry)
    if arguments.metric not in (None, "", like.metric):
        like = with_metric(like, arguments.metric, registry, [])
    return like


def _given(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings that were given, but for parameters. An empty text takes one away."""
    flags = vars(arguments)
    given = {n: flags[n] for n in ("algorithm", "metric", "scale", "reduce", "gaps") if flags[n]}
    for name in ("weights", "by", "time", "time_eps", "least_size", "where"):
        if flags[name] is not None:
            given[name] = flags[name] or getattr(Settings, name)
    if arguments.where:
        given["where"] = arguments.where.strip()
    if arguments.time == "":
        given.setdefault("time_eps", None)
    if arguments.columns is not None:
        given["columns"] = column_names(arguments.columns)
    return given
