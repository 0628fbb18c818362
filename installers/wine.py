"""A Wine prefix in which the Windows build runs, and the test suite run inside it.

Everything that makes up for a gap in Wine 8 is here, and none of it is in the installer.
"""

import getpass
import os
import re
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from pathlib import Path

import platformdirs

from densiscope.compile.building import build
from densiscope.compile.compile_cache import cache_root
from densiscope.compile.targets import TARGETS, host_target
from installers.contents import NUMPY, PROJECT, ROOT, VERSION, WINDOWS
from installers.runtime import add_python, add_wheels, conda_environment, emptied, run, write

_VARIABLES = {
    "WINEARCH": "win64",
    "WINEDEBUG": "-all",
    "LC_ALL": "C.UTF-8",
    "WINEDLLOVERRIDES": (
        "mscoree,mshtml=;"  # Download neither Mono nor Gecko.
        "winemenubuilder.exe=d;"  # Add nothing to this machine's menus.
        "winedbg.exe=d;"  # The debugger would replace the exit status of a program that crashes.
        "_wmi.pyd=d;"  # It needs a function that Wine lacks, and Python does without it.
        "ucrtbase,mscms=n,b"  # `_add_libraries` replaces these.
    ),
    # A mirror of the hub may ask for years here, and Windows' sockets refuse more than 24 days.
    "HF_HUB_ETAG_TIMEOUT": "86400",
    # Qt's offscreen platform finds no font on Windows. Wine passes WINEQT_* on as QT_*.
    "WINEQT_QPA_FONTDIR": r"C:\offscreen-fonts",
}
_FONTS = Path("/usr/share/fonts/truetype/dejavu")
_ICU = 78
_COLOUR_FUNCTIONS = (
    *("CloseColorProfile", "GetColorProfileFromHandle", "OpenColorProfileW", "WcsCreateIccProfile"),
)


def windows_path(path: Path) -> str:
    return "Z:" + str(path.absolute()).replace("/", "\\")


