"""A filter means what it says, or is refused."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import densiscope
from densiscope.api import InputError
from densiscope.expressions.syntax_tree import ExpressionError
from densiscope.filter.filter_editing import choices_for, with_range, with_values
from densiscope.filter.row_filter import columns_in, rows_where, with_rows_renumbered
from densiscope.storage.opening import table_from
from support import CASES

SPELT = """\
n;Datum;Preis;Weg;Anteil;store;Ort;Sepal.Length;2020;unix;end;late;t [ms]
1;31/01/2024;1.200,50 €;500 m;5%;99;Zu\u0308rich;1;5;1706745599;2024-01-31 23:00;0;500
2;01/02/2024;5,25 €;1500 m;50%;104;Zürich;2;4;1706745600;2024-02-01 08:00;1;1500
3;02/03/2024;70,00 €;2000 m;12%;104A;Bern;3;3;1706832000;2024-03-04 09:30;1;2500
4;13/03/2024;9,10 €;20 m;99%;104B;;4;2;1709251200;2024-03-13 00:00;0;3500
5;01/01/2025;100,00 €;3000 m;0%;1000;Genf;5;1;1735689600;2025-01-02 18:00;0;4500
"""


@pytest.fixture(scope="module")
def plain():
    return densiscope.read_table(CASES / "filter.csv")


@pytest.fixture(scope="module")
def spelt(tmp_path_factory):
    path = tmp_path_factory.mktemp("filters") / "spelt.csv"
    path.write_text(SPELT, encoding="utf-8")
    return densiscope.read_table(path, encoding="utf-8")


def kept(table, where):
    """The numbers of the rows that pass, from 1, as one text."""
    return "".join(str(row + 1) for row in np.flatnonzero(rows_where(table, where)))


def cases(text):
    return [tuple(map(str.strip, line.rsplit("->", 1))) for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    ("where", "rows"),
    cases("""
    2 < x < 4 -> 3
    4 >= x > 2 -> 34
    1 < x <= y < 4 -> 23
    NOT 2 < x < 4 -> 1245
    x = y = 3 -> 3
    x > 3 = true -> 45
    x * 0.1 <= 0.3 -> 123
    x + 100.1 - 100 = 2.1 -> 2
    (x + 100.1 - 100) / 3 >= 0.7 -> 2345
    x * 0.1 > 0.29999999999999 -> 345
    1 / (x - 1) > 0.4 -> 23
    2 ≤ x ＜ 4 -> 23
    day > 2024-02-15 -> 345
    day >= 20240215 -> 345
    day > 2024/2/15 -> 345
    day > 15.02.2024 -> 345
    day > 15/02/2024 -> 345
    day > 15-Feb-2024 -> 345
    day > 'Feb 15, 2024' -> 345
    day BETWEEN 2024-02-01 AND 2024-03-01 -> 234
    day IN (20240131, '2024-03-02') -> 15
    2024-02-01 < day < 2024-03-02 -> 34
    day = '2024-02' -> 23
    day > 2024-02 -> 45
    day = 'March 2024' -> 45
    day = 2024 -> 12345
    day > 2024 ->
    day >= '2024-02-01 12:00' -> 345
    day - min(day) > 29 -> 45
    day + 1 = 2024-03-01 -> 3
    ts = '2024-02-01' -> 23
    ts <> '2024-02-01' -> 145
    ts <= '2024-02-01' -> 123
    ts > '2024-02-01' -> 45
    ts BETWEEN '2024-01-31' AND DATE '2024-02-01' -> 123
    ts >= '2024-02-01T00:00:00+02:00' -> 2345
    ts >= 2024-02-01T00:00:00Z -> 345
    ts >= '1 Feb 2024 00:00 UTC' -> 345
    ts >= TIMESTAMP '2024-02-01 00:00:00+02:00' -> 2345
    ts >= 2024-02-01 00:30 -> 2345
    ts >= '12:00' -> 135
    ts = day -> 12
    ts + INTERVAL '1 hour' >= '2024-02-01T00:00:00Z' -> 345
    coalesce(ts, '2000-01-01') < '2024-01-31T23:00Z' -> 12
    hour(ts) = 12 -> 35
    hour(ts AT TIME ZONE 'UTC') = 10 -> 35
    date(ts) = day -> 12
    day - ts > '20 days' -> 345
    day >= max(day) - INTERVAL 1 month -> 345
    flag != 'yes' -> 24
    flag = 'no' -> 24
    flag = 'Y' -> 13
    flag IN ('no', 'yes') -> 1234
    flag = 0 -> 24
    flag = '' -> 5
    NOT flag -> 24
    flag IS NOT TRUE -> 245
    CASE flag WHEN 'yes' THEN 1 ELSE 0 END = 1 -> 13
    coalesce(flag, 'no') = 'no' -> 245
    price > '$99' -> 15
    price >= $100 -> 15
    price = '$1,200' -> 1
    price IN ('$5', 70) -> 23
    price + $1 = 6 -> 2
    dur > '1:00:00' -> 135
    dur >= 1:30:00 -> 135
    dur < 90min -> 24
    dur = '1 h 30 min' -> 1
    dur > INTERVAL '2 hours' -> 5
    dur > 3600 -> 135
    dur / 60 = 10 -> 2
    x / dur > 0.1 -> 4
    hour(dur) = 2 -> 3
    zip = '00501' -> 1
    zip = 00501 -> 1
    zip IN (501, 2134) -> 13
    zip LIKE '0%' -> 13
    left(zip, 2) = '02' -> 3
    id = 9007199254740993 -> 1
    id = '9007199254740992' -> 2
    id IN (9007199254740993, 5) -> 13
    name = 'U\u0308ni\u0308' -> 5
    name = ‘a_b’ -> 2
    name = '' -> 4
    x = '3' -> 3
    sqrt(x - 3) > 1 -> 5
    (x - 1) / (y - 1) > 0 -> 2345
    x > avg(x) -> 45
    """),
)
def test_a_literal_is_read_as_its_column_is(plain, where, rows):
    assert kept(plain, where) == rows


@pytest.mark.parametrize(
    ("where", "rows"),
    cases("""
    Datum = '01/02/2024' -> 2
    Datum < 02/03/2024 -> 12
    Datum >= '2024-03-02' -> 345
    Datum = 'Mar 2, 2024' -> 3
    Datum LIKE '%/03/%' -> 34
    Preis > '9,5' -> 135
    Preis > '1.000' -> 1
    Preis = '5,25 €' -> 2
    Preis < 9.5 -> 24
    Preis >= 100€ -> 15
    Weg > '1,5 km' -> 35
    Weg <= 500m -> 14
    Anteil >= '50%' -> 24
    Anteil >= 50% AND n % 2 = 0 -> 24
    "t [ms]" > 2s -> 345
    store = 104 -> 2
    store = 104A -> 3
    store IN (99, '104B') -> 14
    store <> 104 -> 1345
    store > 104 -> 345
    store BETWEEN 100 AND 105 -> 234
    Ort = 'Zürich' -> 12
    Sepal.Length > 4 -> 5
    "2020" > 4 -> 1
    unix >= '2024-02-01' -> 2345
    unix = 20240201 -> 2
    unix >= 1706745600 -> 2345
    unix % 86400 = 0 -> 2345
    unix - min(unix) > 60 -> 345
    unix - min(unix) > '2 days' -> 45
    end > Datum -> 35
    end - Datum < 9h -> 24
    late -> 23
    late = 'yes' -> 23
    late = false -> 145
    """),
)
def test_other_spellings(spelt, where, rows):
    assert kept(spelt, where) == rows


@pytest.mark.parametrize(
    ("where", "word", "said"),
    [
        ("1 < x > 3", "1 < x > 3", "must point one way"),
        ("x != y != 3", "x != y != 3", "must point one way"),
        ("x = 1 OR 2", "2", "true or false is needed"),
        ("flag AND x", "x", "true or false is needed"),
        ("x > 1 | y > 2", "1 | y", "Join conditions with OR"),
        ("x > 1 & y > 2", "&", "Join conditions with AND"),
        ("x > 1 AND < 4", "<", "at character 11"),
        ("x > 1,5", ",", "single quotes"),
        ("x > 'many'", "'many'", "x is a number"),
        ("x > 2024-02-15", "2024-02-15", "x is a number"),
        ("x > name", "x > name", "name is text"),
        ("x IN (1, 'a')", "'a'", "x is a number"),
        ("x = flag", "x = flag", "flag is true or false"),
        ("x = NULL", "x = NULL", "IS NULL"),
        ("x NOT IN (1, NULL)", "x NOT IN (1, NULL)", "IS NULL"),
        ("name > 3", "name > 3", "name is text"),
        ("name = 3", "name = 3", "name is text"),
        ("name + 1 > 3", "name + 1", "cannot be added"),
        ("sqrt(name) > 3", "name", "sqrt needs a number"),
        ("year(x) = 2024", "x", "year needs a date"),
        ("length(name) = 'a'", "'a'", "is a number"),
        ("x + 1 LIKE '2%'", "x + 1 LIKE '2%'", "text is needed"),
        ("coalesce(name, x) = 'a'", "coalesce(name, x)", "cannot be mixed"),
        ("CASE WHEN flag THEN x ELSE day END > 1", "CASE WHEN flag THEN x ELSE day END", "mixed"),
        ("day > 5", "5", "day is a date"),
        ("day > x", "day > x", "cannot be compared"),
        ("day > dur", "day > dur", "cannot be compared"),
        ("day > '2024-02-30'", "'2024-02-30'", "cannot be read as that"),
        ("day > '01/02/2024'", "'01/02/2024'", "several orders"),
        ("day - ts > 5", "day - ts > 5", "Give the number a unit"),
        ("ts + 1 > day", "ts + 1", "Give the number a unit"),
        ("flag = 'maybe'", "'maybe'", "true or false"),
        ("flag = 2", "flag = 2", "cannot be compared"),
        ("price > '€5'", "'€5'", "plain number"),
        ("dur > '5 km'", "'5 km'", "length of time"),
        ("'price' > 5", "'price'", "double quotes"),
        ("'name' LIKE 'a%'", "'name'", "double quotes"),
        ("prize > 5", "prize", "Did you mean 'price'"),
        ("nosuch(x) > 1", "nosuch(x)", "nosuch"),
        ("name ~ '('", "name ~ '('", "unclosed group"),
        ("CAST(name AS INT) > 1", "CAST(name AS INT)", "failed"),
        ("rows('4-2')", "rows('4-2')", "not 4-2"),
    ],
)
def test_a_refusal_points_at_the_fault(plain, where, word, said):
    with pytest.raises(ExpressionError, match=said) as caught:
        rows_where(plain, where)
    assert where[caught.value.start : caught.value.end] == word


def test_a_column_named_by_a_number_needs_its_quotes(spelt):
    with pytest.raises(InputError, match='double quotes: "2020"'):
        rows_where(spelt, "2020 > 4")


TYPED = pl.DataFrame(
    {
        "x": [1.5, -2.0, None, 7.0, 2.0],
        "i": [1, 2, 3, 4, -7],
        "s": ["ab", "Cd", None, "a,b", "12"],
        "b": [True, False, None, True, False],
        "t": [datetime(2024, 1, 1, 3) + timedelta(days=20 * n, hours=n) for n in range(5)],
    },
    schema_overrides={"t": pl.Datetime("ms")},
)


@pytest.mark.parametrize(
    "where",
    """
    i % 2 = -1; i // 2 = 1; i / 2 = 1.5; -x > +1; - -i = 2; 2 + i * 2 = 6; x == 2; x <=> NULL
    x IS DISTINCT FROM 2; x IS NOT DISTINCT FROM 2; b XOR (x > 0) AND i < 2 OR i = 2
    (x > 2) | (i = 1); b + 1 = 2
    CAST(i AS INT) | 2 = 3; NOT b OR x > 2 AND i > 3; b IS FALSE; b = (x > 1.7); x > 1 IS NULL
    x NOT BETWEEN 1 AND 2; x NOT IN (2, 7); x IN (i + 3, 2); s NOT IN ('ab', 'Cd'); s >= 'a'
    s || 'x' = 'abx'; s ~ '^a'; s ~* 'c'; s !~ 'a'; s !~* 'C'; s ~~ 'a%'; s !~~* 'c_'
    s REGEXP 'b$'; s NOT RLIKE 'b'; s NOT LIKE 'a%'; s ILIKE 'c%'; regexp_like(s, 'c', 'i')
    CAST(x AS INTEGER) = 1; TRY_CAST(s AS DOUBLE PRECISION) > 1; CAST(x AS DECIMAL(5, 1)) = 1.5
    CAST(x AS VARCHAR) = '1.5'; CAST(t AS DATE) = '2024-01-21'; CAST(t AS TIME) > TIME '04:30:00'
    CAST(t AS BIGINT) > 1706745600000; CAST(t AS TEXT) LIKE '2024-01%'; CAST(b AS INT) = 1
    t > TIMESTAMP '2024-01-21 04:00:00'; t + INTERVAL '1 month' < '2024-03-01 00:00:00'
    t - INTERVAL '3' DAY < '2024-01-20 00:00:00'; t < now(); t < current_date
    date_part('dow', t) = 1; date_part('epoch', t) > 1706745600; EXTRACT(month FROM t) = 2
    strftime(t, '%m') = '01'; date_trunc('month', t) = '2024-02-01'
    date_diff('day', TIMESTAMP '2024-01-01 00:00:00', t) > 30
    position('b' IN s) = 2; substring(s, 2, 1) = 'b'; substring(s FROM 1 FOR 1) = 'a'
    upper(trim(s)) = 'AB'; ltrim(s, 'a') = 'b'; replace(s, ',', '') = 'ab'; length(s) = 2
    split_part(s, ',', 2) = 'b'; starts_with(s, 'a'); normalize(s, NFC) = 'ab'
    concat_ws('-', s, s) = 'ab-ab'; array_contains(string_to_array(s, ','), 'b')
    'b' = ANY(string_to_array(s, ',')); array_length(string_to_array(s, ',')) = 2
    round(x, 0) = 2; ceil(x) = 2; pow(x, 2) = 4; log(abs(x), 2) = 1; x < pi(); mod(i, 2) = 0
    coalesce(x, 0) = 0; ifnull(s, 'none') = 'none'; nullif(x, 2) IS NULL; greatest(x, i) > 2
    if(b, x, i) > 1.7; CASE WHEN b THEN 'p' WHEN x < 0 THEN 'q' END = 'q'
    CASE i WHEN 1 THEN true ELSE b END; x > avg(x) OVER (PARTITION BY b)
    row_number() OVER (ORDER BY i DESC) <= 2; count(*) OVER (PARTITION BY b) = 1
    i > lag(i) OVER (ORDER BY t); lag(i, 1, 0) OVER (ORDER BY t) = 0
    sum(i) OVER (ORDER BY t ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) = 5
    x = max(x) FILTER (WHERE NOT b) OVER (); count(DISTINCT b) OVER () = 2
    i > quantile_cont(i, 0.5) OVER ()
    """.strip()
    .replace("\n", ";")
    .split(";"),
)
def test_sound_conditions_mean_what_they_do_in_polars(where):
    expected = TYPED.sql(f"SELECT ({where}) AS kept FROM self")["kept"].fill_null(False)
    assert expected.any()
    assert rows_where(table_from(TYPED), where).tolist() == expected.to_list()


def test_typed_columns_are_compared_at_their_own_precision_and_clock():
    utc = pl.Series([datetime(2024, 1, 31, hour, tzinfo=UTC) for hour in (10, 20)])
    frame = pl.DataFrame(
        {"f": pl.Series([0.1, 0.2], dtype=pl.Float32), "t": utc.dt.convert_time_zone("Asia/Tokyo")}
    )
    table = table_from(frame.with_columns(u=utc, d=pl.duration(hours=pl.Series([1, 30]))))
    found = [kept(table, where) for where in ("f <= 0.1", "t = 2024-02-01", "t = u", "d > 1d")]
    assert found == ["1", "2", "12", "2"]


def test_a_date_with_a_time_is_compared_with_the_date_and_its_clock_column(tmp_path):
    (path := tmp_path / "a.csv").write_text("date,time,x\n2024-03-01,08:00,1\n2024-03-01,20:00,2\n")
    table = densiscope.read_table(path)
    assert kept(table, "date >= '2024-03-01 12:00'") == kept(table, "time > 12:00") == "2"
    assert kept(table, "date = '2024-03-01'") == "12"


WORDS = """x name day ts flag dur 1 2024 'a' '' '2024-02-01' 1:30 5km NULL true
( ) , + - * / % || < =
AND OR NOT IN IS BETWEEN LIKE CASE WHEN THEN ELSE END abs( max( coalesce( hour( date( lower("""


@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_any_words_give_flags_or_a_plain_error(plain, words):
    try:
        assert rows_where(plain, " ".join(words)).shape == (5,)
    except InputError as error:
        assert str(error).startswith("The filter cannot be used.")


def test_long_conditions(plain):
    assert kept(plain, " OR ".join(f"x = {n}" for n in range(3, 1500))) == "345"
    with pytest.raises(InputError, match="too many brackets"):
        rows_where(plain, "(" * 5000 + "true" + ")" * 5000)


def test_only_names_are_columns(plain):
    assert columns_in(plain, "day(TS) = 1 AND name = 'x'") == ["ts", "name"]


def test_a_list_of_rows_in_brackets_under_not_lets_new_rows_through():
    renumbered = with_rows_renumbered("NOT (rows('1-2') AND x>1)", np.array([1, 2, 3]), 3)
    assert renumbered == "NOT (rows('1') AND x>1)"


def test_a_range_is_typed_as_the_cells_are(spelt):
    where = with_range(spelt, "1<n<5", "Datum", "01/02/2024", "02/03/2024")
    assert where == "1<n<5 AND Datum >= '01/02/2024' AND Datum <= '02/03/2024'"
    assert kept(spelt, where) == "23"
    assert choices_for(spelt, where, "Datum").limits == ("01/02/2024", "02/03/2024")
    assert choices_for(spelt, "2024-02 <= end <= 2024-03-04", "end").limits[1] == "2024-03-04"
    assert kept(spelt, with_range(spelt, "", "end", "", "2024-02-01")) == "12"


def test_ticks_leave_the_other_parts_as_typed(spelt):
    listed = list(choices_for(spelt, "n >", "store").counts)
    where = with_values(spelt, "(n = 1) OR (n > 2)", "store", {"104A"}, listed)
    assert where == "((n = 1) OR (n > 2)) AND store = '104A'"
