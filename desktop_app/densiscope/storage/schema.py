"""The content of `project.json`, field by field. docs/project-format.md describes it.

These classes are the format. They do not follow the app's own classes, so a change to one of those
cannot change what a file means. A new field needs a default, which older files then get. A change
to what a field means needs a new `FORMAT` and an entry in `_MIGRATIONS`.
"""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from densiscope.api import Value

FORMAT = 1

_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {}
"""For each older format, a function that turns its document into that of the next format."""


class NewerFormatError(Exception):
    """The file was saved by a later release."""


class SavedSettings(Struct):
    algorithm: str
    metric: str
    columns: tuple[str, ...]
    scale: str
    weights: str | None
    parameters: dict[str, Value]


class SavedRun(Struct):
    number: int
    asked: SavedSettings
    settings: SavedSettings
    suggested: tuple[str, ...]
    seconds: float
    reasons: list[str]
    scores: list[tuple[str, float | None, str]]


class SavedView(Struct, frozen=True):
    kind: str = ""
    x: str | None = None
    y: str | None = None
    colour_by: str = ""
    equal_aspect: bool | None = None
    bounds: tuple[float, ...] = ()


class SavedProject(Struct):
    name: str
    options: dict[str, Any]  # A third party's reader may have stored any JSON here.
    notes: tuple[str, ...]
    features: tuple[str, ...]
    name_column: str | None
    class_column: str | None
    settings: SavedSettings
    runs: list[SavedRun]
    shown: int | None
    view: SavedView


def to_document(project: SavedProject) -> dict[str, Any]:
    return {"format": FORMAT, **msgspec.to_builtins(project)}


def from_document(document: dict[str, Any]) -> SavedProject:
    """Check a parsed `project.json` of this format or an older one. Unknown keys are ignored."""
    if document["format"] > FORMAT:
        raise NewerFormatError
    for older in range(document["format"], FORMAT):
        document = _MIGRATIONS[older](document)
    return msgspec.convert(document, SavedProject)
