import gzip

import pytest

from densiscope.api import InputError
from densiscope_plugins.readers.shared import text_blocks

CLEAN = "name,a,b\nAnn,1234.5,-2.25\nBob,0.5,3\nCy,7,4.75\n"
BODY = CLEAN.partition("\n")[2]
NUMBERS = [(1234.5, -2.25), (0.5, 3), (7, 4.75)]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands apostrophes": CLEAN.replace("1234", "1'234"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": 'name,a,b\nAnn,"1234,5","-2,25"\nBob,"0,5",3\nCy,7,"4,75"\n',
    "a mark for each column": "name;a;b\nAnn;1234,5;-2.25\nBob;0,5;3\nCy;7;4.75\n",
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with tabs": "name\ta\tb\nAnn\t1234.5\t-2.25\nBob\t0.5\t\t3\nCy\t\t7\t\t4.75\n",
    "aligned with spaces": " name  a  b\n Ann  1234.5 -2.25\n Bob     0.5  3\n Cy   7  4.75 \n",
    "markdown": "|name|a|b|\n|---|---|---|\n"
    + "".join(f"| {r} |\n" for r in BODY.replace(",", " | ").splitlines()),
    "declared separator": "sep=;\n" + GERMAN,
    "padded and quoted": 'name , "a" ,b\n "Ann" , 1234.5, "-2.25"\nBob,0.5 ,3\nCy,\t7,4.75\n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": "name,a,b\n" + BODY.replace("\n", ",,\n"),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n \n,,\n"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "title": "Results, spring 2024\n\n" + CLEAN,
    "settings": "Device,AB-1\nRows,3\nDate,2024-01-02\n" + CLEAN,
    "comments": "# Made by hand, in 2024\n" + CLEAN.replace("Bob", "# a remark, with a comma\nBob"),
    "many comments": "# remark\n" * 900 + CLEAN,
    "header as a comment": "# Made by hand\n# " + CLEAN,
    "numpy's header": "# " + CLEAN.replace(",", " "),
    "group names": ",size,size\n" + CLEAN,
    "units": "name,a,b\n,mm,[kg]\n" + BODY,
    "types": "name,a,b\nstring,continuous,continuous\n" + BODY,
    "totals": CLEAN + "Total,1242,5.5\n",
    "totals and notes": CLEAN + "\nTOTAL:,1242,\nMean,414,1.8\nSource: a survey\nof three\n",
    "remark set apart": CLEAN + "\nAll sizes are rough\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "accountants' minus": CLEAN.replace("-2.25", "(2.25)"),
    "typographic minus": CLEAN.replace("-", "−"),
    "currency": "name,a,b\nAnn,$1234.5,-2.25%\nBob,$0.5,3%\nCy,$7,4.75%\n",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_untidy_file_gives_the_clean_table(read, content):
    table = read(content)
    assert table.cells.columns == ["name", "a", "b"]
    assert table.cells["name"].to_list() == ["Ann", "Bob", "Cy"]
    assert table.numbers.rows() == NUMBERS
    assert not table.doubts
    again = read(content, **table.options)
    assert again.cells.equals(table.cells) and again.numbers.equals(table.numbers)


