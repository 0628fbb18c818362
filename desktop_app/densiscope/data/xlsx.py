"""A workbook of one sheet. polars builds the XML: XlsxWriter takes a Python call for each cell."""

import zipfile
from typing import BinaryIO

import polars as pl

from densiscope.api import InputError
from densiscope.data.writers import flat, slices

MAX_ROWS = 1_048_575  # Below the header.
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats"
_LINK = (
    f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_RELATION}/{{}}" Target="{{}}"/></Relationships>'
)
_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        '<Override PartName="/xl/workbook.xml" '
        f'ContentType="{_TYPE}-officedocument.spreadsheetml.sheet.main+xml"/>'
        '<Override PartName="/xl/worksheets/sheet1.xml" '
        f'ContentType="{_TYPE}-officedocument.spreadsheetml.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": _LINK.format("officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _LINK.format("worksheet", "worksheets/sheet1.xml"),
    "xl/workbook.xml": (
        f'<workbook {_MAIN} xmlns:r="{_RELATION}">'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
}
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}


def write_xlsx(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Every cell is a number, a truth value or a string, and so none is a formula."""
    _require(frame.height, MAX_ROWS, "rows")
    _require(frame.width, MAX_COLUMNS, "columns")
    header = pl.DataFrame([frame.columns], orient="row")
    # Some spreadsheets open ZIP64 only where it is needed.
    large = frame.estimated_size() * 6 + frame.height * frame.width * 80 > 2e9
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, xml in _PARTS.items():
            archive.writestr(name, _DECLARATION + xml)
        with archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=large) as sheet:
            corner = f"{_letters(frame.width - 1)}{frame.height + 1}"
            start = f'{_DECLARATION}<worksheet {_MAIN}><dimension ref="A1:{corner}"/><sheetData>'
            sheet.write(start.encode() + _rows(header, 1))
            line = 2
            for rows in slices(frame, 100_000):
                sheet.write(_rows(flat(rows), line))
                line += rows.height
            sheet.write(b"</sheetData></worksheet>")


def _require(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(
            f"Excel holds {limit:,} {things}, and this needs {count:,}. Save as CSV or Parquet."
        )


def _letters(position: int) -> str:
    return (_letters(position // 26 - 1) if position > 25 else "") + chr(65 + position % 26)


def _rows(rows: pl.DataFrame, first_line: int) -> bytes:
    line = pl.lit(pl.int_range(first_line, first_line + rows.height, eager=True).cast(pl.String))
    parts = [pl.lit('<row r="'), line, pl.lit('">')]
    for at, column in enumerate(rows):
        parts.append(
            pl.concat_str(pl.lit(f'<c r="{_letters(at)}'), line, _cell(column, pl.nth(at)))
        )
    xml = pl.concat_str(*parts, pl.lit("</row>"), ignore_nulls=True)
    text: str = rows.select(xml.str.join("")).item()
    return text.encode()


def _cell(column: pl.Series, value: pl.Expr) -> pl.Expr:
    """The XML that follows a cell's address, and null for an empty cell."""
    if column.dtype == pl.Boolean:
        return pl.format('" t="b"><v>{}</v></c>', value.cast(pl.Int8))
    text = value.cast(pl.String)
    if column.dtype == pl.String:
        _require(
            column.str.len_chars().to_frame().max().item() or 0,
            MAX_CHARACTERS,
            "characters in a cell",
        )
        text = text.str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_${1}").str.replace_many(_ESCAPES)
    string = pl.format('" t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>', text)
    if column.dtype == pl.String:
        return string
    # Excel has no infinity, and keeps 15 digits of an integer.
    fits = value.is_finite() if column.dtype.is_float() else value.cast(pl.Float64).abs() < 1e15
    number = pl.format('"><v>{}</v></c>', text)
    return pl.when(fits).then(number).otherwise(string)
