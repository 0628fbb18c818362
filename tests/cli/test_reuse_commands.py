"""The command line's projects, predictions, batches and further outputs."""

import shlex
from pathlib import Path

import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.api import Cancelled
from densiscope.api.progress import Monitor
from densiscope.batch.many_files import Batch, cluster_files
from densiscope.engine.settings import Settings
from densiscope.host.registry import default_registry
from densiscope.scripting.snippets import as_command, as_python
from densiscope.storage.project import load_project, save_project
from shells import split_command

ROWS = "x,y\n0,0\n0,1\n1,0\n9,9\n9,8\n8,9\n9,10\n50,50\n"
SMALL = "--eps 1.5 --min-samples 2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("in.csv", ROWS)
    return tmp_path


@pytest.fixture
def run(capfd):
    def run(words, status=0):
        code = cli.main(shlex.split(words))
        out, err = capfd.readouterr()
        assert code == status, err
        return out, err

    return run


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def labels_in(out):
    return pl.read_csv(out.encode())["cluster"].cast(int).fill_null(-2).to_list()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        f"cluster long.csv {SMALL} -o out.shp.zip",
        f"cluster long.csv {SMALL} --anomalies out.shp.zip",
        f"cluster long.csv {SMALL} -o results --format shp.zip",
        "predict run.densiscope long.csv -o out.shp.zip",
    ],
)
def test_what_a_writer_had_to_change_is_said(run, words):
    pl.read_csv("in.csv").with_columns(a_very_long_name=pl.lit("a")).write_csv("long.csv")
    run(f"cluster long.csv {SMALL} -o run.densiscope")
    assert ".shp.zip: A shapefile's column names have at most 10 letters" in run(words)[1]


def test_version(capfd):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--version"])
    assert capfd.readouterr().out == f"densiscope {densiscope.__version__}\n"
    assert densiscope.__version__[0].isdigit()
    assert not hasattr(densiscope, "version")


def test_predict_uses_the_shown_run_and_its_names(run):
    run(f"cluster in.csv {SMALL} -o run.densiscope")
    project = load_project(Path("run.densiscope"))
    project.records[0].names = {1: "=far"}
    save_project(project, Path("run.densiscope"))
    write("new.csv", "id;Y;x\na;9,5;9\nb;0;0,5\nc;30;30\nd;;1\ne;9;9\n")
    out, err = run("predict run.densiscope new.csv")
    assert out.splitlines()[0] == "id,Y,x,cluster,cluster_name,role"
    assert labels_in(out) == [1, 0, -1, -2, 1]
    assert "Labelled 4 rows: 2 in “=far”, 1 in cluster 0, 1 noise." in err
    assert "Excluded 1 row (4) because y is missing" in err
    run("predict run.densiscope new.csv -o out.parquet")
    names = pl.read_parquet("out.parquet")["cluster_name"].to_list()
    assert names[:3] == ["=far", "Near x 0.333, y 0.333", None]


def test_new_dates_and_decimals_are_read_as_the_projects_were(run):
    write("old.csv", "x\tday\n1200,5\t02/03/2024\n1201,5\t02/03/2024\n7,25\t25/03/2024\n")
    run(f"cluster old.csv {SMALL} --columns x --time day --time-eps 1d -o run.densiscope")
    write("new.csv", "x\tday\n1.201\t03/03/2024\n1.201\t02/03/2024\n1.201\t03/02/2024\n")
    assert labels_in(run("predict run.densiscope new.csv")[0]) == [0, 0, -1]
    assert labels_in(run("predict run.densiscope new.csv --date-order mdy")[0]) == [0, -1, 0]
    write("plain.csv", "x\tday\n1200.5\t2024-03-02\n1.201\t2024-03-02\n")
    assert labels_in(run("predict run.densiscope plain.csv")[0]) == [0, -1]


