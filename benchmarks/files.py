"""Times every reader and writer, beside polars reading or writing the same rows as clean CSV.

python -m benchmarks.files [ROWS] [NAME ...]
"""

import gzip
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

from densiscope.api import Export, Position, Result
from densiscope.host.registry import Registry
from densiscope.storage.exporting import export_formats, save_export, with_result
from densiscope.storage.opening import open_table


def _text(frame: pl.DataFrame, head: str = "", foot: str = "", **options) -> Callable[[Path], int]:
    return lambda path: path.write_bytes((head + frame.write_csv(**options) + foot).encode())


def _makers(frame: pl.DataFrame) -> dict[str, Callable[[Path], object]]:
    gaps = frame.with_columns(pl.when(pl.int_range(pl.len()) % 97 > 0).then("a"))
    named = frame.with_columns(e=pl.format("Place, no. {}", pl.int_range(pl.len())))
    bare = {"include_header": False}
    attributes = "".join(f"@attribute {name} real\n" for name in frame.columns)
    pairs = frame.select(pl.format(f"{at} {{}}", name) for at, name in enumerate(frame.columns, 1))
    return {
        "clean.csv": _text(frame),
        "quoted.csv": _text(named),
        "untidy.csv": _text(
            gaps,
            "Título\r\n\r\n",
            "Total;1;2;3;4\r\n",
            separator=";",
            decimal_comma=True,
            null_value="NA",
            line_terminator=";\r\n",
        ),
        "padded.csv": lambda path: path.write_text(named.write_csv().replace(",", ", ")),
        "spaces.txt": lambda path: path.write_text(frame.write_csv().replace(",", "   ")),
        "utf16.tsv": lambda path: path.write_text(frame.write_csv(separator="\t"), "utf-16"),
        "packed.csv.gz": lambda path: path.write_bytes(
            gzip.compress(frame.write_csv().encode(), 1)
        ),
        "rows.arff": _text(frame, f"@relation r\n{attributes}@data\n", **bare),
        "dense.mat": _text(frame, f"{frame.height} 5\n", separator=" ", **bare),
        "sparse.mat": _text(
            pairs, f"{frame.height} 5 {frame.height * 5}\n", separator="\t", **bare
        ),
        "rows.npy": lambda path: np.save(path, frame.to_numpy()),
        "rows.parquet": frame.write_parquet,
        "rows.xlsx": partial(save_export, Export(frame), registry=Registry()),
        "rows.geojson": partial(
            save_export,
            Export(frame, position=Position("a", "b"), coordinates=frame[:, :2]),
            registry=Registry(),
        ),
    }


def _seconds(work: Callable[[], object]) -> float:
    """The best of up to three runs."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def main(rows: str = "1000000", *only: str) -> None:
    values = np.random.default_rng(0).normal(0, 100, (int(rows), 5)).round(5)
    frame, registry = pl.DataFrame(values, schema=list("abcde")), Registry()

    def report(name: str, work: Callable[[], object], peer: float) -> None:
        seconds = _seconds(work)
        print(f"{name:22}{seconds:7.2f} s{seconds / peer:8.1f} x polars", flush=True)

    with tempfile.TemporaryDirectory() as name:
        clean = Path(name, "peer.csv")
        writing = _seconds(partial(frame.write_csv, clean))
        reading = _seconds(partial(pl.read_csv, clean))
        for file, make in _makers(frame).items():
            if not only or file in only:
                make(path := Path(name, file))
                report(f"read {file}", partial(open_table, path, registry), reading)
                path.unlink()
        table = open_table(clean, registry)
        result = Result(np.arange(len(table)) % 50 - 1, values[:, 0] > 0)

        def write(path: Path) -> None:
            save_export(
                Export(
                    with_result(table, result),
                    table,
                    position=Position("a", "b"),
                    coordinates=frame[:, :2],
                ),
                path,
                registry,
            )

        for extension in export_formats(registry):
            if not only or extension in only:
                report(f"write {extension}", partial(write, Path(name, f"out{extension}")), writing)


if __name__ == "__main__":
    main(*sys.argv[1:])
