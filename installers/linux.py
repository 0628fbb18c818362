"""The Linux bundle: a folder that runs wherever it is unpacked."""

import mimetypes
import shutil
from pathlib import Path

from installers.assembly import ICON, archive, assemble
from installers.contents import BUILD, FILES, LINUX, PYTHON, SUMMARY, data_extensions
from installers.runtime import emptied, write

_PROJECT_TYPE = "application/x-densiscope"


def build(*, fast: bool) -> Path:
    folder = emptied(BUILD / LINUX.name) / "Densiscope"
    assemble(LINUX, folder / "runtime")
    (folder / "runtime" / "bin" / "python3").symlink_to(f"python{PYTHON}")
    shutil.copytree(FILES / "linux", folder, dirs_exist_ok=True)
    shutil.copy(ICON, folder / "desktop")
    known = {mimetypes.guess_type(f"file{extension}")[0] for extension in data_extensions()}
    media_types = [_PROJECT_TYPE, *sorted(filter(None, known - {"application/octet-stream"}))]
    entry = folder / "desktop" / "densiscope.desktop"
    write(
        entry, f"{entry.read_text('utf-8')}Comment={SUMMARY}\nMimeType={';'.join(media_types)};\n"
    )
    return archive(folder, LINUX.output(".tar.xz"), fast=fast)
