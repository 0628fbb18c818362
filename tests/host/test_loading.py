"""Finding plugins, and leaving out the bad ones."""

import subprocess
import sys

import pytest

from densiscope.host.registry import Registry

HOOK = "@hookimpl\ndef densiscope_metrics():\n    return "
BAD = [
    ("1 / 0", "ZeroDivisionError: division by zero (mine.py, line 5)"),
    ("sys.exit(3)", "SystemExit: 3"),
    ("raise BaseException('panic')", "panic"),
    ("def (", "SyntaxError"),
    ("import no_such_module", "no_such_module"),
    ("", "provides nothing"),
    ("DENSISCOPE_API = 2", "needs plugin API 2"),
    ("@hookimpl\ndef densiscope_metric(): ...", "densiscope_metric is not a hook"),
    ("@hookimpl\ndef denisscope_metrics(): ...", "denisscope_metrics is not a hook"),
    (HOOK + "[Metric('a', NormSpace)]\ndef densiscope_readers(): ...", "not marked"),
    (HOOK + "{}['key']", "KeyError"),
    (HOOK + "Metric('a', NormSpace)", "must return a list"),
    (HOOK + "[NormSpace]", "lists a type among its metrics"),
    (HOOK + "[Metric('a', NormSpace), Metric('euclidean', NormSpace)]", "'euclidean' is already"),
    (HOOK + "[Metric('a', NormSpace)] * 2", "'a' is already taken"),
    (HOOK + "[Metric(7, NormSpace)]", "needs text"),
    (HOOK + "[Metric('a', NormSpace, takes='number')]", "takes 'number'"),
    (HOOK + "[Metric('a', NormSpace, columns=('x', 'y'))]", "tuple of names"),
    (HOOK + "[Metric('a', NormSpace, parameters=(EPS))]", "tuple of Parameter"),
    (HOOK + "[Metric('a', NormSpace, parameters=(EPS, EPS))]", "two parameters"),
    (HOOK + "[Metric('a', NormSpace, parameters=[Parameter('w', list)])]", "type of w"),
    (HOOK + "[Metric('a', NormSpace, parameters=[Parameter('w', int, 0, above=0)])]", "w must be"),
    ("@hookimpl\ndef densiscope_readers(): return [Reader('a', open, '.a')]", "extensions"),
]


@pytest.mark.parametrize(("source", "cause"), BAD)
def test_a_bad_plugin_is_listed_and_left_out(install, command, source, cause):
    registry = install(source)
    assert "euclidean" in registry.metrics
    assert "a" not in registry.metrics
    status, listing = command("plugins", "list")
    (line,) = (line for line in listing.splitlines() if line.startswith("mine "))
    assert status == 0
    assert cause in line
    assert command("plugins", "check", "mine")[0] == 1


def test_the_list_shows_source_version_and_contents(install, command, folder):
    install("__version__ = '2.5'", metric="NormSpace")
    assert f"mine 2.5 ({folder / 'mine.py'}): metric odd" in command("plugins", "list")[1]


def test_a_plugin_that_is_off_is_not_run(install, command):
    install("print('running')", metric="NormSpace")
    assert "running" in command("plugins", "list")[1]
    assert "running" not in command("--no-plugins", "plugins", "list")[1]
    assert command("plugins", "off", "mine")[0] == 0
    listing = command("plugins", "list")[1]
    assert "switched off" in listing
    assert "running" not in listing
    assert command("plugins", "on", "mine")[0] == 0
    assert "odd" in Registry().metrics
    assert command("plugins", "off", "dbscan")[0] == 2


def test_printing_on_import_stays_off_standard_output(install, capsys):
    install("print('hello')", metric="NormSpace")
    assert tuple(capsys.readouterr()) == ("", "hello\n")


def test_a_reload_sees_an_edit(install):
    assert install(metric="NormSpace, label='a'").metrics["odd"].label == "a"
    assert install(metric="NormSpace, label='b'").metrics["odd"].label == "b"


def test_nothing_is_loaded_from_the_working_folder_or_beside_the_data(folder, blobs_file):
    here = blobs_file.parent
    for name in ("stray.py", "plugins/stray.py"):
        (here / name).parent.mkdir(exist_ok=True)
        (here / name).write_text("open('loaded', 'w').close()")
    (here / "stray-1.dist-info").mkdir()
    (here / "stray-1.dist-info/METADATA").write_text("Name: stray\nVersion: 1\n")
    (here / "stray-1.dist-info/entry_points.txt").write_text("[densiscope]\nstray = stray\n")
    (folder / "mine.py").write_text("import stray")
    program = "import sys, densiscope.cli; sys.exit(densiscope.cli.main())"
    words = [sys.executable, "-c", program, "cluster", blobs_file.name, "--eps", "1"]
    subprocess.run(words, cwd=here, check=True, capture_output=True)
    assert not (here / "loaded").exists()
