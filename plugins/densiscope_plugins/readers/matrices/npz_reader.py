"""SciPy's sparse matrices, and NumPy's archives of one matrix. Pickled objects are never loaded."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np

from densiscope.api import Floats, InputError, Reader, SparseRows, Table, hookimpl, require_memory
from densiscope_plugins.readers.matrices.matrix_table import DENSE, table_of
from densiscope_plugins.readers.shared.text_blocks import ENCODING

_DAMAGE = BadZipFile, ZlibError, ValueError, KeyError, TypeError, EOFError, NotImplementedError


def read(path: Path, encoding: str | None = None, dense: bool | None = None) -> Table:
    try:
        with ZipFile(path) as archive:
            require_memory(4 * sum(each.file_size for each in archive.infolist()), path.name)
            names = [name.removesuffix(".npy") for name in archive.namelist()]
        matrix = _sparse(path) if {"format", "shape", "data"} <= set(names) else _dense(path, names)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path.name} is not a whole .npz file of plain values: {error}") from None
    return table_of(matrix, path, encoding, dense)


def _sparse(path: Path) -> SparseRows:
    from scipy.sparse import load_npz

    matrix = load_npz(path)
    if hasattr(matrix, "check_format"):  # SciPy's loops would trust an index that is out of range.
        matrix.check_format(full_check=True)
    require_memory(100 * matrix.shape[0], f"A table of {matrix.shape[0]:,} rows")
    return SparseRows.of(matrix)


def _dense(path: Path, names: list[str]) -> Floats:
    from densiscope_plugins.readers.grid.cell_splitting import require_room

    if len(names) != 1:
        raise InputError(
            f"{path.name} holds {len(names):,} arrays: {', '.join(names):.200}. "
            "Save the one to cluster by itself, with numpy.save."
        )
    with np.load(path) as archive:
        array = np.asarray(archive[names[0]])
    if array.ndim not in (1, 2) or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path.name} holds {array.dtype} in the shape {array.shape}, not rows of numbers."
        )
    require_room(len(array), array.size // len(array), 8)
    return np.asarray(array.reshape(len(array), -1), np.float64, order="F")


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [Reader("npz", read, (".npz",), label="Sparse matrix", parameters=(ENCODING, DENSE))]
