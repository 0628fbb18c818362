"""Each feature by each door: python -m benchmarks.features [--cpu] [DOOR ...] [FEATURE ...]

A cell is the seconds from a file to the finished work, in a fresh process, at the feature's usual
size and at ten times that. A command's include its start. --cpu gives processor time instead.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import polars as pl
import psutil

import densiscope
from benchmarks.timing import print_header, print_row
from densiscope.engine.keywords import as_chosen, with_keywords
from densiscope.engine.settings import SETTINGS, UNCHOSEN
from densiscope.host.downloads import models_folder
from densiscope.scripting.flags import flag_for
from densiscope.storage.sample_tickets import help_desk_messages

LIMIT = 25  # Seconds of processor time for one cell.
DOORS = ("python", "command", "window")
PROJECT = "run.densiscope"


def visits(rows: int, seed: int = 0) -> pl.DataFrame:
    """A firm's visits: towns, dates, categories, misspelt names, skewed amounts and gaps."""
    fixed, random = np.random.default_rng(19), np.random.default_rng(seed)
    town, segment = random.zipf(1.3, rows) % 300, random.integers(6, size=rows)
    spread = np.where(random.random(rows) < 0.1, 0.3, fixed.uniform(0.003, 0.03, 300)[town])
    lat, lon = random.normal(fixed.uniform((47, 6), (54, 14), (300, 2))[town].T, spread).round(5)
    measures = random.normal(fixed.normal(0, 1.2, (6, 16))[segment], 1)
    syllables = [a + b + c for a in "bdfgklmnprstw" for b in "aeiou" for c in ("", "n", "r", "l")]
    forms = ("GmbH", "AG", "& Co.", "Ltd", "Trading", "Logistics")
    firms = [
        f"{''.join(parts[:3]).title()} {''.join(parts[3:]).title()} {forms[at % 6]}"
        for at, parts in enumerate(fixed.choice(syllables, (rows // 3, 5)).tolist())
    ]
    slips = zip(random.choice(firms, rows).tolist(), random.integers(40, size=rows), strict=True)
    minutes = random.integers(525_600, size=rows).astype("m8[m]")
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "date": np.datetime64("2026-01-01", "ms") + minutes,
            "lat": lat,
            "lon": lon,
            "firm": [name[:at] + name[at + 1 :] for name, at in slips],
            "town": [f"Town {each}" for each in town],
            "plan": np.array(["basic", "plus", "pro"])[segment % 3],
            "paid": random.random(rows) < 0.8,
            "spend": np.exp(4 + measures[:, 0] / 2).round(2),
            "age": np.where(random.random(rows) < 0.05, np.nan, (45 + 6 * measures[:, 1]).round()),
            **{f"m{at}": each.round(3) for at, each in enumerate(measures.T)},
        },
        nan_to_null=True,
    ).with_columns(pl.col("date").dt.strftime("%d/%m/%Y %H:%M"))


def scan(rows: int, seed: int = 0) -> pl.DataFrame:
    """Trees on sloping ground, in metres."""
    random = np.random.default_rng(seed)
    trees = random.uniform((0, 0, 6), (rows**0.5, rows**0.5, 12), (rows // 200, 3))
    x, y, z = random.normal(random.choice(trees, rows), 1).T
    z[::2] = x[::2] / 50
    return pl.DataFrame({"x": x, "y": y, "z": z, "intensity": random.integers(999, size=rows)})


def orders(rows: int, seed: int = 0) -> pl.DataFrame:
    """A shop's order lines. A few customers order often, and most only once or twice."""
    random = np.random.default_rng(seed)
    customer = (random.random(rows) ** 2 * rows / 6).astype(int)
    days = random.integers(700, size=rows).astype("m8[D]")
    return pl.DataFrame(
        {
            "Customer ID": [f"C-{each:06d}" for each in customer],
            "Order Date": np.datetime64("2024-01-01") + days,
            "Category": random.choice(["Office", "Furniture", "Phones", "Paper"], rows),
            "Quantity": 1 + random.poisson(1 + customer % 3),
            "Sales": (sales := random.lognormal(3 + customer % 4 / 2, 0.7).round(2)),
            "Profit": (sales * random.normal(0.1, 0.2, rows)).round(2),
        }
    ).with_columns(pl.col("Order Date").dt.strftime("%m/%d/%Y"))


def fleet(rows: int, seed: int = 0) -> pl.DataFrame:
    """Forty vans that report at uneven times, and stand still for half of the time."""
    random, shape = np.random.default_rng(seed), (40, rows // 40)
    legs = (random.random(shape) < 0.03).cumsum(axis=1)
    steps = legs % 2 * 0.002 * np.exp(1j * legs * np.arange(1, 41)[:, None])
    places = steps.cumsum(axis=1).ravel() + random.normal(0, 1e-4, (rows, 2)) @ (1, 1j)
    seconds = random.integers(10, 90, shape).cumsum(axis=1).ravel().astype("m8[s]")
    columns = {
        "vehicle": np.repeat([f"VAN-{at}" for at in range(40)], shape[1]),
        "timestamp": np.datetime64("2026-03-01", "ms") + seconds,
        "lat": (48 + places.imag).round(6),
        "lng": (11 + places.real).round(6),
    }
    return pl.DataFrame(columns).sort("timestamp")


def messages(rows: int, _seed: int = 0) -> pl.DataFrame:
    return help_desk_messages(rows).cells


class Feature(NamedTuple):
    """`then` follows the run: an output's name, a drawer's id, "predict", "batch", "stability" or
    "reopen", which saves a project and opens it.
    """

    options: dict[str, Any]
    then: str = ""
    rows: int = 20_000
    table: Callable[..., pl.DataFrame] = visits
    extension: str = "csv"
    kinds: dict[str, str] | None = None

    def read(self, path: Path) -> densiscope.Table:
        return densiscope.read_table(path, **{"kinds": self.kinds} if self.kinds else {})


PLACES = {"columns": ["lat", "lon"]}
HOTSPOTS = {**PLACES, "eps": "500m", "min_samples": 10}
WIDE = {"columns": [f"m{at}" for at in range(16)]}
MIXED = {"columns": ["spend", "age", "m2", "m3", "plan", "paid"]}
GOWER = {"columns": [*MIXED["columns"], "town"], "metric": "gower"}
NAMES = {"columns": ["firm"], "metric": "names"}
CLOUD = {"columns": ["x", "y", "z"], "eps": 0.7}
FORMULAS = {
    "margin": "Profit / Sales",
    "usual": 'rolling_mean(Sales, 5) OVER (PARTITION BY "Customer ID" ORDER BY "Order Date")',
}
MEASURES = {"takings": "sum(spend)", "typical": "median(age)", "firms": "count(DISTINCT firm)"}
GOALS = {
    "segments": Feature({"find": "segments"}),
    "customers": Feature({}, table=orders),
    "goal-hotspots": Feature({"find": "hotspots"}),
    "stays": Feature({}, table=fleet),
    "objects": Feature({"find": "objects"}, rows=100_000, table=scan),
    "duplicates": Feature({"find": "duplicates", "columns": ["firm", "town"]}, rows=10_000),
    "topics": Feature({"find": "topics"}, rows=1000, table=messages),
}
FEATURES = {
    "open": Feature({}),
    "hotspots": Feature(HOTSPOTS),
    "suggest-mixed": Feature(MIXED, rows=10_000),
    "suggest-wide": Feature(WIDE, rows=4000),
    "hdbscan": Feature({**PLACES, "algorithm": "hdbscan"}, "tree"),
    "hdbscan-wide": Feature({**WIDE, "algorithm": "hdbscan", "min_cluster_size": 50}, rows=10_000),
    "optics": Feature({**PLACES, "algorithm": "optics"}, "reachability"),
    "optics-wide": Feature({**WIDE, "algorithm": "optics", "min_samples": 10}, rows=10_000),
    "landscape-wide": Feature({**WIDE, "eps": 3, "min_samples": 500}, "eps", 10_000),
    "where": Feature({**HOTSPOTS, "where": "date >= '2026-06-01' AND plan <> 'pro'"}),
    "by": Feature({**PLACES, "by": "date"}),
    "time": Feature({**HOTSPOTS, "time": "date", "time_eps": "7d"}),
    "fill": Feature({**MIXED, "gaps": "fill", "scale": "robust", "eps": 0.3}),
    "pca": Feature({**WIDE, "reduce": "pca"}),
    "umap-predict": Feature({**WIDE, "reduce": "umap", "eps": 0.5}, "predict", 4000),
    "gower": Feature({**GOWER, "eps": 0.03}, rows=10_000),
    "gower-suggest": Feature(GOWER, rows=10_000),
    "gower-hdbscan": Feature({**GOWER, "algorithm": "hdbscan", "min_cluster_size": 20}, "", 5000),
    "names": Feature({**NAMES, "eps": 0.15, "min_samples": 2}, rows=10_000),
    "names-suggest": Feature(NAMES, rows=10_000),
    "names-report": Feature({**NAMES, "eps": 0.15, "min_samples": 2}, "report.html", 5000),
    "alternatives": Feature(PLACES, "alternatives"),
    "alternatives-mixed": Feature({"columns": ["spend", "age", "m2"]}, "alternatives", 10_000),
    "table": Feature(HOTSPOTS, "clusters.csv"),
    "table-many": Feature({**PLACES, "eps": "30m", "min_samples": 1}, "clusters.csv"),
    "anomalies": Feature(HOTSPOTS, "anomalies.csv"),
    "report": Feature(HOTSPOTS, "report.html"),
    "predict": Feature(HOTSPOTS, "predict"),
    "batch": Feature(HOTSPOTS, "batch"),
    "outlines": Feature(HOTSPOTS, "clusters.gpkg"),
    "kinds": Feature(HOTSPOTS, kinds={"id": "number", "age": "category", "town": "id"}),
    "derive": Feature({"derive": FORMULAS, "columns": list(FORMULAS)}, table=orders),
    "per": Feature({"per": "Customer ID", "find": "groups"}, table=orders),
    "measures": Feature({**HOTSPOTS, "measures": MEASURES, "rank_by": "takings"}, "clusters.csv"),
    "keep": Feature({**HOTSPOTS, "measures": MEASURES, "keep": "takings > 5000"}),
    "count": Feature({**PLACES, "algorithm": "dbscan", "count": 12}),
    "count-wide": Feature({**WIDE, "count": 6}, rows=10_000),
    "assign": Feature({**HOTSPOTS, "noise": "assign"}),
    "assign-wide": Feature({**WIDE, "eps": 3, "noise": "assign"}, rows=10_000),
    "edits": Feature({**HOTSPOTS, "edits": "merge 0 3; split 1; move 1-5000 to new"}),
    "stability": Feature(HOTSPOTS, "stability"),
    "profiles": Feature(HOTSPOTS, "profiles"),
    "workbook": Feature(HOTSPOTS, "report.xlsx", 10_000),
    "project": Feature(HOTSPOTS, "reopen"),
    **GOALS,
    **{f"{name}-report": each._replace(then="report.html") for name, each in GOALS.items()},
    **{f"{name}-stability": each._replace(then="stability") for name, each in GOALS.items()},
    **{f"{name}-predict": each._replace(then="predict") for name, each in GOALS.items()},
    **{
        name: Feature(HOTSPOTS, f"rows.{name}", 10_000, extension=name)
        for name in ("xlsx", "gpkg", "shp.zip", "geojson", "kml", "gpx")
    },
    **{name: Feature(CLOUD, f"rows.{name}", 100_000, scan, name) for name in ("laz", "ply")},
}


def command_line(path: Path, options: dict[str, Any], *outputs: object) -> list[str]:
    words = [sys.executable, "-m", "densiscope", "cluster", path, *outputs]
    for name, value in options.items():
        if isinstance(value, dict):
            words += [f"{flag_for(name)}={key}={text}" for key, text in value.items()]
        elif name == "min_cluster_size":
            words += ["--set", f"{name}={value}"]
        else:
            words += [flag_for(name), ",".join(value) if name == "columns" else value]
    return list(map(str, words))


def by_command(feature: Feature, path: Path, out: Path) -> Callable[[], object] | None:
    then, project = feature.then, out / PROJECT
    if then in ("alternatives", "eps"):
        return None
    outputs: list[object] = ["-o", project if then in ("predict", "reopen") else out / "rows.csv"]
    if then in ("stability", "profiles"):
        outputs = ["--clusters", out / "clusters.csv", *["--stability"] * (then == "stability")]
    elif then == "batch":
        outputs = [*copies(path, out)[1:], "-o", out / "results"]
    elif "." in then:
        outputs = [f"--{then.split('.')[0].replace('rows', 'output')}", out / then]
    outputs += [f"--kind={name}={kind}" for name, kind in (feature.kinds or {}).items()]
    lines = [command_line(path, feature.options, *outputs)]
    if then == "reopen":
        lines.append(command_line(project, feature.options, "-o", out / "rows.csv"))
    if then == "predict":
        lines.append([*lines[0][:3], "predict", str(project), str(path.with_stem("new"))])
    return lambda: [subprocess.run(each, check=True, stdout=subprocess.DEVNULL) for each in lines]


def by_python(feature: Feature, path: Path, out: Path) -> Callable[[], object] | None:
    steps: dict[str, Callable[[Any], object]] = {
        "clusters.csv": lambda result: (result.clusters, result.profiles),
        "anomalies.csv": lambda result: result.anomalies(),
        "report.html": lambda result: result.report(out / "report.html"),
        "report.xlsx": lambda result: result.report(out / "report.xlsx"),
        "profiles": lambda result: result.profiles,
        "stability": lambda result: result.stability(),
        "predict": lambda result: result.predict(densiscope.read_table(path.with_stem("new"))),
    }
    if feature.then in ("eps", "batch", "reopen", "clusters.gpkg"):
        return None
    run = densiscope.alternatives if feature.then == "alternatives" else densiscope.cluster
    return lambda: steps.get(feature.then, id)(run(feature.read(path), **feature.options))


def by_window(feature: Feature, path: Path, out: Path) -> Callable[[], object]:
    from benchmarks.window import Session, make_application, paths
    from densiscope.gui.shell.reuse_commands import Reuse
    from densiscope.storage.sample_data import Sample

    application, timed = make_application(), Session(out)
    window, then = timed.window, feature.then
    settings = with_keywords(UNCHOSEN, feature.options, timed.session.plugins.registry)
    settings = as_chosen(settings, feature.options.keys() & SETTINGS.keys())
    sample, project = Sample(path.name, "", lambda: feature.read(path), settings), out / PROJECT
    answers = {
        "ask_to_save": project if then == "reopen" else out / (then if "." in then else "rows.csv"),
        "ask_to_open": path.with_stem("new"),
        "ask_for_files": copies(path, out) if then == "batch" else [],
        "ask_for_folder": out,
    }
    for name, answer in answers.items():
        mock.patch.object(paths, name, return_value=answer).start()

    def follow() -> None:
        if "." in then:
            getattr(window.exports, then.split(".")[0])()
        elif then in ("predict", "batch"):
            reuse = window.findChild(Reuse)
            (reuse.label_new_rows if then == "predict" else reuse.many_files)()
        elif then == "reopen":
            window.documents.save(lambda: window.documents.open(project))
        elif then:  # The cluster table measures the stability while it is shown.
            window.workspace.show_drawer("clusters" if then == "stability" else then)

    def work() -> object:
        for step in (lambda: window.documents.open_sample(sample), follow):
            step()
            timed.spin(lambda: timed.is_done() and not window.exports.waiting)
            notice = timed.session.notices.current
            assert not (notice and notice.is_error), notice
        return application

    return work


def copies(path: Path, folder: Path) -> list[Path]:
    made = [folder / f"copy{at}.csv" for at in range(5)]
    for each in made:
        each.write_bytes(path.read_bytes())
    return made


def processor_time(process: psutil.Process | None = None) -> float:
    own = process or psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


def time_cell(name: str, door: str, path: str, clock: str) -> None:
    now = processor_time if clock == "cpu" else time.perf_counter
    with tempfile.TemporaryDirectory() as out:
        os.environ.update(DENSISCOPE_MODELS=str(models_folder()), DENSISCOPE_HOME=out)
        make = {"python": by_python, "command": by_command, "window": by_window}[door]
        if work := make(FEATURES[name], Path(path), Path(out)):
            began = now()
            work()
            print(f"{now() - began:.1f}", flush=True)
    os._exit(0)  # The window would ask about unsaved work.


def data_file(feature: Feature, rows: int, folder: Path) -> Path:
    folder /= f"{feature.table.__name__}{rows}"
    plain, path = folder / "data.csv", folder / f"data.{feature.extension}"
    if not plain.exists():
        folder.mkdir()
        feature.table(rows).write_csv(plain)
        feature.table(rows, 1).write_csv(folder / "new.csv")
    if not path.exists():
        line = command_line(plain, feature.options, "-o", path)
        subprocess.run(line, check=True, capture_output=True)
    return path


def cell(name: str, door: str, path: Path, clock: str) -> str:
    line = [sys.executable, "-m", __spec__.name, "--cell", name, door, path, clock]
    process = psutil.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    while True:
        with suppress(subprocess.TimeoutExpired, psutil.NoSuchProcess):
            if processor_time(process) > LIMIT:
                for each in (*process.children(recursive=True), process):
                    each.kill()
                return f">{LIMIT}"
            seconds, errors = process.communicate(timeout=1)
            if process.returncode:
                print(name, errors[-400:], file=sys.stderr)
            return "failed" if process.returncode else seconds.strip() or "-"


def survey(words: list[str]) -> None:
    doors = [each for each in DOORS if each in words] or DOORS
    clock = "cpu" if "--cpu" in words else "wall"
    print_header(["Feature", "Rows", *(f"{door}, s" for door in doors)])
    with tempfile.TemporaryDirectory() as folder:
        for name in [each for each in words if each not in (*DOORS, "--cpu")] or FEATURES:
            feature = FEATURES[name]
            files = [data_file(feature, feature.rows * times, Path(folder)) for times in (1, 10)]
            cells = (" / ".join(cell(name, d, each, clock) for each in files) for d in doors)
            print_row(name, f"{feature.rows:,}", *cells)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--cell"]:
        time_cell(*sys.argv[2:])
    survey(sys.argv[1:])
