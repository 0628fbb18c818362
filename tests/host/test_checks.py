"""`plugins check` and `densiscope.testing`."""

import numpy as np
import pytest

from densiscope.api import Metric, RowSpace
from densiscope.host.downloads import downloads_allowed
from densiscope.host.registry import Registry
from densiscope.testing import check_metric, examine_metric


@pytest.mark.parametrize(
    "metric", [*Registry(third_party=False).metrics], ids=lambda each: each.name
)
def test_the_built_in_metrics_pass(metric):
    with downloads_allowed():  # No other test need have fetched the text model yet.
        report = examine_metric(metric)
    assert report.passed, report
    assert "agreement with brute force" in report.checks


def rows(expression, triangle=False):
    return f"lambda x: RowSpace(x, lambda a, b: {expression}, triangle_inequality={triangle})"


@pytest.mark.parametrize(
    ("space", "check"),
    [
        (rows("a[0] - b[0]"), "finite, non-negative values"),
        (rows("np.sum(abs(a - b) / (abs(a) + abs(b)))"), "finite, non-negative values"),
        (rows("1 + abs(a[0] - b[0])"), "zero self-distance"),
        (rows("max(0, a[0] - b[0])"), "symmetry"),
        (rows("(a[0] - b[0]) ** 2", triangle=True), "triangle inequality"),
        ("lambda x: NormSpace(x, to_norm=abs, from_norm=np.square)", "to_norm undoes from_norm"),
        (
            "lambda x: BlockSpace(x, lambda a, b: abs(a[:, :1] - b[:, 0]), "
            "lower_bound=NormSpace(x))",
            "lower bound",
        ),
        (
            "lambda x: BlockSpace(x, lambda a, b: abs(a[:, :1] - b[:, 0]) * len(a))",
            "agreement with brute force",
        ),
    ],
)
def test_a_failure_has_a_counter_example(install, command, space, check):
    registry = install(metric=space)
    status, text = command("plugins", "check", "odd")
    assert status == 1
    assert text.count("FAILED") == 1
    assert f"FAILED  {check}: d([" in text
    with pytest.raises(AssertionError, match=check):
        check_metric(registry.metrics["odd"])


def test_a_metric_for_two_columns_gets_two(install, command):
    install(metric="lambda x: NormSpace(x * [1, 2])")
    status, text = command("plugins", "check", "mine")
    assert status == 0
    assert "Speed:" in text


def test_own_rows_and_parameters(install, command, blobs_file):
    parameters = "parameters=(Parameter('shift', float, 0.0),)"
    install(metric=f"lambda x, shift: NormSpace(np.log(x + shift)), {parameters}")
    check = "plugins", "check", "odd"
    assert command(*check)[0] == 1
    assert command(*check, "--set", "shift=100")[0] == 0
    assert command(*check, "--data", blobs_file, "--columns", "y")[0] == 0
    assert command(*check, "--set", "shove=1")[0] == 2
    assert command("plugins", "check", "nothing")[0] == 2


def test_an_exception_is_a_failure():
    metric = Metric("odd", lambda x: RowSpace(x, lambda a, b: a[9]))
    with pytest.raises(AssertionError, match="IndexError"):
        check_metric(metric, np.eye(5))
