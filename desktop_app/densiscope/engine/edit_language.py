"""The text of the setting `edits`, such as "merge 0 3; split 2; move 5,9-12 to noise".

Each edit names clusters by the numbers that the edits before it left, and rows from 1.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from densiscope.api import NOISE, Flags, InputError
from densiscope.engine.setting_types import SettingType
from densiscope.host.phrases import counted
from densiscope.host.registry import Registry

NEW = -3
"""As the place to move rows to, this stands for a cluster of their own."""
PLACES = {"noise": NOISE, "new": NEW}
MOST_PARTS = 50
_MOST_DESCRIBED = 30
_NUMBER = r"\d{1,12}"
_FORMS = (
    "merge 0 3, split 2, split 2 into 3, drop 4, accept 4, "
    "or move 5,9-12 to 1 (or to noise, or to new)"
)


def _numbers(clusters: tuple[int, ...]) -> str:
    """Two or more clusters in words, such as "0, 3 and 5"."""
    *firsts, last = map(str, clusters)
    if len(clusters) > _MOST_DESCRIBED:
        firsts, last = (
            firsts[: _MOST_DESCRIBED - 1],
            f"{len(clusters) - _MOST_DESCRIBED + 1:,} more",
        )
    return f"{', '.join(firsts)} and {last}"


@dataclass(frozen=True)
class Merge:
    clusters: tuple[int, ...]

    def __str__(self) -> str:
        return f"merge {' '.join(map(str, self.clusters))}"

    def describe(self) -> str:
        return f"clusters {_numbers(self.clusters)} were merged"


@dataclass(frozen=True)
class Split:
    """Splits a cluster into so many `parts`, or with None into as many as are natural."""

    cluster: int
    parts: int | None = None

    def __str__(self) -> str:
        return f"split {self.cluster}{self._into}"

    def describe(self) -> str:
        return f"cluster {self.cluster} was split{self._into}"

    @property
    def _into(self) -> str:
        return f" into {self.parts}" if self.parts else ""


@dataclass(frozen=True)
class Drop:
    """Makes noise of whole clusters."""

    clusters: tuple[int, ...]

    def __str__(self) -> str:
        return f"drop {' '.join(map(str, self.clusters))}"

    def describe(self) -> str:
        if len(self.clusters) == 1:
            return f"cluster {self.clusters[0]} was made noise"
        return f"clusters {_numbers(self.clusters)} were made noise"


@dataclass(frozen=True)
class Accept:
    """Records that the user has checked some clusters. It changes no label."""

    clusters: tuple[int, ...]

    def __str__(self) -> str:
        return f"accept {' '.join(map(str, self.clusters))}"

    def describe(self) -> str:
        if len(self.clusters) == 1:
            return f"cluster {self.clusters[0]} was accepted"
        return f"clusters {_numbers(self.clusters)} were accepted"


@dataclass(frozen=True)
class Move:
    """Moves the listed `rows`, such as "5,9-12", to a cluster, to `NOISE` or to `NEW`."""

    rows: str
    to: int

    @classmethod
    def of(cls, flags: Flags, to: int) -> "Move":
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
        spans = zip((edges[::2] + 1).tolist(), edges[1::2].tolist(), strict=True)
        return cls(",".join([f"{a}" if a == b else f"{a}-{b}" for a, b in spans]), to)

    def flags(self, row_count: int) -> Flags:
        """Flag the listed rows in a table of `row_count` rows."""
        firsts, lasts = self._spans()
        if firsts.min() < 1 or (firsts > lasts).any():
            raise InputError("Rows count from 1, and a range goes upward, as in 5,9-12.")
        if lasts.max() > row_count:
            raise InputError(f"There is no row {lasts.max():,}: the last is {row_count:,}.")
        opened = np.bincount(firsts - 1, minlength=row_count + 1)
        return np.cumsum(opened - np.bincount(lasts, minlength=row_count + 1))[:-1] > 0

    def _spans(self) -> tuple[Any, Any]:
        """The first and the last row of each range. A single row is a range of its own."""
        numbers = np.fromstring(self.rows.replace("-", ",-"), np.int64, sep=",")
        is_last = numbers < 0
        return numbers[~is_last], np.abs(numbers[~np.append(is_last[1:], False)])

    def __str__(self) -> str:
        place = next((word for word, to in PLACES.items() if to == self.to), self.to)
        return f"move {self.rows} to {place}"

    def describe(self) -> str:
        firsts, lasts = self._spans()
        count = int((lasts - firsts + 1).sum())
        rows = f"row {firsts[0]:,} was" if count == 1 else f"{count:,} rows were"
        done = {NOISE: "made noise", NEW: "made a new cluster"}
        return f"{rows} {done.get(self.to, f'moved to cluster {self.to}')}"


@dataclass(frozen=True)
class Check:
    """A checksum of the data and of the clusters that the edits before it gave."""

    checksum: str

    def __str__(self) -> str:
        return f"check {self.checksum}"


Edit: TypeAlias = Merge | Split | Drop | Accept | Move
_OF_CLUSTERS: dict[str, type[Merge | Drop | Accept]] = {
    "merge": Merge,
    "drop": Drop,
    "accept": Accept,
}


def renumbered(edit: Edit, numbers: Mapping[int, int]) -> Edit:
    """Return the edit with each cluster that it names replaced by that cluster's new number."""
    if isinstance(edit, Move):
        return edit if edit.to in PLACES.values() else replace(edit, to=numbers[edit.to])
    if isinstance(edit, Split):
        return replace(edit, cluster=numbers[edit.cluster])
    return replace(edit, clusters=tuple(numbers[each] for each in edit.clusters))


