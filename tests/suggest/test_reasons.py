"""A run's reason is stored as codes, and projects that stored sentences are migrated."""

import json
import zipfile

import pytest

from densiscope.api import Table
from densiscope.engine.reasons import Choice, Verdict
from densiscope.host.registry import default_registry
from densiscope.sketch.point_edits import EDITED
from densiscope.storage import schema
from densiscope.storage.project import load_project, save_project
from support import STORED

VERSION_2 = STORED / "version-2.densiscope"
"""Written by release 0.2.0. Never rewrite it: every later release must open it."""


def document_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("project.json"))


def test_version_2_opens_whole_with_its_reasons_in_todays_words():
    project, stored = load_project(VERSION_2), document_of(VERSION_2)
    reasons = [record.run.reason for record in project.records]
    assert (stored["format"], len(project.table), project.shown) == (2, 90, 2)
    assert project.table.notes == (EDITED, Table.NO_CRS, "Skipped 2 lines.")
    assert [record.run.result.cluster_count for record in project.records] == [3, 3, 1, 3, 3, 1]
    assert [each.is_provisional for each in reasons] == [False, True, False, False, False, False]
    assert reasons[2].verdict == Verdict.NO_GROUPS
    assert reasons[0].choices == (
        Choice("scale", "minmax", "uneven_ranges", {"widest": "income “net”", "range_ratio": 2248}),
        Choice("reduce", "umap", "many_columns", {"columns": 4}),
    )
    said = [each.describe(default_registry()) for each in reasons]
    no_groups = "No groups were found: these rows are no more clustered than random data would be."
    assert said == [
        "“income “net”” spans 2,248 times the range of a typical column, so the columns were "
        "scaled to one range. The groups overlap in 4 columns, so the rows were first rearranged "
        "with UMAP, which puts similar rows close together.",
        "This is a first, quick result. A longer search may find clearer groups.",
        no_groups,
        "Some columns are categories, so the Gower distance is used, which compares both numbers "
        "and categories.",
        "A few rows have values far above the rest, so logarithms were taken.",
        no_groups,
    ]


def test_a_project_stores_codes_and_gets_its_reasons_back(tmp_path):
    project = load_project(VERSION_2)
    save_project(project, path := tmp_path / "again.densiscope")
    stored, again = document_of(path), load_project(path)
    assert stored["notes"] == [{"code": "edited"}, {"code": "no_crs"}, "Skipped 2 lines."]
    assert stored["runs"][1]["reason"] == {"verdict": "unreduced", "choices": []}
    assert again.table.notes == project.table.notes
    assert [each.run.reason for each in again.records] == [r.run.reason for r in project.records]


@pytest.mark.parametrize(
    ("sentence", "verdict", "codes"),
    [
        ("", "finished", []),
        ("This is a quick result. A smaller eps may part the groups better.", "unchecked", []),
        (
            "Most values are zero, as in word counts, so rows are compared by their angle. The "
            "groups overlap in 12,000 columns, so they were found on a UMAP embedding.",
            "finished",
            ["mostly_zeros", "many_columns"],
        ),
        (
            "The groups are clearer with the columns scaled to one range.",
            "finished",
            ["slightly_uneven_ranges"],
        ),
        (
            "One column spans 12 times the range of a typical column, so the columns were "
            "standardised.",
            "finished",
            ["uneven_ranges"],
        ),
    ],
)
def test_the_other_sentences_of_version_2(sentence, verdict, codes):
    document = document_of(VERSION_2)
    document["runs"][0]["reason"] = sentence
    reason = schema.from_document(document).runs[0].reason
    assert (reason.verdict, [each.code for each in reason.choices]) == (verdict, codes)
