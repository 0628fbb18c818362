"""A model from a folder that the user chooses."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import densiscope
from densiscope.api import InputError
from mock_hub import CSV, TEXTS, write_tiny_model


@pytest.fixture
def model(tmp_path):
    return write_tiny_model(tmp_path / "model")


def cluster(model, texts=TEXTS):
    return densiscope.cluster(texts, metric="meaning", model=model, eps=0.15, min_samples=2)


def vectors(model, texts):
    findings = cluster(model, texts).findings
    return findings.source.dataset(findings.run.settings).space.points


def test_a_folder_is_used_and_changed_weights_are_not_taken_from_the_cache(model):
    assert cluster(model).labels.tolist() == [0, 0, 0, 1, 1, 1]
    before = vectors(model, TEXTS)
    assert before[0] @ vectors(write_tiny_model(model, seed=1), TEXTS)[0] < 0.9


def test_new_rows_are_not_labelled_with_a_mix_of_old_and_changed_weights(model):
    result = cluster(model)
    assert result.predict(["cat dog cat"]).tolist() == [0]
    write_tiny_model(model, seed=1)
    with pytest.raises(InputError, match="it has changed"):
        result.predict(["bill tax bill"])


def test_a_long_text_is_the_mean_of_its_parts(model):
    first, last = " ".join(["cat"] * 6), " ".join(["tax"] * 6)
    *parts, whole = vectors(model, [first, last, f"{first} {last}"])
    assert parts[0] @ parts[1] < 0.5
    shares, residual, *_ = np.linalg.lstsq(np.transpose(parts), whole)
    assert residual < 1e-5 and shares.min() > 0.4


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("config.json", {"auto_map": {"AutoModel": "own.Model"}}, "needs code of its own"),
        ("config.json", {"model_type": "t5"}, "its type is t5"),
        ("config.json", {"hidden_act": "relu"}, "its hidden_act is relu"),
        ("config.json", {"num_hidden_layers": 2}, "cannot be read"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "mean and max_tokens"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], "has a Dense module"),
        ("tokenizer.json", {"model": None}, "cannot be read"),
    ],
)
def test_a_model_that_would_be_run_wrongly_is_refused(model, name, change, message):
    old = json.loads((model / name).read_text("utf-8"))
    (model / name).write_text(json.dumps(old | change if isinstance(old, dict) else change))
    with pytest.raises(InputError, match=message):
        cluster(model)


def test_weights_are_read_only_from_safetensors(model):
    (model / "model.safetensors").rename(model / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"lacks model\.safetensors"):
        cluster(model)


@pytest.mark.parametrize("share", [r"\\server\share", "//server/share", r"\??\UNC\server\share"])
def test_a_folder_on_the_network_is_not_even_looked_for(share, monkeypatch):
    looked_at, is_dir = [], Path.is_dir
    monkeypatch.setattr(
        Path,
        "is_dir",
        lambda path: looked_at.append(path) if "server" in str(path) else is_dir(path),
    )
    with pytest.raises(InputError, match="is on the network"):
        cluster(share)
    assert not looked_at


def test_a_project_outlives_its_models_folder(model, tmp_path, command, home):
    data, project = tmp_path / "texts.csv", tmp_path / "texts.densiscope"
    data.write_text(CSV)
    flags = ("--metric", "meaning", "--eps", "0.15", "--min-samples", "2")
    assert command("cluster", data, *flags, "--set", f"model={model}", "-o", project)[0] == 0
    shutil.rmtree(model)
    (home / "vectors.sqlite").unlink()
    assert "tax bill fee,1" in command("predict", project, data)[1]
    data.write_text("text\nnew cat\n")
    assert "there is no folder" in command("predict", project, data)[1]