@lru_cache(4)
def parse_edits(text: str) -> tuple[Edit | Check, ...]:
    """Return the edits and checks in a text, or raise `InputError`."""
    parts = (" ".join(part.lower().split()) for part in re.split(r"[;\n]", text))
    return tuple(_parse(part) for part in parts if part)


def edits_in(text: str) -> list[Edit]:
    return [each for each in parse_edits(text) if not isinstance(each, Check)]


def as_text(edits: Iterable[object]) -> str:
    return "; ".join(filter(None, map(str, edits)))


def _parse(text: str) -> Edit | Check:
    verb, _, rest = text.partition(" ")
    if verb in _OF_CLUSTERS and re.fullmatch(rf"{_NUMBER}([ ,]+{_NUMBER})*", rest, re.ASCII):
        clusters = tuple(dict.fromkeys(map(int, rest.replace(",", " ").split())))
        if verb == "merge" and len(clusters) < 2:
            raise InputError("A merge takes two or more different clusters.")
        return _OF_CLUSTERS[verb](clusters)
    if found := re.fullmatch(rf"split ({_NUMBER})(?: into ({_NUMBER}))?", text, re.ASCII):
        if found[2] and not 2 <= int(found[2]) <= MOST_PARTS:
            raise InputError(f"A split gives 2 to {MOST_PARTS} parts, not {found[2]}.")
        return Split(int(found[1]), int(found[2]) if found[2] else None)
    rows, _, place = rest.rpartition(" to ")
    if verb == "move" and re.fullmatch(rf"{_NUMBER}|-1|noise|new", place, re.ASCII):
        span, rows = r"[1-9]\d{0,11}+(?:-[1-9]\d{0,11}+)?+", rows.replace(", ", ",")
        if not re.fullmatch(rf"{span}(?:,{span})*+", rows, re.ASCII):
            raise InputError("move takes rows that count from 1, listed as in 5,9-12.")
        return Move(rows, PLACES[place] if place in PLACES else int(place))
    if verb == "check" and re.fullmatch(r"[0-9a-f]{8}", rest):
        return Check(rest)
    raise InputError(f"Cannot read the edit “{text[:60]}”. An edit is written as {_FORMS}.")


def describe_edits(text: str) -> str:
    """Return a sentence or two that say what was done by hand."""
    done = [each.describe() for each in edits_in(text)]
    if len(done) < 2:
        return f"By hand, {done[0]}." if done else ""
    if rest := done[_MOST_DESCRIBED:]:
        done[_MOST_DESCRIBED:] = [f"and {counted(len(rest), 'further edit')}"]
    return (
        f"By hand, in this order: {'; '.join(done)}. Each edit uses the cluster numbers as they "
        "were after the previous edit."
    )


class Edits(SettingType):
    """The type of the setting `edits`. A caller may also give a list of texts."""

    metavar = "EDITS"

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        text = as_text(given) if isinstance(given, list | tuple) else str(given)
        return as_text(parse_edits(text))

    def describe(self, value: Any, registry: Registry) -> str:
        return counted(len(edits_in(value)), "edit")
