"""Filters and scalings."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import RobustScaler, StandardScaler

import densiscope
from densiscope import cli
from densiscope.api import InputError
from densiscope.expressions.row_lists import condition_for_rows
from densiscope.filter.filter_editing import choices_for, with_range, with_values
from densiscope.filter.row_filter import rows_where
from densiscope.host.registry import default_registry
from densiscope.storage.opening import table_from

FRAME = pl.DataFrame(
    {
        "kind": ["a", "O'Neil", "a", None],
        "Unit price": [1.5, -2.0, 30.0, None],
        "from": ["25/01/2024 10:00", "31/01/2024 18:00", "01/02/2024 09:00", None],
        "open": ["yes", "no", "yes", "no"],
        "key": [2**60, 2**60 + 1, 5, 6],
    }
)
TABLE = table_from(FRAME)


def passing(where, table=TABLE):
    return np.flatnonzero(rows_where(table, where)).tolist()


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("kind = 'a'", [0, 2]),
        ("KIND<>'a'", [1]),
        ("kind = 'O''Neil' or kind is null", [1, 3]),
        ("kind in ('select * from x', 'a') and not open", []),
        ("lower(kind) like 'o%'", [1]),
        ('"unit price" between -2 and 1.5e0', [0, 1]),
        ('abs("Unit price")*2>=4.', [1, 2]),
        ("from >= '2024-01-31'", [1, 2]),
        ("date_part('month', from) = 1", [0, 1]),
        ("key = 1152921504606846977", [1]),
        ("rows('1,3-9') AND open", [0, 2]),
        ("1 = 1", [0, 1, 2, 3]),
    ],
)
def test_conditions(where, rows):
    assert passing(where) == rows


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ("kind = a", "names 'a', which is not a column"),
        ("kind = 'a", "cannot be read from here on: 'a"),
        ("kind =", "cannot be used"),
        ("kind > 3", "cannot be used"),
        ("key + 1", "true or false"),
        ("rows('1-2-3')", "not 1-2-3"),
    ],
)
def test_a_bad_condition_says_what_is_wrong(where, said):
    with pytest.raises(InputError, match=said):
        passing(where)


@pytest.mark.parametrize(
    "where",
    [
        "x IN (SELECT x FROM read_csv('{}'))",
        "x IN (FROM read_csv('{}'))",
        "true) AS kept FROM read_csv('{}') --",
        "x = E'\\'' OR x IN (SELECT x FROM read_csv('{}')) OR x = ''",
        "x = '\\' OR x IN (SELECT x FROM read_csv('{}')) OR x = '\\'",
        "x /*'*/ IN (SELECT x FROM read_csv('{}')) /*'*/",
        "true; TABLE read_csv('{}')",
    ],
)
def test_a_filter_reads_no_other_file(tmp_path, where):
    (other := tmp_path / "other.csv").write_text("x\n1\n")
    with pytest.raises(InputError, match=r"own rows|cannot be read from here"):
        passing(where.format(other), table_from(pl.DataFrame({"x": [1]})))


@given(st.lists(st.booleans(), min_size=4, max_size=4))
def test_any_rows_have_a_condition(flags):
    assert rows_where(TABLE, condition_for_rows(np.array(flags))).tolist() == flags


@given(st.data(), st.text(min_size=1).filter(lambda name: name[0] != "^" and name != "*"))
def test_ticked_values_are_the_ones_that_pass(data, name):
    kind = data.draw(
        st.sampled_from([st.text("a'\\\"%"), st.floats(allow_nan=False), st.booleans()])
    )
    values = [data.draw(kind), *data.draw(st.lists(kind | st.none(), max_size=6))]
    table = table_from(pl.DataFrame({name: values}))
    listed = list(choices_for(table, "", name).counts)
    kept = set(data.draw(st.lists(st.sampled_from(listed))))
    where = with_values(table, "", name, kept, listed) or "true"
    values = [None if value == "" else value for value in values]  # Empty text is a gap.
    assert rows_where(table, where).tolist() == [value in kept for value in values]
    assert choices_for(table, where, name).passing == kept


def test_a_column_is_edited_without_touching_the_others():
    where = with_values(TABLE, "key between -1 and 9 or open", "kind", {"a"}, ["a", "b", None])
    assert where == "(key between -1 and 9 or open) AND kind = 'a'"
    where = with_range(TABLE, where, "from", "2024-01-26", "2024-02-01")
    assert passing(where) == [2]
    low, high = map(datetime.fromisoformat, choices_for(TABLE, where, "from").limits)
    assert (low, high) == (datetime(2024, 1, 26), datetime(2024, 2, 1))
    assert passing(with_range(TABLE, where, "from", "", "")) == [0, 2]


def test_an_and_inside_a_case_does_not_part_a_filter():
    case = "CASE WHEN kind = 'a' AND key > 0 AND open THEN false ELSE true END"
    assert with_range(TABLE, f"{case} AND key < 9", "key", "1", "") == f"{case} AND key >= 1"


def test_filtered_rows_are_excluded_in_python_and_on_the_command_line(tmp_path, capfd):
    frame = pl.DataFrame({"x": [0, 1, 2, 3], "y": 0, "kind": ["a", "a", "b", "a"]})
    result = densiscope.cluster(frame, columns="x", eps=1, min_samples=2, where="kind = 'a'")
    assert result.labels.tolist() == [0, 0, -2, -1]
    frame.write_csv(path := tmp_path / "a.csv")
    cli.main(["cluster", str(path), "--eps=1", "--min-samples=2", "--where=kind = 'a'"])
    out, err = capfd.readouterr()
    assert [line.split(",")[-1] for line in out.split()[1:]] == [
        "core",
        "core",
        "excluded",
        "noise",
    ]
    assert "Excluded 1 row (3) because the filter is not met." in err


def test_robust_and_log_scaling():
    rng = np.random.default_rng(0)
    points = np.c_[rng.lognormal(size=99), rng.normal(size=99), rng.poisson(2, 99)]
    robust, log = (default_registry().transforms[name].fit(points) for name in ("robust", "log"))
    np.testing.assert_allclose(robust.apply(points), RobustScaler().fit_transform(points))
    logged = np.c_[np.log(points[:, 0]), points[:, 1], np.log1p(points[:, 2])]
    np.testing.assert_allclose(log.apply(points), StandardScaler().fit_transform(logged))
    for fitted in (robust, log):
        np.testing.assert_allclose(fitted.invert(fitted.apply(points)), points, atol=1e-12)


@pytest.mark.parametrize("scale", ["robust", "log"])
def test_a_column_that_is_mostly_one_value_counts_alike_in_any_unit(scale):
    points = np.c_[[0] * 8 + [1e-6, 1e-6], np.zeros(10)]
    assert densiscope.cluster(points, eps=0.5, min_samples=2, scale=scale).cluster_count == 2
