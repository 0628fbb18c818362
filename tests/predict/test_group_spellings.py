"""A group is the same group in a file that spells its number in another way."""

import polars as pl
import pytest

import densiscope


def table_of(path, groups):
    frame = pl.DataFrame({"x": [0.5] * len(groups), "dose": groups})
    (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
    return densiscope.read_table(path)


@pytest.mark.parametrize(
    ("own", "new", "expected"),
    [
        (["0.10", "0.25", "2.00"], [2.0, 0.1, 0.3], [2, 0, -1]),
        ([0.1, 0.25, 2.0], ["2.00", "0.10", "2.5e-1"], [2, 0, 1]),
        (["0.10", "0.25"], pl.Series([0.1, 0.25], dtype=pl.Float32), [0, 1]),
        (["0.10", "0.25"], ["0.1", "0.250"], [0, 1]),
        (["007", "012"], [12, 7], [1, 0]),
        (["1.1", "1.10"], ["1.10", "1.1", "1.100"], [1, 0, -1]),
        (["007", "A1", "B2", "C3"], ["7", "A1"], [-1, 1]),
        ([2**60, 5], [2**60 + 1, 2**60], [-1, 0]),
    ],
)
def test_groups_are_matched_by_value_where_that_is_certain(tmp_path, own, new, expected):
    first, second = (
        table_of(tmp_path / f"{name}.{'csv' if isinstance(groups[0], str) else 'parquet'}", groups)
        for name, groups in (("own", own), ("new", new))
    )
    result = densiscope.cluster(first, columns=["x"], by="dose", eps=1, min_samples=1)
    own_labels = [*result.labels.tolist(), -1]
    assert result.predict(second).tolist() == [own_labels[row] for row in expected]