def test_new_positions_are_converted_to_the_projects_system(run):
    write("grid.csv", "x,y\n530000,180000\n530050,180000\n400000,300000\n")
    run("cluster grid.csv --crs EPSG:27700 --eps 300m --min-samples 2 -o run.densiscope")
    write("gps.csv", "lat,lon\n51.504,-0.1283\n51.6,-0.1283\n")
    assert labels_in(run("predict run.densiscope gps.csv")[0]) == [0, -1]
    write("web.csv", "x,y\n-14282,6710935\n530000,180000\n")
    assert labels_in(run("predict run.densiscope web.csv --crs EPSG:3857")[0]) == [0, -1]
    run("predict run.densiscope web.csv -o same.gpkg")
    table = densiscope.read_table("same.gpkg")
    assert (table.numbers["cluster"].to_list(), table.position.unit) == ([-1, 0], "metre")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("predict run.densiscope only-x.csv", "only-x.csv lacks the column 'y'"),
        ("predict in.csv in.csv", "is not a Densiscope project"),
        ("predict none.densiscope in.csv", "Cannot open"),
        ("predict run.densiscope in.csv -o in.csv", "the data came from"),
        ("cluster in.csv -o a.csv --clusters A.CSV", "Two outputs"),
        ("cluster in.csv -o a.csv --anomalies link.csv", "the data came from"),
        ("cluster in.csv -o a.csv --report no/r.html", "no folder"),
        ("cluster in.csv -o a.csv --report r.pdf", "end its name"),
        ("cluster in.csv --like run.densiscope -o run.densiscope", "Choose another name"),
        ("cluster in.csv only-x.csv -o a.csv", "takes a folder"),
        ("cluster in.csv only-x.csv -o out --report r.html", "only with one input file"),
        ("cluster in.csv only-x.csv -o out --clusters in.csv", "the data came from"),
        ("cluster in.csv only-x.csv -o out --format doc", "end its name"),
        ("cluster in.csv only-x.csv -o out --eps 0", "greater than 0"),
        ("cluster in.csv -o in.csv/", "Cannot make the folder"),
        ("cluster in.csv --format xlsx", "applies only with -o FOLDER"),
        ("cluster in.csv --time x", "must be set together"),
        ("cluster in.csv --gaps mend", "exclude"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(run, folder, words, cause):
    run(f"cluster in.csv {SMALL} -o run.densiscope")
    write("only-x.csv", "x\n1\n")
    Path("link.csv").hardlink_to("in.csv")
    before = contents(folder)
    out, err = run(words, 2)
    assert (out, len(err.splitlines())) == ("", 1)
    assert cause in err
    assert contents(folder) == before


def test_other_outputs_take_the_place_of_standard_output(run):
    outputs = "--clusters c.csv --anomalies a.csv --report r.html"
    assert run(f"cluster in.csv {SMALL} {outputs}")[0] == ""
    assert pl.read_csv("c.csv")["size"].to_list() == [4, 3, 1, 8]
    assert pl.read_csv("a.csv")["row"].to_list() == [8]
    assert "Clusters in in.csv" in Path("r.html").read_text("utf-8")
    assert len(labels_in(run(f"cluster in.csv {SMALL} {outputs} -o -")[0])) == 8


@pytest.mark.parametrize("algorithm", ["dbscan", "hdbscan"])
def test_what_was_suggested_can_be_typed_back(run, algorithm):
    rows = (f"{n % 3 * 5000 + n * 37 % 101},{n % 2 + n * 13 % 29 / 500}\n" for n in range(180))
    write("in.csv", "cost,share\n" + "".join(rows))
    out, err = run(f"cluster in.csv --algorithm {algorithm}")
    flags = err.partition("To repeat this, add: ")[2].splitlines()[0]
    assert "--scale" in flags
    again, err = run(f"cluster in.csv --algorithm {algorithm} {flags}")
    assert (again, "suggested" in err) == (out, False)


@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        ("", [0, 0, 0, 0, 1, 1, -2]),
        ("--by kind", [0, 0, 1, 1, 2, 2, -2]),
        ("--time day --time-eps 1d", [0, 1, 0, 1, 2, 2, -2]),
        ("--gaps fill", [0, 0, 0, 0, 1, 1, 0]),
        ("--least-size 3", [0, 0, 0, 0, -1, -1, -2]),
        ("--reduce pca --scale minmax", [0, 0, 0, 0, 0, 0, -2]),
    ],
)
def test_each_setting_is_repeated_by_a_project_a_command_and_a_script(run, flags, labels):
    cells = "0,0,a,01 0,1,a,20 1,0,b,02 1,1,b,21 9,9,a,05 9,8,a,05 0,,a,01"
    rows = (f"{row[:-2]}2024-03-{row[-2:]}\n" for row in cells.split())
    write("in.csv", "x,y,kind,day\n" + "".join(rows))
    run(f"cluster in.csv --columns x,y {SMALL} {flags} -o run.densiscope")
    found, scope = load_project(Path("run.densiscope")).records[0].run, {}
    assert found.result.labels.tolist() == labels
    command = shlex.join(split_command(as_command(Path("in.csv"), {}, found.settings))[1:])
    for words in (command, "cluster in.csv --like run.densiscope", "predict run.densiscope in.csv"):
        assert labels_in(run(words)[0]) == labels
    exec(as_python(Path("in.csv"), {}, found.settings), scope)
    assert scope["result"].labels.tolist() == labels


def test_flags_override_a_project(run):
    run(f"cluster in.csv {SMALL} --where \"x < 20 AND rows('2-8')\" -o run.densiscope")
    like = "cluster in.csv --like run.densiscope"
    out, err = run(like)
    assert (labels_in(out), "lists rows" in err) == ([0, 0, 0, 1, 1, 1, 1, -2], True)
    assert labels_in(run(f"{like} --where '' --min-samples 4")[0]) == [-1] * 3 + [0] * 4 + [-1]
    err = run(f"{like} --algorithm hdbscan --set min_cluster_size=3")[1]
    assert "hdbscan" in err and "min_samples=2" in err and "2 clusters" in err