@pytest.mark.parametrize(
    ("content", "columns", "numbers"),
    [
        ("1,2\n3,4\n", ["column 1", "column 2"], [(1, 2), (3, 4)]),
        ("My points\n1.5 2\n3 4.5\n5 6\n", ["My", "points"], [(1.5, 2), (3, 4.5), (5, 6)]),
        ("Points\n1.5,2\n3,4.5\n", ["column 1", "column 2"], [(1.5, 2), (3, 4.5)]),
        ("1,5;2,5\n3,5;4,5\n", ["column 1", "column 2"], [(1.5, 2.5), (3.5, 4.5)]),
        ("5\n6\n\n7\n", ["column 1"], [(5,), (6,), (7,)]),
        ("body mass\n5.5\n6\n", ["body mass"], [(5.5,), (6,)]),
        ("mass\n5,5\n6\n7,25\n", ["mass"], [(5.5,), (6,), (7.25,)]),
        ("x,x,,X\n1,2,3,4\n", ["x", "x_2", "column 3", "X"], [(1, 2, 3, 4)]),
        ("x,x,x_2\n1,2,3\n", ["x", "x_3", "x_2"], [(1, 2, 3)]),
        ("*,^a$\n1,2\n", ["(*)", "(^a$)"], [(1, 2)]),
        ("x^2,line\n1,2\n", ["x^2", "line"], [(1, 2)]),
        ("x [nm] y [nm]\n1 2\n3 4\n", ["x [nm]", "y [nm]"], [(1, 2), (3, 4)]),
        ("town      a\nNew York  1\nOslo      2\n", ["town", "a"], [(1,), (2,)]),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', ["column 1", "a", "b"], [(1, 5, 6), (2, 7, 8)]),
        ("0,1\n0.5,1.5\n2.5,3.5\n", ["0", "1"], [(0.5, 1.5), (2.5, 3.5)]),
        ("0,1\n5,1\n2,7\n", ["column 1", "column 2"], [(0, 1), (5, 1), (2, 7)]),
        ("land,2019,2020\nA,5,7.5\nB,6,1\n", ["land", "2019", "2020"], [(5, 7.5), (6, 1)]),
        ("#,a\n1,5\n2,6\n", ["#", "a"], [(1, 5), (2, 6)]),
        ('a,b\n980,1\n"1,020",2\n', ["a", "b"], [(980, 1), (1020, 2)]),
        ("a\tb\n1.234\t5.678\n", ["a", "b"], [(1.234, 5.678)]),
        ("a,b\n1.5D+02,1e-3\n", ["a", "b"], [(150, 0.001)]),
        ("day,a\n31.01.2024,1\n01.02.2024,2\n", ["day", "a"], [(1,), (2,)]),
        ("at,a\n2024-01-31 10:00,1\n2024-01-31 11:00,2\n", ["at", "a"], [(1,), (2,)]),
        ("tags,a\nu;v,1\nw;z,2\n", ["tags", "a"], [(1,), (2,)]),
    ],
)
def test_header_and_numbers(read, content, columns, numbers):
    table = read(content)
    assert (table.cells.columns, table.numbers.rows(), table.doubts) == (columns, numbers, ())


@pytest.mark.parametrize("cell", ["", "NA", "?", "#N/A", "nan", "oops", "1.2.3", "5 km", '"1,5"'])
@pytest.mark.parametrize("row", [0, 2, 4])
def test_one_bad_cell_costs_only_itself(read, cell, row):
    values = [cell if at == row else f"{at}.5" for at in range(5)]
    table = read("a,b\n" + "".join(f"{value},1.25\n" for value in values))
    assert table.numbers["a"].to_list() == [None if at == row else at + 0.5 for at in range(5)]
    assert not table.doubts


@pytest.mark.parametrize(
    "row",
    ["Di,,", "Di,?,?", "Di,lost,lost", "#1 Pizza,1,2", "Total Wine,1,2", '5" pipe,1,2', '"Di,1,2'],
)
@pytest.mark.parametrize("place", ["Ann", "Bob", "END"])
def test_no_row_of_data_vanishes(read, row, place):
    table = read((CLEAN + "END").replace(place, f"{row}\n{place}").removesuffix("END"))
    assert len(table) == 4
    assert row.partition(",")[0] in table.cells["name"]


def test_a_place_named_total_is_data(read):
    assert len(read("name,town,a\nShell,Oslo,1\nTotal,Paris,2\n")) == 2


def test_an_unlabelled_total_is_known_by_its_sums(read):
    table = read("a,b\n" + "1.5,2\n" * 6 + "9,12\n")
    assert len(table) == 6
    assert table.notes == ("Line 8 ('9 12') was left out as the total of other rows.",)


def test_cells_keep_their_text(read):
    table = read('zip,say,a\n00501," a, ""b""\nc",1.50\n00502,NA,+2\n')
    assert table.cells.rows() == [("00501", ' a, "b"\nc', "1.50"), ("00502", "NA", "+2")]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("Ann Lee\nBob Roy\nCy Dee\n", ["Ann Lee", "Bob Roy", "Cy Dee"]),
        ("name\nAnn Lee\nTotal\n#tag\n", ["Ann Lee", "Total", "#tag"]),
        ("name\nAnn\nRoy, Bob\nCy\nDi\n", ["Ann", "Roy, Bob", "Cy", "Di"]),
    ],
)
def test_a_list_of_names(read, content, texts):
    assert read(content, "pasted.txt").cells.rows() == [(text,) for text in texts]


