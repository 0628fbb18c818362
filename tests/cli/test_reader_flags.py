"""Each option that a reader declares is a flag of the command line."""

import pytest

from densiscope import cli
from densiscope.host.registry import default_registry
from densiscope.scripting.flags import flag_for

WALK = """<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="5" lon="5"/>
<trk><trkseg><trkpt lat="1" lon="2"/><trkpt lat="1" lon="2.0001"/></trkseg></trk></gpx>"""
PLUGIN = """
import polars as pl
from densiscope.api import Parameter, Reader, Table, hookimpl

def read(path, row_count=None, output=None):
    return Table.from_frame(pl.DataFrame({"x": [0.5] * row_count, "y": [output] * row_count}))

@hookimpl
def densiscope_readers():
    options = Parameter("row_count", int, help="100% of them"), Parameter("output", float)
    return [Reader("made", read, (".made",), parameters=options)]
"""


@pytest.mark.parametrize("command", ["cluster", "predict"])
def test_help_lists_every_option(command, capsys):
    with pytest.raises(SystemExit):
        cli.main([command, "--help"])
    said = capsys.readouterr().out
    flags = {flag_for(each.name) for r in default_registry().readers for each in r.parameters}
    assert {"--layer", "--sheet", "--crs"} | flags <= set(said.split())


def test_a_layer_is_chosen_by_its_flag(tmp_path, capfd):
    (path := tmp_path / "walk.gpx").write_text(WALK)
    options = ["--layer", "track_points", "--eps", "50m", "--min-samples", "2"]
    assert cli.main(["cluster", str(path), *options]) == 0
    assert len(capfd.readouterr().out.splitlines()) == 3


def test_a_plugins_option_is_a_flag_unless_the_command_has_its_name(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("DENSISCOPE_HOME", str(tmp_path))
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "made.py").write_text(PLUGIN)
    (path := tmp_path / "a.made").write_text("?")
    options = ["--row-count", "3", "--set", "output=7.5", "--output", "-", "--columns", "x,y"]
    assert cli.main(["cluster", str(path), *options, "--eps", "1", "--min-samples", "2"]) == 0
    assert capfd.readouterr().out.count("0.5,7.5,") == 3