def test_eps_follows_the_unit_of_each_file(run):
    run(f"cluster in.csv {SMALL} --crs EPSG:27700 -o run.densiscope")
    assert "eps=1.5," in run("cluster in.csv --like run.densiscope")[1]
    assert "eps=4.92125," in run("cluster in.csv --like run.densiscope --crs EPSG:2263")[1]


@pytest.mark.parametrize("change", ["--algorithm java-dbscan", "--metric cityblock"])
def test_an_eps_with_a_unit_outlasts_a_change_to_a_project(run, change):
    run(f"cluster in.csv {SMALL} --crs EPSG:27700 -o run.densiscope")
    assert "eps=1.5," in run(f"cluster in.csv --like run.densiscope {change}")[1]


def test_a_parameter_with_the_name_of_a_file_option_is_copied_as_a_parameter():
    command = as_command(Path("in.csv"), {"sheet": "a"}, Settings(parameters={"dense": 3}))
    assert split_command(command)[-2:] == ["--set=dense=3", "--sheet=a"]


def test_a_position_may_have_other_names_in_each_file(run):
    write("a.csv", "lat,lon\n60,10\n60,10.015\n60,16\n")
    write("b.csv", "Longitude,Latitude\n16,60\n10,60\n10.015,60\n")
    run("cluster a.csv --eps 1km --min-samples 2 -o run.densiscope")
    assert labels_in(run("cluster b.csv --like run.densiscope")[0]) == [-1, 0, 0]
    assert "b.csv,3,1,1" in run("cluster a.csv b.csv --like run.densiscope")[0]


def test_a_bad_file_stops_no_other_and_nothing_is_written_over(run, folder):
    run(f"cluster in.csv {SMALL} -o run.densiscope")
    files = {
        "in.csv": ROWS,
        "b/IN.csv": "y,x\n0,0\n0,1\n",
        "b/bad.csv": "x,z\n1,2\n",
        "in-clustered.csv": "x,y\n1,1\n",
        "densiscope-summary.csv": ROWS,
    }
    for name, text in files.items():
        write(name, text)
    words = f"cluster {' '.join(files)} gone.csv a.pdf --like run.densiscope -o . --clusters c.csv"
    out, err = run(words, 1)
    assert (out, "bad.csv: failed. There is no column 'y'" in err) == ("", True)
    assert {name: Path(name).read_text("utf-8") for name in files} == files
    summary = pl.read_csv("densiscope-summary-2.csv")
    assert summary["clusters"].to_list() == [2, 1, None, 0, 2, None, None]
    assert summary["error"].count() == 3
    assert summary["output"][:2].to_list() == ["in-clustered-2.csv", "IN-clustered-3.csv"]
    for name, rows in summary["output", "rows"].drop_nulls().rows():
        assert len(pl.read_csv(name)) == rows
    clusters = pl.read_csv("c.csv")
    assert clusters["file", "size"].rows()[:3] == [("in.csv", 4), ("in.csv", 3), ("IN.csv", 2)]
    assert clusters["area"].to_list()[:2] == [1, 0.5]


def test_without_a_folder_the_summary_goes_to_standard_output(run):
    write("a/in.csv", ROWS)
    write("b/in.csv", ROWS)
    lines = run(f"cluster */in.csv {SMALL}")[0].splitlines()
    assert [line.partition(',"algorithm=dbscan')[0] for line in lines] == [
        "file,rows,clusters,noise,excluded,error,settings",
        "a/in.csv,8,2,1,0,",
        "b/in.csv,8,2,1,0,",
    ]
    assert "eps=" in run("cluster */in.csv")[0]
    assert "Clustered 0 of 2 files" in run("cluster no.csv none.csv", 2)[1]
    run(f"cluster in.csv {SMALL} -o new --format parquet")
    assert len(pl.read_parquet("new/in-clustered.parquet")) == 8


def test_a_cancelled_batch_says_which_files_were_done(folder):
    write("next.csv", ROWS)
    monitor, stages = Monitor(), []

    def cancel(_):
        stages.append(monitor.stage)
        monitor.cancelled = True

    files = [Path("in.csv"), Path("next.csv")]
    batch = Batch(files, Settings(parameters={"eps": 1.5}), folder / "out")
    with pytest.raises(Cancelled), monitor.watching():
        cluster_files(batch, default_registry(), cancel)
    assert stages[0].startswith("File 1 of 2: ")
    assert pl.read_csv("out/densiscope-summary.csv")["error"].to_list() == [None, "Cancelled."]
