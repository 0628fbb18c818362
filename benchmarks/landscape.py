"""The eps landscape beside fast_hdbscan, and the other aids, on a million 2-D points."""

import polars as pl

from benchmarks import workloads
from benchmarks.timing import print_header, print_row, race
from densiscope.api import Table
from densiscope.describe import point_explanations, scores
from densiscope.engine.dataset import dataset_of
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import default_registry
from densiscope.landscape import k_distances
from densiscope.landscape.eps_landscape import Landscape
from densiscope.landscape.heat_map import heat_map
from densiscope.suggest.suggester import run_with_suggestions


def main():
    from fast_hdbscan import HDBSCAN

    workload = workloads.make("blobs2d")
    points, eps, min_samples = workload.points, workload.eps, workload.min_samples
    table = Table.from_frame(pl.DataFrame(points, ["x", "y"], orient="row"))
    pipeline = Pipeline(table, default_registry())
    run = run_with_suggestions(
        pipeline, Settings(parameters={"eps": eps, "min_samples": min_samples})
    )
    dataset = pipeline.dataset(run.settings)
    peer = HDBSCAN(min_samples=min_samples, min_cluster_size=min_samples)
    peer.fit(points[:5000])  # Compiles it.
    landscape = Landscape(dataset, min_samples)

    def afresh(count):  # An index keeps its latest tree.
        return Landscape(
            dataset_of(pipeline.rows(run.settings), run.settings, pipeline.registry), count
        )

    ours, theirs = race(lambda: afresh(min_samples), lambda: peer.fit(points), rounds=2)
    print_header(["landscape, s", "fast_hdbscan, s", "times faster"])
    print_row(ours, theirs, theirs / ours)

    print_header(["aid", "ms"])
    for name, work in {
        "landscape at MinPts 50": lambda: afresh(50),
        "preview of one eps": lambda: landscape.preview(eps),
        "chain between two points": lambda: landscape.chain(0, 1, eps),
        "k-distance curve": lambda: k_distances.curve(dataset, min_samples),
        "heat map": lambda: heat_map(dataset, min_samples, eps),
        "explanation of a point": lambda: point_explanations.find_neighbourhood(
            dataset, run, default_registry().algorithms["dbscan"], 0
        ),
        "scores": lambda: scores.score(dataset, run),
    }.items():
        print_row(name, round(1000 * race(work, rounds=3, budget=2)[0]))


if __name__ == "__main__":
    main()
