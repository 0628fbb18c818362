"""Finds, checks and isolates plugins. One that fails is listed with its error and left out."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import metadata
from inspect import isroutine
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

import pluggy

from densiscope import folders
from densiscope.api import (
    API_VERSION,
    Algorithm,
    InputError,
    Metric,
    Parameter,
    PluginError,
    Reader,
    hooks,
)
from densiscope.blame import blaming, guarded
from densiscope.data.atomic import replacing

Item = TypeVar("Item", Metric, Algorithm, Reader)
BUILT_IN = "built in"
_TAKES = ("numbers", "text", "mixed", "sequences")
_HOOKS = [name for name in vars(hooks) if name.startswith("densiscope_")]


@dataclass
class Plugin:
    name: str
    source: str
    version: str
    load: Callable[[], object] = field(repr=False)
    enabled: bool = True
    provides: list[str] = field(default_factory=list)
    error: str = ""


class Catalogue(Generic[Item]):
    """The metrics, the algorithms or the readers, by name."""

    def __init__(self, item_type: type[Item]) -> None:
        self.item_type: type[Item] = item_type
        self.kind = item_type.__name__.lower()
        self._items: dict[str, Item] = {}
        self._providers: dict[str, Plugin] = {}

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items.values())

    def __contains__(self, name: object) -> bool:
        return name in self._items

    def __getitem__(self, name: str) -> Item:
        if name not in self._items:
            known = ", ".join(sorted(self._items))
            raise InputError(f"There is no {self.kind} named {name!r}. Choose from: {known}.")
        return self._items[name]

    def get(self, name: str) -> Item | None:
        return self._items.get(name)

    def culprit(self, name: str) -> str:
        """How a message names an item that has failed."""
        plugin = self._providers[name]
        origin = "" if plugin.source == BUILT_IN else f" from the plugin {plugin.name!r}"
        return f"The {self.kind} {name!r}{origin}"

    def check(self, items: list[Item]) -> None:
        names: set[str] = set()
        for item in items:
            if not isinstance(item, self.item_type):
                raise PluginError(f"It lists a {type(item).__name__} among its {self.kind}s.")
            if item.name in self._items or item.name in names:
                raise PluginError(f"The {self.kind} name {item.name!r} is already taken.")
            names.add(item.name)
            if fault := _fault_in(item):
                raise PluginError(f"The {self.kind} {item.name!r} {fault}.")

    def add(self, items: list[Item], plugin: Plugin) -> None:
        for item in items:
            self._providers[item.name] = plugin
            if plugin.source != BUILT_IN:
                item = replace(item, parameters=tuple(item.parameters))
                item = guarded(item, self.culprit(item.name))
            self._items[item.name] = item
            plugin.provides.append(f"{self.kind} {item.name}")


def _fault_in(item: Metric | Algorithm | Reader) -> str:
    """A slip in a declaration would otherwise surface later, in a form or a file dialog."""
    if not item.name or not isinstance(item.name, str) or not isinstance(item.label, str):
        return "needs text for its name and its label"
    if not _is_list_of(Parameter, item.parameters):
        return "needs a tuple of Parameter for its parameters"
    if len({parameter.name for parameter in item.parameters}) < len(item.parameters):
        return "has two parameters with one name"
    for parameter in item.parameters:
        if parameter.type not in (bool, int, float, str):
            return f"needs bool, int, float or str as the type of {parameter.name}"
        parameter.parse(parameter.default)
    if isinstance(item, Metric) and item.takes not in _TAKES:
        return f"takes {item.takes!r}, which is not one of {', '.join(_TAKES)}"
    if isinstance(item, Metric) and not all(_is_list_of(str, each) for each in item.columns):
        return "needs a tuple of names for each of its columns"
    if isinstance(item, Reader) and not (
        _is_list_of(str, item.extensions) and all(each[:1] == "." for each in item.extensions)
    ):
        return "needs a tuple of extensions, such as ('.xyz',)"
    return ""


def _is_list_of(kind: type, values: object) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(each, kind) for each in values)


class Registry:
    """The plugins as they are when it is made. To reload them, make another."""

    def __init__(self, *, third_party: bool = True) -> None:
        self.third_party = third_party
        self.metrics = Catalogue(Metric)
        self.algorithms = Catalogue(Algorithm)
        self.readers = Catalogue(Reader)
        self.plugins: list[Plugin] = []
        switched_off = _switched_off()
        with _working_folder_off_the_path():
            found = [*_installed_plugins(), *_folder_plugins()]
            # The built-ins go first, so that no other plugin can take their names.
            for plugin in sorted(found, key=lambda plugin: plugin.source != BUILT_IN):
                if third_party or plugin.source == BUILT_IN:
                    plugin.enabled = plugin.source == BUILT_IN or plugin.name not in switched_off
                    self.add(plugin)

    def add(self, plugin: Plugin) -> None:
        self.plugins.append(plugin)
        if not plugin.enabled:
            return
        try:
            # What a plugin prints must not end up in a table on standard output.
            with blaming("It"), redirect_stdout(sys.stderr):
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
        manager.add_hookspecs(hooks)
        manager.register(module, plugin.name)
        offers = []
        for catalogue in (self.metrics, self.algorithms, self.readers):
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


def _check_hooks(module: object) -> None:
    for name in dir(module):
        value = getattr(module, name)
        marked = isroutine(value) and hasattr(value, "densiscope_impl")
        if marked or (isroutine(value) and name.startswith("densiscope_")):
            if name not in _HOOKS:
                raise PluginError(f"{name} is not a hook. The hooks are {', '.join(_HOOKS)}.")
            if not marked:
                raise PluginError(f"Its hook {name} is not marked with @hookimpl.")


@cache
def default_registry() -> Registry:
    """The registry behind the Python functions."""
    return Registry()


def switch(name: str, *, on: bool) -> None:
    """Switch a third party's plugin on or off, for every registry made from now on."""
    names = _switched_off() - {name} if on else _switched_off() | {name}
    folders.home().mkdir(parents=True, exist_ok=True)
    with replacing(_switch_file()) as file:
        file.write("\n".join(sorted(names)).encode())


