"""How unlikely two records are to be of the same thing, by the words of their text columns."""

from collections.abc import Mapping

import numpy as np

from densiscope.api import Array, BlockSpace, Flags, Metric, Parameter, hookimpl

_TELLING_VARIETY = 0.25  # Of the number of different texts in the most varied column.


def undefined(values: Array) -> Mapping[str, Flags]:
    """Flag the rows that have no text, or only in columns such as a city, which many rows share."""
    from densiscope_plugins.metrics._record_store import text_frame

    columns = text_frame(values).get_columns()
    varieties = [column.n_unique() for column in columns]
    has_text = [
        column.str.contains(r"[\p{L}\p{N}]").to_numpy()
        for column, variety in zip(columns, varieties, strict=True)
        if variety >= _TELLING_VARIETY * max(varieties)
    ]
    return {"there is no text to compare": ~np.logical_or.reduce(has_text)}


def space(values: Array, must_agree: int = 0) -> BlockSpace:
    from densiscope_plugins.metrics._record_store import RecordStore

    store = RecordStore(values, must_agree)
    return BlockSpace(
        store.points, store.distances, paired=store.paired, sieve=store.sieve, place=store.place
    )


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "records",
            space,
            label="Records (text)",
            description="How much the words of two records differ, from 0 to 1. Rare words count "
            "most. Case, accents, word order and company suffixes do not count.",
            takes="records",
            unit="",
            undefined=undefined,
            alike_within=0.4,
            parameters=(
                Parameter(
                    "must_agree",
                    int,
                    0,
                    "Columns that must agree",
                    "This many of the last columns, such as a town, only keep records apart. "
                    "Sharing them does not make two records more alike.",
                    minimum=0,
                ),
            ),
        )
    ]
