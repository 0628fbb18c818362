"""Settings keep their meaning in a file that, by itself, would be read in another way."""

from pathlib import Path

import densiscope
from densiscope.engine.settings import Settings
from densiscope.host.registry import Registry
from densiscope.predict.carried_settings import for_table
from densiscope.predict.next_files import open_like

CASES = Path(__file__).parents[1] / "cases"


def labels_like(folder, first, second, **options):
    (folder / "a.csv").write_text(first)
    (folder / "b.csv").write_text(second)
    table = open_like(folder / "b.csv", Registry(), densiscope.read_table(folder / "a.csv"))
    return densiscope.cluster(table, min_samples=2, **options).labels.tolist()


def test_codes_stay_codes_in_a_file_where_none_has_a_letter(tmp_path):
    first, second = "x,store\n0,1\n0,2\n0,3\n0,104A\n", "x,store\n0,1\n0,200\n"
    assert labels_like(tmp_path, first, second, columns=["x", "store"], eps=2) == [0, 0]


def test_plain_numbers_do_not_become_times(tmp_path):
    first, second = "x,date\n0,1\n0,2\n", "x,date\n0,45306\n0,45307\n"
    assert labels_like(tmp_path, first, second, columns=["x"], eps=1, time="date", time_eps=1) == [
        0,
        0,
    ]


def test_a_converted_height_stands_for_the_height_of_another_cloud():
    model, table = (densiscope.read_table(CASES / n) for n in ("vertical_key.las", "feet.las"))
    settings = Settings(columns=("x", "y", "z in metre"))
    assert for_table(settings, table, model).columns == ("x", "y", "z")
