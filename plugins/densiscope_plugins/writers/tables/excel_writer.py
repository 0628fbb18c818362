"""Excel workbooks."""

from dataclasses import replace
from typing import BinaryIO

from densiscope.api import Export, Writer, hookimpl


def write(export: Export, file: BinaryIO) -> None:
    from densiscope_plugins.writers.shared.column_conversion import typed, with_dates
    from densiscope_plugins.writers.tables.xlsx_workbook import write_sheets, write_xlsx

    if not export.sheets:
        write_xlsx(typed(export), file)
        return
    sheets = []
    for sheet in export.sheets:
        rows = Export(sheet.frame, sheet.source)
        sheets.append(
            replace(sheet, frame=with_dates(typed(rows), rows)) if sheet.source else sheet
        )
    write_sheets(sheets, file)


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [Writer("excel", write, (".xlsx",), label="Excel workbook", takes_sheets=True)]
