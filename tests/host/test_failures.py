"""A plugin that fails in a run is named, never believed, and can be cancelled."""

import threading
import time

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import Cancelled, PluginError, Table
from densiscope.api.progress import Monitor
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.suggest.suggester import run_with_suggestions

NAMED = "'odd' from the plugin 'mine'"
MARKED_ROW = """
def distance(a, b):
    if a[0] == 15 or b[0] == 15:
        {}
    return abs(a[0] - b[0]) + abs(a[1] - b[1])
"""


@pytest.mark.parametrize(("count", "triangle"), [(100, False), (400, False), (400, True)])
@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ("raise ValueError('no good')", "ValueError: no good"),
        ("return min(1.0, 1 / (a[0] - a[0]))", "ZeroDivisionError"),
        ("return max(0.0, (a[0] - a[0]) / (b[0] - b[0]))", "ZeroDivisionError"),
        ("return np.sum(a / (b - b))", "gave inf"),
        ("return a[2]", "IndexError"),
        ("return max(0.0, math.sqrt(-a[0]))", "ValueError"),
        ("return min(1.0, math.acos(a[0]))", "ValueError"),
        ("if a[0] < 0: unset = 1.0\n        return unset", "UnboundLocalError"),
        ("return math.nan", "gave nan"),
        ("return -1.0", "gave -1"),
        ("return None", "TypeError"),
        ("return a - b", "TypeError"),
        ("sys.exit()", "SystemExit"),
    ],
)
def test_a_row_function_that_fails_on_one_row(install, blobs, slip, cause, count, triangle):
    space = f"lambda x: RowSpace(x, distance, triangle_inequality={triangle})"
    install(MARKED_ROW.format(slip), metric=space)
    blobs[33, 0] = 15
    with pytest.raises(PluginError, match=f"{NAMED}.*{cause}"):
        densiscope.cluster(blobs[:count], metric="odd", eps=1)


def mapped(expression):
    return f"lambda x: NormSpace(x, to_norm=(f := lambda d: {expression}), from_norm=f)"


def block(expression):
    return f"lambda x: BlockSpace(x, lambda a, b: {expression})"


@pytest.mark.parametrize("count", [400, 3200])
@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ("lambda x: 1 / 0", "ZeroDivisionError"),
        ("lambda x: x", "must return a NormSpace"),
        ("lambda x: x.fill(0)", "read-only"),
        ("lambda x: NormSpace(x[1:])", "one point for each"),
        ("lambda x: NormSpace(x * np.nan)", "NaN"),
        ("lambda x: NormSpace(x, from_norm=np.square)", "both to_norm and from_norm"),
        (mapped("-d"), "into -"),
        (mapped("d * np.nan"), "into nan"),
        (mapped("d.no"), "AttributeError"),
        (block("a.no"), "AttributeError"),
        (block("np.zeros(len(a))"), "shape"),
        (block("np.full((len(a), len(b)), np.nan)"), "gave nan"),
        (block("a[:, :1] - b[:, 0]"), "gave -"),
        (block("np.maximum(a[:, :1] - b[:, 0], 0)"), "not symmetric"),
        (
            "lambda x: RowSpace(x, lambda a, b: (a[0] - b[0]) ** 2, triangle_inequality=True)",
            "breaks the triangle inequality",
        ),
    ],
)
def test_a_bad_space_leaves_the_table_usable(install, blobs, space, cause, count):
    table = Table.from_frame(pl.DataFrame(np.resize(blobs, (count, 2)), ["x", "y"], orient="row"))
    pipeline, good = Pipeline(table, install(metric=space)), Settings(parameters={"eps": 1})
    before = run_with_suggestions(pipeline, good).result.labels
    with pytest.raises(PluginError, match=f"{NAMED}.*{cause}"):
        run_with_suggestions(pipeline, Settings(metric="odd", parameters={"eps": 1}))
    assert (run_with_suggestions(pipeline, good).result.labels == before).all()


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("sys.exit(1)", "SystemExit"),
        ("index.rows", "must return a Result"),
        ("Result(index.rows[1:], index.rows)", "one number a point"),
        ("Result(index.rows * np.nan, index.rows)", "must label"),
        ("Result(-index.rows, index.rows)", "must label"),
    ],
)
def test_a_bad_algorithm(install, blobs, result, cause):
    install(algorithm=f"lambda index, **_: {result}")
    with pytest.raises(PluginError, match=f"{NAMED}.*{cause}"):
        densiscope.cluster(blobs, "odd", eps=1)


def test_a_bad_reader(install, command, blobs_file):
    install(reader="lambda path: 1 / 0, ('.odd',)")
    status, message = command("cluster", blobs_file.rename(blobs_file.with_suffix(".odd")))
    assert status == 2
    assert f"{NAMED} failed. ZeroDivisionError" in message


SLOW = """
import threading
entered, released = threading.Event(), threading.Event()

def hang(*_, **__):
    entered.set()
    released.wait()
    return 0.0

def sleep(a, b):
    entered.set()
    time.sleep(0.02)
    return 0.0

def grind(a, b):
    total = 0.0
    for i in range(2000):
        total += math.sin(abs(a[0] - b[0]) + i) ** 2
    return total
"""


@pytest.mark.parametrize(
    "provided",
    [
        {"metric": "hang"},
        {"metric": "lambda x: BlockSpace(x, hang)"},
        {"metric": "lambda x: RowSpace(x, hang)"},
        {"metric": "lambda x: RowSpace(x, sleep)"},
        {"metric": "lambda x: RowSpace(x, grind)"},
        {"metric": "NormSpace, undefined=hang"},
        {"metric": "lambda x: NormSpace(x, to_norm=hang, from_norm=hang)"},
        {"algorithm": "hang"},
    ],
    ids=str,
)
def test_cancel(install, provided):
    """Left alone, none of these would end for hours."""
    install(SLOW, **provided)
    points = np.random.default_rng(0).random((50_000, 2))
    monitor, outcome = Monitor(), []

    def work():
        with monitor.watching(), pytest.raises(Cancelled):
            densiscope.cluster(points, eps=0.1, **dict.fromkeys(provided, "odd"))
        outcome.append("cancelled")

    densiscope.cluster(points[:9], eps=1)  # Loads the plugin.
    plugin = __import__("densiscope_user_plugin_mine")
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while worker.is_alive() and not plugin.entered.is_set():
        if monitor.stage == "Counting neighbours" and monitor.fraction is not None:
            break
        time.sleep(0.01)
    monitor.cancelled = True
    worker.join(60)
    plugin.released.set()
    assert outcome == ["cancelled"]
    for thread in [thread for thread in threading.enumerate() if thread.name == "plugin"]:
        thread.join(60)
        assert not thread.is_alive()
