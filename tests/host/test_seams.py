"""Writers, transforms and self-describing algorithms as plugins, and who keeps a name."""

from pathlib import Path
from threading import Thread

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import Cancelled, Metric, NormSpace, PluginError, Reader, hookimpl
from densiscope.api.progress import Monitor
from densiscope.compile.compile_cache import cache_folder
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.discovery import Plugin
from densiscope.host.registry import Registry
from densiscope.storage.opening import reader_for
from densiscope.suggest.suggester import run_with_suggestions


def test_a_writer(install, command, blobs_file):
    write = "lambda export, file: file.write(repr(export.frame.columns).encode())"
    install(writer=f"{write}, ('.odd',)")
    assert command("cluster", blobs_file, "-o", out := blobs_file.with_name("a.odd"))[0] == 0
    assert out.read_text("utf-8") == "['x', 'y', 'cluster', 'role']"


def test_a_writer_that_fails_is_named_and_leaves_the_old_file(install, command, blobs_file):
    install(writer="lambda export, file: file.write(b'half') / 0, ('.odd',)")
    (out := blobs_file.with_name("a.odd")).write_text("old")
    status, message = command("cluster", blobs_file, "-o", out)
    assert (status, out.read_text("utf-8")) == (2, "old")
    assert "writer 'odd' from the plugin 'mine' failed" in message


def test_a_transform(install):
    install(transform="lambda points: FittedTransform(np.log10)")
    found = densiscope.cluster([1, 2, 1000, 2000, 1e6], scale="odd", eps=0.4, min_samples=2)
    assert found.labels.tolist() == [0, 0, 1, 1, -1]
    with pytest.raises(PluginError, match=r"transform 'odd'.*finite"), np.errstate(divide="ignore"):
        densiscope.cluster([0, 1], scale="odd", eps=1)


SPLITTER = """
SIZE = Parameter("size", int, 1, minimum=1)

def run(index, size):
    return Result(index.rows // size, np.ones(len(index), bool))
"""


def test_an_algorithm_without_eps_suggests_for_itself(install):
    install(SPLITTER, algorithm="run, parameters=(SIZE,), suggest=lambda i: {'size': len(i) / 2}")
    assert densiscope.suggest(range(6), "odd") == {"size": 3}
    assert densiscope.cluster(range(6), "odd").labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert densiscope.cluster(range(6), "odd", size=2).cluster_count == 3


@pytest.mark.parametrize("name", ["time", "by", "where", "reduce", "time_eps", "crs", "first_line"])
def test_a_plugins_parameter_keeps_its_name(install, command, tmp_path, name):
    space = f"lambda x, {name}: NormSpace(x * {name})"
    install(metric=f"{space}, parameters=(Parameter({name!r}, float, 1.0),)")
    found = densiscope.cluster([0, 1, 2], metric="odd", eps=1, min_samples=2, **{name: 5})
    assert found.labels.tolist() == [-1] * 3
    (path := tmp_path / "a.csv").write_text("x\n0.5\n1.5\n2.5\n")
    options = "--metric", "odd", "--eps", 1, "--min-samples", 2, "--set", f"{name}=5"
    assert "3 noise" in command("cluster", path, *options)[1]


def test_a_users_plugin_keeps_a_name_that_a_newer_built_in_has():
    def module(label):
        class Hooks:
            @hookimpl
            def densiscope_metrics(self):
                return [Metric("novel", NormSpace, label=label)]

            @hookimpl
            def densiscope_readers(self):
                return [Reader("novel", open, (".novel",), label=label)]

        return Hooks

    registry = Registry(third_party=False)
    registry.add(Plugin("new", "built in", "", module("Ours"), True, reserves_names=False))
    registry.add(Plugin("mine", "a test", "", module("Theirs")))
    registry.add(Plugin("late", "a test", "", module("Late")))
    assert (
        registry.metrics["novel"].label == reader_for(Path("a.novel"), registry).label == "Theirs"
    )
    assert registry.metrics["builtin-novel"].label == "Ours (built in)"
    assert "already taken" in registry.plugins[-1].error


def test_cancel_frees_the_pipeline_from_a_metric_that_is_stuck(install):
    source = "import threading\nentered, released = threading.Event(), threading.Event()"
    stuck = "lambda x: entered.set() or released.wait() and {}"
    registry = install(source, metric=f"NormSpace, undefined={stuck}")
    plugin, monitor = __import__("densiscope_user_plugin_mine"), Monitor()
    pipeline = Pipeline(densiscope.Table.from_frame(pl.DataFrame({"x": [0.5, 1]})), registry)

    def work():
        with monitor.watching(), pytest.raises(Cancelled):
            run_with_suggestions(pipeline, Settings(metric="odd"))

    (worker := Thread(target=work, daemon=True)).start()
    assert plugin.entered.wait(60)
    monitor.cancelled = True
    try:
        worker.join(60)
        assert not worker.is_alive()
        assert run_with_suggestions(
            pipeline, Settings(parameters={"eps": 9, "min_samples": 2})
        ).result.core.all()
    finally:
        plugin.released.set()


def test_compiled_code_goes_stale_with_any_file_beside_it(tmp_path):
    (tmp_path / "kernel.py").touch()
    before = cache_folder(tmp_path)
    (tmp_path / "helper.py").touch()
    cache_folder.cache_clear()
    assert cache_folder(tmp_path) != before


def test_only_the_names_that_came_with_the_first_api_are_reserved():
    plugins = [each for each in Registry(third_party=False).plugins if each.reserves_names]
    reserved = {name for plugin in plugins for _, name in plugin.provides}
    assert reserved == {
        *("dbscan", "gauss-dbscan", "java-dbscan", "log", "minmax", "robust", "standard"),
        *("chebyshev", "cityblock", "cosine", "edit", "euclidean", "haversine", "mahalanobis"),
        *("minkowski", "sine", "arff", "cluto", "delimited", "excel", "geojson", "npy", "parquet"),
        *("csv", "geoparquet", "text", "tsv"),
    }


def test_a_built_in_goal_does_not_use_a_plugin_that_took_a_built_ins_name(install):
    install("@hookimpl\ndef densiscope_metrics():\n    return [Metric('records', NormSpace)]")
    result = densiscope.cluster(["Acme Ltd", "ACME Limited", "Borealis"], find="duplicates")
    assert result.settings["metric"] == "builtin-records"
    assert result.labels.tolist() == [0, 0, -1]
