"""Asking for a file to open or to write."""

import os
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from densiscope.host.registry import Registry
from densiscope.storage.project import EXTENSION


def ask_to_open(parent: QWidget, folder: Path, registry: Registry) -> Path | None:
    kinds = {reader.label or reader.name: reader.extensions for reader in registry.readers}
    kinds["Densiscope project"] = (EXTENSION,)
    every = (*(extension for extensions in kinds.values() for extension in extensions), ".gz")
    filters = [
        f"{name} ({' '.join(f'*{extension}' for extension in extensions)})"
        for name, extensions in {"Data and projects": every, **kinds, "All files": ("",)}.items()
    ]
    chosen, _ = QFileDialog.getOpenFileName(parent, "Open", str(folder), ";;".join(filters))
    return Path(chosen) if chosen else None


def ask_to_save(parent: QWidget, title: str, stem: Path, formats: Mapping[str, str]) -> Path | None:
    """Ask for a name in one of `formats`. Its overwrite warning is for the name in full."""
    extensions = {f"{name} (*{extension})": extension for extension, name in formats.items()}
    dialog = QFileDialog(parent, title, str(stem.parent), ";;".join(extensions))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(first := next(iter(formats)))
    dialog.selectFile(stem.name + first)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(extensions[chosen]))
    try:
        while dialog.exec():
            path = Path(dialog.selectedFiles()[0])
            if path.suffix.lower() in formats:
                return path
            # A name such as eps0.5 only looks as if it had an extension.
            path = path.with_name(path.name + extensions[dialog.selectedNameFilter()])
            if not os.path.lexists(path):
                return path
            dialog.selectFile(str(path))
        return None
    finally:
        dialog.deleteLater()
