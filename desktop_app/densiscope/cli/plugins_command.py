"""`densiscope plugins`: list, install, remove or switch them, start one, and check a metric."""

import argparse
import re
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from string import Template

from densiscope.api import API_VERSION, InputError
from densiscope.cli.reader_flags import assignments
from densiscope.columns.column_choice import choose_columns, resolve
from densiscope.engine.setting_types import ColumnNames
from densiscope.host import folders
from densiscope.host.discovery import Plugin, switch
from densiscope.host.registry import Registry
from densiscope.host.wheels import install_wheel, remove_wheel
from densiscope.prepare.points import column_values
from densiscope.storage.opening import read_unambiguous
from densiscope.testing import examine_metric

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_TEMPLATES = {
    "pyproject.toml": "pyproject.toml",
    "{kind}/README.md": "README.md",
    "{kind}/plugin.py": "src/{module}.py",
    "{kind}/test.py": "tests/test_{module}.py",
}
_FIRST_COMMANDS = {"metric": "plugins check {name}", "goal": "cluster FILE --find {name}"}


def configure(parser: argparse.ArgumentParser, registry: Registry) -> None:
    actions = parser.add_subparsers(
        dest="action", required=True, metavar="list|install|remove|new|check|on|off"
    )
    actions.add_parser("list", help="show every plugin, what it provides and any load error")
    install = actions.add_parser("install", help="install a plugin from its wheel, for this user")
    install.add_argument(
        "wheels",
        nargs="+",
        type=Path,
        metavar="WHEEL",
        help="the plugin's .whl file, and those of any packages it needs that should not be "
        "downloaded",
    )
    remove = actions.add_parser("remove", help="remove a plugin that was installed from a wheel")
    remove.add_argument("name", metavar="NAME", help="the plugin, or its package")
    new = actions.add_parser("new", help="write a package with a working plugin and its test")
    new.add_argument("name", metavar="NAME", help="the name of the metric or goal")
    new.add_argument(
        "--kind", choices=list(_FIRST_COMMANDS), default="metric", help="default: metric"
    )
    new.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help="the folder to write (default: ./NAME)"
    )
    check = actions.add_parser("check", help="check that a metric gives valid distances")
    check.add_argument("name", metavar="NAME", help="a metric, or a plugin for all its metrics")
    check.add_argument("--data", type=Path, metavar="FILE", help="test on this file's rows")
    check.add_argument("--columns", metavar="A,B", help="the columns of that file to use")
    check.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a metric's parameter"
    )
    for state in ("on", "off"):
        actions.add_parser(state, help=f"switch a plugin {state}").add_argument(
            "name", metavar="NAME"
        )


def run(arguments: argparse.Namespace, registry: Registry) -> int:
    match arguments.action:
        case "list":
            print(*map(_entry, registry.plugins), sep="\n")
            print(f"\nPlugin folder: {folders.plugin_folder()}")
        case "install":
            return _install(arguments.wheels)
        case "remove":
            print(f"Removed {remove_wheel(arguments.name)}.")
        case "new":
            _new(arguments.kind, arguments.name, arguments.output or Path(arguments.name), registry)
        case "check":
            return _check(arguments, registry)
        case state:
            _switch(arguments.name, state, registry)
    return 0


def _entry(plugin: Plugin) -> str:
    state = f"not loaded. {plugin.error}" if plugin.error else plugin.describe_items()
    title = f"{plugin.name} {plugin.version}".strip()
    return f"{title} ({plugin.source}): {state if plugin.enabled else 'switched off'}"


def _install(wheels: list[Path]) -> int:
    package = install_wheel(wheels)
    plugins = [plugin for plugin in Registry().plugins if plugin.wheel == package]
    print(f"Installed {package}.", *map(_entry, plugins), sep="\n")
    return int(any(plugin.error for plugin in plugins))


def _switch(name: str, state: str, registry: Registry) -> None:
    names = [plugin.name for plugin in registry.plugins if not plugin.is_built_in]
    if name not in names:
        known = f"Choose from: {', '.join(names)}." if names else "There are none."
        raise InputError(f"{name!r} is not a plugin that you added. {known}")
    switch(name, on=state == "on")
    print(f"The plugin {name} is switched {state}.")


def _new(kind: str, name: str, folder: Path, registry: Registry) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a {kind}. Begin with a letter, and use letters and digits "
            "with single hyphens or underscores between them."
        )
    module = f"densiscope_{name.lower().replace('-', '_')}"
    taken = registry.goals if kind == "goal" else registry.metrics
    if name in taken or any(plugin.name == name for plugin in registry.plugins):
        raise InputError(f"The name {name!r} is already taken. Choose another.")
    if find_spec(module):
        raise InputError(f"The module {module} already exists. Choose another name.")
    words = {"kind": kind, "name": name, "module": module, "api": API_VERSION}
    templates = resources.files("densiscope_resources") / "template"
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} already exists and is not empty. Nothing was written.")
        for source, target in _TEMPLATES.items():
            template = templates.joinpath(*f"{source.format(kind=kind)}.template".split("/"))
            text = Template(template.read_text("utf-8"))
            path = folder / target.format(module=module)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.substitute(words), "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from None
    print(
        f"Wrote {folder}. The {kind} is in {Path('src', module)}.py. Next, in that folder:\n"
        f"  python -m pip install -e .\n  densiscope {_FIRST_COMMANDS[kind].format(name=name)}"
    )


def _check(arguments: argparse.Namespace, registry: Registry) -> int:
    names = [arguments.name]
    plugins = [plugin for plugin in registry.plugins if plugin.name == arguments.name]
    if plugins and arguments.name not in registry.metrics:
        print(*map(_entry, plugins), sep="\n")
        if not all(plugin.provides for plugin in plugins):
            return 1
        names = [name for each in plugins for kind, name in each.provides if kind == "metric"]
        if not names:
            print("It loads, and has no metric to check.")
    parameters = assignments(arguments.set)
    status = 0
    for name in names:
        metric = registry.metrics[name]
        report = examine_metric(metric, _points(arguments, name, registry), **parameters)
        print(report)
        status |= not report.passed
    return status


def _points(arguments: argparse.Namespace, name: str, registry: Registry) -> object:
    if not arguments.data:
        if arguments.columns:
            raise InputError("--columns needs --data.")
        return None
    table, metric = read_unambiguous(arguments.data, registry, {}), registry.metrics[name]
    if arguments.columns:
        return column_values(
            table, resolve(table, ColumnNames().from_flag(arguments.columns or "")), metric
        )
    return column_values(table, choose_columns(table, metric), metric)
