import os
import subprocess
import sys

import pytest

from densiscope import cli

ROWS = "id,x,y,cluster\n007,0,0,a\n008,0,1,b\n009,5,5,c\n010,NA,1,d\n"


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(ROWS)
    return tmp_path


def python(code, **environment):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    kept = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, "-c", f"import sys; from densiscope.cli import main; {code}"]
    return subprocess.run(command, env=kept | environment, capture_output=True, text=True)


def test_rows_go_to_standard_output_and_the_summary_to_standard_error(data, capfd):
    assert cli.main(["cluster", "in.csv", "--eps", "1", "--min-samples", "2"]) == 0
    out, err = capfd.readouterr()
    assert out.splitlines() == [
        "id,x,y,cluster,cluster_2,role",
        "007,0,0,a,0,core",
        "008,0,1,b,0,core",
        "009,5,5,c,-1,noise",
        "010,NA,1,d,,excluded",
    ]
    assert "Columns: x, y" in err
    assert "Excluded 1 row (4) because x is missing" in err


def test_set_columns_by_position_and_weights(data, capfd):
    options = "--columns 3 --weights id --eps 1 --min-samples 25 --set border=noise"
    assert cli.main(["cluster", "in.csv", *options.split()]) == 0
    roles = [line.split(",")[-1] for line in capfd.readouterr().out.splitlines()[1:]]
    assert roles == ["core", "core", "noise", "core"]


def test_suggested_settings_are_printed_and_repeat_the_result(data, capfd):
    (data / "in.csv").write_text("x\n" + "".join(f"{n % 3 * 50 + n / 7}\n" for n in range(60)))
    cli.main(["cluster", "in.csv"])
    first, err = capfd.readouterr()
    printed = [word for word in err.replace(",", " ").split() if "=" in word]
    assert "(suggested)" in err
    cli.main(["cluster", "in.csv", *(f"--set={word}" for word in printed)])
    assert capfd.readouterr().out == first


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.csv", "missing.csv"),
        ("empty.csv", "empty"),
        ("words.csv --metric euclidean", "needs numbers"),
        ("in.csv --eps 0", "eps must be greater than 0"),
        ("in.csv --eps -1", "eps must be greater than 0"),
        ("in.csv --eps nan", "finite"),
        ("in.csv --min-samples 2.5", "whole number"),
        ("in.csv --metric nope", "Choose from"),
        ("in.csv --set nope=1", "no parameter 'nope'"),
        ("in.csv --set border", "NAME=VALUE"),
        ("in.csv --columns x,nope", "nope"),
        ("in.csv --columns cluster", "has no numbers"),
        ("in.csv --algorithm java-dbscan --weights y", "does not take weights"),
        ("in.csv --metric haversine --columns x,y --scale minmax", "cannot use scaled columns"),
        ("in.csv --bogus", "unrecognized"),
        ("in.csv -o no/out.csv", "Cannot write"),
        ("in.csv -o in.csv", "the data came from"),
        ("in.csv -o out.doc", "end its name"),
        (f"in.csv -o {'n' * 300}.csv", "Cannot write"),
    ],
)
def test_bad_input_gets_one_line_and_damages_nothing(data, capfd, arguments, cause):
    files = {"empty.csv": "", "words.csv": "a,b\nx,y\nz,w\n", "out.csv": "precious", "in.csv": ROWS}
    for name, text in files.items():
        (data / name).write_text(text)
    assert cli.main(["cluster", "-o", "out.csv", *arguments.split()]) == 2
    out, err = capfd.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
    assert cause in err
    assert {path.name: path.read_text("utf-8") for path in data.iterdir()} == files


def test_a_small_file_loads_neither_qt_nor_numba(data):
    done = python("main(['cluster', 'in.csv']); print({'PySide6', 'numba'} & set(sys.modules))")
    assert done.stdout.splitlines()[-1] == "set()"


@pytest.mark.skipif(sys.platform in ("win32", "darwin"), reason="these always have a display")
def test_the_window_without_a_display_points_to_the_command_line():
    done = python("sys.exit(main([]))")
    assert done.returncode == 2
    assert "densiscope cluster" in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("options", "extras"),
    [
        ("--algorithm hdbscan --set min_cluster_size=5", "probability,outlier"),
        ("--algorithm optics", "reachability,order"),
    ],
)
def test_an_algorithm_with_no_eps(data, capfd, options, extras):
    (data / "in.csv").write_text("x\n" + "".join(f"{n // 8 * 50 + n / 7}\n" for n in range(16)))
    assert cli.main(["cluster", "in.csv", *options.split()]) == 0
    header, *rows = capfd.readouterr().out.splitlines()
    assert header == f"x,cluster,role,{extras}"
    assert [row.split(",")[1] for row in rows] == ["0"] * 8 + ["1"] * 8
