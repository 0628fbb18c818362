"""Finds, checks and isolates plugins. One that fails is listed with its error and left out."""

import importlib
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

import pluggy

from densiscope import folders
from densiscope.api import API_VERSION, Algorithm, InputError, Metric, PluginError, Reader, hooks
from densiscope.blame import describe
from densiscope.data.atomic import replacing

Item = TypeVar("Item", Metric, Algorithm, Reader)
BUILT_IN = "built in"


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
            for parameter in item.parameters:
                parameter.parse(parameter.default)

    def add(self, items: list[Item], plugin: Plugin) -> None:
        for item in items:
            self._items[item.name] = item
            self._providers[item.name] = plugin
            plugin.provides.append(f"{self.kind} {item.name}")


class Registry:
    """The plugins as they are when it is made. To reload them, make another."""

    def __init__(self, *, third_party: bool = True) -> None:
        self.third_party = third_party
        self.metrics = Catalogue(Metric)
        self.algorithms = Catalogue(Algorithm)
        self.readers = Catalogue(Reader)
        self.plugins: list[Plugin] = []
        found = [*_installed_plugins(), *_folder_plugins()]
        switched_off = _switched_off()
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
            self._register(plugin)
        except InputError as error:
            plugin.error = str(error)
        except (Exception, SystemExit) as error:
            plugin.error = describe(error)

    def _register(self, plugin: Plugin) -> None:
        module = plugin.load()
        wanted = getattr(module, "DENSISCOPE_API", API_VERSION)
        if wanted != API_VERSION:
            raise PluginError(f"It needs plugin API {wanted}, and this is API {API_VERSION}.")
        # A manager for each plugin, because one hook that raises would abort a shared call.
        manager = pluggy.PluginManager("densiscope")
        manager.add_hookspecs(hooks)
        manager.register(module, plugin.name)
        manager.check_pending()
        offers = []
        for catalogue in (self.metrics, self.algorithms, self.readers):
            answers = getattr(manager.hook, f"densiscope_{catalogue.kind}s")()
            if not all(isinstance(answer, list | tuple) for answer in answers):
                raise PluginError(f"Its densiscope_{catalogue.kind}s must return a list.")
            items = [item for answer in answers for item in answer]
            catalogue.check(items)
            offers.append((catalogue, items))
        if not any(items for _, items in offers):
            raise PluginError("It provides nothing. Is each hook marked with @hookimpl?")
        for catalogue, items in offers:
            catalogue.add(items, plugin)


@cache
def default_registry() -> Registry:
    """The registry behind the Python functions."""
    return Registry()


def switch(name: str, *, on: bool) -> None:
    """Switch a third party's plugin on or off, for every registry made from now on."""
    names = _switched_off() - {name} if on else _switched_off() | {name}
    folders.home().mkdir(parents=True, exist_ok=True)
    with replacing(_switch_file()) as file:
        file.write(json.dumps(sorted(names)).encode())


def _switch_file() -> Path:
    return folders.home() / "plugins-off.json"


def _switched_off() -> set[str]:
    return set(json.loads(_switch_file().read_bytes())) if _switch_file().exists() else set()


def _installed_plugins() -> Iterator[Plugin]:
    # Python may put the working folder first on its path, and a data folder is not trusted.
    search = [entry for entry in sys.path if entry]
    if sys.path and Path(sys.path[0]).resolve() == Path.cwd():
        search = sys.path[1:]
    seen = set()
    for package in metadata.distributions(path=search):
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
    sys.modules.pop(entry.module, None)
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
