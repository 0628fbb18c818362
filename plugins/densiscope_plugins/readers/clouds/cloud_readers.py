"""Point clouds: LAS, LAZ and PLY."""

from collections.abc import Mapping
from pathlib import Path

from densiscope.api import Parameter, Position, Reader, Table, hookimpl

WITHHELD = Parameter(
    "withheld",
    str,
    label="Withheld points",
    help="A LAS file can mark points as withheld, meaning that they should not be used. Exclude "
    "these points, or keep them.",
    choices=("exclude", "keep"),
    choice_labels={"exclude": "Exclude them", "keep": "Cluster them too"},
)


def read_las(path: Path, withheld: str | None = None) -> Table:
    from densiscope_plugins.readers.clouds import las_reader

    return las_reader.read(path, withheld)


def declared_las_position(metadata: Mapping[str, bytes]) -> Position | None:
    if not metadata:  # Most tables have none, and need not wait for laspy to load.
        return None
    from densiscope_plugins.readers.clouds import las_reader

    return las_reader.declared_position(metadata)


def read_ply(path: Path) -> Table:
    from densiscope_plugins.readers.clouds import ply_reader

    return ply_reader.read(path)


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [
        Reader(
            "las",
            read_las,
            (".las", ".laz"),
            label="LAS point cloud",
            parameters=(WITHHELD,),
            declared_position=declared_las_position,
        ),
        Reader("ply", read_ply, (".ply",), label="PLY point cloud"),
    ]
