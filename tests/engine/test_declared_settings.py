"""A setting is declared once, and everything else about it follows."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.api import InputError
from densiscope.engine.settings import SETTINGS
from densiscope.host.registry import default_registry
from densiscope.scripting.flags import flag_for
from densiscope.scripting.snippets import as_command, as_python
from densiscope.storage.project import load_project
from shells import split_command

MANUAL = (Path(__file__).parents[2] / "docs" / "scripting.md").read_text("utf-8")
SCALING = """
from densiscope.api import FittedTransform, Parameter, Transform, hookimpl

@hookimpl
def densiscope_transforms():
    def fit(points, factor, eps):
        return FittedTransform(lambda values: values * factor * eps)

    parameters = Parameter("factor", float, 1.0), Parameter("eps", float, 1.0)
    return [Transform("times", fit, parameters=parameters)]
"""


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_is_documented(name):
    assert f"`{flag_for(name)} " in MANUAL
    assert f"\n{name}" in densiscope.cluster.__doc__


def test_settings_survive_the_command_the_project_the_code_and_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=80) for name in ("a", "b, c", "d")}
    columns["a"][5], columns["d"][5] = 0, np.nan
    pl.DataFrame(columns | {"g": [1, 2] * 40, "t": np.arange(80.0) // 9, "w": 2}).write_csv(
        "in.csv"
    )
    given = {
        "algorithm": "dbscan", "metric": "minkowski", "where": "a > -2", "gaps": "fill",
        "columns": ["a", "b, c", "d"], "scale": "robust", "reduce": "pca", "by": "g", "time": "t",
        "time_eps": 3.0, "weights": "w", "least_size": 3, "eps": 0.7, "p": 4.0, "variance": 0.5,
    }  # fmt: skip
    result = densiscope.cluster(densiscope.read_table("in.csv"), **given)
    assert result.settings.items() >= given.items()
    settings = result.findings.run.settings

    command = as_command(Path("in.csv"), {}, settings)
    assert cli.main([*split_command(command)[1:], "-o", "a.densiscope"]) == 0
    assert load_project(Path("a.densiscope")).records[0].run.settings == settings
    exec(as_python(Path("in.csv"), {}, settings), scope := {})
    assert scope["result"].settings == result.settings
    result.report("a.html")
    for words in (
        "a &gt; -2",
        "filled",
        "Robust",
        "Principal",
        "value of g",
        "within 3",
        "variance = 0.5",
    ):
        assert words in Path("a.html").read_text("utf-8")


def test_a_transform_takes_parameters(home):
    (home / "plugins").mkdir(exist_ok=True)
    (home / "plugins" / "times.py").write_text(SCALING)
    default_registry.cache_clear()
    try:
        # Its eps keeps its default, since that name is the algorithm's.
        options = {"scale": "times", "eps": 2, "min_samples": 2}
        assert densiscope.cluster([0, 1.5], **options).labels.tolist() == [0, 0]
        result = densiscope.cluster([0, 0.5, 2], **options, factor=3)
        assert (result.labels.tolist(), result.settings["factor"]) == ([0, 0, -1], 3)
        assert result.predict([1, 1.3]).tolist() == [0, -1]
        with pytest.raises(InputError, match="set scale to times"):
            densiscope.cluster([0, 1.5], eps=2, factor=3)
    finally:
        default_registry.cache_clear()


def test_umap_takes_its_neighbours():
    points = np.random.default_rng(0).normal(size=(90, 5))
    results = [densiscope.cluster(points, reduce="umap", eps=0.3, n_neighbors=n) for n in (5, 30)]
    few, many = (each.findings.dataset.points.values for each in results)
    assert not np.allclose(few, many)
