"""Asking a goal for its plan, and filling in the settings that the user did not choose."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from densiscope.api import (
    Attempt,
    Flags,
    Floats,
    Goal,
    InputError,
    Inquiry,
    Ints,
    Parameter,
    Plan,
    PluginError,
    stage,
)
from densiscope.columns.column_choice import numbers_of, resolve
from densiscope.columns.units import amount_in_words, parse_in_unit
from densiscope.columns.values import texts_of
from densiscope.engine.checking import declared_parameters, with_defaults
from densiscope.engine.keywords import as_chosen, with_keywords, with_parameters, with_settings
from densiscope.engine.reasons import Verdict
from densiscope.engine.settings import PREPARATION, SETTINGS, UNCHOSEN, UNREDUCED, Settings
from densiscope.engine.sources import Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.expressions.parser import quoted
from densiscope.filter.row_filter import columns_in, conjuncts_of, joined, rows_where
from densiscope.goals.added_formulas import SHARED, with_goal_formulas, without_orphans
from densiscope.host.catalogue import Catalogue
from densiscope.host.downloads import DownloadNeededError
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry
from densiscope.prepare.groups_and_times import distinct, group_keys, numbered, times_of
from densiscope.shape.repeated_keys import repeated_key
from densiscope.suggest.suggester import run_with_suggestions

if TYPE_CHECKING:
    import polars as pl

_METHOD = ("algorithm", "columns", *PREPARATION)
"""The settings that say how to cluster. A user who gives one is not asking for a goal's advice."""
_FORMULA_USERS = (*SHARED, "where", "columns")
"""The settings of a plan that hold its formulas, or that cannot do without them."""


