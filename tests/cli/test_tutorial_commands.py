"""The commands of the tutorials and how-to pages give the results that those pages print.

A block of text holds the starts of lines that the commands print. A table after the words
"`FILE` begins with these rows" holds that file's first rows, rounded. … stands for any text.
"""

import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

import densiscope
from densiscope import cli
from densiscope.storage import manual
from densiscope.storage.sample_data import SAMPLES
from shells import split_command

PAGES = [
    page
    for part in ("Tutorials", "How-to pages")
    for _, page in manual.contents()[part]
    if part == "Tutorials" or "```sh" in manual.markdown(page)
]
TABLE = re.compile(r"`(\S+)` begins with these rows.*\n\n((?:\|.*\n)+)")


def lines_of_blocks(kind, text):
    return "".join(re.findall(rf"```{kind}\n(.*?)```", text, re.DOTALL)).splitlines()


def agrees(value, written):
    if re.fullmatch(r"-?\d+(\.\d+)?", written):
        return f"{float(value):.{len(written.partition('.')[2])}f}" == written
    return fnmatch(str(value).lower(), written.lower().replace("…", "*"))


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_give_what_it_promises(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = manual.markdown(page)
    for command in lines_of_blocks("sh", text):
        program, *words = split_command(command.replace('"', "'"))
        assert (program, cli.main(words)) == ("densiscope", 0), capsys.readouterr().err
        assert all(Path(word).exists() for word in words if re.search(r"\.[a-z]+$", word))

    printed, promised = capsys.readouterr().err.splitlines(), lines_of_blocks("text", text)
    assert promised
    for start in promised:
        assert any(line.startswith(start) for line in printed), printed

    tables = TABLE.findall(text)
    assert tables or not page.startswith("tutorials")
    for name, table in tables:
        titles, _, *lines = (line.strip("| ").split(" | ") for line in table.splitlines())
        rows = densiscope.read_table(name).cells.select(titles).head(len(lines)).rows()
        for row, line in zip(rows, lines, strict=True):
            assert all(map(agrees, row, line)), row


def test_sample_lists_the_samples_and_writes_one_by_either_name(capfd):
    assert cli.main(["sample"]) == 0
    names = [line.split()[0] for line in capfd.readouterr().out.splitlines()]
    assert len(set(names)) == len(SAMPLES)
    for name in ("19-points", "19 Points"):
        assert cli.main(["sample", name]) == 0
        assert len(capfd.readouterr().out.splitlines()) == 20


def test_a_sample_with_positions_can_be_written_as_a_map(tmp_path):
    assert cli.main(["sample", "hotspots-on-a-map", "-o", str(path := tmp_path / "a.gpkg")]) == 0
    assert densiscope.read_table(path).position.is_geographic


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["irises"], "There is no sample named irises. The samples are: iris, customer-segments"),
        (["iris", "-o", "iris.doc"], "iris.doc"),
        (["iris", "-o", "nowhere/iris.csv"], "iris.csv"),
    ],
)
def test_sample_refuses_a_bad_name_or_output(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["sample", *words]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
