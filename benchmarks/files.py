"""Times every reader and writer, beside polars reading or writing the same rows as clean CSV.

Map files and point clouds are timed beside their own library, from and to plain arrays.

python -m benchmarks.files [ROWS] [NAME ...]
"""

import gzip
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import laspy
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pyogrio
import shapely
import xlsxturbo

from densiscope.api import Export, Position, Result, Table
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
    }


def _seconds(work: Callable[[], object]) -> float:
    """The best of up to three runs."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def _gdal(driver: str) -> tuple[Callable, Callable]:
    def write(frame: pl.DataFrame, path: Path) -> None:
        points = shapely.to_wkb(shapely.points(frame[:, :2].to_numpy()))
        rows = frame[:, 2:].with_columns(pl.Series("geometry", points.tolist()))
        about = {"geometry_name": "geometry", "geometry_type": "Point", "crs": "EPSG:4326"}
        path.unlink(missing_ok=True)
        options = {"GPX_USE_EXTENSIONS": True} if driver == "GPX" else {}
        rows = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
        pyogrio.write_arrow(rows, path, driver=driver, dataset_options=options, **about)

    def read(path: Path) -> object:
        rows = pyogrio.read_arrow(path, layer=0)[1]
        return shapely.get_coordinates(shapely.from_wkb(rows[-1].to_numpy()))

    return write, read


def _write_geoparquet(frame: pl.DataFrame, path: Path) -> None:
    points = shapely.to_wkb(shapely.points(frame[:, :2].to_numpy()))
    pq.write_table(frame[:, 2:].to_arrow().append_column("geometry", [points]), path)


def _read_geoparquet(path: Path) -> object:
    return shapely.get_coordinates(shapely.from_wkb(pq.read_table(path)["geometry"].to_numpy()))


def _write_las(frame: pl.DataFrame, path: Path) -> None:
    header = laspy.LasHeader(version="1.4", point_format=6)
    fields = {column.name: column.to_physical().to_numpy() for column in frame[:, 2:]}
    header.add_extra_dims([laspy.ExtraBytesParams(n, each.dtype) for n, each in fields.items()])
    data = laspy.LasData(header)
    data.x, data.y = frame[:, 0].to_numpy(), frame[:, 1].to_numpy()
    for name, values in fields.items():
        data[name] = values
    data.write(path)


def _read_las(path: Path) -> object:
    data = laspy.read(path)
    return [np.array(data[name]) for name in [*"xyz", *list(data.point_format.dimension_names)[3:]]]


def _write_ply(frame: pl.DataFrame, path: Path) -> None:
    np.rec.fromarrays([column.to_physical().to_numpy() for column in frame]).tofile(path)


def _read_ply(path: Path) -> object:
    kind = np.dtype("f8,f8,f4,f8,f8,f8,i4,i1")
    records = np.fromfile(path, kind, offset=path.stat().st_size % kind.itemsize)
    return [records[name].copy() for name in kind.names]


_LIBRARIES = {
    ".gpkg": ("pyogrio", *_gdal("GPKG")),
    ".shp.zip": ("pyogrio", *_gdal("ESRI Shapefile")),
    ".kml": ("pyogrio", *_gdal("KML")),
    ".gpx": ("pyogrio", *_gdal("GPX")),
    ".geojson": ("pyogrio", *_gdal("GeoJSON")),
    ".geoparquet": ("pyarrow", _write_geoparquet, _read_geoparquet),
    ".las": ("laspy", _write_las, _read_las),
    ".laz": ("laspy", _write_las, _read_las),
    ".ply": ("NumPy", _write_ply, _read_ply),
}


def _beside_libraries(frame: pl.DataFrame, folder: Path, registry: Registry, only: tuple) -> None:
    frame = frame.with_columns(
        (pl.col("a", "b") / 10).round(6),
        cluster=pl.int_range(pl.len(), dtype=pl.Int32) % 50 - 1,
        role=pl.when(pl.col("c") > 0).then(pl.lit("core")).otherwise(pl.lit("noise")),
    )
    position = Position("a", "b", crs=Position.WGS84, is_geometry=True)
    export = Export(frame, Table.from_frame(frame), position=position, coordinates=frame[:, :2])
    for extension, (library, write, read) in _LIBRARIES.items():
        if only and extension not in only:
            continue
        ours, theirs = folder / f"ours{extension}", folder / f"theirs{extension}"

        def write_to_disk(
            write=write, theirs=theirs, is_cloud=library in ("laspy", "NumPy")
        ) -> None:
            write(frame.cast({"role": pl.Enum(["core", "noise"])}) if is_cloud else frame, theirs)
            with theirs.open("rb+") as file:
                os.fsync(file.fileno())  # As every export does.

        for verb, work, peer in (
            ("write", partial(save_export, export, ours, registry), write_to_disk),
            ("read", partial(open_table, ours, registry), partial(read, ours)),
        ):
            seconds, name = _seconds(work), f"{verb} {extension}"
            print(
                f"{name:22}{seconds:7.2f} s{seconds / _seconds(peer):8.1f} x {library}", flush=True
            )


def _workbooks(frame: pl.DataFrame, path: Path, registry: Registry) -> None:
    """Numbers, and a table of texts, times and gaps, beside xlsxturbo with its defaults."""
    row = pl.int_range(pl.len())
    mixed = frame.select(
        "a",
        name=pl.format("Place, no. {}", row),
        time=(row * 61_000_000).cast(pl.Datetime),
        ratio=pl.when(row % 97 > 0).then(pl.col("b") / (row % 89)),
        is_high=pl.col("c") > 0,
    )
    for name, rows in (("numbers", frame), ("mixed", mixed)):
        seconds = _seconds(partial(save_export, Export(rows), path, registry))
        ratio = seconds / _seconds(partial(xlsxturbo.df_to_xlsx, rows, path))
        print(f"{f'write {name}.xlsx':22}{seconds:7.2f} s{ratio:8.1f} x xlsxturbo", flush=True)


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
            if extension not in _LIBRARIES and (not only or extension in only):
                report(f"write {extension}", partial(write, Path(name, f"out{extension}")), writing)
        _beside_libraries(frame, Path(name), registry, only)
        if not only or ".xlsx" in only:
            _workbooks(frame, Path(name, "out.xlsx"), registry)


if __name__ == "__main__":
    main(*sys.argv[1:])
