"""Excel workbooks."""

from typing import BinaryIO

from densiscope.api import Export, Writer, hookimpl


def write(export: Export, file: BinaryIO) -> None:
    from densiscope_plugins.writers.shared.column_conversion import typed
    from densiscope_plugins.writers.tables.xlsx_workbook import write_xlsx

    write_xlsx(typed(export), file)


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [Writer("excel", write, (".xlsx",), label="Excel workbook")]
