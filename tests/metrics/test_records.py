"""The metric `records` compares the words of one or several text columns."""

import numpy as np
import pytest
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

import densiscope
from benchmarks import messy_records
from densiscope_plugins.metrics._near_spellings import _count_edits
from densiscope_plugins.metrics._ragged import starts_of
from densiscope_plugins.metrics._sequences import characters
from densiscope_plugins.metrics.records import space

OTHERS = ["Zebra Mining Ltd", "Okapi Foods Inc", "Lynx Motors", "Heron Bank", "Ibis Hospital"]


def distance(first, second):
    found = space(np.array([first, second, *OTHERS], object)[:, None])
    return found.distances(found.points[:1], found.points[1:2])[0, 0]


@pytest.mark.parametrize(
    "pair",
    [
        ("Société Générale S.A.", "SOCIETE GENERALE"),
        ("Straße & Søn GmbH & Co. KG", "Strasse and Son"),
        ("Acme Steel, Inc.", "Steel Acme Limited"),
        ("I.B.M. Corp", "The IBM Corporation"),
        ("Wal-Mart Stores", "Walmart Stores"),
        ("ООО «Ромашка»", "Ромашка"),
        ("保定市远盛科技", "保定远盛科技有限责任公司"),
        ("臺灣積體電路製造股份有限公司", "台湾积体电路制造"),
        ("Müller Söhne", "MUELLER SOEHNE"),
        ("Kestrel Wild Foods (KWF)", "Kestrel Wild Foods"),
        ("ｶﾞｽ㈱", "ガス"),
        ("株式会社ソニー", "ソニー(株)"),
        ("221 East 51st Street", "221 E. 51 St"),
        ("(312) 555-0142", "3125550142"),
    ],
)
def test_the_way_of_writing_does_not_count(pair):
    assert distance(*pair) == 0


@pytest.mark.parametrize(
    "pair",
    [
        ("Kestrel Logistics", "Kestral Logistics"),
        ("Kestrel Manufacturing", "Kestrel Mfg"),
        ("United States Postal Service", "USPS"),
        ("UC Berkeley", "University of California, Berkeley"),
        ("Kevin Dunn", "Kevin M. Dunn"),
        ("Van Wert County Hospital", "VandWert County Hospital"),
        ("Kestrel Logistics", "Kestrel Logistics Group"),
    ],
)
def test_slips_and_abbreviations_count_little(pair):
    assert 0 < distance(*pair) < 0.25


@pytest.mark.parametrize(
    "pair",
    [
        ("Kestrel Growth Fund II", "Kestrel Growth Fund III"),
        ("Kestrel Store 1204", "Kestrel Store 1205"),
        ("Kestrel Global Growth Income Fund 2", "Kestrel Global Growth Income Fund"),
        ("Kestrel Wild Bird Rescue Centre Trust", "Kestrel Wild Bird Rescue Centre Shop"),
        ("Bank of North Dakota", "Bank of South Dakota"),
        ("Kestrel Foods Ltd", "Kestrel Motors Ltd"),
        ("Kevin A. Dunn", "Kevin M. Dunn"),
        ("Michael West", "Michael Winder"),
        ("Rhonda Sallow", "Ron Sallow"),
        ("Man Pham", "Pam Marsanskis"),
        ("SAS Institute", "Institute"),
        ("北京华信科技有限公司", "上海华信科技有限公司"),
        ("北京华信科技有限公司", "北京信华科技有限公司"),
    ],
)
def test_a_word_that_differs_keeps_records_apart(pair):
    assert distance(*pair) > 0.35


def test_short_names_that_are_all_near_others_do_not_form_one_chain():
    names = [f"{a}{b}{c}ta" for a in "bklmrs" for b in "aeiu" for c in "lnrs"]
    assert densiscope.cluster(names, metric="records", eps=0.25, min_samples=2).cluster_count == 0


def test_a_branch_is_only_a_loose_match_however_long_the_name():
    name = "Kestrel Wild Bird Rescue Centre"
    assert 0.25 < distance(name, f"{name} Leeds") < 0.35


def test_three_initials_alone_are_only_a_loose_match():
    assert 0.25 < distance("Universal Protection Service", "UPS") < 0.35


def test_an_acronym_that_fits_two_names_joins_neither():
    names = ["CTA", "California Teachers Association", "Chicago Transit Authority", *OTHERS]
    assert densiscope.cluster(names, metric="records", eps=0.35, min_samples=2).cluster_count == 0


def test_edits_are_counted_as_rapidfuzz_counts_them():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), rng.integers(1, 7))) for _ in range(80)]
    symbols, lengths = characters(words)
    ours, theirs = np.divmod(np.arange(80 * 80), 80)
    edits, longer = np.empty((2, 80 * 80), np.int8)
    _count_edits(ours, theirs, edits, longer, starts_of(lengths), symbols)
    assert np.array_equal(edits, cdist(words, words, scorer=OSA.distance, score_cutoff=2).ravel())


def test_the_sieve_and_the_blocks_agree_with_measuring_every_pair():
    found = space(messy_records.people(250).drop("class").to_numpy())
    points, rows = found.points, np.arange(250)
    every = found.paired(points[rows.repeat(250)], points[np.tile(rows, 250)]).reshape(250, 250)
    assert np.array_equal(every, every.T)
    assert np.array_equal(every, found.distances(points, points))
    every[found.sieve(points)(rows, slice(0, 250), 0.99)] = 1
    assert every.min() == 1


def test_a_gap_leaves_the_other_columns_to_decide():
    rows = [["Kestrel", "1 Elm St"], ["Kestrel", None], ["Heron", None], ["N/A", None], ["", "-"]]
    rows.append(["NOT AVAILABLE", "*Unknown*"])
    result = densiscope.cluster(rows, metric="records", eps=0.42, min_samples=2)
    assert result.labels.tolist() == [0, 0, -1, -2, -2, -2]


def test_a_column_that_must_agree_only_keeps_records_apart():
    rows = [["Kestrel Foods", town] for town in ("St. Louis", "Saint Louis", "Reno")]
    rows += [["Heron Bank", "Reno"], ["Heron Bank", None], ["Heron Mining", "Reno"]]
    rows += [["Unknown", "Boise"], [None, "Boise"]]
    result = densiscope.cluster(rows, metric="records", must_agree=1, eps=0.25, min_samples=2)
    assert result.labels.tolist() == [0, 0, -1, 1, 1, -1, -1, -1]
    new_rows = [["Kestrel Foods Inc", "ST LOUIS"], ["Kestrel Foods", "Boise"], [None, "Boise"]]
    assert result.predict(new_rows).tolist() == [0, -1, -1]


def test_new_records_change_no_distance_and_do_not_affect_each_other():
    values = messy_records.firms(400).drop("class").to_numpy()
    together, singly = space(values[:380]), space(values[:380])
    before = together.distances(together.points, together.points)
    at_once = together.distances(together.place(values[380:]), together.points)
    in_turn = [singly.distances(singly.place(row[None]), singly.points)[0] for row in values[380:]]
    assert at_once.min() < 0.25
    assert np.allclose(at_once, in_turn)
    assert np.array_equal(before, together.distances(together.points, together.points))
