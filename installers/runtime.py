"""Gathering another system's Python and wheels into one folder, which can then be moved."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from installers.contents import (
    BUILD,
    NUMPY,
    OLDEST_GLIBC,
    OLDEST_MACOS,
    PYTHON,
    UNUSED_CONDA_PACKAGES,
    System,
)


def run(*command: str | Path, **variables: str) -> None:
    subprocess.run(command, env=os.environ | variables, check=True)


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


@dataclass(frozen=True)
class CondaPackage:
    """A conda package. `folder` holds its files as they were published."""

    name: str
    version: str
    licence: str
    folder: Path


def conda_environment(name: str, system: System, *arguments: str) -> Path:
    """Create an environment afresh from conda-forge. `arguments` are packages and options."""
    prefix = BUILD / "conda" / f"{system.name}-{name}"
    emptied(prefix).rmdir()
    run(
        *("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels"),
        *("--channel", "conda-forge", "--platform", system.conda_platform, *arguments),
        CONDA_OVERRIDE_GLIBC=OLDEST_GLIBC,
        CONDA_OVERRIDE_OSX=OLDEST_MACOS,
    )
    return prefix


def conda_packages(name: str, system: System, *arguments: str) -> list[CondaPackage]:
    files = sorted(conda_environment(name, system, *arguments).glob("conda-meta/*.json"))
    return [
        CondaPackage(
            record["name"],
            record["version"],
            record.get("license", ""),
            Path(record["extracted_package_dir"]),
        )
        for record in (json.loads(file.read_bytes()) for file in files)
    ]


def copy_packages(packages: Iterable[CondaPackage], folder: Path) -> None:
    """Copy the published files, and not the installed ones.

    Installing writes this machine's paths into programs, which also breaks macOS's signatures.
    """
    for package in packages:
        parts = [part for part in package.folder.iterdir() if part.name != "info"]
        run("cp", "--archive", "--remove-destination", *parts, folder)


def add_python(system: System, folder: Path) -> list[CondaPackage]:
    """Put Python in `folder`, and return the packages that it is made of."""
    packages = conda_packages("python", system, f"python={PYTHON}")
    packages = [package for package in packages if package.name not in UNUSED_CONDA_PACKAGES]
    copy_packages(packages, folder)
    return packages


def add_wheels(system: System, folder: Path, *requirements: str | Path) -> None:
    # uv, because `pip --platform` evaluates a requirement's markers for this machine.
    run(
        *(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable),
        *("--python-platform", system.wheel_platform, "--python-version", PYTHON),
        *("--only-binary", ":all:", "--link-mode", "copy"),
        *("--target", folder / system.site_packages, NUMPY, *requirements),
        MACOSX_DEPLOYMENT_TARGET=OLDEST_MACOS,
    )
