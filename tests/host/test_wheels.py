"""Installing a plugin from its wheel, which must leave the app's own packages alone."""

import shutil
import sys
from importlib.metadata import version

import pytest

from densiscope.host.registry import Registry
from plugin_wheels import plugin_wheel, write_wheel

pytestmark = pytest.mark.usefixtures("package_index")


def installed(home):
    return sorted(path.name for path in home.glob("wheels/*/*.dist-info"))


def test_a_wheel_is_installed_with_its_needs_upgraded_and_removed(
    command, package_index, tmp_path, home, blobs_file
):
    write_wheel(package_index, "ruler", {"ruler.py": ""})
    needs = ["ruler", "numpy>=2", "densiscope"]
    wheel = plugin_wheel(tmp_path, "my-halves", first="import ruler", needs=needs)
    assert command("plugins", "install", wheel) == (
        0,
        "Installed my-halves.\nmy-halves 1.0 (wheel my-halves): metric halved\n",
    )
    assert installed(home) == ["my_halves-1.0.dist-info", "ruler-1.0.dist-info"]
    assert command("cluster", blobs_file, "--metric", "halved", "--eps", "0.5")[0] == 0
    assert [plugin.source for plugin in Registry().plugins if not plugin.is_built_in] == [
        "wheel my-halves"
    ]

    newer = plugin_wheel(tmp_path, "my-halves", metric="better", version="2.0")
    assert (
        "my-halves 2.0 (wheel my-halves): metric better" in command("plugins", "install", newer)[1]
    )
    assert installed(home) == ["my_halves-2.0.dist-info"]

    assert command("plugins", "remove", "My_Halves") == (0, "Removed my-halves.\n")
    assert "better" not in Registry().metrics
    assert not list((home / "wheels").iterdir())
    status, message = command("plugins", "remove", "dbscan")
    assert (status, "was not installed from a wheel" in message) == (2, True)


def test_a_need_can_be_chosen_with_the_plugin_and_plugins_must_agree_on_it(
    command, package_index, tmp_path, home
):
    ruler = write_wheel(tmp_path, "ruler", {"ruler.py": ""})
    assert command("plugins", "install", ruler, plugin_wheel(tmp_path, needs=["ruler"]))[0] == 0
    write_wheel(package_index, "ruler", {"ruler.py": ""}, version="2.0")
    status, message = command("plugins", "install", plugin_wheel(tmp_path, "b", needs=["ruler>=2"]))
    assert (status, "ruler 1.0 is in use" in message) == (2, True), message
    clash = write_wheel(tmp_path, "c", {"halves.py": ""}, entry="halves")
    assert "Its module halves already exists" in command("plugins", "install", clash)[1]
    assert installed(home) == ["halves-1.0.dist-info", "ruler-1.0.dist-info"]


def test_pips_settings_cannot_bring_in_a_second_copy_of_a_package(
    command, package_index, tmp_path, home, monkeypatch
):
    monkeypatch.setenv("PIP_IGNORE_INSTALLED", "1")
    write_wheel(package_index, "numpy", {"numpy.py": ""}, version=version("numpy"))
    assert command("plugins", "install", plugin_wheel(tmp_path, needs=["numpy"]))[0] == 0
    assert installed(home) == ["halves-1.0.dist-info"]


def cut_short(folder):
    wheel = plugin_wheel(folder)
    wheel.write_bytes(wheel.read_bytes()[:-40])
    return wheel


def with_a_changed_byte(folder):
    wheel = plugin_wheel(folder)
    wheel.write_bytes(wheel.read_bytes().replace(b"NormSpace", b"NormSpice"))
    return wheel


def needing_its_own_numpy(folder):
    numpy = write_wheel(folder, "numpy", {"numpy.py": ""})
    return plugin_wheel(folder, needs=[f"numpy @ {numpy.as_uri()}"])


BAD = [
    (lambda folder: folder / "absent.whl", "Cannot read"),
    (cut_short, "is not a wheel, or is damaged"),
    (with_a_changed_byte, "is not a wheel, or is damaged"),
    (lambda folder: write_wheel(folder, "ruler", {"ruler.py": ""}), "holds no plugin"),
    (lambda folder: plugin_wheel(folder, "numpy"), "Densiscope has its own numpy"),
    (lambda folder: plugin_wheel(folder, "Densiscope"), "has its own Densiscope"),
    (lambda folder: plugin_wheel(folder, files={"polars/a.py": ""}), "module polars already"),
    (lambda folder: plugin_wheel(folder, "json"), "module json already"),
    (lambda folder: plugin_wheel(folder, needs=["numpy<1"]), "It needs numpy<1, but numpy"),
    (needing_its_own_numpy, f"numpy {version('numpy')} is in use"),
    (lambda folder: plugin_wheel(folder, needs=["ruler"]), "It needs ruler, which could not"),
    (lambda folder: plugin_wheel(folder, tag="cp27-cp27m-win32"), "another system or Python"),
]


@pytest.mark.parametrize(("make", "cause"), BAD, ids=[cause for _, cause in BAD])
def test_a_bad_wheel_is_refused_and_leaves_nothing(command, tmp_path, home, make, cause):
    status, message = command("plugins", "install", make(tmp_path))
    assert (status, cause in message) == (2, True), message
    assert not list(home.glob("wheels/*"))


def test_a_wheel_runs_only_when_it_is_on_and_cannot_hide_a_module(
    command, package_index, tmp_path, home
):
    files = {"colorsys.py": "raise SystemExit", "ruler.pth": "import sys; sys.exit()"}
    write_wheel(package_index, "ruler", files)
    wheel = plugin_wheel(tmp_path, first="import colorsys; print('running')", needs=["ruler"])
    sys.modules.pop("colorsys", None)
    assert "metric halved" in command("plugins", "install", wheel)[1]
    assert "running" not in command("--no-plugins", "plugins", "list")[1]
    assert command("plugins", "off", "halves")[0] == 0
    assert "running" not in command("plugins", "list")[1]


def test_a_folder_that_windows_would_not_delete_is_ignored_and_cleared_later(
    command, tmp_path, home, monkeypatch
):
    status, message = command("plugins", "install", plugin_wheel(tmp_path, first="1 / 0"))
    assert (status, "not loaded. It failed. ZeroDivisionError" in message) == (1, True)
    with monkeypatch.context() as patch:
        delete = shutil.rmtree
        patch.setattr(shutil, "rmtree", lambda path, ignore_errors=0: ignore_errors or delete(path))
        assert command("plugins", "remove", "halves")[0] == 0
    assert list(home.glob("wheels/*/halves"))
    assert "halves" not in command("plugins", "list")[1]
    assert command("plugins", "install", plugin_wheel(tmp_path, "other"))[0] == 0
    assert not list(home.glob("wheels/*/halves"))


def test_a_package_that_is_installed_twice_counts_in_the_version_that_is_imported(
    command, tmp_path, monkeypatch
):
    record = tmp_path / "system" / "numpy-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: numpy\nVersion: 1.0\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(record.parent)])
    status, message = command("plugins", "install", plugin_wheel(tmp_path, needs=["numpy>=2"]))
    assert status == 0, message
