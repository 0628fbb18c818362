"""What goes to other programs: pickles, pipes and devices, shell commands, and batch summaries."""

import dataclasses
import io
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import laspy
import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.engine.settings import Settings
from densiscope.scripting import snippets
from shells import split_powershell

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses /dev and named pipes")
SMALL = ["--eps", "1.5", "--min-samples", "2"]
ROWS = b"x,y,cluster,role\n0,0,0,core\n0,1,0,core\n9,9,-1,noise\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.csv"):
        Path(name).write_text("x,y\n0,0\n0,1\n9,9\n")


@pytest.mark.parametrize(
    ("name", "values", "others"),
    [
        ("by", ["Alice", "Alice", "Bob"], {}),
        ("weights", np.array([1.23456, 2.34567, 3.45678]), {}),
        ("time", np.array([1.23456, 2.34567, 3.45678]), {"time_eps": 5}),
    ],
)
def test_a_pickled_result_has_no_values_of_the_rows(name, values, others):
    points, secret = [0, 1, 9], b"Alice" if name == "by" else values.tobytes()
    result = densiscope.cluster(points, eps=1, min_samples=2, **{name: values}, **others)
    for each in (result, dataclasses.replace(result, labels=result.labels.copy())):
        assert secret not in pickle.dumps(each)
    assert result.settings[name] is values
    settings = pickle.loads(pickle.dumps(result)).settings
    with pytest.raises(densiscope.InputError, match=f"does not keep the values of {name}="):
        densiscope.cluster(points, **settings)
    again = densiscope.cluster(points, **settings | {name: values})
    assert again.labels.tolist() == result.labels.tolist()


@pytest.mark.parametrize(
    "words",
    [
        "a.csv -o {0}",
        "a.csv -o {0} --clusters {0} --anomalies {0} --report {0}",
        "a.csv b.csv -o {0} --clusters {0}",
    ],
)
def test_any_output_can_go_to_the_null_device(words, capsys):
    assert cli.main(["cluster", *words.format(os.devnull).split(), *SMALL]) == 0
    assert (capsys.readouterr().out, len(list(Path().iterdir()))) == ("", 2)


def through_a_pipe(name):
    os.mkfifo(name)
    with ThreadPoolExecutor() as pool:
        content = pool.submit(Path(name).read_bytes)
        with Path(name).open("wb"):  # So that the reader ends even if the command writes nothing.
            assert cli.main(["cluster", "a.csv", *SMALL, "-o", name]) == 0
        return content.result()


@posix_only
def test_a_pipe_takes_plain_csv_or_the_format_of_its_extension():
    assert through_a_pipe("pipe") == ROWS
    assert laspy.read(io.BytesIO(through_a_pipe("pipe.laz"))).header.point_count == 3


@posix_only
def test_standard_output_by_name_is_appended_to_and_not_replaced():
    Path("log").write_bytes(b"earlier\n")
    command = [sys.executable, "-m", "densiscope", "cluster", "a.csv", *SMALL]
    with Path("log").open("ab") as log:
        outputs = ["-o", "/dev/stdout", "--anomalies", "/dev/stdout"]
        subprocess.run([*command, *outputs], stdout=log, check=True, timeout=120)
    content = Path("log").read_bytes()
    assert content.startswith(b"earlier\nrow,") and content.endswith(ROWS)


def test_a_batch_summary_records_given_settings_as_well_as_suggested():
    given = ["--min-samples", "2", "--where", "x < 50", "--scale", "minmax", "--decimal", "."]
    assert cli.main(["cluster", "a.csv", "b.csv", *given, "-o", "out"]) == 0
    for line in pl.read_csv("out/densiscope-summary.csv").rows(named=True):
        wanted = ["algorithm=dbscan", "columns=['x', 'y']", "min_samples=2", "where=x < 50"]
        for part in [*wanted, "scale=minmax", "decimal=.", *line["suggested"].split(", ")]:
            assert part in line["settings"]
        assert "eps=" in line["suggested"]


@pytest.fixture
def windows_command(monkeypatch):
    """A command with all that a shell may mangle. It keeps the first two of three rows."""
    note = 'it\'s ‘5" %22 $x \\" wide'
    cells = {"a, b": [0, 0, 9], "c d\\": [0, 1, 9], "the note": [note, note, "other"]}
    pl.DataFrame(cells).write_csv("odd name.txt", separator="\t")
    where = '"the note" =\n\'' + note.replace("'", "''") + "'"
    parameters = {"eps": 1.5, "min_samples": 2}
    settings = Settings(columns=("a, b", "c d\\"), where=where, parameters=parameters)
    monkeypatch.setattr(snippets, "sys", SimpleNamespace(platform="win32"))
    return snippets.as_command(Path("odd name.txt"), {"separator": "\t"}, settings) + " -o out.csv"


def test_a_command_for_powershell_has_nothing_that_its_versions_pass_differently(windows_command):
    _, *words = split_powershell(windows_command)
    assert all(word.isprintable() and '"' not in word and word[-1] != "\\" for word in words)
    assert cli.main(words) == 0
    assert pl.read_csv("out.csv")["cluster"].to_list() == [0, 0, None]


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
@pytest.mark.parametrize("passing", ["Legacy", "Standard"])  # Legacy is how 5.1 passes arguments.
def test_a_command_runs_in_powershell(windows_command, passing):
    command = windows_command.replace("densiscope", f"& '{sys.executable}' -m densiscope", 1)
    script = f"$PSNativeCommandArgumentPassing = '{passing}'\n{command}\n"
    Path("run.ps1").write_text(script, encoding="utf-8-sig")
    environment = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    subprocess.run(["pwsh", "-NoProfile", "run.ps1"], env=environment, check=True, timeout=120)
    assert pl.read_csv("out.csv")["cluster"].to_list() == [0, 0, None]
