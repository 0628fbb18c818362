"""Installing a plugin from a wheel into the user's own folder, and removing it.

Each plugin gets a folder, with the packages that it needs and the app lacks. pip only plans against
the app's packages, and never writes among them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
import zipfile
import zlib
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from sysconfig import get_platform
from typing import Any

from densiscope.api import InputError, checkpoint, stage, start_python, temporary_folder
from densiscope.api.leftovers import temporary_path
from densiscope.host import folders
from densiscope.host.discovery import (
    installed_wheels,
    own_packages,
    plugin_entries,
    working_folder_off_the_path,
)


def install_wheel(wheels: list[Path]) -> str:
    """Install the one plugin among `wheels`, in place of any other version, and return its name.

    The other wheels are packages that it needs. Any that it still lacks are downloaded.
    """
    stage("Installing the plugin")
    plugins = {wheel: name for wheel in wheels if (name := _plugin_in(wheel))}
    if not plugins:
        raise InputError(
            f"{wheels[0].name} holds no plugin: it has no entry point in the group “densiscope”."
        )
    if len(plugins) > 1:
        raise InputError("Install one plugin at a time.")
    ((wheel, name),) = plugins.items()
    home = folders.wheel_folder()
    try:
        home.mkdir(parents=True, exist_ok=True)
        with temporary_path(home, ".") as draft:
            _fetch_into(draft, wheels, name)
            earlier = _folders_of(name)
            # A new name each time, since Windows cannot delete a library that is loaded.
            draft.rename(home / f"{_key(name)}.{uuid.uuid4().hex[:8]}")
        _delete(earlier)
    except OSError as error:
        raise InputError(f"Cannot write in {home}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{wheel.name} was not installed. {error}") from None
    return name


def remove_wheel(name: str) -> str:
    """Remove a package, given its name or that of a plugin in it. Returns the package's name."""
    packages = installed_wheels().values()
    for package in packages:
        if _key(name) == _key(package.name) or name in (e.name for e in plugin_entries(package)):
            name = package.name
            try:
                _delete(_folders_of(name))
            except OSError as error:
                raise InputError(f"Cannot remove {name}: {error.strerror}.") from None
            return name
    known = ", ".join(package.name for package in packages) or "none"
    raise InputError(f"{name!r} was not installed from a wheel. These were: {known}.")


def _key(name: str) -> str:
    """A package's name in the one spelling by which names are compared."""
    return re.sub(r"[-_.]+", "_", name).lower()


def _folders_of(name: str) -> list[Path]:
    return [folder for folder in installed_wheels() if folder.stem == _key(name)]


def _plugin_in(wheel: Path) -> str:
    """Return the name of the wheel's package if it is a plugin, and otherwise ""."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            records = [e for e in zipfile.Path(archive).iterdir() if e.name.endswith(".dist-info")]
            if wheel.suffix != ".whl" or len(records) != 1 or archive.testzip():
                raise zipfile.BadZipFile
            package = metadata.PathDistribution(records[0])
            (name,) = package.metadata.get_all("Name", [])
            if _key(name) in {_key(each.name or "") for each in own_packages()}:
                raise InputError(f"{wheel.name} was not installed. Densiscope has its own {name}.")
            if not plugin_entries(package):
                return ""
            modules = {re.split(r"[./]", path)[0] for path in archive.namelist() if ".py" in path}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {wheel}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, TypeError, ValueError):
        raise InputError(
            f"{wheel.name} is not a wheel, or is damaged. Ask its author for the .whl file."
        ) from None
    if taken := sorted(module for module in modules if _is_taken(module, name)):
        raise InputError(f"{wheel.name} was not installed. Its module {taken[0]} already exists.")
    return str(name)


def _is_taken(module: str, package: str) -> bool:
    """Whether importing a module would give something other than the package's own."""
    if not module.isidentifier() or module in ("test", "tests"):  # Stray tests harm nothing.
        return False
    others = [str(folder) for folder in installed_wheels() if folder.stem != _key(package)]
    with working_folder_off_the_path():
        found = PathFinder.find_spec(module, others) or find_spec(module)
    if not (found and found.origin):  # Packages may share a namespace, which has no origin.
        return False
    return not any(Path(found.origin).is_relative_to(each) for each in _folders_of(package))


