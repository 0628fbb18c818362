"""What every installer holds: a Python from conda-forge, the app, and the wheels that it needs."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "installers"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
VERSION: str = PROJECT["project"]["version"]
RELEASE = ".".join(re.findall(r"\d+", VERSION)[:3])  # Windows and macOS take only numbers.
SUMMARY: str = PROJECT["project"]["description"]
PYTHON = "3.13"
OLDEST_GLIBC, OLDEST_MACOS = "2.34", "14.4"
FILES = Path(__file__).with_name("files")
# Later wheels hold OpenBLAS 0.3.34, which crashes on AMD Zen 4 and 5 if OPENBLAS_CORETYPE asks
# for AVX2: https://github.com/OpenMathLib/OpenBLAS/issues/6021
NUMPY = "numpy<2.5.2"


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

    def output(self, ending: str) -> Path:
        return ROOT / "dist" / f"Densiscope-{VERSION}-{self.name}{ending}"


WINDOWS = System("windows-x86_64", "win-64", "x86_64-pc-windows-msvc", "Lib")
LINUX = System("linux-x86_64", "linux-64", f"x86_64-manylinux_{OLDEST_GLIBC.replace('.', '_')}")
MACOS = System("macos-arm64", "osx-arm64", "aarch64-apple-darwin")

# conda installs these beside Python. The app uses none of them, and some are under the GPL.
UNUSED_CONDA_PACKAGES = {
    *("_openmp_mutex", "ld_impl_linux-64", "libgcc", "libgomp", "ncurses", "pip", "python_abi"),
    *("readline", "tk", "ucrt", "vc", "zstd"),
}

# Qt needs these to open a window on Linux, and many desktops lack them.
X11_PACKAGES = (
    *("xcb-util", "xcb-util-cursor", "xcb-util-image", "xcb-util-keysyms"),
    *("xcb-util-renderutil", "xcb-util-wm"),
)

# The wheels of Qt, pyogrio and pyproj hold these libraries without their licence texts. The texts
# come from the conda packages of the same libraries.
LIBRARIES_INSIDE_WHEELS = (
    *("double-conversion", "freetype", "geos", "geotiff", "harfbuzz", "icu", "json-c", "lerc"),
    *("libcurl", "libgdal-core", "libiconv", "libjpeg-turbo", "libnghttp2", "libpng"),
    *("libspatialite", "libtiff", "libwebp-base", "libxml2", "minizip", "pcre2", "proj", "qhull"),
)

_LEFT_OUT = [
    # What only a compiler or a debugger reads.
    r".*\.(a|c|cc|cpp|h|hpp|lib|pdb|pxd|pxi|pyx)",
    r"(.*/)?(__pycache__|cmake|include|pkgconfig)/.*",
    # Python's other programs and its own tests. Linux and macOS link Python into its program.
    r"(bin/(?!python3\.\d\d$)|Scripts/|Tools/|libs/|man/|share/(?!zoneinfo/)|Library/(?!bin/)).*",
    r"Library/bin/.*(?<!\.dll)|lib/libpython.*",
    r"(Lib|lib/python[\d.]+)/(config-.*|ensurepip|idlelib|test|tkinter|turtledemo|venv)/.*",
    r"(DLLs|.*/lib-dynload)/(_curses|_test|_tkinter|readline).*",
    # The wheels' commands, tests and parts that nothing here uses.
    r".*/site-packages/(bin/.*|\.lock|.*/direct_url\.json|.*/tests/.*)",
    r".*/pyarrow/(lib)?(arrow)?_(python_)?(azure|flight|gcs|s3).*",
    r".*/site-packages/(hf_xet|PIL/_avif|pyqtgraph/examples/).*",
    r".*/onnxruntime/(capi/(lib)?onnxruntime\.|(quantization|tools|transformers)/).*",
]

_QT_MODULES = "Core|DBus|Gui|Network|OpenGL|OpenGLWidgets|Svg|Test|Widgets|WaylandClient|XcbQpa"
_QT_PLUGINS = (
    "certonlybackend|cocoa|gif|gtk3|ico|jpeg|macstyle|modernwindowsstyle|offscreen|opensslbackend"
    "|schannelbackend|securetransportbackend|svg|svgicon|wayland|webp|windows|xcb|xdgdesktopportal"
)
_KEPT_OF_QT = [
    r"(support/)?[^/]*\.py|(lib)?pyside6\.abi3\..*|msvcp140.*",
    rf"(Qt/lib/)?(lib)?Qt6?({_QT_MODULES})\.(?!pyi).*",
    r"Qt/lib/lib(icu|xcb).*",
    rf"(Qt/)?plugins/\w+/(lib)?q({_QT_PLUGINS})\.\w+",
    r"Qt/plugins/(.*/lib(compose|ibus|xdg-shell).*|wayland-decoration-client/.*)",
]


def is_shipped(path: str) -> bool:
    """Whether a file goes in the installers. `path` starts from Python's own folder."""
    _, is_qt, within_qt = path.partition("/site-packages/PySide6/")
    if is_qt:
        return any(re.fullmatch(pattern, within_qt) for pattern in _KEPT_OF_QT)
    return not any(re.fullmatch(pattern, path) for pattern in _LEFT_OUT)


def data_extensions() -> list[str]:
    """The kinds of file that the app offers to open, besides its projects."""
    from densiscope.host.registry import Registry

    readers = Registry(third_party=False).readers
    extensions = {Path(f"x{each}").suffix for reader in readers for each in reader.extensions}
    return sorted(extensions - {".zip", ".gz"})  # Most archives hold no table.
