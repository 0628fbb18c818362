"""Fixtures for opening files, and for installing plugins in a temporary home."""

import textwrap

import numpy as np
import pytest

from densiscope.cli import main
from densiscope.host.discovery import installed_wheels
from densiscope.host.registry import Registry, default_registry
from densiscope.host.wheels import remove_wheel
from densiscope.storage.opening import open_table

HEADER = "import math, sys, time\nimport numpy as np\nfrom densiscope.api import *\n"


@pytest.fixture
def folder(home):
    """The plugin folder, which the Python functions read afresh."""
    (home / "plugins").mkdir()
    default_registry.cache_clear()
    yield home / "plugins"
    default_registry.cache_clear()


@pytest.fixture
def install(folder):
    """Writes the plugin `mine`, and reloads. `metric` or `algorithm` adds the hook for one."""

    def install(source="", **provided):
        hooks = [
            f"@hookimpl\ndef densiscope_{kind}s():\n    return [{kind.title()}('odd', {rest})]\n"
            for kind, rest in provided.items()
        ]
        (folder / "mine.py").write_text("\n".join([HEADER, textwrap.dedent(source), *hooks]))
        default_registry.cache_clear()
        return Registry()

    return install


@pytest.fixture
def command(capsys):
    """Gives the exit status, and all that was printed."""

    def command(*words):
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return command


@pytest.fixture
def blobs():
    """Enough rows for a row function to be compiled."""
    random = np.random.default_rng(0)
    return random.normal(size=(400, 2)) + random.choice([10, 20], (400, 2))


@pytest.fixture
def blobs_file(blobs, tmp_path):
    np.savetxt(tmp_path / "points.csv", blobs, delimiter=",", header="x,y", comments="")
    return tmp_path / "points.csv"


@pytest.fixture(scope="session")
def built_ins():
    return Registry(third_party=False)


@pytest.fixture
def read(tmp_path, built_ins):
    """Saves text or bytes under a name, and opens the file."""

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, built_ins, options)

    return read


@pytest.fixture
def package_index(tmp_path, monkeypatch, home):
    """A folder of wheels, which is all that pip can download from."""
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "index").as_uri())
    yield tmp_path / "index"
    for package in installed_wheels().values():
        remove_wheel(package.name)
