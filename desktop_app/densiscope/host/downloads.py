"""Fetching a model's files. Nothing is fetched unless the user has asked for it."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import urlsplit

from densiscope.api import InputError, TextModel, stage
from densiscope.api.leftovers import temporary_path
from densiscope.host.folders import home

DOWNLOAD_HELP = "download the model that compares texts by meaning, if it is needed and missing"
_is_allowed = ContextVar("downloads are allowed", default=False)


class DownloadNeededError(InputError):
    """The work needs a model that is not on this computer, and the user has not asked for it."""

    def __init__(self, model: TextModel) -> None:
        assert model.download
        self.model = model
        self.question = (
            f"To compare these texts by meaning, Densiscope needs {_title(model)}. It is one "
            f"download of {_size(model)} from {urlsplit(model.download.source).netloc}. Your "
            "texts stay on this computer."
        )
        super().__init__(
            f"{self.question} To download it, add --download on the command line. In Python, name "
            "the goal with find, or the metric with metric."
        )

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)  # A model holds functions, which cannot be pickled.


@contextmanager
def downloads_allowed(is_allowed: bool = True) -> Iterator[None]:
    """Say whether the user has agreed to the downloads that the work inside the block needs."""
    token = _is_allowed.set(is_allowed)
    try:
        yield
    finally:
        _is_allowed.reset(token)


def are_downloads_allowed() -> bool:
    return _is_allowed.get()


def models_folder() -> Path:
    return Path(os.environ.get("DENSISCOPE_MODELS") or home() / "models")


def folder_of(model: TextModel) -> Path:
    """Where the model's download is kept. The folder exists only once the download is whole."""
    plain = re.sub(r"[^A-Za-z0-9]+", "-", model.name)[:60]
    return models_folder() / f"{plain}-{zlib.crc32(model.name.encode()):08x}"


def require_files(model: TextModel, is_allowed: bool) -> None:
    """Download the model if it is missing. Raises `DownloadNeededError` if that is not allowed."""
    folder = folder_of(model)
    if not model.download or folder.is_dir():
        return
    if not is_allowed:
        raise DownloadNeededError(model)
    stage(f"Downloading {_title(model)}, {_size(model)}")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with temporary_path(folder.parent, "unfinished-") as unfinished:
            unfinished.mkdir()
            model.download.fetch(unfinished)
            unfinished.rename(folder)
    except InputError as error:
        raise InputError(
            f"Cannot download {_title(model)}. {error} Check the connection and try again. Or get "
            f"the files of {model.download.source} on another computer, and put them in {folder}"
        ) from error
    except OSError as error:
        if not folder.is_dir():  # Else another process has finished the same download first.
            raise InputError(
                f"Cannot save {_title(model)} in {folder.parent}: {error.strerror or error}."
            ) from None


def _title(model: TextModel) -> str:
    return model.label or f"the model {model.name}"


def _size(model: TextModel) -> str:
    assert model.download
    return f"{max(1, round(model.download.size / 1e6)):,} MB"
