"""`plugins new`, from the template to an installed package."""

import os
import subprocess
import sys
import tomllib

import pytest

import densiscope


def python(*words, **options):
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_generate_test_install_and_cluster(command, tmp_path, monkeypatch, blobs, blobs_file):
    monkeypatch.chdir(tmp_path)
    assert command("plugins", "new", "my-metric")[0] == 0
    package, site = tmp_path / "my-metric", tmp_path / "site"
    assert (
        tomllib.loads((package / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
        == []
    )
    assert "3 passed" in python("-m", "pytest", cwd=package)

    offline = "--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir"
    python("-m", "pip", "install", *offline, "--target", site, package)
    app = "-c", "import sys, densiscope.cli; sys.exit(densiscope.cli.main())"
    installed = os.environ | {"PYTHONPATH": str(site)}
    assert "my-metric 0.1.0 (package " in python(*app, "plugins", "list", env=installed)
    settings = "--metric", "my-metric", "--set", "power=1", "--eps", "0.6"
    table = python(*app, "cluster", blobs_file, *settings, env=installed)
    expected = densiscope.cluster(blobs, metric="cityblock", eps=0.6).labels
    assert [int(line.split(",")[2]) for line in table.splitlines()[1:]] == expected.tolist()


def test_a_generated_goal_passes_its_tests_once_installed(command, tmp_path):
    package, site = tmp_path / "my-goal", tmp_path / "site"
    assert command("plugins", "new", "my-goal", "--kind", "goal", "-o", package)[0] == 0
    offline = "--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir"
    python("-m", "pip", "install", *offline, "--target", site, package)
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    assert "3 passed" in python("-m", "pytest", cwd=package, env=os.environ | {"PYTHONPATH": path})


@pytest.mark.parametrize(
    "name", ["", "../up", "a b", "9lives", "a--b", "end-", "é", "euclidean", "dbscan", "plugins"]
)
def test_a_bad_or_taken_name_is_refused(command, tmp_path, name):
    assert command("plugins", "new", name, "-o", tmp_path / "out")[0] == 2
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(command, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for target in (tmp_path, tmp_path / "README.md"):
        assert command("plugins", "new", "fresh", "-o", target)[0] == 2
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == ["mine"]
