"""The time to a goal's first answer, on generated tables: python -m benchmarks.goals [GOAL...]

It covers rating every goal, planning, clustering and the cluster table, but not reading a file.
"""

import sys
from time import perf_counter, process_time

import numpy as np
import polars as pl

import densiscope
from benchmarks.messy_records import firms
from benchmarks.timing import print_header, print_row
from densiscope.storage.sample_customers import shop_customers
from densiscope.storage.sample_scan import hillside

SIZES = 10_000, 1_000_000


def _on_map(metres, seconds):
    return {
        "latitude": 52 + metres[:, 1] / 111_195,
        "longitude": 13 + metres[:, 0] / 68_459,
        "time": np.datetime64("2025-01-01", "ms") + seconds.astype("m8[s]"),
    }


def incidents(count, random):
    """A city's incidents: half at 2,000 junctions of very different weight, and half scattered."""
    junctions, weights = random.normal(0, 5000, (2000, 2)), random.pareto(1.5, 2000)
    metres = random.choice(junctions, count, p=weights / weights.sum())
    metres += random.normal(0, 15, (count, 2))
    metres[::2] = random.normal(0, 5000, metres[::2].shape)
    columns = _on_map(metres, random.integers(0, 365 * 86_400, count))
    return pl.DataFrame(columns | {"casualties": random.poisson(1, count)})


def tracks(count, random):
    """People with 5,000 fixes each, 30 s apart, who walk and stop by turns every 25 minutes."""
    headings = random.uniform(0, 2 * np.pi, count // 50).repeat(50)
    steps = np.where(np.arange(count) // 50 % 2, 40, 0) * np.exp(1j * headings)
    path = steps.reshape(-1, 5000).cumsum(axis=1).ravel()
    metres = np.column_stack([path.real, path.imag]) + random.normal(0, 10, (count, 2))
    user, fix = np.divmod(np.arange(count), 5000)
    return pl.DataFrame(_on_map(metres, 30 * fix) | {"user": user})


def firm_names(count, random):
    """Firms, of which four in ten are written in several ways."""
    return firms(count, int(random.integers(100))).drop("class")


def scan(count, _random):
    """A hillside with a tree or a house for each 625 points."""
    return hillside(round((count / 625) ** 0.5), 625).cells


def customers(count, _):
    """Four overlapping kinds of customer, with four numbers, a category and an outcome."""
    return shop_customers(count).cells


TABLES = {
    "segments": customers,
    "objects": scan,
    "duplicates": firm_names,
    "hotspots": incidents,
    "stays": tracks,
}
"""For each goal, a function from a number of rows and a generator to a table that opens on it."""


def first_answer(goal, count):
    """Return the seconds on the clock, those of the processor, and the number of clusters."""
    table = densiscope.Table.from_frame(TABLES[goal](count, np.random.default_rng(0)))
    clock, processor = perf_counter(), process_time()
    result = densiscope.cluster(table)
    assert len(result.clusters) and result.settings["find"] == goal
    return perf_counter() - clock, process_time() - processor, result.cluster_count


if __name__ == "__main__":
    print_header(["Goal", "Rows", "Seconds", "Processor seconds", "Clusters"])
    for goal in sys.argv[1:] or TABLES:
        first_answer(goal, SIZES[0])  # Loads the libraries and the kernels.
        for count in SIZES:
            clock, processor, clusters = first_answer(goal, count)
            print_row(goal, f"{count:,}", f"{clock:.2f}", f"{processor:.2f}", f"{clusters:,}")
