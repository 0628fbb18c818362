"""Seeded: written tables must come back whole, and damaged files must fail only as bad input."""

import csv
import io
import random

import numpy as np
import polars as pl
import pytest

from densiscope.api import InputError, PluginError
from densiscope_plugins.readers.shared import text_blocks
from exporting import write_frame

SEEDS = range(40)
PIECES = ["a", "Bo", "é", "北", " ", ",", ";", "\t", '"', "'", "\n", "|", "%", "{", "\\", "7", "#"]
SAMPLES = {
    "a.csv": 'Title\nname;x;y\n;m;m\n"A; b";1,5;2\n# note\nC;3;4,5\nD;;6\nTotal;4,5;12,5\n',
    "a.txt": '# x y name\n1.5  2 "a b"\n3 4.5  c\n5 6 d\n',
    "a.arff": "@relation r\n@attribute x real\n@attribute 'c d' {a,b}\n@data\n1,'a'\n{0 2,1 b}\n",
    "dense.mat": "2 3\n1 2 3\n4 5 6\n",
    "sparse.mat": "3 4 3\n1 2 4 1.5\n\n2 7\n",
    "a.geojson": '{"features":[{"type":"Feature","id":1,"properties":{"a":[1],"b":2},'
    '"geometry":{"type":"Point","coordinates":[1,2,3]}}]}',
}


def random_rows(rng):
    def text():
        return "t" + "".join(rng.choices(PIECES, k=rng.randrange(6))) + "t"

    return [
        (text(), round(rng.gauss(0, 50), 4), text(), rng.randrange(99) + 0.5) for _ in range(30)
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_delimited_round_trip(read, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text_blocks, "BLOCK", rng.choice([300, 10_000]))
    rows, file = random_rows(rng), io.StringIO()
    writer = csv.writer(
        file,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    )
    writer.writerows([("name", "x", "note", "y"), *rows])
    table = read(file.getvalue())
    assert table.cells.rows() == [tuple(map(str, row)) for row in rows]
    assert table.numbers.rows() == [row[1::2] for row in rows]


@pytest.mark.parametrize("seed", SEEDS)
def test_arff_round_trip(read, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text_blocks, "BLOCK", rng.choice([50, 10_000]))
    escapes = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n"})
    rows, lines = random_rows(rng), [f"@attribute {kind} {kind}" for kind in ["string", "real"] * 2]
    lines.append("@data")
    for row in rows:
        cells = [f"'{c.translate(escapes)}'" if isinstance(c, str) else str(c) for c in row]
        sparse = "{" + ", ".join(f"{at} {cell}" for at, cell in enumerate(cells)) + "}"
        lines.append(rng.choice([sparse, ",".join(cells), " , ".join(cells) + " % it's a remark"]))
    assert read("\n".join(lines), "a.arff").cells.rows() == [tuple(map(str, row)) for row in rows]


@pytest.mark.parametrize("seed", SEEDS)
def test_cluto_round_trip(read, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(text_blocks, "BLOCK", 40)
    matrix = rng.normal(size=(12, 4)) * (rng.random((12, 4)) < 0.4)
    sparse = [" ".join(f"{at + 1} {row[at]}" for at in row.nonzero()[0]) for row in matrix]
    dense = [" ".join(map(str, row)) for row in matrix]
    for lines in (["12 4", *dense], [f"12 4 {np.count_nonzero(matrix)}", *sparse]):
        assert np.array_equal(read("\n".join(lines), "a.mat").numbers.to_numpy(), matrix)


@pytest.mark.parametrize("seed", SEEDS[:10])
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.parquet", "a.geojson"])
def test_export_round_trip(read, tmp_path, name, seed):
    frame = pl.DataFrame(random_rows(random.Random(seed)), ["name", "x", "note", "y"], orient="row")
    write_frame(frame, tmp_path / name, frame["x", "y"])
    table = read(None, name)
    assert table.cells["name", "note"].equals(frame["name", "note"])
    assert table.numbers["x", "y"].equals(frame["x", "y"])


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_is_read_or_refused_in_one_line(read, name):
    rng, outcomes = random.Random(name), set()
    for _ in range(2 * len(SEEDS)):
        content = bytearray(SAMPLES[name].encode())
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(content) + 1)
            piece = rng.choice([*map(str.encode, PIECES), b"", b"\0", b"\xff", b"-1", b"9" * 12])
            content[at : at + rng.choice([0, 0, 1, 1, 9, 99])] = piece
        try:
            table = read(bytes(content), name)
        except InputError as error:
            assert not isinstance(error, PluginError) and "\n" not in str(error), content
            outcomes.add("refused")
        else:
            again = read(None, name, **table.options)
            assert again.cells.equals(table.cells) and not again.doubts, content
            assert again.numbers.equals(table.numbers), content
            outcomes.add("read")
    assert "read" in outcomes
