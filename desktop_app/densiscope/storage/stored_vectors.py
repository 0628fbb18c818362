"""The vectors of a project's texts as tables, so that the project opens without their model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from densiscope.api import Table
from densiscope.engine.settings import Settings
from densiscope.prepare.text_vectors import KnownVectors
from densiscope.storage.schema import SavedVectors

if TYPE_CHECKING:
    import polars as pl


def vectors_to_store(
    table: Table, runs: Iterable[Settings]
) -> list[tuple[SavedVectors, pl.DataFrame]]:
    """An entry and a table for each model that a metric of these runs has used on the table."""
    import polars as pl

    metrics, stored = {settings.metric for settings in runs}, []
    for model, known in list(table.text_vectors.items()):
        if requests := sorted(each for each in known.requests if each[0] in metrics):
            by_key = known.by_key
            frame = pl.DataFrame({"key": list(by_key), "vector": list(by_key.values())})
            stored.append((SavedVectors(model, requests), frame))
    return stored


def restore_vectors(table: Table, saved: SavedVectors, frame: pl.DataFrame) -> None:
    import polars as pl

    sizes = frame["vector"].bin.size()
    if frame["key"].dtype != pl.Binary or sizes.n_unique() != 1 or not sizes[0] or sizes[0] % 2:
        raise ValueError(f"The vectors of {saved.model} are not all of one length.")
    by_key = dict(frame["key", "vector"].iter_rows())
    table.text_vectors[saved.model] = KnownVectors(by_key, set(saved.requests))
