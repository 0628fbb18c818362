"""Deriving columns and summarising by key, on a million purchases: python -m benchmarks.shaping"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import polars as pl

import densiscope
from densiscope.shape.shaping import Shape, shape_table

ROWS, CUSTOMERS = 1_000_000, 100_000
ROLLING = "rolling_mean(amount, 7) OVER (PARTITION BY customer_id ORDER BY time)"
SHAPES = {
    "A ratio": Shape((("each", "amount / items"),)),
    "The hour of a time": Shape((("hour", "hour(time)"),)),
    "A rolling mean for each customer": Shape((("smooth", ROLLING),)),
    "One row for each customer": Shape(per="customer_id"),
}


def purchases() -> pl.DataFrame:
    random = np.random.default_rng(0)
    seconds = random.integers(0, 30_000_000, ROWS).astype("timedelta64[s]")
    times = pl.Series((np.datetime64("2024-01-01") + seconds).astype("datetime64[ms]"))
    return pl.DataFrame(
        {
            "customer_id": random.integers(0, CUSTOMERS, ROWS),
            "time": times.dt.strftime("%Y-%m-%d %H:%M:%S"),
            "items": random.integers(1, 9, ROWS),
            "amount": random.gamma(2, 20, ROWS).round(2),
            "shop": random.choice(["north", "south", "web"], ROWS),
        }
    )


def main() -> None:
    with TemporaryDirectory() as folder:
        purchases().write_csv(path := Path(folder, "purchases.csv"))
        table = densiscope.read_table(path)
    for title, shape in SHAPES.items():
        timings = []
        for _ in range(3):
            began, began_working = perf_counter(), process_time()
            shape_table(replace(table), shape)  # A copy, so that its dates are read again.
            timings.append((perf_counter() - began, process_time() - began_working))
        print("{}: {:.2f} s, {:.2f} s of processor time".format(title, *min(timings)))


if __name__ == "__main__":
    main()
