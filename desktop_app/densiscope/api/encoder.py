"""What an encoder declares. An encoder turns texts into vectors, to compare them by meaning."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from densiscope.api.arrays import Array, Floats
from densiscope.api.metric import Metric, NormSpace

Encode: TypeAlias = Callable[[list[str]], Array]
"""Texts -> a matrix with one vector for each. A vector must not depend on the other texts."""


@dataclass(frozen=True)
class Download:
    """Files that a model needs, which the app fetches once the user has agreed.

    `fetch(folder)` writes them into an empty folder, or raises `InputError` with the reason.
    `size` is in bytes. `source` is the address of a web page that has the same files.
    """

    fetch: Callable[[Path], None]
    size: int
    source: str


@dataclass(frozen=True)
class TextModel:
    """A model that turns texts into vectors. Making this description must be quick and offline.

    Vectors and downloads are kept under `name`, so it must change whenever the vectors would.
    `load(folder)` returns the function that encodes, and is called only if a text has no vector
    yet. `folder` holds the files of `download`, if there is one.
    """

    name: str
    load: Callable[[Path], Encode]
    _: KW_ONLY
    label: str = ""
    download: Download | None = None


def meaning_metric(name: str, encoder: Callable[..., TextModel], **declared: Any) -> Metric:
    """Return a metric that is the cosine distance between the vectors of two texts.

    `encoder(texts, **parameters)` sees the distinct texts, and returns the model for them.
    `declared` are further fields of `Metric`, such as `label` and `parameters`.
    """
    return Metric(name, _cosine_space, takes="text", unit="1 − cos", encoder=encoder, **declared)


def _cosine_space(unit_vectors: Floats, **_: object) -> NormSpace:
    return NormSpace(
        unit_vectors,
        to_norm=lambda distance: np.sqrt(2 * distance),
        from_norm=lambda chord: chord * chord / 2,
        place=np.asarray,
    )
