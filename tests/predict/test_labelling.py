"""New rows through a finished run's preparation, from Python."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import densiscope
from densiscope.api import InputError
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.filter.row_filter import without_row_lists
from densiscope.host.registry import default_registry
from densiscope.predict.next_files import load_shown
from densiscope.predict.prediction import predict
from densiscope.storage.opening import table_from
from densiscope.suggest.suggester import run_with_suggestions
from support import STORED

COLUMNS = ["a", "b", "c", "d"]


def made(count=240, seed=0):
    """Three blobs and some noise, beside a category, a day and a weight. Some cells are gaps."""
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 0.3, (count, 4)) + 4 * np.eye(4)[np.arange(count) % 3]
    points[:20] = rng.uniform(-1, 5, (20, 4))
    points[[30, 31], [0, 2]] = np.nan
    days = rng.integers(0, 20, count) + np.datetime64("2024-03-01")
    return (
        pl.DataFrame(points + 2, COLUMNS, orient="row")
        .with_columns(
            kind=pl.Series(rng.choice(["red", "blue"], count)).scatter(40, None),
            day=pl.Series(days).scatter(41, None),
            weight=pl.Series(rng.integers(1, 4, count)).scatter(42, None),
        )
        .fill_nan(None)
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"border": "nearest"},
        {"border": "noise", "weights": "weight"},
        {"where": "b > 1.8 AND day >= '2024-03-03' AND kind = 'red'"},
        *({"scale": name, "eps": 0.3} for name in ("standard", "robust", "log")),
        {"scale": "minmax", "eps": 0.1},
        {"gaps": "fill"},
        {"columns": [*COLUMNS, "kind"], "scale": "standard", "gaps": "fill", "eps": 0.35},
        {"columns": [*COLUMNS, "kind"], "metric": "gower", "eps": 0.04},
        {"metric": "mahalanobis"},
        {"metric": "cosine", "eps": 0.003},
        {"by": "kind"},
        {"by": "day", "min_samples": 2},
        {"by": "weight"},
        {"time": "day", "time_eps": "2d"},
        {"by": "kind", "least_size": 30},
        {"reduce": "pca", "scale": "standard", "eps": 0.2, "by": "kind"},
        {"reduce": "pca", "metric": "cosine", "eps": 0.05},
        {"reduce": "umap", "gaps": "fill", "eps": 0.3},
        {"reduce": "umap", "by": "kind", "time": "day", "time_eps": "3d", "least_size": 5},
    ],
    ids=str,
)
def test_the_runs_own_rows_get_their_own_labels_back(options):
    frame = made()
    result = densiscope.cluster(frame, **{"columns": COLUMNS, "eps": 0.6} | options)
    assert result.cluster_count > 1
    order = np.random.default_rng(0).permutation(len(frame))
    assert result.predict(frame[order, ::-1]).tolist() == result.labels[order].tolist()
    for row in (0, 30, 40, 41, 42, 100):  # Alone, a row has nothing to fit or to guess a kind from.
        assert result.predict(frame[row]).tolist() == [result.labels[row]]


def test_arrays_lists_frames_and_tables_are_alike(tmp_path):
    frame = made().select(COLUMNS)
    frame.write_csv(tmp_path / "rows.csv")
    table, array = densiscope.read_table(tmp_path / "rows.csv"), frame.to_numpy()
    forms = array, array.tolist(), frame, pd.DataFrame(array, columns=COLUMNS), table
    for own in (array, table):
        result = densiscope.cluster(own, eps=0.3, scale="standard")
        for new in forms:
            assert result.predict(new).tolist() == result.labels.tolist()
        assert result.predict([]).tolist() == result.predict(frame.clear()).tolist() == []
        with pytest.raises(InputError, match="used 4 columns, and the new rows have 1"):
            result.predict([1, 2, 3, 4])
        with pytest.raises(InputError, match="read_table"):
            result.predict("rows.csv")


def test_groups_and_times_beside_an_array():
    days = np.array(["2024-01-01"] * 4 + ["2024-06-01"] * 2, "datetime64[D]")
    values, by = [0, 1, 0, 1, 0, 1], list("aabbbb")
    options = {"eps": 1, "min_samples": 2, "time_eps": "7d"}
    frame = pl.DataFrame({"x": values, "g": by, "t": days})
    new = {"by": list("babc"), "time": days[[5, 0, 0, 0]] + 3}
    for result in (
        densiscope.cluster(values, by=by, time=days, **options),
        densiscope.cluster(frame, by="g", time="t", **options),
    ):
        assert result.predict([0.5] * 4, **new).tolist() == [2, 0, 1, -1]
        with pytest.raises(InputError, match=r"give by|lacks the column 'g'"):
            result.predict([0.5] * 4, time=new["time"])
        with pytest.raises(InputError, match=r"as it did in the run|no dates"):
            result.predict([0.5], by=["a"], time=[3])
    with pytest.raises(InputError, match="had no by"):
        densiscope.cluster(values, eps=1).predict([0], by=["a"])


@pytest.mark.parametrize(("eps", "label"), [(0.9, -1), (1.0, 0)])
def test_a_new_category_is_as_far_as_any_other(eps, label):
    frame = pl.DataFrame({"x": [0, 0, 0, 9, 9, 9], "code": ["7", "7", "7", "x", "x", "y"]})
    frame = pl.concat([frame, frame[3:]])
    result = densiscope.cluster(frame, eps=eps, min_samples=2)
    new = pl.DataFrame({"x": [0, 0, 0], "code": ["7", "y", "unseen"]})
    assert result.predict(new).tolist() == [0, label, label]
    assert result.predict(pl.DataFrame({"x": [0], "code": [7]})).tolist() == [0]


def test_gaps_get_the_runs_fillers_and_not_the_new_rows():
    frame = pl.DataFrame({"x": [0, 0, 0, 0, 0], "y": [0, 0, 0, 9, 9]})
    result = densiscope.cluster(frame, eps=1, min_samples=2, gaps="fill")
    new = pl.DataFrame({"x": [0, 0, 0, None], "y": [9, 9, None, None]})
    assert result.predict(new).tolist() == [1, 1, 0, -2]


def test_missing_and_unreadable_columns_are_named():
    result = densiscope.cluster(made(), columns=COLUMNS, eps=0.6, where="kind = 'red'")
    with pytest.raises(InputError, match="lacks the columns 'b', 'kind', which the run used"):
        result.predict(made().drop("b", "kind", "day"))
    with pytest.raises(InputError, match="'b' has no numbers"):
        result.predict(made().with_columns(b=pl.lit("high")))
    with pytest.raises(InputError, match="'b' is of the kind datetime"):
        result.predict(made().with_columns(b="day"))
    assert (result.predict(made().rename({"b": " B"})) == result.labels).all()


def test_vectors_must_have_the_same_length():
    frame = pl.DataFrame({"v": [[0.0, 0], [0, 1], [9, 9]]})
    result = densiscope.cluster(frame, eps=1, min_samples=2)
    assert result.predict(pl.DataFrame({"v": [[0.0, 2]]})).tolist() == [0]
    with pytest.raises(InputError, match="have 3 numbers, and not 2"):
        result.predict(pl.DataFrame({"v": [[0.0, 2, 50]]}))


@pytest.mark.parametrize(
    ("condition", "rest"),
    [
        ("rows('1-3')", ""),
        ("x>1  and y<2", "x>1  and y<2"),
        ("x BETWEEN 1 AND 2 AND NOT rows('3') AND (a OR b)", "x BETWEEN 1 AND 2 AND (a OR b)"),
        ("x > 1 AND y > 1 OR rows('3')", ""),
        ("(x > 1 OR rows('3')) AND y = 'rows(''1'')'", "y = 'rows(''1'')'"),
    ],
)
def test_lists_of_rows_are_left_out_of_a_filter(condition, rest):
    assert without_row_lists(condition) == rest


def test_a_filter_excludes_new_rows_but_its_row_numbers_do_not():
    frame = pl.DataFrame({"x": [0, 1, 2, 3]})
    result = densiscope.cluster(frame, eps=1, min_samples=2, where="rows('2-4') AND x < 3")
    found = predict(result.findings.source, result.findings.run, table_from(frame))
    assert found.run.result.labels.tolist() == [0, 0, 0, -2]
    assert list(found.run.exclusions) == ["the filter is not met"]
    assert "lists rows of the earlier table" in found.notes[0]


def test_text_and_places():
    words = densiscope.cluster(["smith", "smyth", "jones"], metric="edit", eps=1, min_samples=2)
    assert words.predict(["smithe", "brown", None]).tolist() == [0, -1, -2]
    places = pl.DataFrame({"lat": [60, 60, 61], "lon": [10.0, 10.015, 16]})
    result = densiscope.cluster(places, eps="1km", min_samples=2)
    new = pl.DataFrame({"Longitude": [10.02, 60], "Latitude": [60.0, 10.02]})
    assert result.predict(new).tolist() == [0, -1]


def test_under_umap_like_rows_join_and_far_rows_are_noise():
    frame, fresh = made()[20:].select(COLUMNS).drop_nulls(), made(seed=1)[33:].select(COLUMNS)
    result = densiscope.cluster(frame, reduce="umap", eps=1)
    assert result.cluster_count == 3
    labels, expected = result.predict(fresh), np.resize(result.labels[[1, 2, 0]], len(fresh))
    assert ((labels == expected) | (labels == -1)).all()
    assert (labels == expected).mean() > 0.9
    assert (result.predict(fresh.with_columns(pl.col("d") + 3)) == -1).all()


@pytest.mark.parametrize("name", ["version-2-umap", "version-2-umap-by"])
def test_a_project_that_umap_learn_laid_out_labels_new_rows(name):
    """Release 0.2.0 wrote these, from three blobs, the second with each shop's rows apart."""
    project, record = load_shown(STORED / f"{name}.densiscope")
    stored, old = record.run.result.labels, project.table.cells
    assert stored.max() + 1 == (6 if record.run.settings.by else 3)
    new = pl.concat([old.with_columns(pl.col("a").cast(float) + far) for far in (0.1, 30)])
    found = predict(Pipeline(project.table, default_registry()), record.run, table_from(new))
    assert found.run.result.labels.tolist() == [*stored, *[-1] * len(stored)]


