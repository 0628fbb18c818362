"""Excel and OpenDocument workbooks."""

from pathlib import Path
from typing import Any

from densiscope.api import Parameter, Reader, Table, hookimpl
from densiscope_plugins.readers.shared.reader_options import GRID_OPTIONS, GridOptions

SHEET = Parameter("sheet", str, label="Sheet", help="The sheet's name, or its position from 1.")


def read(path: Path, sheet: str | None = None, **options: Any) -> Table:
    from densiscope_plugins.readers.tables.workbook import read_workbook

    return read_workbook(path, sheet, GridOptions(**options))


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [
        Reader(
            "excel",
            read,
            (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
            label="Excel workbook",
            parameters=(SHEET, *GRID_OPTIONS),
        )
    ]