@pytest.mark.parametrize(
    ("content", "said", "option", "numbers"),
    [
        ("a;b\n1,234;5\n7;6\n", "Line 2 has '1,234'", {"decimal": ","}, [(1.234, 5), (7, 6)]),
        ("a;b\n7;6\n1.234;5\n", "Line 3 has '1.234'", {"decimal": ","}, [(7, 6), (1234, 5)]),
        ("a\tb\n1,234\t5\n", "Line 2 has '1,234'", {"decimal": "."}, [(1234, 5)]),
        ("mass\n1,5\n2,5\n", "Line 2 has '1,5'", {"separator": "none"}, [(1.5,), (2.5,)]),
        ("x,2.5\n1,2\n3,4\n", "Line 1 ('x 2.5')", {"header_row": 0}, [(None, 2.5), (1, 2), (3, 4)]),
        ("a,b\nc,d\n1,2\n3,4\n", "Line 2 ('c d')", {"header_row": 2}, [(1, 2), (3, 4)]),
        ("Rows,3\n\nname,a\nA,1\nB,2\n", "Line 3 ('name a')", {"header_row": 3}, [(1,), (2,)]),
        ("a b\n1 2\n3\n5 6\n", "Line 3 ('3')", {"separator": "space"}, [(1, 2), (3, None), (5, 6)]),
        (
            "a,b\n1,2\n3,4,x\n5,6\n",
            "Line 3 ('3 4 x')",
            {"separator": ","},
            [(1, 2), (3, 4), (5, 6)],
        ),
    ],
)
def test_a_doubt_names_the_line_and_the_option_that_settles_it(
    read, content, said, option, numbers
):
    (doubt,) = read(content).doubts
    assert said in doubt and next(iter(option)) in doubt
    table = read(content, **option)
    assert (table.numbers.rows(), table.doubts) == (numbers, ())


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Café Müller", "Größe", "São João"]),
        ("gbk", ["北京市朝阳区", "上海市浦东新区", "广州市天河区"]),
        ("cp1251", ["Москва", "Нижний Новгород", "Екатеринбург"]),
        ("utf-8", ["Zoë", "北京", "👩"]),
    ],
)
def test_text_far_down_a_file_settles_its_encoding(read, encoding, names):
    content = "name,a\n" + "plain,1\n" * 40_000 + "".join(f"{name},2\n" for name in names)
    assert read(content.encode(encoding)).cells["name"][-3:].to_list() == names


@pytest.mark.parametrize("byte", [b"\x00", b"\x81", b"\xa0", b"\xff"])
def test_a_stray_byte_changes_no_number(read, byte):
    assert read(CLEAN.encode().replace(b"Bob", b"Bob" + byte)).numbers.rows() == NUMBERS


def test_what_only_a_late_row_shows(read, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 5000)
    rows = ["1;2;"] * 5003
    rows[4001] = "1,5;2;7"
    rows[4003] = "1;2;;extra;cells"
    table = read("a;b;c\n" + "\n".join(rows))
    assert table.numbers.row(4001) == (1.5, 2, 7)
    assert table.cells.row(4003)[-1] == "extra;cells"
    assert table.doubts[0].startswith("Line 4,005 ")


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        ("a,b\n", {}, "no rows"),
        (" \n\n", {}, "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "is a picture"),
        (bytes(range(256)) * 4, {}, "not a text file"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "damaged gzip"),
        (CLEAN, {"encoding": "klingon"}, "encoding 'klingon'"),
        (CLEAN, {"separator": "ab"}, "`separator` must be"),
        (CLEAN, {"header_row": 9}, "`header_row` is 9"),
        (CLEAN, {"sheet": "a"}, "no option 'sheet'"),
        ("1," * 100_000 + "1\n", {"separator": ","}, "limit is 100,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(read, content, options, said):
    with pytest.raises(InputError, match=said) as refusal:
        read(content, **options)
    assert refusal.type is InputError


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_quoted_cell_keeps_its_separators_and_line_breaks(read, separator, place):
    answer = f"Late{separator}again\n\nand{separator}broken"
    rows = [["a", "b"], *([str(n), "2.5"] for n in range(6))]
    for row, cell in zip(rows, ["why", f'"{answer}"', *["Fine"] * 5], strict=True):
        row.insert(place, cell)
    table = read("".join(separator.join(row) + "\n" for row in rows))
    assert table.cells["why"].to_list() == [answer, *["Fine"] * 5]
