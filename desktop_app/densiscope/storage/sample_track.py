"""A made-up GPS log, for the sample of stays."""

import numpy as np

from densiscope.api import Table

# For each courier, each stop: metres east and north of the depot, and minutes spent there.
_ROUNDS = {
    "van 1": [
        (0, 0, 25), (900, 1400, 18), (2300, 2100, 3), (3400, 900, 45), (2500, -500, 14), (0, 0, 30),
    ],
    "van 2": [
        (0, 0, 40), (-1200, 900, 22), (-2600, 1900, 16), (-3100, 100, 4), (-1700, -1100, 60),
        (700, -1500, 20), (0, 0, 15),
    ],
}  # fmt: skip
_METRES_A_SECOND, _SECONDS_APART, _JITTER_METRES = 4, 10, 10


def courier_day() -> Table:
    """Return a morning's fixes from two vans, which drive along a grid of streets and stop."""
    import polars as pl

    random, frames = np.random.default_rng(7), []
    for van, stops in _ROUNDS.items():
        turns = [(0.0, 0, 0)]  # The time and the place of each change of course.
        for east, north, minutes in stops:
            for x, y in ((east, turns[-1][2]), (east, north)):
                now, here_x, here_y = turns[-1]
                turns.append((now + (abs(x - here_x) + abs(y - here_y)) / _METRES_A_SECOND, x, y))
            turns.append((turns[-1][0] + 60 * minutes, east, north))
        moments, *axes = np.array(turns).T
        seconds = np.arange(0, moments[-1], _SECONDS_APART)
        easts, norths = (
            random.normal(np.interp(seconds, moments, axis), _JITTER_METRES) for axis in axes
        )
        columns = {
            "vehicle": van,
            "time": np.datetime64("2025-05-14T07:30", "ms") + seconds.astype("m8[s]"),
            "latitude": (39.74 + norths / 111_195).round(6),
            "longitude": (-104.99 + easts / 85_500).round(6),
        }
        frames.append(pl.DataFrame(columns))
    return Table.from_frame(pl.concat(frames).sort("time", "vehicle"))