class TableInquiry(Inquiry):
    """What a goal may ask of a pipeline's table, under settings that no goal has filled in."""

    def __init__(self, pipeline: Pipeline, settings: Settings) -> None:
        self._pipeline, self._settings = pipeline, settings
        values = {name: getattr(settings, name) for name in SETTINGS} | dict(settings.parameters)
        self.table = pipeline.shaped(settings).table
        self._texts: dict[str, pl.Series] = {}
        self.given = {name: values[name] for name in settings.planning.chosen if name in values}
        # A goal looks columns up by their own names, which the user need not have spelt exactly.
        for setting, name in settings.side_columns().items():
            if setting in self.given:
                self.given = {**self.given, setting: resolve(self.table, [name])[0]}
        if self.given.get("columns"):
            self.given = {**self.given, "columns": resolve(self.table, settings.columns)}

    def numbers(self, name: str) -> Floats:
        return numbers_of(self.table, name).to_numpy()

    def texts(self, name: str) -> pl.Series:
        if name not in self._texts:
            self._texts[name] = texts_of(self.table, name)
        return self._texts[name].clone()

    def times(self, name: str) -> Floats:
        return times_of(self.table, name)

    def groups(self, name: str) -> Floats:
        return numbered(keys := group_keys(self.table, name), distinct(keys))

    def in_unit(self, name: str, given: str, unit: str) -> float:
        amount = Parameter(name, float, is_distance=True, above=0)
        return float(parse_in_unit(amount, given, unit) or 0)

    def quoted(self, name: str) -> str:
        return quoted(name)

    def part(self, rows: Ints) -> Inquiry:
        whole = self.table
        numbers = whole.numbers[rows] if whole.numbers.width else whole.numbers
        matrix = None if whole.matrix is None else whole.matrix[rows]
        table = replace(whole, cells=whole.cells[rows], numbers=numbers, matrix=matrix)
        # These rows have their shape already, and must not be derived or summarised again.
        where = "" if self._settings.per else self._settings.where
        settings = replace(self._settings, derive=(), where=where, per=None, summaries=())
        part = TableInquiry(Pipeline(table, self._pipeline.registry), settings)
        part.given = {**self.given, "where": where} if "where" in self.given else self.given
        return part

    def repeated_key(self) -> str | None:
        return repeated_key(self.table)

    def per(self, key: str) -> Inquiry:
        return TableInquiry(self._pipeline, as_chosen(replace(self._settings, per=key), ["per"]))

    def points(self, **settings: Any) -> Floats:
        settled = self._pipeline.settle(replace(self.filled_with(settings), reduce=UNREDUCED))
        points = self._pipeline.dataset(settled).points
        if not isinstance(points.values, np.ndarray) or points.values.dtype != np.float64:
            raise InputError(
                f"This goal needs a distance that compares numbers, and {settled.metric} does "
                "not. Choose another distance or another goal."
            )
        matrix = np.full((points.row_count, points.values.shape[1]), np.nan)
        matrix[points.usable_rows] = points.values
        return matrix

    def rows_where(self, condition: str) -> Flags:
        return rows_where(self.table, condition) if condition else np.ones(len(self.table), bool)

    def attempt(self, **settings: Any) -> Attempt:
        is_uncounted = "count" in settings and settings["count"] is None
        filled = self.filled_with(settings, meets_count=is_uncounted)
        run = run_with_suggestions(
            self._pipeline, replace(filled, count=None) if is_uncounted else filled
        )
        keywords = replace(run.settings, find=Settings.find, planning=Settings.planning).arguments
        return Attempt(run.result, keywords, run.reason.verdict != Verdict.NO_GROUPS)

    def filled_with(self, keywords: Mapping[str, Any], *, meets_count: bool = False) -> Settings:
        """Return the user's settings, with a goal's keywords for whatever the user did not give."""
        registry = self._pipeline.registry
        if registry.goals.is_built_in(self._settings.find):
            keywords = _naming_built_ins(keywords, registry)
        formulas = {name: value for name, value in keywords.items() if name in _FORMULA_USERS}
        goals = with_settings(UNCHOSEN, formulas, registry)
        asked = with_goal_formulas(self._settings, goals, self.table.columns)
        keywords = without_orphans(keywords, goals, asked)
        taken = {*self.given, *SHARED}
        if asked.count and not meets_count:  # The search for that count must be free to choose eps.
            name = self.given.get("algorithm") or keywords.get("algorithm") or asked.algorithm
            taken.add(registry.algorithms[name].deciding_parameter or "")
        offered = {name: value for name, value in keywords.items() if name not in taken}
        if "where" in taken:
            asked = replace(asked, where=self._both_filters(asked.where, goals.where))
        plain = replace(asked, find=Settings.find, planning=Settings.planning)
        filled = with_keywords(plain, offered, registry)
        intended = with_keywords(plain, keywords, registry)
        is_overruled = any(getattr(filled, name) != getattr(intended, name) for name in _METHOD)
        declared, has_method = declared_parameters(filled, registry), self.given.keys() & _METHOD
        # Under the user's own method, the goal's parameters may not exist, or have another unit.
        unfit = {
            name
            for name in offered.keys() & filled.parameters.keys()
            if (is_overruled and declared[name].is_distance if name in declared else has_method)
        }
        return replace(
            filled,
            find=asked.find,
            parameters={
                name: value for name, value in filled.parameters.items() if name not in unfit
            },
            planning=replace(
                asked.planning, is_due=False, filled=tuple(n for n in offered if n not in unfit)
            ),
        )

    def _both_filters(self, users: str, goals: str) -> str:
        """Return the user's filter with the goal's added, unless they test the same column."""
        tested = set(columns_in(self.table, users))
        if not (tested and goals) or tested & set(columns_in(self.table, goals)):
            return users
        return joined([*conjuncts_of(users), *conjuncts_of(goals)])


