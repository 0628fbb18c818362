"""The content of `project.json`, field by field. docs/project-format.md describes it.

These classes are the format. They do not follow the app's own classes, so a change to one of those
cannot change what a file means. A new field needs a default, which older files then get. A change
to what a field means needs a new `FORMAT` and an entry in `_MIGRATIONS`.
"""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import msgspec
from msgspec import Struct

from densiscope.api import Value

FORMAT = 3


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not describe the columns, so they are worked out from the cells on opening."""
    return document | {
        "columns": None,
        "position": None,
        "is_typed": False,
        "file_name": document["name"],
    }


# What format 2 stored, word for word. These must not follow later changes of wording.
_FORMAT_2_NOTES = {
    "Edited by sketching, so these are not the rows of the file.": "edited",
    "The coordinate system is not known, so x and y are taken as plain numbers. Set crs to "
    "name it, such as EPSG:4326 for longitude and latitude.": "no_crs",
}
_FORMAT_2_VERDICTS = {
    "No groups were found: no split of these rows is clearer than chance would give.": "no_groups",
    "This is a quick result. An embedding may part the groups better.": "unreduced",
    "This is a quick result. A smaller eps may part the groups better.": "unchecked",
}
_FORMAT_2_CHOICES = (  # The setting, the code, and a pattern whose groups are the figures.
    ("metric", "categories", r"^Some columns are categories, so the Gower"),
    ("metric", "mostly_zeros", r"^Most values are zero, as in word counts"),
    (
        "scale",
        "uneven_ranges",
        r"^(?:“(?P<widest>.*)”|One column) spans (?P<range_ratio>[\d,]+|inf) times the range",
    ),
    ("scale", "slightly_uneven_ranges", r"^The groups are clearer with the columns scaled"),
    ("scale", "long_tails", r"^A few rows have values far above the rest"),
    ("reduce", "many_columns", r"The groups overlap in (?P<columns>[\d,]+) columns, so they .*\.$"),
)


def _from_format_2(document: dict[str, Any]) -> dict[str, Any]:
    """Format 2 stored sentences where format 3 has codes: for a run's reason, and in two notes."""
    notes = [
        {"code": _FORMAT_2_NOTES[note]} if note in _FORMAT_2_NOTES else note
        for note in document["notes"]
    ]
    runs = [run | {"reason": _reason_from_format_2(run)} for run in document["runs"]]
    return document | {"notes": notes, "runs": runs}


def _reason_from_format_2(run: dict[str, Any]) -> dict[str, Any]:
    sentences = run.get("reason", "")
    if sentences in _FORMAT_2_VERDICTS:
        return {"verdict": _FORMAT_2_VERDICTS[sentences]}
    choices = []
    for setting, code, pattern in _FORMAT_2_CHOICES:
        if found := re.search(pattern, sentences, re.DOTALL):
            figures: dict[str, Value] = dict(found.groupdict(""))
            for name, parse in (("range_ratio", float), ("columns", int)):
                if name in figures:
                    figures[name] = parse(found[name].replace(",", ""))
            chosen = run["settings"][setting]
            choices.append({"setting": setting, "name": chosen, "code": code, "figures": figures})
    return {"choices": choices}


_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: _from_format_1,
    2: _from_format_2,
}
"""For each older format, a function that turns its document into that of the next format."""


class NewerFormatError(Exception):
    """The file was saved by a later release."""


SavedSettings: TypeAlias = dict[str, Any]
"""Each field of `Settings` by name. A setting that an older file lacks has its default."""


class SavedChoice(Struct):
    setting: str
    name: str
    code: str
    figures: dict[str, Value]


class SavedReason(Struct, frozen=True):
    verdict: str = "finished"
    choices: tuple[SavedChoice, ...] = ()


class SavedNote(Struct, frozen=True):
    """A note that the app acts on. Any other note is stored as its text."""

    code: str


class SavedRun(Struct):
    number: int
    asked: SavedSettings
    settings: SavedSettings
    suggested: tuple[str, ...]
    seconds: float
    reasons: list[str]
    scores: list[tuple[str, float | None, str]]
    gap_count: int = 0
    reason: SavedReason = SavedReason()


class SavedView(Struct, frozen=True):
    kind: str = ""
    x: str | None = None
    y: str | None = None
    colour_by: str = ""
    equal_aspect: bool | None = None
    bounds: tuple[float, ...] = ()
    z: str | None = None
    labels: bool = True
    outlines: bool | None = None
    projection: str = ""
    angles: tuple[float, ...] = ()
    is_suggested: bool = False
    label_by: str = ""


class SavedColumn(Struct, omit_defaults=True):
    kind: str
    role: str
    unit: str = ""
    date_order: str = ""
    made_from: str | None = None
    name_in_file: str | None = None
    is_json: bool = False
    ticks_per_second: int = 0
    clock: str | None = None
    utc_offset: int = 0
    is_code: bool = False
    chosen_kind: str = ""
    unit_in_cells: str = ""


class SavedPosition(Struct):
    x: str
    y: str
    z: str | None
    crs: str | None
    is_geometry: bool
    shape: str | None
    id: str | None


class SavedNaming(Struct):
    name: str
    cluster: int
    column: str  # Of the table `namings/`.


class SavedVectors(Struct):
    """One model's vectors. `requests` has each metric that used it, with its parameters as JSON."""

    model: str
    requests: list[tuple[str, str]]


class SavedProject(Struct):
    name: str
    options: dict[str, Any]  # A third party's reader may have stored any JSON here.
    notes: tuple[str | SavedNote, ...]
    features: tuple[str, ...]
    columns: dict[str, SavedColumn] | None
    position: SavedPosition | None
    is_typed: bool
    file_name: str
    name_column: str | None
    class_column: str | None
    settings: SavedSettings
    runs: list[SavedRun]
    shown: int | None
    view: SavedView
    metadata: dict[str, bytes] = {}
    matrix_width: int = 0
    is_distances: bool = False
    is_sketch: bool = False
    namings: list[SavedNaming] = []
    vectors: list[SavedVectors] = []


def _plain(value: Any) -> object:
    """A NumPy number as Python's own, and anything else that JSON lacks as text."""
    return value.item() if hasattr(value, "item") else str(value)


def to_document(project: SavedProject) -> dict[str, Any]:
    return {"format": FORMAT, **msgspec.to_builtins(project, enc_hook=_plain)}


def from_document(document: dict[str, Any]) -> SavedProject:
    """Check a parsed `project.json` of this format or an older one. Unknown keys are ignored."""
    if document["format"] > FORMAT:
        raise NewerFormatError
    for older in range(document["format"], FORMAT):
        document = _MIGRATIONS[older](document)
    return msgspec.convert(document, SavedProject)
