"""The real English and multilingual models. The first run downloads them."""

import os
import subprocess
import sys

import numpy as np
import pytest

import densiscope
from densiscope_plugins.encoders._language import is_english

ENGLISH = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
CHINESE = ["今天天气很好。", "外面阳光明媚！", "他开车去了体育场。", "Draußen scheint die Sonne!"]


def cluster(texts, **settings):
    return densiscope.cluster(texts, metric="meaning", eps=0.45, min_samples=2, **settings)


def vectors(texts, **settings):
    findings = cluster(texts, **settings).findings
    return findings.source.dataset(findings.run.settings).space.points


def test_english_agrees_with_sentence_transformers():
    """The cosines are those of sentence-transformers 5.3.0, in float32 on PyTorch."""
    found = vectors(ENGLISH)
    assert found @ found[0] == pytest.approx([1, 0.666, 0.105], abs=0.03)
    result = cluster(ENGLISH)
    assert result.labels.tolist() == [0, 0, -1]
    assert result.predict(["What beautiful weather we have", "Reset my PIN"]).tolist() == [0, -1]


def test_a_long_texts_last_words_count():
    weather = "It is sunny and warm, with a light wind and no rain. " * 25
    banking = "My card was declined, and the bank charged me a fee for it. " * 25
    *topics, both = vectors([weather, banking, weather + banking])
    assert topics[0] @ topics[1] < 0.3 and min(both @ each for each in topics) > 0.55


def test_a_vector_does_not_depend_on_the_other_texts(home):
    alone = vectors(["red apples", "x"])[0]
    (home / "vectors.sqlite").unlink()
    assert np.array_equal(alone, vectors(["tax returns", "red apples", "old trains"])[1])


def test_chinese_agrees_with_sentence_transformers_unless_the_model_is_overruled():
    found = vectors(CHINESE)
    assert found @ found[0] == pytest.approx([1, 0.695, 0.104, 0.595], abs=0.03)
    result = cluster(CHINESE)
    assert result.labels.tolist() == [0, 0, -1, 0]
    assert result.predict(["今天的天气真不错", "请帮我重置密码"]).tolist() == [0, -1]
    assert vectors(CHINESE, model="english")[0] @ found[0] < 0.5


def test_a_model_that_is_present_needs_no_network_and_sends_no_telemetry(home):
    cluster(ENGLISH)
    program = """
import os, sys
def watch(event, details):
    assert not event.startswith(("socket.connect", "socket.getaddrinfo")), event
    if event == "import" and details[0] == "onnxruntime":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.addaudithook(watch)
import densiscope
densiscope.cluster(["new text", "other text"], metric="meaning", eps=0.1)
assert "onnxruntime" in sys.modules and "huggingface_hub" not in sys.modules
"""
    inherited = {n: value for n, value in os.environ.items() if n != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", program], env=inherited, check=True)


@pytest.mark.parametrize(
    "text",
    [
        "Meine Karte wurde nicht geliefert",
        "No puedo entrar en mi cuenta",
        "Je ne trouve pas ma commande",
        "Paket saya belum sampai",
        "Карта не пришла",
        "ThinkPad T400售9398元",
        "ｶｰﾄﾞが届かない",
    ],
)
def test_other_languages_are_noticed_even_as_a_tenth_of_the_texts(text):
    assert not is_english([text, *(f"Order {number} is late" for number in range(9))])


@pytest.mark.parametrize(
    "text", ["My card has not come", "Excel VBA pivot table", "The café in LA", "12345", "😀"]
)
def test_english_is_known_by_few_words(text):
    assert is_english([text])
