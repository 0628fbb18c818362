"""Collecting the licences of all that an installer holds."""

import re
import shutil
from importlib import metadata
from pathlib import Path

from installers.contents import FILES, LIBRARIES_INSIDE_WHEELS, LINUX, ROOT
from installers.runtime import CondaPackage, conda_packages, write

_LICENCE_FILE = re.compile(
    r"(?i)(.*/licenses/.*|(.*/)?(third.?party)?(licen[cs]e|copying|notice).*)"
)
_GNU_TEXTS = Path("/usr/share/common-licenses")
_PREFACE = """\
Densiscope includes the software below. Each has a folder here with its licence.

Qt and Qt for Python (PySide6 and Shiboken6) are used under the GNU Lesser General Public License,
version 3: see the folder PySide6_Essentials. They are separate libraries, which you may replace.
Their source is at https://code.qt.io, under the version that is listed for PySide6.
The same holds for GEOS (https://libgeos.org) and libiconv (https://www.gnu.org/software/libiconv)
under version 2.1 of that licence.

The Windows installer is made with NSIS (https://nsis.sourceforge.io), under the zlib licence.
"""


def collect_licences(packages: list[CondaPackage], site_packages: Path, folder: Path) -> None:
    """Fill `folder` with each part's licence texts, and with a list of the parts."""
    lines = []
    for package in packages:
        _copy_conda_texts(package, folder)
        lines.append(f"{package.name} {package.version}: {package.licence}")
    for wheel in metadata.distributions(path=[str(site_packages)]):
        if wheel.name != "densiscope":
            _copy_wheel_texts(wheel, folder)
            lines.append(f"{wheel.name} {wheel.version}: {_licence_name(wheel)}")
    for package in conda_packages("licences", LINUX, "--no-deps", *LIBRARIES_INSIDE_WHEELS):
        _copy_conda_texts(package, folder)
        lines.append(f"{package.name}, inside Qt, pyogrio or pyproj: {package.licence}")
    for name in ("maps", "samples"):
        credits = ROOT / "resources" / "densiscope_resources" / name / "README.md"
        _copy(credits, folder / "data" / f"{name}.txt")
    lines.append("data: the credits for the coastlines and the samples")
    write(folder / "README.txt", "\n".join([_PREFACE, *sorted(lines, key=str.lower), ""]))


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _copy_conda_texts(package: CondaPackage, folder: Path) -> None:
    if (texts := package.folder / "info" / "licenses").is_dir():
        shutil.copytree(texts, folder / package.name)
    elif re.search(r"(?i)blessing|public.domain|unlicense", package.licence):
        write(folder / package.name / "LICENSE", f"{package.name} is in the public domain.\n")
    else:
        raise SystemExit(f"The conda package {package.name} has no licence text.")


def _copy_wheel_texts(wheel: metadata.Distribution, folder: Path) -> None:
    files = [
        file
        for file in wheel.files or []
        if _LICENCE_FILE.fullmatch(file.as_posix()) and file.suffix not in (".py", ".pyc")
    ]
    licence = _licence_name(wheel)
    if licence.startswith("LGPL-3.0"):  # Qt's wheels hold only its commercial terms, if any.
        for name in ("LGPL-3", "GPL-3"):
            _copy(_GNU_TEXTS / name, folder / wheel.name / name)
    elif not files:
        standard = FILES / "licences" / licence
        if not standard.is_file():
            raise SystemExit(f"The wheel {wheel.name} has no licence text. Add it as {standard}.")
        _copy(standard, folder / wheel.name / "LICENSE")
        write(folder / wheel.name / "METADATA", wheel.read_text("METADATA") or "")
    # A bill of materials names the licences of the code that was compiled into the wheel.
    files += [file for file in wheel.files or [] if file.parent.name == "sboms"]
    for file in files:
        within = re.sub(r".*\.dist-info/(licenses/)?", "", file.as_posix())
        _copy(Path(file.locate()), folder / wheel.name / within)


def _licence_name(wheel: metadata.Distribution) -> str:
    fields = wheel.metadata
    classifiers = [each for each in fields.get_all("Classifier", []) if each.startswith("License")]
    names = [
        *fields.get_all("License-Expression", []),
        *(each.rpartition(" :: ")[2] for each in classifiers),
        *(text for text in fields.get_all("License", []) if "\n" not in text),
    ]
    return str(names[0]) if names else "see its folder"
