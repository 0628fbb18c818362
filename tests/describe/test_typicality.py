"""Texts that lie well inside their topics are typical, and are not weak members."""

import numpy as np
import pytest

import densiscope
from densiscope.api import TextModel, meaning_metric


def encode(texts):
    """The text "2 17" is the 17th random vector around the direction of topic 2."""
    numbers = [[int(word) for word in text.split()] for text in texts]
    return [
        np.eye(64)[each[0]] + np.random.default_rng(each).normal(0, 0.05, 64) for each in numbers
    ]


def cluster(sizes, **settings):
    texts = [f"{topic} {number}" for topic, size in enumerate(sizes) for number in range(size)]
    metric = meaning_metric("made-up", lambda _: TextModel("made-up", lambda _: encode))
    return densiscope.cluster(texts, "dbscan", metric, min_samples=3, **{"eps": 0.4, **settings})


@pytest.mark.parametrize("sizes", [[60], [196, 4], [30, 30]])
def test_a_topic_may_have_most_or_all_of_the_texts(sizes):
    result = cluster(sizes)
    assert result.cluster_count == len(sizes)
    assert result.extras["typicality"].min() > 0.7
    assert not result.extras["weak"].any()


@pytest.mark.parametrize(
    "apart",
    [
        {"by": np.arange(60) % 2},
        {"by": np.arange(60) % 2, "reduce": "pca", "eps": 0.9},
        {"time": np.arange(60) % 2 * 100.0, "time_eps": 1},
    ],
)
def test_the_same_topic_in_another_group_or_time_makes_no_text_weak(apart):
    result = cluster([30, 30], **apart)
    assert result.cluster_count == 4
    assert not result.extras["weak"].any()


def test_a_topic_that_is_split_in_two_has_weak_members():
    result = cluster([30, 30], by=np.arange(60) % 2).split(0, 2)
    assert result.extras["weak"][result.labels == 0].any()
