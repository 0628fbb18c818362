"""Whole processes, from launch to result: python -m benchmarks.launch [ROWS ...]"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import densiscope
import densiscope_plugins
from benchmarks.timing import print_header, print_row
from benchmarks.window import write_sample

# The real entry point, with a timer that reports once the window has drawn what is waited for.
WINDOW = """
import os, sys, time
from PySide6.QtCore import QTimer
from densiscope import cli
from densiscope.gui.shell import app

def make_window(registry, real=app.make_window):
    window = real(registry)
    def watch():
        if not window.is_complete:
            return
        plot = window.workspace.area.plot
        is_busy = any(map(window.session.jobs.is_running, os.environ["AWAITED"].split()))
        if not sys.argv[1:] or (plot.picture and plot.shown.legend and not is_busy):
            window.repaint()
            print(time.time())
            timer.stop()
            window.close()
    if "WELCOME" in os.environ:  # The window completes itself once its first page is drawn.
        window.complete = lambda: (print(time.time(), flush=True), os._exit(0))
    timer = QTimer(window, interval=5)
    timer.timeout.connect(watch)
    timer.start()
    return window

app.make_window = make_window
sys.exit(cli.main(sys.argv[1:]))
"""


def launch(*arguments: object, **environment: str) -> float:
    began = time.time()
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return float(done.stdout or time.time()) - began


def best(*arguments: object, **environment: str) -> float:
    return min(launch(*arguments, **environment) for _ in range(3))


if __name__ == "__main__":
    for package in (densiscope, densiscope_plugins):
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DENSISCOPE_HOME"], data = scratch, Path(scratch, "data.csv")
        os.environ["AWAITED"] = "cluster"
        print_header(["Launch", "Seconds"])
        print_row("To the welcome page", best("-c", WINDOW, WELCOME="1"))
        print_row("To the whole window, ready for a file", best("-c", WINDOW))
        iris = Path(__file__).parents[1] / "resources/densiscope_resources/samples/iris.csv"
        print_row("To Iris, clustered", best("-c", WINDOW, iris))
        print_header(
            [
                "Rows",
                "Window, to coloured clusters, s",
                "To the final ones, s",
                "Command, s",
                "With --eps, s",
            ]
        )
        for rows in map(int, sys.argv[1:] or (1000, 100_000, 1_000_000)):
            eps = write_sample(data, rows)
            command = "-m", "densiscope", "cluster", data, "-o", Path(scratch, "out.csv")
            shown = best("-c", WINDOW, data), best("-c", WINDOW, data, AWAITED="cluster refine")
            print_row(f"{rows:,}", *shown, best(*command), best(*command, "--eps", eps))
