"""The plugins' items of one kind, such as the metrics, and the checks on their declarations."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Generic, TypeVar

from densiscope.api import (
    Algorithm,
    Goal,
    InputError,
    Metric,
    Parameter,
    PluginError,
    Reader,
    Transform,
    UseCase,
    Writer,
)
from densiscope.host.discovery import Plugin
from densiscope.host.guards import guarded

Item = TypeVar("Item", Metric, Algorithm, Goal, Reader, Transform, Writer)
_GAVE_WAY = "builtin-"
_TAKES = ("numbers", "text", "mixed", "sequences", "records", "distances")


class Catalogue(Generic[Item]):
    """Items by name. Iterating gives the listed ones, in the order in which they were added."""

    def __init__(self, item_type: type[Item]) -> None:
        self.item_type: type[Item] = item_type
        self.kind = item_type.__name__.lower()
        self._items: dict[str, Item] = {}
        self._providers: dict[str, Plugin] = {}

    def __iter__(self) -> Iterator[Item]:
        return (item for item in self._items.values() if getattr(item, "is_listed", True))

    def __contains__(self, name: object) -> bool:
        return name in self._items

    def __getitem__(self, name: str) -> Item:
        if name not in self._items:
            known = ", ".join(sorted(item.name for item in self))
            raise InputError(f"There is no {self.kind} named {name!r}. Choose from: {known}.")
        return self._items[name]

    def get(self, name: str) -> Item | None:
        return self._items.get(name)

    def is_built_in(self, name: str) -> bool:
        return name in self._providers and self._providers[name].is_built_in

    def built_in_name(self, name: str) -> str:
        """Return a built-in item's current name: "builtin-NAME" if a plugin took its own."""
        return _GAVE_WAY + name if _GAVE_WAY + name in self._items else name

    def with_passed(self, item: Item) -> tuple["Catalogue[Item]", str]:
        """Return a copy of the catalogue with a caller's own item added, and the item's name.

        If the name is taken, it is prefixed with "own-", so that no other item is hidden.
        """
        if fault := _fault_in(item):
            raise PluginError(f"The {self.kind} {item.name!r} {fault}.")
        name, wider = item.name, Catalogue(self.item_type)
        while name in self._items:
            name = f"own-{name}"
        wider._items = self._items | {
            name: guarded(replace(item, name=name), f"The {self.kind} {name!r}")
        }
        wider._providers = dict(self._providers)
        return wider, name

    def culprit(self, name: str) -> str:
        """Return the phrase that names an item in an error message, such as "The metric 'x'"."""
        plugin = self._providers.get(name)
        origin = f" from the plugin {plugin.name!r}" if plugin and not plugin.is_built_in else ""
        return f"The {self.kind} {name!r}{origin}"

    def check(self, items: list[Item]) -> None:
        """Raise `PluginError` unless all the items can be added."""
        taken = {name for name, plugin in self._providers.items() if plugin.reserves_names}
        for item in items:
            if not isinstance(item, self.item_type):
                raise PluginError(f"It lists a {type(item).__name__} among its {self.kind}s.")
            if item.name in taken:
                raise PluginError(f"The {self.kind} name {item.name!r} is already taken.")
            taken.add(item.name)
            if fault := _fault_in(item):
                raise PluginError(f"The {self.kind} {item.name!r} {fault}.")

    def add(self, items: list[Item], plugin: Plugin) -> None:
        for item in items:
            if item.name in self._items:
                self._rename_built_in(item.name)
            self._providers[item.name] = plugin
            if not plugin.is_built_in:
                item = guarded(item, self.culprit(item.name))
            self._items[item.name] = item
            plugin.provides.append((self.kind, item.name))

    def _rename_built_in(self, name: str) -> None:
        """Rename a built-in item to "builtin-NAME", so that a third party's can keep the name."""
        item, plugin, other = self._items.pop(name), self._providers.pop(name), _GAVE_WAY + name
        plugin.provides.remove((self.kind, name))
        self.add([replace(item, name=other, label=f"{item.label or name} (built in)")], plugin)


def _fault_in(item: Metric | Algorithm | Goal | Reader | Transform | Writer) -> str:
    """Return what is wrong with an item's declaration, as the end of a sentence, or ""."""
    if not item.name or not isinstance(item.name, str) or not isinstance(item.label, str):
        return "needs text for its name and its label"
    parameters = getattr(item, "parameters", ())
    if not _is_list_of(Parameter, parameters):
        return "needs a tuple of Parameter for its parameters"
    if len({parameter.name for parameter in parameters}) < len(parameters):
        return "has two parameters with one name"
    for parameter in parameters:
        if parameter.type not in (bool, int, float, str):
            return f"needs bool, int, float or str as the type of {parameter.name}"
        parameter.parse(parameter.default)
    if isinstance(item, Metric | Transform) and (fault := _fault_in_use_cases(item.suits)):
        return fault
    if isinstance(item, Metric) and item.takes not in _TAKES:
        return f"takes {item.takes!r}, which is not one of {', '.join(_TAKES)}"
    if isinstance(item, Metric) and not all(_is_list_of(str, each) for each in item.columns):
        return "needs a tuple of names for each of its columns"
    if isinstance(item, Reader | Writer) and not (
        _is_list_of(str, item.extensions) and all(each[:1] == "." for each in item.extensions)
    ):
        return "needs a tuple of extensions, such as ('.xyz',)"
    if isinstance(item, Transform) and not (item.fit or (item.embed and item.reduces)):
        return "needs a fit, or an embed if it reduces"
    if isinstance(item, Goal) and not all(
        isinstance(each, Mapping) for each in (item.notes, item.view)
    ):
        return "needs a dict for its notes and for its view"
    if isinstance(item, Algorithm) and not _is_list_of(str, item.marked):
        return "needs a tuple of names for its marked extras"
    return ""


def _fault_in_use_cases(cases: tuple[UseCase, ...]) -> str:
    if not _is_list_of(UseCase, cases):
        return "needs a tuple of UseCase for what it suits"
    if len({case.code for case in cases if isinstance(case.code, str)}) < len(cases):
        return "needs a different text for the code of each use case"
    for case in cases:
        try:
            for template in (case.finding, case.outcome):
                template.format(rows=1, columns=1, range_ratio=1.0, widest="")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            return f"has words that cannot be filled in for its use case {case.code!r}: {error}"
    return ""


def _is_list_of(kind: type, values: object) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(each, kind) for each in values)
