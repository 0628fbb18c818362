"""Times the built-in encoder on a file's first column: `python -m benchmarks.encoding FILE...`.

Each file is encoded in a new process with an empty cache, and then again from that cache.
"""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import print_header, print_row
from densiscope import read_table
from densiscope.host.downloads import downloads_allowed, models_folder
from densiscope.scripting.public_functions import prepare


def measure(path: str) -> None:
    table = read_table(path)
    source, settings = prepare(table, None, "meaning", columns=table.cells.columns[:1])
    began, began_working = time.perf_counter(), time.process_time()
    with downloads_allowed():
        source.dataset(settings)
    print(len(table), time.process_time() - began_working, time.perf_counter() - began)


def main(paths: list[str]) -> None:
    print_header(["File", "Texts", "Processor (s)", "Wall (s)", "Cached: processor", "Wall"])
    for path in paths:
        with tempfile.TemporaryDirectory() as home:
            places = {"DENSISCOPE_HOME": home, "DENSISCOPE_MODELS": str(models_folder())}
            command = [sys.executable, "-m", "benchmarks.encoding", "--once", path]
            fresh, cached = (
                subprocess.check_output(command, env=os.environ | places, text=True).split()
                for _ in range(2)
            )
        print_row(path, fresh[0], *map(float, fresh[1:] + cached[1:]))


if __name__ == "__main__":
    if sys.argv[1] == "--once":
        measure(sys.argv[2])
    else:
        main(sys.argv[1:])
