"""The wheel holds everything, and runs outside the checkout without compiling."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = {
    "densiscope": "desktop_app/densiscope",
    "densiscope_plugins": "plugins/densiscope_plugins",
    "densiscope_resources": "resources/densiscope_resources",
    "densiscope_manual": "docs",
}
FIRST_LAUNCH = """
import sys
from PySide6.QtCore import QTimer
from densiscope.gui.shell import app
from densiscope.cli import main
from densiscope.storage.sample_data import SAMPLES

samples = {each.name: each for each in SAMPLES}

def build(registry):
    made = real(registry)
    def watch():
        if made.session.runs.shown and made.session.document.name == "Hotspots on a map":
            print("clustered", "llvmlite" in sys.modules, "numba" in sys.modules, app.__file__)
            made.close()
    made.session.runs.shown_changed.connect(lambda: QTimer.singleShot(50, watch))
    made.documents.open_sample(samples["Hotspots on a map"])
    return made

real, app.make_window = app.make_window, build
sys.exit(main([]))
"""


def files_in(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in found if not {"__pycache__", "_kernels"} & set(path.parts)}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    copy, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for folder in SOURCES.values():
        shutil.copytree(ROOT / folder, copy / folder)
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, copy)
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", target]
    # The kernels for this processor come from the cache, which `make test` has filled.
    environment = os.environ | {"DENSISCOPE_KERNELS": "processor"}
    command = [sys.executable, "-m", "pip", "install", *options, copy]
    subprocess.run(command, env=environment, check=True)
    return target


def test_the_wheel_holds_every_file_and_claims_no_generic_name(installed):
    for package, folder in SOURCES.items():
        assert files_in(installed / package) == files_in(ROOT / folder)
    assert all(path.name.startswith(("densiscope", "bin")) for path in installed.iterdir())


def test_the_first_launch_uses_the_kernels_that_came_with_the_wheel(installed, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(installed), "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", FIRST_LAUNCH]
    done = subprocess.run(
        command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    assert done.stdout.startswith(f"clustered True False {installed}")
    assert not list(tmp_path.rglob("*.kernel"))


def test_the_manuals_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
        for link in re.findall(r"\]\((?!http)([^)#]+)", prose):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
