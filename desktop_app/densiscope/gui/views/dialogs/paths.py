"""Asking for a file to open or to write."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from densiscope.host.registry import Registry
from densiscope.storage.project import EXTENSION

_EXTENSION = re.compile(r"\.[a-zA-Z][a-zA-Z0-9]{1,9}")


def ask_to_open(
    parent: QWidget, folder: Path, registry: Registry, title: str = "Open"
) -> Path | None:
    chosen, _ = QFileDialog.getOpenFileName(parent, title, str(folder), _open_filters(registry))
    return Path(chosen) if chosen else None


def ask_for_files(parent: QWidget, folder: Path, registry: Registry, title: str) -> list[Path]:
    chosen, _ = QFileDialog.getOpenFileNames(parent, title, str(folder), _open_filters(registry))
    return [Path(each) for each in chosen]


def ask_for_folder(parent: QWidget, folder: Path, title: str) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title, str(folder))
    return Path(chosen) if chosen else None


def _open_filters(registry: Registry) -> str:
    """Return the file dialog's name filters for every format that can be opened."""
    kinds = {reader.label or reader.name: reader.extensions for reader in registry.readers}
    kinds["Densiscope project"] = (EXTENSION,)
    every = (*(extension for extensions in kinds.values() for extension in extensions), ".gz")
    filters = [
        f"{name} ({' '.join(f'*{extension}' for extension in extensions)})"
        for name, extensions in {"Data and projects": every, **kinds, "All files": ("",)}.items()
    ]
    return ";;".join(filters)


def stem_of(name: str) -> str:
    """Return a file's name without its extension, including both parts of one like .csv.gz."""
    return Path(name.removesuffix(".gz")).stem


def ask_to_save(parent: QWidget, title: str, stem: Path, formats: Mapping[str, str]) -> Path | None:
    """Ask for a file to write in one of `formats`. Returns None if the user cancels.

    CSV is offered first if it is among them, since any rows fit in it. A missing extension is
    added, and the overwrite warning applies to the name with it.
    """
    formats = dict(sorted(formats.items(), key=lambda each: each[0] != ".csv"))
    extensions = {f"{name} (*{extension})": extension for extension, name in formats.items()}
    dialog = QFileDialog(parent, title, str(stem.parent), ";;".join(extensions))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(first := next(iter(formats)))
    dialog.selectFile(stem.name + first)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(extensions[chosen]))
    try:
        while dialog.exec():
            path = Path(dialog.selectedFiles()[0])
            # Keep an unsupported extension, so that it is refused, and do not add a second.
            if path.name.lower().endswith(tuple(formats)) or _EXTENSION.fullmatch(path.suffix):
                return path
            # A name such as eps0.5 only looks as if it had an extension.
            path = path.with_name(path.name + extensions[dialog.selectedNameFilter()])
            if not os.path.lexists(path):
                return path
            dialog.selectFile(str(path))
        return None
    finally:
        dialog.deleteLater()
