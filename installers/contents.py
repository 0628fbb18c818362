"""What every installer holds: a Python from conda-forge, the app, and the wheels that it needs."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "installers"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
VERSION: str = PROJECT["project"]["version"]
SUMMARY: str = PROJECT["project"]["description"]
PYTHON = "3.13"
OLDEST_GLIBC, OLDEST_MACOS = "2.34", "14.0"


@dataclass(frozen=True)
class System:
    """A system that we build for, under the names that we, conda and uv know it by."""

    name: str
    conda_platform: str
    wheel_platform: str
    standard_library: str = f"lib/python{PYTHON}"

    @property
    def site_packages(self) -> str:
        return f"{self.standard_library}/site-packages"


WINDOWS = System("windows-x86_64", "win-64", "x86_64-pc-windows-msvc", "Lib")
LINUX = System("linux-x86_64", "linux-64", f"x86_64-manylinux_{OLDEST_GLIBC.replace('.', '_')}")
MACOS = System("macos-arm64", "osx-arm64", "aarch64-apple-darwin")

# conda installs these beside Python. The app uses none of them, and some are under the GPL.
UNUSED_CONDA_PACKAGES = {
    *("_openmp_mutex", "ld_impl_linux-64", "libgcc", "libgomp", "ncurses", "pip", "python_abi"),
    *("readline", "tk", "ucrt", "vc", "zstd"),
}
