"""The quality and speed of the goal `topics`: python -m benchmarks.topics FOLDER [quality|speed]

FOLDER has CSV files with the columns `text` and `label`. The peers get the goal's own vectors.
The recipe is BERTopic's default, UMAP and then HDBSCAN, and needs umap-learn.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
import psutil
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import densiscope
from benchmarks.timing import print_header, print_row
from densiscope.api import Table
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.downloads import models_folder
from densiscope.host.registry import default_registry


def subsets(classes, random):
    """Yield the rows of a few classes, of a third of the rows, and of skewed class sizes."""
    names = random.permutation(np.unique(classes))
    yield np.flatnonzero(np.isin(classes, names[: max(3, len(names) // 4)]))
    yield random.permutation(len(classes))[: len(classes) // 3]
    shares = dict(zip(names, np.geomspace(1, 0.15, len(names)), strict=True))
    yield np.flatnonzero(random.random(len(classes)) < [shares[each] for each in classes])


def recipe(vectors):
    from sklearn.cluster import HDBSCAN
    from umap import UMAP

    layout = UMAP(15, 5, metric="cosine", min_dist=0).fit_transform(vectors)
    return HDBSCAN(10, copy=True).fit_predict(layout)


def quality(files):
    print_header(["Set", "Classes", "Topics", "ARI", "On subsets", "Recipe", "k-means, told"])
    scores = []
    for file in files:
        frame = pl.read_csv(file)
        texts, classes = frame.select("text"), frame["label"].to_numpy()
        result, count = densiscope.cluster(texts, find="topics"), len(np.unique(classes))
        on_subsets = [
            adjusted_rand_score(
                classes[rows], densiscope.cluster(texts[rows], find="topics").labels
            )
            for seed in range(100, 103)
            for rows in subsets(classes, np.random.default_rng(seed))
        ]
        vectors = vectors_of(texts)
        own, *peers = (
            adjusted_rand_score(classes, labels)
            for labels in (
                result.labels,
                recipe(vectors),
                KMeans(count, n_init=3, random_state=0).fit_predict(vectors),
            )
        )
        scores.append([own, np.mean(on_subsets), *peers])
        print_row(file.stem, count, result.cluster_count, *scores[-1])
    print_row("Mean", "", "", *np.mean(scores, axis=0))


def vectors_of(texts):
    pipeline = Pipeline(Table.from_frame(texts), default_registry())
    settings = pipeline.settle(Settings(columns=("text",), metric="meaning"))
    return pipeline.dataset(settings).space.points


def named_by_recipe(file):
    """The recipe from a file to each topic's three most telling words, by TF-IDF."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = pl.read_csv(file).select("text")
    labels = recipe(vectors_of(texts))
    joined = texts.group_by(topic=pl.Series(labels)).agg(pl.col("text").str.join(" "))["text"]
    counter = TfidfVectorizer(stop_words="english")
    weights = counter.fit_transform(joined).toarray()
    return counter.get_feature_names_out()[weights.argsort()[:, -3:]]


def process_seconds(code, cache):
    """The wall and the processor time of a new Python process that keeps its vectors in `cache`."""
    os.environ.setdefault("DENSISCOPE_MODELS", str(models_folder()))
    began, used = perf_counter(), psutil.Process().cpu_times().children_user
    subprocess.run(
        [sys.executable, "-c", code], check=True, env={**os.environ, "DENSISCOPE_HOME": cache}
    )
    return perf_counter() - began, psutil.Process().cpu_times().children_user - used


def speed(files):
    """Time whole processes on the English texts, shortest first. The model is on disk already."""
    frames = [pl.read_csv(file).select("text") for file in files]
    english = [each for each in frames if not each["text"].str.contains(r"\p{Han}").mean() > 0.5]
    texts = pl.concat(sorted(english, key=lambda each: each["text"].str.len_chars().mean()))
    print_header(["Texts", "Run", "Wall (s)", "Processor (s)"])
    for count in (3000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            texts[:count].write_csv(file := f"{folder}/texts.csv")
            own = (
                f"import densiscope as d; d.cluster(d.read_table({file!r}), find='topics').clusters"
            )
            peer = f"from benchmarks.topics import named_by_recipe; named_by_recipe({file!r})"
            print_row(count, "topics", *process_seconds(own, f"{folder}/own"))
            print_row(count, "topics, vectors cached", *process_seconds(own, f"{folder}/own"))
            print_row(count, "recipe", *process_seconds(peer, f"{folder}/peer"))


if __name__ == "__main__":
    folder, *parts = sys.argv[1:]
    for part in parts or ("quality", "speed"):
        {"quality": quality, "speed": speed}[part](sorted(Path(folder).glob("*.csv")))