class Wine:
    """A prefix, which is Wine's name for one Windows installation."""

    def __init__(self, name: str) -> None:
        # Outside the checkout: a prefix links to /, and setuptools follows links when it builds.
        checkout = f"{zlib.crc32(bytes(ROOT)):08x}"
        self.prefix = platformdirs.user_cache_path("densiscope-wine") / f"{name}-{checkout}"
        self.drive = self.prefix / "drive_c"
        self.variables = _VARIABLES | {"WINEPREFIX": str(self.prefix)}

    def start(self, *command: str | Path, **variables: str) -> subprocess.Popen[str]:
        """Start a Windows program. Its streams are pipes, as Python refuses Wine's plain files."""
        return subprocess.Popen(
            ["wine", *command],
            env=os.environ | self.variables | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="surrogateescape",
        )

    def call(self, *command: str | Path, **variables: str) -> tuple[int, str]:
        """Run a Windows program, and return its exit status and output."""
        process = self.start(*command, **variables)
        output, _ = process.communicate(timeout=600)  # A message box would wait for ever.
        return process.returncode, output

    def create(self) -> None:
        emptied(self.prefix)
        self._run_detached("wineboot", "--init")
        self._run_detached("wine", "winecfg", "-v", "win10")
        self._run_detached(
            *("wine", "reg", "add", r"HKCU\Software\Wine\Fonts\Replacements", "/f"),
            *("/v", "Tahoma", "/d", "Liberation Sans"),
        )
        self._run_detached("wineserver", "--wait")
        self._add_libraries(self.drive / "windows" / "system32")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep the prefix's services running, and end all its processes afterwards."""
        # Qt's default is the first family by name, which must be DejaVu Sans, as it is on Linux.
        fonts = emptied(self.drive / "offscreen-fonts")
        for font in _FONTS.glob("DejaVuSans*.ttf"):
            if font.stem.removesuffix("-Bold") in ("DejaVuSans", "DejaVuSansMono"):
                shutil.copy(font, fonts)
        self._run_detached("wineserver", "--persistent")
        try:
            self._run_detached("wineboot")
            yield
        finally:
            self._run_detached("wineserver", "--kill")

    def _run_detached(self, *command: str) -> None:
        """Run a command with no pipe, which the services that it starts would hold open."""
        null = subprocess.DEVNULL
        variables = os.environ | self.variables
        subprocess.run(command, env=variables, stdin=null, stdout=null, stderr=null, check=True)

    def _add_libraries(self, system32: Path) -> None:
        """Supply the parts of Windows 10 that the wheels use and Wine lacks."""
        packages = conda_environment("wine", WINDOWS, "--no-deps", "ucrt", f"icu={_ICU}")
        for name in ("ucrtbase", f"icuuc{_ICU}", f"icudt{_ICU}"):  # NumPy needs ucrtbase's crealf.
            (system32 / f"{name}.dll").unlink(missing_ok=True)
            shutil.copy(packages / "Library" / "bin" / f"{name}.dll", system32)
        # Qt uses the ICU that comes with Windows, whose function names have no version.
        icu = (system32 / f"icuuc{_ICU}.dll").read_bytes().decode("latin-1")
        converters = sorted(set(re.findall(rf"\0((?:ucnv|UCNV)_\w+)_{_ICU}(?=\0)", icu)))
        forwarded = {name: f"icuuc{_ICU}.{name}_{_ICU}" for name in converters}
        self._link(system32 / "icuuc.dll", forwarded)
        # Wheels written in Rust, such as polars, get their random numbers here.
        self._link(system32 / "bcryptprimitives.dll", {"ProcessPrng": "advapi32.SystemFunction036"})
        # Qt asks for the screen's colour profile.
        self._link(system32 / "mscms.dll", dict.fromkeys(_COLOUR_FUNCTIONS, "zero"))

    def _link(self, library: Path, exports: dict[str, str]) -> None:
        """Write a DLL whose functions are those of other DLLs, or `zero`, which returns 0."""
        source, code, definition = (self.prefix / f"link.{kind}" for kind in ("s", "o", "def"))
        lines = [f"{name} = {target}" for name, target in exports.items()]
        write(definition, "\n".join([f"LIBRARY {library.name}", "EXPORTS", *lines, ""]))
        write(source, ".globl zero\nzero: xor %eax,%eax\nret\n")
        library.unlink(missing_ok=True)
        run("x86_64-w64-mingw32-as", "-o", code, source)
        run("x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, code, definition)


def _do_without_copyfile2(site_packages: Path) -> None:
    """Make a Python's `shutil` do without CopyFile2, which Wine lacks."""
    write(site_packages / "wine.pth", 'import _winapi; vars(_winapi).pop("CopyFile2", None)\n')


def run_python(arguments: list[str]) -> int:
    """Run a Windows Python that has the test tools and imports this checkout's own source."""
    wine = Wine("suite")
    folder, project = wine.prefix / "python", PROJECT["project"]
    made_from = folder / "made-from.txt"
    requirements = repr([NUMPY, project["dependencies"], project["optional-dependencies"]["dev"]])
    if not made_from.exists() or made_from.read_text("utf-8") != requirements:
        wine.create()
        add_python(WINDOWS, emptied(folder))
        add_wheels(WINDOWS, folder, "--requirements", ROOT / "pyproject.toml", "--extra", "dev")
        _do_without_copyfile2(folder / WINDOWS.site_packages)
        write(made_from, requirements)
    _link_checkout(folder / WINDOWS.site_packages)
    _share_kernels(wine)
    with wine.running(), wine.start(folder / "python.exe", "-u", *arguments) as process:
        assert process.stdin and process.stdout
        process.stdin.close()
        while text := os.read(process.stdout.fileno(), 4096):
            sys.stdout.buffer.write(text)
            sys.stdout.flush()
    return process.returncode


def _link_checkout(site_packages: Path) -> None:
    for package, source in PROJECT["tool"]["setuptools"]["package-dir"].items():
        _link_folder(site_packages / package, ROOT / source)
    installed, record = distribution("densiscope"), f"densiscope-{VERSION}.dist-info"
    write(site_packages / record / "METADATA", str(installed.metadata))
    write(
        site_packages / record / "entry_points.txt", installed.read_text("entry_points.txt") or ""
    )


def _share_kernels(wine: Wine) -> None:
    """Compile the kernels for Windows here, as for the installer, and let Wine use this cache."""
    targets = [each for each in TARGETS[WINDOWS.name] if each.processor == host_target().processor]
    build(["densiscope", "densiscope_plugins"], targets)
    local = wine.drive / "users" / getpass.getuser() / "AppData" / "Local"
    _link_folder(local / "densiscope" / "Cache" / "kernels", cache_root() / "kernels")


def _link_folder(link: Path, folder: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(folder)


if __name__ == "__main__":
    sys.exit(run_python(sys.argv[1:]))
