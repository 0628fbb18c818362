"""What must work in an installed copy, on any system."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl

from densiscope.host.registry import Registry
from densiscope.storage.opening import open_table
from installers.contents import BUILD
from plugin_wheels import plugin_wheel, write_wheel

ROWS, CLUSTERS = 6000, 3
FORMATS = ("csv", "xlsx", "parquet", "gpkg", "geojson")


def prepare(folder, plugin_folder):
    """Drop in a plugin, and write a plugin's wheels and a data file. Returns the file."""
    plugin_folder.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("distribution") / "window_driver.py", plugin_folder)
    write_wheel(folder, "ruler", {"ruler.py": ""})
    plugin_wheel(folder, first="import ruler", needs=["ruler", "numpy"])
    centres = np.repeat([[48.1, 11.5], [48.2, 11.6], [48.1, 11.7]], ROWS // CLUSTERS, axis=0)
    places = centres + np.random.default_rng(0).uniform(-0.003, 0.003, centres.shape)
    pl.DataFrame(places, ["latitude", "longitude"]).write_csv(folder / "café places.csv")
    return folder / "café places.csv"


def clusters_in(path):
    numbers = open_table(path, Registry(third_party=False), {}).numbers
    assert len(numbers["cluster"]) == ROWS
    return numbers["cluster"].max() + 1


def check_window(folder, picture):
    """Check what `window_driver.py` did in `folder`, and return what it saw."""
    seen = json.loads((folder / "seen.json").read_text("utf-8"))
    (folder / "seen.json").unlink()
    assert "error" not in seen, seen["error"]
    shutil.move(folder / "window.png", BUILD / picture)
    assert seen["clusters"] == clusters_in(folder / "rows.xlsx") >= CLUSTERS
    assert "blocks" in seen["metrics"]
    assert "halved" in seen["metrics_after"]
    assert "Licences" in seen["about"]
    assert not seen["compiled"]
    assert seen["has_icon"]
    assert seen["qt_has_tls"]
    assert seen["certificates"] > 0
    return seen


def check_command(densiscope, data, name=str):
    """`densiscope` runs the installed command, and `name` writes a path as that system does."""
    runs = [(kind, "--eps", "500m") for kind in FORMATS]
    runs += [("csv", "--eps", "0.01", "--metric", metric) for metric in ("blocks", "halved")]
    for number, (kind, *options) in enumerate(runs):
        output = data.with_name(f"{number}.{kind}")
        words = ("cluster", name(data), *options, "--min-samples", "5", "--keep", "size >= 10")
        status, printed = densiscope(*words, "-o", name(output))
        assert status == 0, printed
        assert clusters_in(output) == CLUSTERS
