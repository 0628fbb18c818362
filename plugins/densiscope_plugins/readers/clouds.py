"""Point clouds: LAS, LAZ and PLY."""

from pathlib import Path

from densiscope.api import Reader, Table, hookimpl


def read_las(path: Path) -> Table:
    from densiscope_plugins.readers import _las

    return _las.read(path)


def read_ply(path: Path) -> Table:
    from densiscope_plugins.readers import _ply

    return _ply.read(path)


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [
        Reader("las", read_las, (".las", ".laz"), label="LAS point cloud"),
        Reader("ply", read_ply, (".ply",), label="PLY point cloud"),
    ]
