"""The examples in the public docstrings give what they say."""

import doctest
from pathlib import Path

import numpy as np
import pytest

import densiscope
from densiscope.scripting.results import Clustering

METHODS = ["name_clusters", "outlier_scores", "anomalies", "predict", "report"]
FUNCTIONS = [name for name in densiscope.__all__ if name.islower() and name != "show"]


@pytest.mark.parametrize(
    "documented",
    [
        *(getattr(densiscope, name) for name in FUNCTIONS),
        *(getattr(Clustering, name) for name in METHODS),
        Clustering,
        densiscope.Result,
    ],
    ids=lambda each: each.__name__,
)
def test_the_example_runs(documented, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"densiscope": densiscope, "np": np, "Path": Path}
    examples = doctest.DocTestParser().get_doctest(documented.__doc__, names, "example", None, None)
    outcome = doctest.DocTestRunner().run(examples)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