def test_a_reduction_that_comes_out_otherwise_is_refused():
    table, registry = table_from(made()), default_registry()
    settings = Settings(columns=tuple(COLUMNS), reduce="pca", parameters={"eps": 0.6})
    run = run_with_suggestions(Pipeline(table, registry), settings)
    again = predict(Pipeline(table, registry), run, table).run.result.labels
    assert again.tolist() == run.result.labels.tolist()
    other = replace(run, result=replace(run.result, core=~run.result.core))
    with pytest.raises(InputError, match="gives a different result now than when"):
        predict(Pipeline(table, registry), other, table)


@pytest.mark.parametrize("algorithm", ["hdbscan", "optics", "gauss-dbscan", "java-dbscan"])
def test_other_algorithms_label_the_middle_of_a_blob(algorithm):
    frame = made().select(COLUMNS)
    result = densiscope.cluster(frame, algorithm, scale="standard", reduce="none", min_samples=20)
    labels = result.predict(np.vstack([4 * np.eye(4)[:3] + 2, [[90] * 4]]))
    assert len(set(labels[:3]) - {-1}) == 3
    assert labels[3] == -1


@pytest.mark.parametrize(("own", "new"), [(1, 1), (1000, 1000), (1000, 1), (10**6, 10**9)])
def test_unix_times_are_in_seconds_for_new_rows_too(own, new):
    seconds = 1_700_000_000 + np.array([0, 30, 9000, 9030])
    frame = pl.DataFrame({"x": 0.5, "timestamp": seconds * own})
    result = densiscope.cluster(frame, eps=1, min_samples=2, time="timestamp", time_eps="1min")
    later = pl.DataFrame({"x": 0.5, "timestamp": (seconds + 45) * new})
    assert result.predict(later).tolist() == [0, 0, 1, 1]
