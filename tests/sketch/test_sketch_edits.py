"""Edits to a table's points."""

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import Table
from densiscope.columns.settling import settled
from densiscope.filter.row_filter import with_rows_renumbered
from densiscope.sketch.point_edits import EDITED, MOST_POINTS, Edit, blank_table


def test_untouched_cells_stay_as_they_were_written(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "x;y;kind\n1,50;2,0;a\n3,25;;b\n5,0;6,10;c\n7,5;8,5;d\n"
    )
    table = densiscope.read_table(path)
    cells = table.cells.clone()
    edit = Edit.of(table, ("x", "y")).moved(np.array([2]), np.array([(5.0, 0.25)]))
    edited = edit.erased(np.arange(4) == 3).added(np.array([(-1.5, 2.0)])).table()
    assert edited.cells.rows() == [
        *cells.rows()[:2],
        ("5,0", "0,25", "c"),
        ("-1,5", "2", None),
    ]
    assert edited.numbers["x", "y"].rows() == [(1.5, 2), (3.25, None), (5, 0.25), (-1.5, 2)]
    assert (
        edited.notes.count(EDITED) == Edit.of(edited, ("x", "y")).table().notes.count(EDITED) == 1
    )
    assert table.cells.equals(cells) and table.numbers["y"][2] == 6.1


def test_whole_numbers_make_room_for_fractions():
    table = settled(Table.from_frame(pl.DataFrame({"x": [1, 5], "y": [2, 9], "n": [3, 4]})))
    edited = Edit.of(table, ("x", "y")).added(np.array([(0.5, 1.0)])).table()
    assert edited.cells.rows() == [(1, 2, 3), (5, 9, 4), (0.5, 1, None)]
    assert edited.cells["n"].dtype == pl.Int64


def test_a_sketch_never_outgrows_its_limit():
    edit = Edit.of(blank_table(), ("x", "y")).added(np.zeros((MOST_POINTS + 5, 2)))
    assert len(edit.table()) == MOST_POINTS
    assert edit.added(np.ones((1, 2))) is edit


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x>1", "x>1"),
        ("rows('2-3') AND x > 1", "rows('1-2,4') AND x > 1"),
        ("NOT rows('1-2')", "NOT rows('1')"),
    ],
)
def test_lists_of_rows_follow_the_first_being_erased_and_one_being_added(before, after):
    assert with_rows_renumbered(before, np.array([1, 2, 3, 4]), 4) == after
