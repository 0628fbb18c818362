"""The part that all three installers share: a Python folder with the app installed in it."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from installers.binaries import check_libraries, files_in
from installers.contents import (
    BUILD,
    LINUX,
    PROJECT,
    PYTHON,
    ROOT,
    X11_PACKAGES,
    System,
    is_shipped,
)
from installers.licences import collect_licences
from installers.runtime import (
    CondaPackage,
    add_python,
    add_wheels,
    conda_environment,
    conda_packages,
    emptied,
    run,
)

ICON = ROOT / "resources" / "densiscope_resources" / "icons" / "densiscope.svg"


def assemble(system: System, folder: Path) -> None:
    """Fill `folder` with Python, the app, all that it needs, and their licences."""
    folder.mkdir(parents=True)
    site_packages = folder / system.site_packages
    packages = add_python(system, folder)
    add_wheels(system, folder, _build_wheel(system))
    if system == LINUX:
        packages += _add_x11(site_packages / "PySide6" / "Qt" / "lib")
    collect_licences(packages, site_packages, folder / "licences")
    check_libraries(folder, _trim(folder))
    _compile_bytecode(folder, system)


def _build_wheel(system: System) -> Path:
    """Build from a copy, because setuptools would add the stale files of an earlier build."""
    source = emptied(BUILD / f"{system.name}-wheel")
    for folder in PROJECT["tool"]["setuptools"]["package-dir"].values():
        shutil.copytree(ROOT / folder, source / folder)
    for name in ("README.md", "pyproject.toml", "setup.py"):
        shutil.copy(ROOT / name, source)
    run(
        *(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", source, source),
        DENSISCOPE_KERNELS=system.name,
    )
    (wheel,) = source.glob("*.whl")
    return wheel


def _add_x11(qt_libraries: Path) -> list[CondaPackage]:
    packages = conda_packages("x11", LINUX, "--no-deps", *X11_PACKAGES)
    for package in packages:
        for library in package.folder.glob("lib/*.so.*"):
            shutil.copy(library, qt_libraries, follow_symlinks=False)
    return packages


def _trim(folder: Path) -> list[Path]:
    """Delete the files that are not shipped, and return them."""
    left_out = [path for path in files_in(folder) if not is_shipped(str(path.relative_to(folder)))]
    for path in left_out:
        path.unlink()
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_symlink():
            if not path.exists():
                path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    return left_out


def _compile_bytecode(folder: Path, system: System) -> None:
    """Compile every module, so that the first launch is quick and writes nothing in the folder.

    The bytecode is valid whatever the source's time, which installing or copying may change.
    """
    python = conda_environment("bytecode", LINUX, f"python={PYTHON}") / "bin" / "python"
    run(
        *(python, "-I", "-W", "ignore", "-m", "compileall", "-q", "-j", "0", "-s", folder),
        *("--invalidation-mode", "unchecked-hash", folder / system.standard_library),
    )


def icon(size: int) -> Image.Image:
    picture = QImage(size, size, QImage.Format.Format_ARGB32)
    picture.fill(0)
    with QPainter(picture) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    buffer = QBuffer()
    picture.save(buffer, "PNG")  # type: ignore[call-overload]
    return Image.open(io.BytesIO(buffer.data().data()))


def archive(folder: Path, target: Path, *, fast: bool) -> Path:
    """Pack a folder as a .tar.xz, which keeps links and permissions on Linux and macOS."""
    run(
        *("tar", "--create", "--xz", "--owner=0", "--group=0", "--numeric-owner", "--file", target),
        *("--directory", folder.parent, folder.name),
        XZ_OPT="-0 -T0" if fast else "-6 -T0",
    )
    return target
