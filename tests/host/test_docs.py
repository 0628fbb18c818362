"""The tutorial, the reference and the worked examples."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

import densiscope
from densiscope import api, testing
from densiscope.host.registry import default_registry

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = sorted(DOCS.glob("examples/*.py"))


def test_the_tutorial(folder, command, blobs_file, monkeypatch):
    monkeypatch.chdir(blobs_file.parent)
    pattern = r"(?:`(\w+\.py)`:\n\n)?```(\w+)\n(.*?)```"
    for file, language, code in re.findall(pattern, (DOCS / "plugins.md").read_text("utf-8"), re.S):
        if file:
            (folder / file).write_text(code)
            default_registry.cache_clear()
            assert command("plugins", "check", Path(file).stem)[0] == 0
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                status, text = command(*shlex.split(line)[1:])
                assert status == 0, text
    assert Path("clusters.csv").exists()
    assert Path("my-metric/pyproject.toml").exists()


def test_the_reference_names_everything_public():
    text = re.sub(r"```.*?```", "", (DOCS / "api.md").read_text("utf-8"), flags=re.S)
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text))))
    wanted = {*api.__all__, *testing.__all__, *api.Action.__members__}
    for kind in (getattr(api, name) for name in api.__all__):
        wanted.update(getattr(kind, "__dataclass_fields__", ()))
        wanted.update(getattr(kind, "_fields", ()))
        wanted.update(getattr(kind, "__abstractmethods__", ()))
    assert wanted - named == set()


@pytest.fixture
def examples(folder):
    for path in EXAMPLES:
        shutil.copy(path, folder)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_loads_and_uses_only_the_api(examples, command, path):
    assert set(re.findall(r"(?:from|import) (densiscope\S*)", path.read_text("utf-8"))) == {
        "densiscope.api"
    }
    assert command("plugins", "check", path.stem)[0] == 0


def assert_as_scikit_learn(labels, distances, eps):
    expected = DBSCAN(eps, metric="precomputed").fit_predict(distances)
    assert expected.max() > 0
    assert (labels == expected).all()


def test_canberra(examples, blobs):
    blobs[:20, 0] = 0
    found = densiscope.cluster(blobs, metric="canberra", eps=0.03)
    assert_as_scikit_learn(found.labels, cdist(blobs, blobs, "canberra"), 0.03)


def test_gower(examples, blobs):
    size, kind = blobs[:, 0], np.resize(["oak", "ash", "elm"], len(blobs))
    found = densiscope.cluster(pl.DataFrame({"size": size, "kind": kind}), metric="gower", eps=0.02)
    distances = (abs(size[:, None] - size) / np.ptp(size) + (kind[:, None] != kind)) / 2
    assert_as_scikit_learn(found.labels, distances, 0.02)


def test_space_and_time(examples, blobs):
    events = np.column_stack([blobs, np.arange(len(blobs))])
    found = densiscope.cluster(events, metric="space-time", speed=0.01, eps=1)
    assert_as_scikit_learn(found.labels, cdist(events, events, w=[1, 1, 0.01**2]), 1)


def test_friends_of_friends(examples):
    found = densiscope.cluster([9, 20, 1, 2, 3, 21, 30, 31, 32], "friends", eps=1, min_size=3)
    assert found.labels.tolist() == [-1, -1, 0, 0, 0, -1, 1, 1, 1]


def test_gpx(examples, tmp_path):
    path = tmp_path / "walk.gpx"
    path.write_text(
        '<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1.5" lon="2"><name>Inn</name>'
        '</wpt><trk><trkseg><trkpt lat="3" lon="-4"/></trkseg></trk></gpx>'
    )
    assert densiscope.read_table(path).cells.rows() == [(1.5, 2, "Inn"), (3, -4, None)]
    path.write_text("<gpx><wpt")
    with pytest.raises(densiscope.InputError, match="not valid GPX"):
        densiscope.read_table(path)


def test_the_plugins_in_the_reference(folder):
    programs = re.findall(r"```python\n(.*?)```", (DOCS / "api.md").read_text("utf-8"), re.S)
    for number, code in enumerate(programs):
        (folder / f"example_{number}.py").write_text(code)
    default_registry.cache_clear()
    found = densiscope.cluster([1, 4, 9, 100, 121], "connected", scale="root", eps=1)
    assert found.labels.tolist() == [0, 0, 0, 1, 1]