def _naming_built_ins(keywords: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """Return a built-in goal's keywords, which mean our items even if a plugin took their names."""
    catalogues: dict[str, Catalogue[Any]] = {
        "algorithm": registry.algorithms,
        "metric": registry.metrics,
        "scale": registry.transforms,
        "reduce": registry.transforms,
    }
    return {
        name: catalogues[name].built_in_name(value) if value and name in catalogues else value
        for name, value in keywords.items()
    }


def rated_goals(pipeline: Pipeline, settings: Settings = UNCHOSEN) -> list[tuple[float, Goal]]:
    """Every goal with how well it suits the table, from 0 to 1, the best first."""
    inquiry = TableInquiry(pipeline, settings)

    def rating(goal: Goal) -> float:
        with suppress(InputError):  # A faulty goal that nobody asked for must not stop the run.
            if (value := goal.suits(inquiry)) > 0:
                return min(value, 1)
        return 0

    rated = [(rating(goal), goal) for goal in pipeline.registry.goals]
    return sorted(rated, key=lambda each: -each[0])


def planned(source: Source, settings: Settings) -> Settings:
    """Return the settings with what their goal adds, if that is still to be done.

    With no goal named, it is the one that best suits the table, among those that have the given
    parameters. A bare array, and a user who has said how to cluster, get no goal but the default.
    """
    planning, registry = settings.planning, source.registry
    if not planning.is_due:
        return settings
    done = replace(settings, planning=replace(planning, is_due=False))
    if settings.find == Settings.find:
        done = replace(settings, planning=Settings.planning)
    is_named = "find" in planning.chosen or settings.find != Settings.find
    if is_named:
        goal = registry.goals[settings.find]
        if _says_everything(settings, source) or goal.name == Settings.find:
            return done
        if not isinstance(source, Pipeline):
            raise InputError(f"The goal {goal.name} needs a table or a data frame.")
        return _planned_by(goal, source, settings)
    if not isinstance(source, Pipeline) or set(_METHOD) & set(planning.chosen):
        return done
    if settings.parameters:
        owners = [goal.name for goal in goals_asked_for(settings, registry)]
        for rating, goal in rated_goals(source, settings) if owners else ():
            if rating > 0 and goal.name in owners:
                bare = replace(settings, find=goal.name, parameters={})
                answered = with_parameters(bare, settings.parameters, registry)
                return _planned_by(goal, source, answered)
        return done
    for rating, goal in rated_goals(source, settings):
        if goal.name == Settings.find or rating <= 0:
            break
        try:
            return _planned_by(goal, source, replace(settings, find=goal.name))
        except DownloadNeededError:
            raise  # Or else a file's goal would depend on which models this computer has.
        except InputError:
            continue  # The next best goal is better than a refusal to open the file.
    return done


def goals_asked_for(settings: Settings, registry: Registry) -> list[Goal]:
    """Return the goals that have all the given parameters, unless some other plugin has any."""
    names = settings.parameters.keys()
    if not names or names & declared_parameters(settings, registry).keys():
        return []
    return [goal for goal in registry.goals if names <= {each.name for each in goal.parameters}]


def _says_everything(settings: Settings, source: Source) -> bool:
    """Whether the settings are complete, as a result's own are. They then run just as they are."""
    deciding = source.registry.algorithms[settings.algorithm].deciding_parameter
    is_whole = {"algorithm", "metric", "columns"} <= set(settings.planning.chosen)
    return is_whole and deciding in (None, *settings.parameters)


def _planned_by(goal: Goal, pipeline: Pipeline, settings: Settings) -> Settings:
    if "columns" not in settings.planning.chosen:  # They were only the table's default ones.
        settings = replace(settings, columns=())
    settings = settings.with_open_reset()
    inquiry, culprit = TableInquiry(pipeline, settings), pipeline.registry.goals.culprit(goal.name)
    stage(f"Looking for {(goal.label or goal.name).lower()}")
    with guarding(culprit):
        plan = goal.plan(inquiry, **with_defaults(goal.parameters, settings.planning.parameters))
        if not (isinstance(plan, Plan) and isinstance(plan.settings, Mapping)):
            raise PluginError(f"{culprit} must return a Plan.")
        filled = inquiry.filled_with(plan.settings, meets_count=plan.meets_count)
        in_use = tuple((name, amount_in_words(*amount)) for name, amount in plan.in_use.items())
    return replace(filled, planning=replace(filled.planning, note=plan.note, in_use=in_use))
