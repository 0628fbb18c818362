"""Measures, `keep` and the window's brief cluster table, on a million rows, in processor time."""

import time
from dataclasses import replace

from benchmarks.findings import made_table
from benchmarks.timing import print_header, print_row
from densiscope.describe.findings import Findings
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import default_registry
from densiscope.refine.chain import finish, finished_run

MEASURES = (
    ("total", "sum(amount)"),
    ("usual", "median(amount)"),
    ("regions", "distinct(region)"),
    ("large", "rate(amount > 5)"),
)


def processor_seconds(work):
    times = []
    for _ in range(3):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def measure(clusters, eps, min_samples):
    pipeline = Pipeline(made_table(clusters, ("x", "y")), default_registry())
    parameters = {"eps": eps, "min_samples": min_samples}
    run = finished_run(pipeline, Settings(columns=("x", "y"), parameters=parameters))
    ranked = replace(run.settings, measures=MEASURES, rank_by="total")

    def fresh(settings):  # A result that was described before would share its columns.
        return replace(run, result=replace(run.result), settings=settings)

    jobs = (
        lambda: Findings(pipeline, fresh(ranked)).measured_clusters(),
        lambda: finish(pipeline, fresh(replace(ranked, keep="rank <= 10"))),
        lambda: Findings(pipeline, fresh(run.settings)).clusters(brief=True),
    )
    print_row(f"{run.result.cluster_count:,}", *map(processor_seconds, jobs))


def main():
    print_header(["clusters", "four measures, s", "and keep, s", "brief table, s"])
    measure(20, 0.02, 50)
    measure(100_000, 0.12, 4)


if __name__ == "__main__":
    main()