def _switch_file() -> Path:
    return folders.home() / "plugins-off.txt"


def _switched_off() -> set[str]:
    file = _switch_file()
    return set(file.read_text("utf-8", "replace").splitlines()) if file.is_file() else set()


@contextmanager
def _working_folder_off_the_path() -> Iterator[None]:
    """Python may put it on its path, and a folder of data is not trusted to hold code."""
    hidden = [
        (place, entry)
        for place, entry in enumerate(sys.path)
        if entry in ("", ".") or (place == 0 and Path(entry).resolve() == Path.cwd())
    ]
    for place, _ in reversed(hidden):
        del sys.path[place]
    try:
        yield
    finally:
        for place, entry in hidden:
            sys.path.insert(place, entry)


def _installed_plugins() -> Iterator[Plugin]:
    seen = set()
    for package in metadata.distributions():
        entries = package.entry_points.select(group="densiscope")
        if entries and (name := package.name) not in seen:
            seen.add(name)
            built_in = name == "densiscope"
            source, version = BUILT_IN if built_in else f"package {name}", package.version
            for entry in entries:
                load = entry.load if built_in else partial(_load_afresh, entry)
                yield Plugin(entry.name, source, version, load)


def _load_afresh(entry: metadata.EntryPoint) -> object:
    importlib.invalidate_caches()
    for name, module in list(sys.modules.items()):
        # Compiled extensions stay, as most cannot be loaded twice.
        if f"{name}.".startswith(f"{entry.module}.") and str(
            getattr(module, "__file__", "")
        ).endswith(".py"):
            del sys.modules[name]
    return entry.load()


def _folder_plugins() -> Iterator[Plugin]:
    for path in sorted(folders.plugin_folder().glob("[!._]*.py")):
        yield Plugin(path.stem, str(path), "", partial(_run_file, path))


def _run_file(path: Path) -> ModuleType:
    # Compiled from source each time: cached bytecode can miss an edit made within a second.
    module = ModuleType(f"densiscope_user_plugin_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module
