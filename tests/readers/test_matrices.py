"""Sparse matrices and distance matrices, from a file to a project, an export and new rows."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import densiscope
from densiscope import cli
from densiscope.api import InputError, Role
from densiscope.storage.project import load_project

COUNT = 12
GROUPS = (np.arange(COUNT) % 3).tolist()
POINTS = np.random.default_rng(0).random((COUNT, 2)) + np.array(GROUPS)[:, None] * 9
SQUARE = cdist(POINTS, POINTS).round(3)
TOWNS = [f"St {letter}" for letter in "ABCDEFGHIJKL"]
FRAME = pd.DataFrame(SQUARE, TOWNS, TOWNS)
BELOW = np.tri(COUNT, k=-1, dtype=bool)


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(words):
        code = cli.main(shlex.split(words))
        said = capfd.readouterr().err
        assert code == 0, said
        return said

    return run


def labels(table, **options):
    return densiscope.cluster(table, eps=2, min_samples=2, **options).labels.tolist()


LABELLED = {
    "square": FRAME.to_csv(),
    "as R writes it": FRAME.rename(columns=lambda name: name.replace(" ", ".")).to_csv(
        sep="\t", index_label=False
    ),
    "decimal commas": FRAME.to_csv(sep=";", decimal=","),
    "other labels in the header": FRAME.add_prefix("to ").to_csv(),
    "header only": FRAME.to_csv(index=False),
    "first column only": FRAME.to_csv(header=False),
    "columns in another order": FRAME[TOWNS[::-1]].to_csv(),
    "lower": FRAME.where(~BELOW.T).to_csv(),
    "upper, no diagonal": FRAME.where(BELOW.T).to_csv(),
    "dashes": FRAME.where(BELOW).to_csv(na_rep="-"),
    "no empty column": FRAME.where(BELOW).iloc[:, :-1].to_csv(),
    "lower, no empty row": FRAME.where(BELOW).iloc[1:, :-1].to_csv(),
    "upper, no empty row": FRAME.where(BELOW.T).iloc[:-1, 1:].to_csv(),
    "short rows": "\n".join(row.rstrip(",") for row in FRAME.where(~BELOW.T).to_csv().split("\n")),
}


@pytest.mark.parametrize("form", LABELLED)
def test_a_labelled_distance_matrix_is_recognised(read, form):
    table = read(LABELLED[form])
    assert table.cells[table.column_with(Role.NAME)].to_list() == TOWNS
    found = densiscope.cluster(table, eps=2, min_samples=2)
    assert (found.settings["metric"], found.labels.tolist()) == ("precomputed", GROUPS)
    assert np.array_equal(found.findings.dataset.points.values.matrix, SQUARE)


def test_what_is_not_recognised_says_why(read):
    slipped = FRAME.copy()
    slipped.iloc[1, 2] = 1
    table = read(slipped.to_csv())
    assert not table.is_distances
    assert "row 2, column 3 (St B to St C) has 1," in table.notes[-1]
    with pytest.raises(InputError, match="St B to St C"):
        labels(table, metric="precomputed")
    assert not read((FRAME + 1).to_csv()).is_distances
    triangle = "\n".join(" ".join(map(str, row[: at + 1])) for at, row in enumerate(SQUARE))
    for bare in (FRAME.to_csv(header=False, index=False), triangle):
        table = read(bare)
        assert "set `metric` to `precomputed`" in table.notes[-1]
        assert labels(table, metric="precomputed") == GROUPS


def test_a_triangle_that_widens_past_the_first_lines(read):
    line = np.arange(450) % 3 * 9.5
    rows = [np.abs(line[: at + 1] - line[at]).tolist() for at in range(len(line))]
    table = read("".join(f"s{at} {' '.join(map(str, row))}\n" for at, row in enumerate(rows)))
    assert (labels(table), table.doubts) == ([0, 1, 2] * 150, ())


def test_a_frame_with_its_labels_in_a_column_and_the_medoids():
    frame = FRAME.reset_index(names="town")
    found = densiscope.cluster(frame, metric="precomputed", eps=2, min_samples=2)
    middle = TOWNS[3 * SQUARE[::3, ::3].sum(axis=1).argmin()]
    assert found.clusters["typical", "profile"].row(0) == (middle, f"Around “{middle}”.")


def test_the_condensed_form_in_a_file(read, tmp_path):
    np.save(tmp_path / "a.npy", pdist(POINTS))
    assert labels(read(None, "a.npy", condensed=True)) == GROUPS
    with pytest.raises(InputError, match="set `condensed` to `true`"):
        labels(read(None, "a.npy"), metric="precomputed")


@pytest.mark.parametrize("dense", [True, False])
def test_a_graph_in_a_file_keeps_its_absent_pairs_and_its_zeros(read, tmp_path, dense):
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array(([0.0, 1], ([0, 1], [2, 3])), (5, 5)))
    assert labels(read(None, "a.npz", dense=dense), metric="precomputed") == [0, 1, 0, 1, -1]


def test_distances_with_a_filter_and_groups_to_a_project_and_new_rows(run):
    FRAME.assign(side=["n"] * 6 + ["s"] * 6, age=range(50, 62)).to_csv("towns.csv")
    run("cluster towns.csv --eps 2 --min-samples 2 --by side --where 'age > 50' -o a.densiscope")
    project = load_project(Path("a.densiscope"))
    assert project.table.is_distances
    assert project.records[0].run.result.labels.tolist() == [-2, 0, 1, -1, 0, 1, 2, 3, 4, 2, 3, 4]
    FRAME.iloc[1:3, ::-1].assign(side=["s", "n"], age=70).to_csv("new.csv")
    run("predict a.densiscope new.csv -o out.csv")
    assert pl.read_csv("out.csv")["cluster"].to_list() == [3, 1]


def write_documents(name, documents, words):
    lines = [" ".join(f"{words.index(word) + 1} 2" for word in each) for each in documents]
    sizes = f"{len(documents)} {len(words)} {sum(map(len, documents))}"
    Path(f"{name}.mat").write_text("\n".join([sizes, *lines, ""]))
    Path(f"{name}.clabel").write_text("\n".join(words))
    Path(f"{name}.rlabel").write_text("\n".join(f"text {at}" for at in range(len(documents))))


def test_a_wide_cluto_file_to_a_project_exports_and_new_rows(run):
    words = ["the", "wing", "flow", "cell", "blood", "odd", *(f"w{at}" for at in range(120_000))]
    texts = [["the", "wing", "flow"]] * 4 + [["the", "cell", "blood"]] * 3 + [[], ["the", "odd"]]
    write_documents("a", texts, words)
    settings = "--metric cosine --eps 0.3 --min-samples 2"
    run(f"cluster a.mat {settings} -o a.densiscope --clusters clusters.csv")
    assert pl.read_csv("clusters.csv")["profile"][0].startswith("“wing” in 100% (50% overall)")
    matrix = load_project(Path("a.densiscope")).table.matrix
    assert matrix.names == tuple(words)
    assert (matrix.csr != densiscope.read_table("a.mat").matrix.csr).nnz == 0
    run(f"cluster a.densiscope {settings} -o rows.csv")
    rows = pl.read_csv("rows.csv")
    assert rows.row(0) == ("text 0", "the: 2, wing: 2, flow: 2", 0, "core")
    assert rows["cluster"].to_list() == [0, 0, 0, 0, 1, 1, 1, None, -1]

    new = [["blood", "cell", "the"], ["flow", "wing", "unseen"], ["odd"]]
    write_documents("new", new, ["unseen", *words[5::-1]])
    assert "Left out 1 column" in run("predict a.densiscope new.mat -o out.csv")
    assert pl.read_csv("out.csv")["cluster"].to_list() == [1, 0, -1]

    found = densiscope.cluster(
        densiscope.read_table("a.mat"), metric="cosine", eps=0.3, min_samples=2
    )
    assert found.anomalies()["what sets it apart"].to_list() == ["More of “odd”"]
    assert found.predict(matrix.csr[[5, 0]]).tolist() == [1, 0]
    with pytest.raises(InputError, match="only be clustered by itself"):
        densiscope.cluster(densiscope.read_table("a.mat"), columns=["name", "matrix"], eps=1)


def test_npz_files(read, tmp_path):
    path, matrix = tmp_path / "a.npz", np.eye(3, 4)
    for form in (sparse.csr_array, sparse.csc_matrix, sparse.dia_array):
        sparse.save_npz(path, form(matrix))
        assert np.array_equal(read(None, "a.npz").numbers.to_numpy(), matrix)
    np.savez(path, x=matrix)
    assert np.array_equal(read(None, "a.npz").numbers.to_numpy(), matrix)
    csr = {"format": "csr", "shape": (1, 2), "data": [1.0], "indptr": [0, 1]}
    for arrays, said in (
        ({"x": matrix, "y": matrix}, "2 arrays: x, y"),
        ({"x": np.array([{}])}, "plain values"),
        (csr | {"indices": [7]}, "not a whole"),
        (csr, "not a whole"),
    ):
        np.savez(path, **arrays)
        with pytest.raises(InputError, match=said):
            read(None, "a.npz")
    with pytest.raises(InputError, match="not a whole"):
        read(path.read_bytes()[:-30], "a.npz")
