"""Finding plugins among installed packages and in the user's folders, and switching them off."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from pathlib import Path
from types import ModuleType

from densiscope.host import folders
from densiscope.host.atomic import replacing

_GROUP, _RESERVED_GROUP = "densiscope", "densiscope.reserved"


@dataclass
class Plugin:
    """A plugin module, and whether it loaded.

    `provides` lists the kind and name of each item that it added. A third party may take the name
    of a built-in's item, unless that built-in `reserves_names`. A plugin that the user installed
    from a wheel has the name of its package in `wheel`.
    """

    name: str
    source: str
    version: str
    load: Callable[[], object] = field(repr=False)
    is_built_in: bool = False
    reserves_names: bool = True
    enabled: bool = True
    provides: list[tuple[str, str]] = field(default_factory=list)
    error: str = ""
    wheel: str = ""

    def describe_items(self) -> str:
        return ", ".join(f"{kind} {name}" for kind, name in self.provides)


def find_plugins() -> list[Plugin]:
    """Every plugin, not yet loaded, with the built-ins first."""
    found = [*_installed_plugins(), *_wheel_plugins(), *_folder_plugins()]
    switched_off = _switched_off()
    for plugin in found:
        plugin.enabled = plugin.is_built_in or plugin.name not in switched_off
    return sorted(found, key=lambda plugin: not plugin.is_built_in)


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
def working_folder_off_the_path() -> Iterator[None]:
    """Hide the working folder from imports: a folder of data is not trusted to hold code."""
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


def own_packages() -> Iterator[metadata.Distribution]:
    """The packages of this Python itself, without those that came with a plugin's wheel."""
    wheels = folders.wheel_folder()
    return iter(metadata.distributions(path=[e for e in sys.path if Path(e).parent != wheels]))


def installed_wheels() -> dict[Path, metadata.Distribution]:
    """Each plugin that was installed from a wheel, by the folder that it shares with its needs."""
    return {
        folder: package
        for folder in sorted(folders.wheel_folder().glob("[!.]*"))
        for package in metadata.distributions(name=folder.stem, path=[str(folder)])
    }


def plugin_entries(package: metadata.Distribution) -> list[metadata.EntryPoint]:
    entries = [each for each in package.entry_points if each.group in (_GROUP, _RESERVED_GROUP)]
    return sorted(entries, key=lambda entry: entry.name)


def _installed_plugins() -> Iterator[Plugin]:
    seen = set()
    for package in own_packages():
        if not (entries := plugin_entries(package)) or (name := package.name) in seen:
            continue
        seen.add(name)
        version = package.version
        for entry in entries:
            if name == "densiscope":
                reserved = entry.group == _RESERVED_GROUP
                yield Plugin(entry.name, "built in", version, entry.load, True, reserved)
            else:
                yield Plugin(entry.name, f"package {name}", version, partial(_load_afresh, entry))


def _wheel_plugins() -> Iterator[Plugin]:
    for folder, package in installed_wheels().items():
        name, version = package.name, package.version
        for entry in plugin_entries(package):
            load = partial(_load_from, folder, entry)
            yield Plugin(entry.name, f"wheel {name}", version, load, wheel=name)


def _load_from(folder: Path, entry: metadata.EntryPoint) -> object:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # Last, so that nothing in it can hide a module of the app's.
    return _load_afresh(entry)


def _load_afresh(entry: metadata.EntryPoint) -> object:
    """Import an entry point's module again, so that a reload picks up changes to it."""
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
