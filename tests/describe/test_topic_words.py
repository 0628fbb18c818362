"""Topics are named by their telling words."""

import numpy as np
import polars as pl

from densiscope.api import Result, Table
from densiscope.describe.topic_words import topic_names, words_of
from densiscope.describe.typicality import TYPICALITY, typical_rows
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import default_registry


def table_of(texts):
    return Pipeline(Table.from_frame(pl.DataFrame({"text": texts})), default_registry()).table


def names(*topics):
    labels = np.repeat(np.arange(len(topics)), [len(each) for each in topics])
    table = table_of([text for each in topics for text in each])
    return topic_names(table, ("text",), Result(labels, labels >= 0)).to_list()


def test_addresses_markup_numbers_and_fillers_are_not_words():
    text = "Don’t use C++ <br/> at https://a.example/b, &amp; mail x@y.example 2024 Café"
    assert set(words_of(table_of([text, None]), ("text",)).names) == {"C++", "mail", "Café"}


def test_a_name_has_each_stem_once_and_in_its_usual_spelling():
    phones = ["iPhone charger", "iPhone charging", "the iPhone charger", "iphone charging"]
    refunds = ["I want a refund", "Refunds are slow", "my refund", "refunds are slow", "slow"]
    assert names(phones, refunds) == ["iPhone, charger", "Slow, refund"]


def test_chinese_is_named_by_whole_words():
    exams = ["北京高考成绩公布", "今年高考考生减少", "考生如何准备高考"]
    cameras = ["佳能相机降价", "索尼相机今日上市", "这个相机很轻"]
    assert names(exams, cameras) == ["高考, 考生", "相机"]


def test_texts_with_no_words_give_numbered_topics():
    assert names(["1", "2"], ["?", "!"]) == ["Cluster 0", "Cluster 1"]


def test_a_topic_with_no_telling_word_is_named_by_its_commonest_and_not_by_a_misspelling():
    praise = ["good"] * 58 + ["good cemera"] * 2
    assert names(praise, ["good fridge"] * 60) == ["Good", "Fridge"]


def test_typical_texts_differ_in_more_than_case_and_punctuation():
    texts = pl.Series(["Data cap", "data cap!", "DATA  CAP", "Usage limit"])
    result = Result(np.zeros(4, int), np.zeros(4, bool), {TYPICALITY: np.array([4.0, 3, 2, 1])})
    assert typical_rows(result, texts, 2).tolist() == [[0, 3]]
