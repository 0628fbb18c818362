"""Loads and checks plugins. One that fails is listed with its error and left out."""

import sys
from contextlib import redirect_stdout
from copy import copy
from functools import cache
from inspect import isroutine
from types import ModuleType
from typing import Any

import pluggy

from densiscope.api import (
    API_VERSION,
    Algorithm,
    Goal,
    InputError,
    Metric,
    PluginError,
    Reader,
    Transform,
    Writer,
    hooks,
)
from densiscope.host.catalogue import Catalogue
from densiscope.host.discovery import Plugin, find_plugins, working_folder_off_the_path
from densiscope.host.guards import guarding
from densiscope.host.passed import PassedMetric, as_metric

_HOOKS = [name for name in vars(hooks) if name.startswith("densiscope_")]


class Registry:
    """Loads the plugins, and holds a catalogue of each kind of item that they provide.

    To reload the plugins, make a new registry.
    """

    def __init__(self, *, third_party: bool = True) -> None:
        self.third_party = third_party
        self.metrics = Catalogue(Metric)
        self.algorithms = Catalogue(Algorithm)
        self.goals = Catalogue(Goal)
        self.readers = Catalogue(Reader)
        self.transforms = Catalogue(Transform)
        self.writers = Catalogue(Writer)
        self.plugins: list[Plugin] = []
        self.passed: dict[str, PassedMetric] = {}  # What `with_metric` was given, by its name here.
        with working_folder_off_the_path():
            for plugin in find_plugins():
                if third_party or plugin.is_built_in:
                    self.add(plugin)

    @property
    def catalogues(self) -> tuple[Catalogue[Any], ...]:
        return (
            self.metrics,
            self.algorithms,
            self.goals,
            self.readers,
            self.transforms,
            self.writers,
        )

    def with_metric(self, passed: PassedMetric, points: Any = None) -> tuple["Registry", str]:
        """Return a copy of the registry with a caller's own metric added, and its name."""
        wider = copy(self)
        wider.metrics, name = self.metrics.with_passed(as_metric(passed, points))
        wider.passed = self.passed | {name: passed}
        return wider, name

    def describe_failures(self) -> str:
        """A sentence or two on each plugin that was not loaded."""
        failed = (plugin for plugin in self.plugins if plugin.error)
        return " ".join(f"The plugin “{each.name}” was not loaded. {each.error}" for each in failed)

    def add(self, plugin: Plugin) -> None:
        self.plugins.append(plugin)
        if not plugin.enabled:
            return
        try:
            # What a plugin prints must not end up in a table on standard output.
            with guarding("It"), redirect_stdout(sys.stderr):
                self._register(plugin)
        except (InputError, MemoryError) as error:
            plugin.error = str(error) or "It ran out of memory."

    def _register(self, plugin: Plugin) -> None:
        module = plugin.load()
        plugin.version = plugin.version or str(getattr(module, "__version__", ""))
        wanted = getattr(module, "DENSISCOPE_API", API_VERSION)
        if wanted != API_VERSION:
            raise PluginError(f"It needs plugin API {wanted!r}, and this is API {API_VERSION}.")
        _check_hooks(module)
        # A manager for each plugin, because one hook that raises would abort a shared call.
        manager = pluggy.PluginManager("densiscope")
        manager.add_hookspecs(_hooks_of(hooks))
        manager.register(_hooks_of(module), plugin.name)
        offers = []
        for catalogue in self.catalogues:
            answers = getattr(manager.hook, f"densiscope_{catalogue.kind}s")()
            if not all(isinstance(answer, list | tuple) for answer in answers):
                raise PluginError(f"Its densiscope_{catalogue.kind}s must return a list.")
            items = [item for answer in answers for item in answer]
            catalogue.check(items)
            offers.append((catalogue, items))
        if not any(items for _, items in offers):
            raise PluginError(f"It provides nothing. The hooks are {', '.join(_HOOKS)}.")
        for catalogue, items in offers:
            catalogue.add(items, plugin)


def _hooks_of(module: object) -> ModuleType:
    """A module with nothing but the hooks, since pluggy is slow to inspect each name."""
    bare = ModuleType(getattr(module, "__name__", "plugin"))
    vars(bare).update({name: getattr(module, name) for name in _HOOKS if hasattr(module, name)})
    return bare


def _check_hooks(module: object) -> None:
    for name in dir(module):
        value = getattr(module, name)
        marked = isroutine(value) and hasattr(value, "densiscope_impl")
        if marked or (name.startswith("densiscope_") and isroutine(value)):
            if name not in _HOOKS:
                raise PluginError(f"{name} is not a hook. The hooks are {', '.join(_HOOKS)}.")
            if not marked:
                raise PluginError(f"Its hook {name} is not marked with @hookimpl.")


@cache
def default_registry() -> Registry:
    """Return the shared registry that `densiscope.cluster` and the other functions use."""
    return Registry()
