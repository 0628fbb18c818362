"""Choosing the range of an axis: all of its values, or all but a few far outliers."""

import numpy as np

from densiscope.api import Array

Span = tuple[float, float]

_SAMPLE = 100_000
_TAIL, _FENCE, WORTH_TRIMMING = 0.01, 0.12, 2.5
WORTH_TRIMMING_A_MAP = 1.5


def whole_span(values: Array) -> Span:
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)


def bulk_span(values: Array, worth: float = WORTH_TRIMMING) -> Span:
    """Return the range of some finite values, without outliers that would squash the rest.

    At most 1% is left out at each end, so nothing is left out of 100 values or fewer. Outliers are
    left out only if the full range is more than `worth` times the range of the rest.
    """
    low, high = whole_span(values)
    sample = np.sort(values[:: 1 + len(values) // _SAMPLE])
    if not (tail := int((len(sample) - 1) * _TAIL)):
        return low, high
    first, last = float(sample[tail]), float(sample[-1 - tail])
    if first == last or high - low <= worth * (last - first):
        return low, high
    reach = _FENCE * (last - first)
    near = sample[(sample >= first - reach) & (sample <= last + reach)]
    return (
        low if low >= first - reach else float(near[0]),
        high if high <= last + reach else float(near[-1]),
    )


def padded(span: Span, share: float = 0.04) -> Span:
    """Return the span widened at each end by a share of its length. An empty span widens too."""
    low, high = span
    margin = (high - low) * share or max(1.0, abs(low) * 1e-6)
    return low - margin, high + margin
