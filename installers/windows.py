"""The Windows installer. `files/windows/installer.nsi` says what it does on the user's machine."""

import io
import shutil
import zipfile
from pathlib import Path, PureWindowsPath

from PIL import Image

from installers.assembly import assemble, icon
from installers.binaries import files_in
from installers.contents import BUILD, FILES, PYTHON, RELEASE, VERSION, WINDOWS, data_extensions
from installers.runtime import emptied, run, write

_APP_ID = "Densiscope.Window"
_COMMAND = "from densiscope.cli import main\nraise SystemExit(main())\n"
# The shortcut has the same id. Without it, the taskbar would pin Python in place of the app.
_WINDOW = f"""\
import ctypes
from densiscope.cli import main_without_console
ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("{_APP_ID}")
raise SystemExit(main_without_console())
"""
_LIBRARY = f"python{PYTHON.replace('.', '')}"
_LONGEST_PATH = 259


def build(*, fast: bool) -> Path:
    work = emptied(BUILD / WINDOWS.name)
    folder = work / "Densiscope"
    runtime = folder / "runtime"
    assemble(WINDOWS, runtime)
    # With this file, Python ignores the variables, registry and packages of any other Python.
    write(runtime / f"{_LIBRARY}._pth", "Lib\nDLLs\nimport site\n")
    shutil.copy(FILES / "windows" / "command_path.py", runtime)
    icon(256).save(runtime / "densiscope.ico")
    _add_launcher(folder, "densiscope.exe", "t64.exe", "python.exe", _COMMAND)
    _add_launcher(folder, "densiscope-window.exe", "w64.exe", "pythonw.exe", _WINDOW)
    return pack(folder, WINDOWS.output("-setup.exe"), VERSION, fast=fast)


def _add_launcher(folder: Path, name: str, stub: str, python: str, script: str) -> None:
    """Write a program as pip does: its launcher, the way to Python, and a zipped script."""
    launcher = folder / "runtime" / WINDOWS.site_packages / "pip" / "_vendor" / "distlib" / stub
    program = folder / "bin" / name
    program.parent.mkdir(exist_ok=True)
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("__main__.py", script)
    first_line = f"#!<launcher_dir>\\..\\runtime\\{python}\n".encode()
    program.write_bytes(launcher.read_bytes() + first_line + zipped.getvalue())


def pack(folder: Path, target: Path, version: str, *, fast: bool) -> Path:
    """Make an installer of `folder`, with an uninstaller that names each file."""
    work = folder.parent
    files = [PureWindowsPath(path.relative_to(folder)) for path in files_in(folder)]
    folders = sorted({parent for file in files for parent in file.parents[:-1]}, reverse=True)
    removals = [f'Delete "$INSTDIR\\{str(file).replace("$", "$$")}"' for file in files]
    removals += [f'RMDir "$INSTDIR\\{str(each).replace("$", "$$")}"' for each in folders]
    write(work / "removals.nsh", "\n".join(removals))
    types = [f'!insertmacro ${{EACH_TYPE}} "{extension}"' for extension in data_extensions()]
    write(work / "data_types.nsh", "\n".join(types))
    _side_picture().save(work / "side.bmp")
    settings = {
        "WORK": work,
        "OUTPUT": target,
        "VERSION": version,
        "RELEASE": RELEASE,
        "PYTHON_DLL": f"{_LIBRARY}.dll",
        "APP_ID": _APP_ID,
        "COMPRESSOR": "zlib" if fast else "/SOLID lzma",
        "KILOBYTES": sum(path.stat().st_size for path in files_in(folder)) // 1024,
        "LONGEST_FOLDER": _LONGEST_PATH - 1 - max(len(str(file)) for file in files),
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run("makensis", "-V2", "-WX", *definitions, FILES / "windows" / "installer.nsi")
    return target


def _side_picture() -> Image.Image:
    """The picture on the first and last pages, at twice its size for dense screens."""
    picture, mark = Image.new("RGB", (328, 628), "#16324f"), icon(240)
    picture.paste(mark, (44, 110), mark)
    return picture
