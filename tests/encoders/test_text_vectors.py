"""What the app does for any encoder: blank and repeated texts, the cache, and faults."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import InputError, PluginError, TextModel, meaning_metric
from densiscope.host.registry import default_registry
from densiscope.prepare import vector_cache
from densiscope.testing import check_metric

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "letters.py"


class Lengths:
    """An encoder that lists the texts that it is given. Texts of one length get one vector."""

    def __init__(self, name="lengths"):
        self.seen = []
        self.metric = meaning_metric("lengths", lambda _: TextModel(name, lambda _: self.encode))

    def encode(self, texts):
        self.seen += texts
        return [3 * np.eye(64)[len(text)] for text in texts]

    def cluster(self, texts, **settings):
        return densiscope.cluster(texts, metric=self.metric, eps=0.1, min_samples=2, **settings)


def test_each_text_is_encoded_once_and_blank_ones_are_excluded():
    encoder = Lengths()
    result = encoder.cluster(["ab", " ab ", "", None, "cd", "\t", "long", np.nan, "a\ud800"])
    assert result.labels.tolist() == [0, 0, -2, -2, 0, -2, -1, -2, 0]
    assert sorted(encoder.seen) == ["a?", "ab", "cd", "long"]
    assert result.predict(["xy", "", "ab"]).tolist() == [0, -2, 0]
    assert result.predict([""]).tolist() == [-2]
    assert encoder.seen[4:] == ["xy"]
    with pytest.raises(InputError, match="No row can be used"):
        encoder.cluster(["", " "])


def test_several_columns_are_read_as_one_text():
    encoder = Lengths()
    frame = pl.DataFrame({"title": ["a", None, None], "body": ["b", "cde", None]})
    result = encoder.cluster(frame, columns=["title", "body"])
    assert result.labels.tolist() == [0, 0, -2] and sorted(encoder.seen) == ["a\nb", "cde"]
    assert result.predict(frame).tolist() == [0, 0, -2]


def test_the_cache_is_by_model_and_text_and_holds_no_text(home):
    Lengths().cluster(["a secret", "other"])
    same, other = Lengths(), Lengths("another")
    for encoder in (same, other):
        encoder.cluster(["a secret", "new"])
    assert same.seen == ["new"] and other.seen == ["new", "a secret"]
    assert b"secret" not in (home / "vectors.sqlite").read_bytes()


def test_the_cache_is_bounded_and_drops_the_longest_unused(home, monkeypatch):
    monkeypatch.setattr(vector_cache, "MOST_BYTES", 400_000)
    for day in range(10):
        monkeypatch.setattr(vector_cache, "_today", lambda day=day: day)
        vector_cache.cache_vectors({bytes([day, each]): bytes(768) for each in range(100)})
        assert vector_cache.cached_vectors([bytes([0, 0])])
    assert (home / "vectors.sqlite").stat().st_size < 600_000
    assert list(vector_cache.cached_vectors([bytes([1, 5]), bytes([9, 5])])) == [bytes([9, 5])]


def test_a_cache_that_is_damaged_or_cannot_be_written_stops_no_run(home):
    (home / "vectors.sqlite").write_bytes(b"no database" * 100)
    assert Lengths().cluster(["ab", "cd"]).cluster_count == 1
    (again := Lengths()).cluster(["ab", "cd"])
    assert not again.seen
    (home / "vectors.sqlite").unlink()
    (home / "vectors.sqlite").mkdir()
    assert Lengths().cluster(["ab", "cd"]).cluster_count == 1


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda texts: [[1, 2]], "one vector for each text"),
        (lambda texts: np.zeros((2, 3)), "zero or not finite"),
        (lambda texts: np.full((2, 3), np.nan), "zero or not finite"),
        (lambda texts: 1 / 0, "failed. ZeroDivisionError"),
    ],
)
def test_a_faulty_encoder_is_named(encode, message):
    metric = meaning_metric("faulty", lambda _: TextModel("faulty", lambda _: encode))
    with pytest.raises(PluginError, match=f"faulty.*{message}"):
        densiscope.cluster(["a", "b"], metric=metric, eps=0.1)


def test_the_manuals_encoder_works_as_a_plugin_and_passes_the_checks(folder):
    shutil.copy(EXAMPLE, folder)
    texts = ["late delivery", "delivery late", "wrong size", "the wrong size"]
    result = densiscope.cluster(texts, metric="letters", eps=0.4, min_samples=2, width=512)
    assert result.labels.tolist() == [0, 0, 1, 1]
    check_metric(default_registry().metrics["letters"])
