"""From texts to unit vectors, by a metric's encoder. Each distinct text is encoded at most once."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from densiscope.api import (
    Array,
    Floats,
    InputError,
    Metric,
    PluginError,
    TextModel,
    Value,
    checkpoint,
    require_memory,
    stage,
)
from densiscope.api.encoder import Encode
from densiscope.host.downloads import are_downloads_allowed, folder_of, require_files
from densiscope.host.guards import guarding
from densiscope.host.latest import Latest
from densiscope.host.phrases import counted

STORED_TYPE = np.dtype("<f2")
"""Every vector is rounded to this, so a run is the same with fresh vectors and with stored ones."""

Request: TypeAlias = tuple[str, str]
"""A metric's name, and its parameters as JSON."""

_CHARACTERS_A_STEP = 40_000  # About half a second. Progress is shown and kept after each step.
_last_loaded: Latest[Encode] = Latest()


@dataclass(eq=False)
class KnownVectors:
    """What one model made of a table's texts: the bytes of each vector, by `key_of` its text.

    `requests` has each request that an encoder answered with this model.
    """

    by_key: dict[bytes, bytes] = field(default_factory=dict)
    requests: set[Request] = field(default_factory=set)


VectorStore: TypeAlias = dict[str, KnownVectors]
"""A table's `text_vectors`, by the name of their model.

Those from a project never reach the cache on disk, so someone else's file cannot spoil it.
"""


def request_for(metric: str, parameters: Mapping[str, Value]) -> Request:
    return metric, json.dumps(parameters, sort_keys=True)


def key_of(model_name: str, text: str) -> bytes:
    return hashlib.blake2b(f"{model_name}\0{text}".encode(), digest_size=16).digest()


_ADDRESSEES = re.compile(r"^\W?(@\w+[\s,:]+)+(?=\S)")
"""The names that open a post. They would sort posts by whom they are to, and not by subject."""


def joined_texts(cells: Array) -> Array:
    """Join each row's cells into one text, in a matrix of one column. A blank row becomes None."""

    def joined(row: list[object]) -> str | None:
        parts = (str(cell).strip() for cell in row if cell is not None and cell == cell)
        text = "\n".join(filter(None, parts))
        # A Python string may hold half a character, which no model can read.
        return _ADDRESSEES.sub("", text).encode(errors="replace").decode() or None

    return np.fromiter(map(joined, cells.tolist()), object, len(cells))[:, None]


class TextEncoding:
    """The model that an encoder chose for some texts. It also encodes new texts, for `predict`."""

    def __init__(
        self,
        texts: Array,
        metric: Metric,
        parameters: Mapping[str, Value],
        culprit: str,
        store: VectorStore,
    ) -> None:
        assert metric.encoder
        self._culprit, distinct = culprit, list(dict.fromkeys(texts.tolist()))
        self._encoder: object = metric.encoder  # A reloaded plugin must load its model again.
        self._was_asked_for = are_downloads_allowed()  # That holds for a later `predict` too.
        request = request_for(metric.name, parameters)
        try:
            with guarding(culprit):
                self.model: TextModel = metric.encoder(distinct, **parameters)
        except InputError as error:  # Such as for a folder that is on another computer.
            self.model, self._encoder = _stored_model(store, request, distinct, error), None
        known = store.setdefault(self.model.name, KnownVectors())
        known.by_key = known.by_key | self._missing_from(known.by_key, distinct)
        known.requests = known.requests | {request}
        self._by_key = known.by_key

    def unit_vectors(self, texts: Array) -> Floats:
        """Return one vector for each text. New texts are not added to the table's own vectors."""
        listed = texts.tolist()
        by_key = self._by_key | self._missing_from(self._by_key, listed)
        rows = [by_key[key_of(self.model.name, text)] for text in listed]
        if len({len(next(iter(by_key.values()))), *map(len, rows)}) > 1:
            raise PluginError(f"{self._culprit} must give vectors that all have one length.")
        require_memory(6 * len(rows) * len(rows[0]), f"The vectors of {counted(len(rows), 'text')}")
        vectors = np.frombuffer(b"".join(rows), STORED_TYPE).reshape(len(rows), -1)
        return _normalised(vectors, self._culprit)

    def _missing_from(self, known: Mapping[bytes, bytes], texts: list[str]) -> dict[bytes, bytes]:
        """Return the vectors that are not known, from the cache on disk or else from the model."""
        from densiscope.prepare.vector_cache import cache_vectors, cached_vectors

        model = self.model
        wanted = {key: text for text in texts if (key := key_of(model.name, text)) not in known}
        found = cached_vectors(list(wanted)) if wanted else {}
        if not (new := [(key, text) for key, text in wanted.items() if key not in found]):
            return found
        with guarding(self._culprit):
            require_files(model, self._was_asked_for or are_downloads_allowed())
            stage(f"Reading the meaning of {counted(len(new), 'text')}")
            folder = folder_of(model)
            encode = _last_loaded.get((self._encoder, folder), lambda: model.load(folder))
            for step in _steps(new):
                keys, some_texts = zip(*step, strict=True)
                vectors = np.asarray(encode(list(some_texts)), np.float64)
                if vectors.ndim != 2 or len(vectors) != len(keys):
                    raise PluginError(f"{self._culprit} must return one vector for each text.")
                rounded = _normalised(vectors, self._culprit).astype(STORED_TYPE)
                cache_vectors(fresh := dict(zip(keys, map(bytes, rounded), strict=True)))
                found |= fresh
        return found


def _steps(keyed: Sequence[tuple[bytes, str]]) -> Iterator[list[tuple[bytes, str]]]:
    """Split keyed texts into steps of equal work, and report progress. Like lengths go together."""
    ordered = sorted(keyed, key=lambda each: len(each[1]))
    ends = np.cumsum([len(text) for _, text in ordered])
    start = 0
    while start < len(ordered):
        done = int(ends[start - 1]) if start else 0
        checkpoint(done / int(ends[-1]))
        stop = int(np.searchsorted(ends, done + _CHARACTERS_A_STEP)) + 1
        yield ordered[start:stop]
        start = stop


def _normalised(vectors: Array, culprit: str) -> Floats:
    units = vectors.astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", units, units))
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise PluginError(f"{culprit} gave a text a vector that is zero or not finite.")
    units /= lengths[:, None]
    return units


def _stored_model(
    store: VectorStore, request: Request, texts: list[str], failure: InputError
) -> TextModel:
    """Return a stand-in for the model whose stored vectors cover the texts, or raise `failure`."""
    message = str(failure)

    def refuse(_: object) -> Encode:
        raise InputError(message)

    for name, known in list(store.items()):
        if request in known.requests and all(key_of(name, text) in known.by_key for text in texts):
            return TextModel(name, refuse)
    raise failure
