"""A goal is a plugin that fills in the settings that the user did not choose."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import densiscope
from densiscope.api import InputError
from densiscope.storage.project import load_project

GOAL = """
def plan(inquiry, gap):
    if "hour" not in inquiry.table.columns:
        raise InputError("Shifts need a column named hour.")
    settings = {"columns": ["hour"], "metric": "cityblock", "eps": gap, "min_samples": 1}
    many = inquiry.attempt(**settings).result.cluster_count > 2
    return Plan(settings | {"where": "hour < 20"}, "many" if many else "")

@hookimpl
def densiscope_goals():
    return [
        Goal(
            "shifts",
            plan,
            label="Shifts",
            suits=lambda inquiry: 0.9 * ("hour" in inquiry.table.columns),
            parameters=(Parameter("gap", float, 1.5, label="Break"),),
            notes={"many": "There are many shifts."},
            view={"labels": False},
        )
    ]
"""
HOURS = pl.DataFrame({"hour": [1, 2, 6, 7, 12, 23], "pay": [1.5, 9.5, 2.5, 8.5, 3.5, 7.5]})


@pytest.fixture
def table(install, tmp_path):
    install(GOAL)
    HOURS.write_csv(tmp_path / "hours.csv")
    return densiscope.read_table(tmp_path / "hours.csv")


def test_a_table_gets_the_goal_that_suits_it_and_the_result_repeats(table):
    result = densiscope.cluster(table)
    assert (result.settings["find"], result.labels.tolist()) == ("shifts", [0, 0, 1, 1, 2, -2])
    for settings in (result.settings, densiscope.suggest(table)):
        assert densiscope.cluster(table, **settings).labels.tolist() == result.labels.tolist()


@pytest.mark.parametrize(
    "given",
    [
        {"eps": 3},
        {"metric": "euclidean"},
        {"columns": ["pay"]},
        {"algorithm": "dbscan"},
        {"find": "groups"},
    ],
)
def test_a_user_who_says_how_to_cluster_gets_no_goal(table, given):
    assert "find" not in densiscope.cluster(table, **given).settings


def test_arrays_and_frames_keep_to_groups_unless_asked(table):
    assert "find" not in densiscope.cluster(HOURS).settings
    assert densiscope.cluster(HOURS, find="shifts").settings["columns"] == ["hour"]
    with pytest.raises(InputError, match="needs a table"):
        densiscope.cluster(csr_array(np.eye(3)), find="shifts")


def test_the_user_overrules_the_plan(table):
    assert densiscope.cluster(table, find="shifts", gap=4).labels.tolist() == [0, 0, 0, 0, 1, -2]
    result = densiscope.cluster(table, find="shifts", where="", eps=5)
    assert result.labels.tolist() == [0, 0, 0, 0, 0, 1]
    assert densiscope.cluster(table, **result.settings).labels.tolist() == result.labels.tolist()
    assert "eps" not in densiscope.cluster(table, "hdbscan", find="shifts").settings


def test_a_goal_that_cannot_answer_says_why(table):
    with pytest.raises(InputError, match="need a column named hour"):
        densiscope.cluster(HOURS.rename({"hour": "h"}), find="shifts")
    with pytest.raises(InputError, match="no goal named 'nothing'"):
        densiscope.cluster(table, find="nothing")


@pytest.mark.parametrize(
    "fault", ["lambda _: Plan(), suits=lambda _: 1 / 0", "lambda _: 1 / 0, suits=lambda _: 1"]
)
def test_a_faulty_goal_does_not_stop_a_file_from_opening(install, table, fault):
    install(goal=fault)
    assert densiscope.cluster(table).settings.get("find") != "odd"


def test_the_command_line_takes_a_goal_and_its_parameters(table, command, tmp_path):
    project = tmp_path / "a.densiscope"
    status, said = command(
        "cluster", tmp_path / "hours.csv", "--find", "shifts", "--set", "gap=2", "-o", project
    )
    assert (status, "The goal was shifts. There are many shifts." in said) == (0, True)
    settings = load_project(project).records[0].run.settings
    assert (settings.find, settings.planning.parameters, settings.parameters["eps"]) == (
        "shifts",
        {"gap": 2},
        2,
    )
