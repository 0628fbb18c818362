"""The correlation distance: the cosine distance after subtracting each row's own mean."""

from dataclasses import replace

from densiscope.api import Flags, Floats, Metric, NormSpace, hookimpl
from densiscope_plugins.metrics.angles import cosine


def _centred(points: Floats) -> Floats:
    # Subtracting the first value is exact for close values, so a large offset loses no digits.
    centred: Floats = points - points[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def _flat_rows(points: Floats) -> dict[str, Flags]:
    return {"a row of equal values has no correlation": points.min(axis=1) == points.max(axis=1)}


def space(points: Floats) -> NormSpace:
    angles = cosine(_centred(points))
    return replace(angles, outline=None, place=lambda new: cosine(_centred(new)).points)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "correlation",
            space,
            label="Correlation",
            description="Compares how the values of two rows rise and fall, whatever their level "
            "and size. It is 1 minus Pearson's r, from 0 to 2.",
            unit="1 − r",
            undefined=_flat_rows,
        )
    ]
