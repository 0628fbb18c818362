"""New rows whose cells name another unit than the run's did must not be labelled as they stand."""

import pytest

import densiscope
from densiscope.api import InputError


def table_in(unit, folder, factor=1):
    lines = [f"a,{factor * (size + step / 100):.2f} {unit}" for size in (3, 9) for step in range(9)]
    (path := folder / f"{unit}.csv").write_text("\n".join(["shop,size", *lines]), encoding="utf-8")
    return densiscope.read_table(path)


@pytest.mark.parametrize(("old", "new"), [("km", "m"), ("kg", "lb"), ("USD", "EUR")])
def test_another_unit_is_refused(tmp_path, old, new):
    result = densiscope.cluster(table_in(old, tmp_path), eps=0.5, min_samples=5)
    with pytest.raises(InputError, match=f"'size' is in {new}, and the run's was in {old}"):
        result.predict(table_in(new, tmp_path, 1000))


def test_another_spelling_of_the_unit_is_taken(tmp_path):
    result = densiscope.cluster(table_in("mi", tmp_path), eps="800m", min_samples=5)
    assert result.predict(table_in("miles", tmp_path)).tolist() == [0] * 9 + [1] * 9
