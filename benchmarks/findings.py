"""The cluster table, the profiles, the anomalies and the report, on a million rows."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import print_header, print_row, race, seconds
from densiscope.api import Table
from densiscope.describe.findings import Findings
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import default_registry
from densiscope.report.saving import save_report
from densiscope.suggest.suggester import run_with_suggestions

ROWS = 1_000_000


def made_table(clusters, axes):
    """Blobs on a grid and 5% noise, beside an amount with gaps, a category and a date."""
    rng, side = np.random.default_rng(0), int(np.ceil(clusters**0.5))
    labels = rng.permutation(ROWS) % clusters
    points = rng.normal(0, 0.04, (ROWS, len(axes)))
    points[:, :2] += np.column_stack(np.divmod(labels, side))
    points[: ROWS // 20, :2] = rng.uniform(0, side, (ROWS // 20, 2))
    scale = 0.01 if "lat" in axes else 1
    amounts = np.where(rng.random(ROWS) < 0.02, np.nan, rng.lognormal(labels % 3))
    frame = pl.DataFrame(points * scale + 10 * scale, list(axes), orient="row").with_columns(
        amount=pl.Series(amounts, nan_to_null=True),
        region=pl.Series(list("abcdefgh")).gather((labels + rng.poisson(0.3, ROWS)) % 8),
        when=pl.Series(rng.integers(1.6e12, 1.7e12, ROWS)).cast(pl.Datetime("ms")),
    )
    return Table.from_frame(frame)


def measure(clusters, axes, folder):
    pipeline, is_map = Pipeline(made_table(clusters, axes), default_registry()), "lat" in axes
    eps = (0.02 if clusters < 1000 else 0.12) * (1112 if is_map else 1)
    parameters = {"eps": eps, "min_samples": 50 if clusters < 1000 else 4}
    metric = "haversine" if is_map else "euclidean"
    run = run_with_suggestions(
        pipeline, Settings(metric=metric, columns=axes, parameters=parameters)
    )
    Findings(pipeline, run).clusters()  # Reads the columns, and loads the compiled code.

    def fresh():  # A result that was described before would share its columns.
        return Findings(pipeline, replace(run, result=replace(run.result)))

    both, profiles, anomalies = race(
        lambda: fresh().clusters(),
        lambda: fresh().profiles,
        lambda: fresh().anomalies(),
        rounds=4,
        budget=3,
    )
    report = seconds(lambda: save_report(fresh(), folder / "report.html"))
    print_row(", ".join(axes), f"{run.result.cluster_count:,}", both, profiles, anomalies, report)


def main():
    titles = "table with profiles", "profiles alone", "anomalies", "report"
    print_header(["columns", "clusters", *(f"{title}, s" for title in titles)])
    with tempfile.TemporaryDirectory() as folder:
        for axes in (("x", "y"), ("x", "y", "z"), ("lat", "lon")):
            for clusters in (20, 100_000):
                measure(clusters, axes, Path(folder))


if __name__ == "__main__":
    main()
