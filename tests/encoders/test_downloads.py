"""When a model is downloaded, and when it is not. The hub is a server of the test's own."""

import json
import shutil
import zipfile
from dataclasses import replace

import pytest

import densiscope
from densiscope.api import InputError
from densiscope_plugins.encoders import meaning
from mock_hub import CSV, REVISION, TEXTS

BY_MEANING = {"metric": "meaning", "eps": 0.15, "min_samples": 2}
FLAGS = ("--metric", "meaning", "--eps", "0.15", "--min-samples", "2")
LABELS = [0, 0, 0, 1, 1, 1]


def forget_models(home):
    shutil.rmtree(home / "models")
    (home / "vectors.sqlite").unlink()


@pytest.fixture
def data(tmp_path):
    (tmp_path / "texts.csv").write_text(CSV)
    return tmp_path / "texts.csv"


@pytest.fixture
def project(hub, home, data, command):
    """A project from another computer."""
    assert command("cluster", data, *FLAGS, "-o", data.with_suffix(".densiscope"))[0] == 0
    forget_models(home)
    hub.requests.clear()
    return data.with_suffix(".densiscope")


def test_naming_the_metric_downloads_pinned_data_files_once(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    result = densiscope.cluster(TEXTS, **BY_MEANING)
    assert result.labels.tolist() == LABELS
    names = (*meaning.NEEDED_FILES, *meaning.OPTIONAL_FILES)
    assert {path for path, _ in hub.requests} == {
        f"/tests/tiny/resolve/{REVISION}/{name}" for name in names
    }
    assert "made-up" not in str(hub.requests)
    hub.requests.clear()
    assert result.predict(["pet dog cat", "fee bill tax", " "]).tolist() == [0, 1, -2]
    assert densiscope.cluster(["old cat", "cat old"], **BY_MEANING).cluster_count == 1
    assert not hub.requests


def test_predict_downloads_the_model_that_a_cached_run_did_without(hub, home):
    densiscope.cluster(TEXTS, **BY_MEANING)
    shutil.rmtree(home / "models")
    result = densiscope.cluster(TEXTS, **BY_MEANING)
    assert not (home / "models").exists()
    assert result.predict(["pet dog cat"]).tolist() == [0]


def test_a_goal_downloads_only_when_it_is_named(hub, install, data):
    install(f"""
        from densiscope.api import Goal, Plan

        def plan(inquiry):
            return Plan(inquiry.attempt(columns=["text"], **{BY_MEANING}).settings)

        @hookimpl
        def densiscope_goals():
            return [Goal("themes", plan, suits=lambda inquiry: 1)]
    """)
    table = densiscope.read_table(data)
    with pytest.raises(InputError, match=r"English model\. It is one download of 1 MB"):
        densiscope.cluster(table)
    assert not hub.requests
    assert densiscope.cluster(table, find="themes").labels.tolist() == LABELS


def test_the_summary_and_the_report_name_the_model(hub, data, command):
    sentence = f"compared by meaning, using the English model (tiny {REVISION[:12]} quantised)."
    assert sentence in command("cluster", data, *FLAGS, "--report", data.with_suffix(".html"))[1]
    assert sentence in data.with_suffix(".html").read_text(encoding="utf-8")


def test_a_project_downloads_nothing_unasked(hub, project, data, command):
    data.write_text("text\npet cat dog\nfee tax bill\n")
    for words in (["predict", project], ["cluster", "--find", "groups", "--like", project]):
        status, said = command(*words, data)
        assert status == 2 and "add --download" in said
    assert not hub.requests
    status, said = command("predict", project, data, "--download")
    assert status == 0 and "pet cat dog,0" in said and "fee tax bill,1" in said


def test_a_projects_vectors_serve_its_own_texts_and_stay_out_of_the_cache(
    hub, home, project, data, command
):
    status, said = command("predict", project, data)
    assert status == 0 and "cat dog pet,0" in said and not hub.requests
    assert command("cluster", data, "--like", project)[0] == 2


@pytest.mark.parametrize("reading", [(), ("--kind", "text=category")])
def test_a_project_is_clustered_and_saved_again_without_its_model(
    hub, project, data, command, reading
):
    again = project.with_stem("again")
    assert command("cluster", project, *FLAGS, *reading, "-o", again)[0] == 0
    status, said = command("predict", again, data)
    assert status == 0 and "cat dog pet,0" in said
    assert densiscope.cluster(densiscope.read_table(again), **BY_MEANING).labels.tolist() == LABELS
    assert not hub.requests


def test_a_project_with_damaged_vectors_is_refused(project, data, command):
    with zipfile.ZipFile(project) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert len(json.loads(members["project.json"])["vectors"]) == 1
    members["vectors-0/0.parquet"] = members["cells/0.parquet"]
    with zipfile.ZipFile(project, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    assert "is damaged" in command("predict", project, data)[1]


def test_a_failed_download_says_what_to_do_and_that_works(hub, home):
    hub.is_up = False
    with pytest.raises(InputError, match=r"Cannot download the English.*try again") as failure:
        densiscope.cluster(TEXTS, **BY_MEANING)
    assert not list((home / "models").iterdir())
    shutil.copytree(hub.folder, str(failure.value).partition("put them in ")[2])
    assert densiscope.cluster(TEXTS, **BY_MEANING).labels.tolist() == LABELS


def test_other_files_than_the_models_are_not_kept(hub, home, monkeypatch):
    monkeypatch.setitem(
        meaning.HUB_MODELS, "english", replace(meaning.HUB_MODELS["english"], size=5)
    )
    with pytest.raises(InputError, match="not the expected ones"):
        densiscope.cluster(TEXTS, **BY_MEANING)
    assert not list((home / "models").iterdir())
