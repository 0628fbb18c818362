"""A project's settings apply to its own export, which already has the derived columns."""

import polars as pl
import pytest

from densiscope.cli import main


@pytest.mark.parametrize("output", ["again.csv", "folder/"])
@pytest.mark.parametrize("names", [("ratio", "half"), ("x", "y")])
def test_derived_columns_are_made_afresh_and_the_files_own_are_kept(
    tmp_path, monkeypatch, capsys, output, names
):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"a": [1, 2, 30, 31], "b": [2, 2, 2, 2]}).write_csv("rows.csv")
    derive = ["--derive", f"{names[0]}=a / b", "--derive", f"{names[1]}=b / 2"]
    settings = [*derive, "--columns", ",".join(names), "--eps", "1", "--min-samples", "2"]
    for target in ("run.densiscope", "export.csv"):
        assert main(["cluster", "rows.csv", *settings, "-o", target]) == 0
    pl.read_csv("export.csv").with_columns(pl.lit(7.5).alias(names[0])).write_csv("stale.csv")
    assert main(["cluster", "stale.csv", "--like", "run.densiscope", "-o", output]) == 0
    assert "is calculated again from its formula" in capsys.readouterr().err
    rows = pl.read_csv("folder/stale-clustered.csv" if output == "folder/" else output)
    assert rows[names[0]].to_list() == [0.5, 1, 15, 15.5]
    assert [7.5] * 4 in [column.to_list() for column in rows]
    assert main(["cluster", "stale.csv", *settings, "-o", "refused.csv"]) == 2