def _fetch_into(folder: Path, wheels: list[Path], name: str) -> None:
    """Unpack the wheels in `folder`, with all that they need and the app lacks."""
    others = [str(each) for each in installed_wheels() if each.stem != _key(name)]
    # One process has one version of each package, so the versions in use may not change.
    packages = reversed(list(own_packages()))  # Of two copies, the first is the one imported.
    own = {_key(each.name): each.version for each in packages if each.name}
    in_use = {_key(each.name): each.version for each in metadata.distributions(path=others)} | own
    with temporary_folder() as scratch:
        pins, report = scratch / "pins.txt", scratch / "report.json"
        pins.write_text(
            "\n".join(f"{each}=={version}" for each, version in in_use.items()), "utf-8"
        )
        _pip(scratch, "--dry-run", "--report", report, "-c", pins, *map(Path.absolute, wheels))
        planned = json.loads(report.read_bytes())["install"]
        needed = [package for package in planned if _key(package["metadata"]["name"]) not in own]
        _pip(scratch, "--no-deps", "--target", folder, *map(_requirement, needed))


def _requirement(package: dict[str, Any]) -> str:
    """Ask again for a package in pip's report, whose addresses lack a private index's password."""
    if package["is_direct"]:
        return str(package["download_info"]["url"])
    return "{name}=={version}".format_map(package["metadata"])


def _pip(scratch: Path, *arguments: str | Path) -> None:
    """Run `pip install`. It takes only wheels, so that it runs no package's code."""
    command = ["-X", "utf8", "-m", "pip", "install", "--no-input", "--no-user", "--retries", "1"]
    variables = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    process = start_python(
        *(*command, "--only-binary", ":all:", *map(str, arguments)),
        env=os.environ | variables | {"TMPDIR": str(scratch), "PIP_BREAK_SYSTEM_PACKAGES": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    with process:
        try:
            while True:
                checkpoint()
                with suppress(subprocess.TimeoutExpired):
                    output, _ = process.communicate(timeout=0.05)
                    break
        finally:
            process.kill()
    if process.returncode:
        raise InputError(_explain(output.decode(errors="replace")))


def _explain(output: str) -> str:
    """Say why pip failed, in its own words if the cause is not a usual one."""
    pinned = re.search(r"requested \(constraint\) (\S+)==(\S+)", output)
    wanted = re.search(r"depends on (\S+)", output)
    if pinned and wanted:
        return f"It needs {wanted[1]}, but {pinned[1]} {pinned[2]} is in use."
    if missing := re.search(r"No matching distribution found for (\S+)", output):
        return (
            f"It needs {missing[1]}, which could not be downloaded as a wheel. "
            "Check the network, or choose that wheel together with the plugin's."
        )
    if re.search("not a supported wheel|requires a different Python", output):
        python = "{}.{}".format(*sys.version_info)
        return f"It needs another system or Python. This is Python {python} on {get_platform()}."
    errors = re.findall(r"(?m)^ERROR: (.*)", output) or output.strip().splitlines()[-1:]
    return f"pip says: {' '.join(each.strip() for each in errors)}"


def _delete(plugins: list[Path]) -> None:
    """Delete plugins' folders, and what is left of any that were in use when they were removed."""
    for folder in plugins:
        for record in folder.glob("*.dist-info"):  # Without these, the folder holds no plugin.
            shutil.rmtree(record)
        with suppress(ValueError):
            sys.path.remove(str(folder))
        for name, module in list(sys.modules.items()):
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            # Compiled extensions stay, as most cannot be loaded twice.
            if file.startswith(str(folder)) and file.endswith(".py"):
                del sys.modules[name]
    for folder in folders.wheel_folder().glob("*." + "[0-9a-f]" * 8):
        if not any(folder.glob("*.dist-info")):
            shutil.rmtree(folder, ignore_errors=True)
