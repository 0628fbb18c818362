"""Totals are known by their values, and amounts of money are numbers."""

import numpy as np
import pytest

import densiscope
from support import CASES

FIRMS = "name,stations,sales\nShell,12,340.5\nBP,7,120.25\nEsso,9,201\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (path := tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return densiscope.read_table(path, encoding="utf-8")

    return read_text


@pytest.mark.parametrize(
    "last",
    [
        "Total,15,410",
        "TOTAL,8,150",
        "Subtotal,3,4",
        "Sum,40,900",
        "合计,1,2",
        "Average,3,100",
        "Mean,9,50",
        "Max,12,340.5",
        "Total,28,410",
    ],
)
def test_a_last_row_that_sums_up_nothing_stays(read, last):
    table = read(f"{FIRMS}{last}\nSource: a survey\n")
    assert table.cells["name"].to_list() == ["Shell", "BP", "Esso", last.partition(",")[0]]


@pytest.mark.parametrize(
    "foot",
    [
        "Total,28,661.75",
        "Total,28,662",
        "Total,,661.8",
        "Grand Total,9.3,661.75",
        "Gesamtergebnis,28,661.75",
        "All firms,28,661.75",
        "Average,9.33,220.6",
        "Total,28,661.75\nMean,9,221\nMin,7,120.25\nMax,12,340.5\nStd dev,2.52,111.4\nCount,3,3",
    ],
)
def test_a_last_row_that_sums_up_the_others_is_left_out(read, foot):
    table = read(f"{FIRMS}{foot}\n")
    assert table.cells["name"].to_list() == ["Shell", "BP", "Esso"]
    assert "left out as the total" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"{FIRMS}Total,15,410\nTotal,43,1071.75\n", "Shell BP Esso Total"),
        ("k,a\nTotal,5\nA,1\nB,2\nC,30\nTotal,38\n", "Total A B C"),
        ("k,a,b\nA,1,2\nB,3,4\nSubtotal,4,6\nC,5,5\nSubtotal,5,5\nTotal,9,11\n", "A B C"),
        ("k,a,b\nN total,4,6\nA,1,2\nB,3,4\nS total,12,3\nC,5,1\nD,7,2\n", "A B C D"),
        ("k,a,b\nA,1,2\nB,3,4\nAverage,2,3\nC,5,1\nD,7,2\nAverage,6,1.5\n", "A B C D"),
        ("k,a\nBad,1\nGood,5\nAverage,3\nAverage,2\nAverage,4\n", "Bad Good" + " Average" * 3),
        ("k,hours,x\nA,7:30,1\nB,8:15,2\nTotal,15:45,\n", "A B"),
    ],
)
def test_subtotals_go_by_their_values(read, text, names):
    assert read(text).cells[:, 0].to_list() == names.split()


@pytest.mark.parametrize("word", ["Total", "Average", "the mean of {}", "Total station {}"])
def test_rows_that_fit_by_chance_stay(read, word):
    rng = np.random.default_rng(0)
    names = [word.format(at) if rng.random() < 0.2 else "other" for at in range(3000)]
    values = rng.integers(1, 5, 3000) if "ver" in word else rng.pareto(1, 3000).round(1) + 100
    assert len(read("k,a\n" + "".join(map("{},{}\n".format, names, values)))) == 3000


def test_infinite_distances_are_no_sums(read):
    assert len(read("k,a,b,c\n" + "p,1,2,3\n" * 5 + "q,inf,inf,inf\n")) == 6


def test_all_four_columns_of_yuan_are_numbers():
    numbers = densiscope.read_table(CASES / "yuan.csv").numbers
    assert numbers.row(0) == (53, 4159.37, 4159.37, 4159.37, 4159)


@pytest.mark.parametrize(
    "spelling",
    "₩{} {}원 {}円 {}美元 人民币{} ₽{} {}_руб. {}zł {}_Kč R$_{} US${} HK${} ₺{} {}₫ "  # noqa: SIM905
    "฿{} USD_{} {}EUR Rs._{} CHF_{} kr_{} {}_kr. ＄{} {}_euros {}公里 {}％".split(),
)
def test_any_currency_is_left_off_with_a_note(read, spelling):
    cells = [spelling.replace("_", " ").format(number) for number in ("1,200.50", "7", "30")]
    table = read("a\tb\n" + "".join(f"{at}\t{cell}\n" for at, cell in enumerate(cells)))
    assert table.numbers["b"].to_list() == [1200.5, 7, 30]
    assert "was left off the numbers in: b" in table.notes[0]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("$1.2M $950K $40 $2bn", [1.2e6, 950e3, 40, 2e9]),
        ("3.5万元 800元 1.2亿元 2万元", [35e3, 800, 1.2e8, 2e4]),
        ("1.5万 800 2万 3千", [15e3, 800, 2e4, 3e3]),
        ("¥5 ￥6 ￥7 ¥8", [5, 6, 7, 8]),
        ("$5 6 7 8", [5, 6, 7, 8]),
    ],
)
def test_sizes_and_mixed_spellings_of_one_currency(read, cells, numbers):
    table = read("a,b\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells.split())))
    assert table.numbers["b"].to_list() == numbers


@pytest.mark.parametrize(
    "cells", ["$5|€6|£7", "5 k|6 k|7 k", "$5/mo|$6/mo|$7/mo", "5lbs|6lbs|7lbs"]
)
def test_amounts_that_cannot_be_read_are_named(read, cells):
    table = read("a,b\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells.split("|"))))
    assert "b" not in table.numbers
    assert any(note.endswith("text in: b.") for note in table.notes)


def test_codes_and_ranks_are_not_taken_for_amounts(read):
    table = read(
        "a,room,rank,street\n1,104A,1st,12 Main St\n2,7B,2nd,4 Elm Rd\n3,9C,3rd,5 Oak Ave\n"
    )
    assert (table.numbers.columns, table.notes) == (["a"], ())
