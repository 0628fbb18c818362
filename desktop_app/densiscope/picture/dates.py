"""The ticks of an axis whose numbers are seconds since 1970."""

import numpy as np

_STEPS = (
    *(("s", count) for count in (1, 2, 5, 15, 30)),
    *(("m", count) for count in (1, 2, 5, 15, 30)),
    *(("h", count) for count in (1, 3, 6, 12)),
    *(("D", count) for count in (1, 2, 7, 14)),
    *(("M", count) for count in (1, 3, 6)),
    *(("Y", count) for count in (1, 2, 5, 10, 20, 50, 100, 500, 2000)),
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "D": 86400, "M": 2_629_746, "Y": 31_556_952}
_FARTHEST = 2e11  # About the year 8000.


def date_ticks(low: float, high: float, most: int = 6) -> list[tuple[float, str]]:
    """Round dates or times between two values, each with its label."""
    low, high = np.clip([low, high], -_FARTHEST / 4, _FARTHEST)
    fitting = (step for step in _STEPS if (high - low) / (_SECONDS[step[0]] * step[1]) <= most)
    unit, count = next(fitting, _STEPS[-1])
    first, last = np.array([low, high]).astype("M8[s]").astype(f"M8[{unit}]").astype(np.int64)
    origin = 1970 if unit == "Y" else 0  # So that years are multiples of the step.
    moments = np.arange(first - (first + origin) % count, last + 1, count).astype(f"M8[{unit}]")
    shown = moments.astype("M8[m]") if unit == "h" else moments
    ticks = zip(moments.astype("M8[s]").astype(float).tolist(), shown.astype(str), strict=True)
    return [(at, text.replace("T", " ")) for at, text in ticks if low <= at <= high]
