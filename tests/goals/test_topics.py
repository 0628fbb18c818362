"""The goal of topics: when it is chosen, what it reads, and its results with the real models."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import densiscope
from densiscope.api import InputError, Table
from densiscope.cli import main
from densiscope.engine.settings import UNCHOSEN
from densiscope.engine.table_pipeline import Pipeline
from densiscope.goals.planning import planned
from densiscope.host.registry import default_registry
from densiscope.storage.sample_customers import shop_customers
from densiscope.storage.sample_records import suppliers
from densiscope.storage.sample_tickets import help_desk_messages
from densiscope_plugins.goals._random_wording import has_random_wording
from prepared import shared

TICKETS = help_desk_messages().cells
MESSAGES = TICKETS["message"]
REPLIES = "We are sorry about this, and have noted: " + MESSAGES.reverse()
SUBJECTS = MESSAGES.str.split(" ").list.slice(1, 4).list.join(" ")
PEOPLE = pl.Series(
    [f"Buyer {chr(65 + n % 26)}{'aeiou'[n % 5]}{'lmnrstv'[n % 7]}" for n in range(600)]
)
NUMBERS = np.random.default_rng(0).normal(size=(600, 12))


def opened(frame):
    return planned(Pipeline(Table.from_frame(pl.DataFrame(frame)), default_registry()), UNCHOSEN)


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DENSISCOPE_HOME", str(tmp_path_factory.mktemp("home")))
        return densiscope.cluster(TICKETS, find="topics")


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (TICKETS, ["message"]),
        ({"name": PEOPLE, "b": MESSAGES, "stars": NUMBERS[:, 0]}, ["b"]),
        ({"customer_id": range(600), "age": NUMBERS[:, 0], "b": MESSAGES}, ["b"]),
        ({"label": MESSAGES.gather(np.arange(600) % 9), "b": MESSAGES}, ["b"]),
        ({"problem": MESSAGES, "resolution": REPLIES}, ["problem"]),
        ({"body": MESSAGES, "Subject": SUBJECTS, "reply": REPLIES}, ["Subject", "body"]),
        ({"title": PEOPLE, "text": MESSAGES, "author": PEOPLE}, ["text"]),
        ({"title": MESSAGES, "authors": PEOPLE + "; Ann Lee; Bo Li" * 5}, ["title"]),
        ({"Product_name": REPLIES, "Review": MESSAGES}, ["Review"]),
        ({"title": PEOPLE + " store review", "text": MESSAGES, "store": PEOPLE}, ["text"]),
        ({"user_description": REPLIES, "text": MESSAGES}, ["text"]),
        ({"q1": MESSAGES.clone().scatter(range(100, 600), None), "q2": MESSAGES}, ["q2"]),
        ({"stars": NUMBERS[:, 0], "why": MESSAGES.clone().scatter(range(400), None)}, ["why"]),
        ({"评论": [f"我的{n}号订单还没到" for n in range(100)]}, ["评论"]),
    ],
)
def test_a_table_with_sentences_opens_on_them(frame, columns):
    settings = opened(frame)
    assert (settings.find, list(settings.columns)) == ("topics", columns)


@pytest.mark.parametrize(
    ("frame", "goal"),
    [
        (suppliers().cells, "duplicates"),
        (
            shop_customers(600).cells.with_columns(plan=MESSAGES.gather(np.arange(600) % 5)),
            "segments",
        ),
        (pl.DataFrame(NUMBERS).with_columns(note=MESSAGES), "groups"),
    ],
)
def test_other_tables_keep_their_goals(frame, goal):
    assert opened(frame).find == goal


@pytest.mark.parametrize("name", ["agnews", "banking", "clinc", "stackoverflow", "thucnews"])
def test_the_public_sets_open_on_their_text(name):
    settings = opened(pl.read_csv(shared(f"texts/{name}.csv")))
    assert (settings.find, settings.columns) == ("topics", ("text",))


def test_the_ratings_of_a_survey_are_not_taken_for_vectors():
    ratings = pl.DataFrame(np.random.default_rng(0).integers(-2, 3, (40, 50)))
    result = densiscope.cluster(ratings.with_columns(why=MESSAGES[:40]), find="topics")
    assert result.settings["columns"] == ["why"]


def test_a_table_with_neither_text_nor_vectors_is_refused():
    with pytest.raises(InputError, match="needs a column of text"):
        densiscope.cluster(pl.DataFrame(NUMBERS), find="topics")


def test_the_sample_has_a_few_topics_and_new_texts_join_them(usual):
    assert 8 <= usual.cluster_count <= 12  # It has eight, and parts of the largest may stand apart.
    assert usual.labels.min() == 0
    new = {
        "The vase was shattered when I opened it": "in pieces",
        "Login keeps failing": "password",
        "Stop spamming my inbox": "newsletter",
        "You billed me double": "duplicate|took the payment",
    }
    for label, word in zip(
        usual.predict(pl.DataFrame({"message": [*new]})), new.values(), strict=True
    ):
        assert label in usual.labels[MESSAGES.str.contains(word).to_numpy()]


def test_posts_are_not_sorted_by_whom_they_are_addressed_to(usual):
    posts = [f"@{('ShopHelp', 'FastParcels')[n % 2]} {text}" for n, text in enumerate(MESSAGES)]
    assert (densiscope.cluster(posts, find="topics").labels == usual.labels).all()


def test_with_one_row_per_conversation_its_texts_are_read_together(usual):
    rows = np.argsort(usual.labels, stable=True)
    frame = pl.DataFrame({"chat": np.arange(len(rows)) // 3, "message": MESSAGES[rows]})
    result = densiscope.cluster(frame, per="chat", find="topics")
    assert result.settings["columns"] == ["message"]
    assert (result.labels.reshape(-1, 3) == result.labels[::3, None]).all()
    assert adjusted_rand_score(usual.labels[rows], result.labels) > 0.7


def test_detail_halves_or_doubles_the_topics_unless_a_count_is_given(usual):
    def count(**asked):
        return densiscope.cluster(TICKETS, find="topics", **asked).cluster_count

    assert count(detail="broader") == round(usual.cluster_count / 2)
    assert count(detail="much-finer") == 4 * usual.cluster_count
    assert count(detail="finer", count=5) == 5


def test_the_settings_repeat_the_result_in_any_order_of_rows(usual):
    rows = np.random.default_rng(0).permutation(len(TICKETS))
    assert (densiscope.cluster(TICKETS[rows], **usual.settings).labels == usual.labels[rows]).all()


def test_the_command_leaves_out_only_blank_texts(usual, tmp_path):
    pl.concat([TICKETS, TICKETS[:1].with_columns(message=pl.lit(" "))]).write_csv(
        tmp_path / "in.csv"
    )
    out = tmp_path / "out.csv"
    assert main(["cluster", str(tmp_path / "in.csv"), "--find", "topics", "-o", str(out)]) == 0
    assert pl.read_csv(out)["cluster"].to_list() == [*usual.labels, None]


@pytest.mark.parametrize("detail", ["usual", "finer"])
def test_random_words_have_no_groups(detail):
    words = pl.read_csv(shared("texts/agnews.csv"))["text"].str.extract_all("[a-z]+").explode()
    drawn = words.gather(np.random.default_rng(0).integers(len(words), size=3000))
    texts = drawn.reshape((300, 10)).arr.join(" ")
    result = densiscope.cluster(pl.DataFrame({"text": texts}), find="topics", detail=detail)
    assert result.cluster_count == 1


SLOTS = [
    ["red", "old", "tiny", "happy", "quiet", "tall"],
    ["dog", "teacher", "robot", "farmer", "pilot", "cat"],
    ["sees", "paints", "buys", "drops", "finds"],
    ["box", "apple", "car", "book", "lamp"],
]
RANDOM_TEXTS = {
    "few words": lambda random: " ".join(random.choice(np.hstack(SLOTS), random.integers(5, 12))),
    "template": lambda random: "The {} {} {} a {}.".format(*map(random.choice, SLOTS)),
    "numbers": lambda random: f"Order {random.integers(10**5)} was shipped today",
}


@pytest.mark.parametrize("count", [100, 300, 3000])
@pytest.mark.parametrize("kind", RANDOM_TEXTS)
def test_texts_that_only_share_random_words_have_no_groups(kind, count):
    random = np.random.default_rng(count)
    settings = opened({"text": [RANDOM_TEXTS[kind](random) for _ in range(count)]})
    assert (settings.planning.note, settings.parameters["n_communities"]) == ("random", 1)


def test_random_words_are_sorted_if_a_count_is_given():
    random = np.random.default_rng(0)
    texts = [RANDOM_TEXTS["template"](random) for _ in range(100)]
    assert densiscope.cluster(texts, find="topics").cluster_count == 1
    assert densiscope.cluster(texts, find="topics", count=4).cluster_count == 4


def test_several_templates_are_not_random_wording():
    kinds = ["Disk full on {} for {}", "Login failed at {} for {}", "Backup done on {} by {}"]
    random = np.random.default_rng(0)
    lines = [kinds[n % 3].format(*map(random.choice, SLOTS[:2])) for n in range(600)]
    assert not has_random_wording(pl.Series(lines))


@pytest.mark.parametrize("name", ["agnews", "banking", "clinc", "stackoverflow", "thucnews"])
def test_real_texts_are_not_random_wording(name):
    texts = pl.read_csv(shared(f"texts/{name}.csv"))["text"]
    assert not any(has_random_wording(texts[:count]) for count in (100, 200, 500, 1000, 3000))


@pytest.mark.parametrize("form", [list, np.array, pl.Series])
def test_a_list_of_texts_gets_the_topics_of_a_table(usual, form):
    texts = form(MESSAGES.to_list())
    result = densiscope.cluster(texts, find="topics")
    assert (result.labels == usual.labels).all()
    assert result.clusters["name"].equals(usual.clusters["name"])
    assert (result.predict(texts[:20]) == result.labels[:20]).all()
    assert (densiscope.cluster(texts, **result.settings).labels == result.labels).all()


@pytest.mark.parametrize("form", [np.array, np.abs, np.ndarray.tolist, pl.Series])
def test_a_bare_array_of_vectors_gets_topics_and_new_vectors_join_them(form):
    random, classes = np.random.default_rng(0), np.arange(200) % 5
    vectors = form(3 * random.normal(size=(5, 24))[classes] + random.normal(size=(200, 24)))
    result = densiscope.cluster(vectors[:150], find="topics")
    assert adjusted_rand_score(classes, [*result.labels, *result.predict(vectors[150:])]) == 1


def test_a_pandas_column_of_vectors_is_taken_as_rows_unless_their_lengths_differ():
    vectors = np.eye(24).repeat(5, axis=0)[:20]
    result = densiscope.cluster(pd.Series(list(vectors)), find="topics", count=4)
    assert (result.predict(pd.Series(list(vectors))) == result.labels).all()
    assert result.cluster_count == 4
    with pytest.raises(InputError, match="one length"):
        densiscope.cluster([[1, 2], [3]], find="topics")


@pytest.mark.parametrize("name", ["stackoverflow", "agnews"])
def test_real_topics_meet_the_target(name):
    frame = pl.read_csv(shared(f"texts/{name}.csv"))[:500]
    labels = densiscope.cluster(frame, find="topics").labels
    assert adjusted_rand_score(frame["label"], labels) > 0.5


@pytest.mark.parametrize("form", ["columns", "lists", "file"])
def test_ready_made_vectors_get_the_same_search(form, tmp_path):
    random, classes = np.random.default_rng(0), np.arange(200) % 5
    vectors = random.normal(size=(5, 64))[classes] + random.normal(size=(200, 64))
    np.save(tmp_path / "vectors.npy", vectors)
    data = {
        "columns": lambda: pl.DataFrame(vectors).with_columns(
            text=MESSAGES[:200], price=random.uniform(0, 900, 200)
        ),
        "lists": lambda: pl.DataFrame({"text": MESSAGES[:200], "embedding": vectors}),
        "file": lambda: densiscope.read_table(tmp_path / "vectors.npy"),
    }[form]()
    assert adjusted_rand_score(classes, densiscope.cluster(data, find="topics").labels) == 1


def test_texts_on_one_subject_are_not_just_cut_in_two():
    frame = pl.read_csv(shared("texts/banking.csv"))[:150]
    assert densiscope.cluster(frame, find="topics").cluster_count > 4
