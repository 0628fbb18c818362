"""The ARFF parser. SciPy's takes no text attributes or sparse rows, and works a row at a time."""

import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from densiscope.api import Column, InputError, Kind, Table
from densiscope_plugins.readers.grid.cell_splitting import require_room

_QUOTED = r"'(?:[^'\\\n]|\\.)*'" + r'|"(?:[^"\\\n]|\\.)*"'
_ATTRIBUTE = re.compile(rf"^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(.*)", re.I | re.M)
_DATA = re.compile(r"^[ \t]*@data\b", re.I | re.M)
_NUMERIC = re.compile("numeric|real|integer", re.I)
_ESCAPES = {f"\\{key}": value for key, value in zip("\\'\"%ntr", "\\'\"%\n\t\r", strict=True)}
_text = pl.col("text")


def parse(blocks: Iterator[str]) -> Table:
    header, data = "", None
    for block in blocks:
        header += block
        if data := _DATA.search(header, len(header) - len(block)):
            break
    attributes = _ATTRIBUTE.findall(header, 0, data.start()) if data else []
    if not data or not attributes:
        raise InputError("An ARFF file needs @attribute lines and then @data.")
    declared, kinds = zip(*attributes, strict=True)
    if any(kind.lower().startswith("relational") for kind in kinds):
        raise InputError("The file has a relational attribute, which is not a plain column.")
    names = Table.unique_names(_unquoted(pl.Series(declared)))
    numeric = [name for name, kind in zip(names, kinds, strict=True) if _NUMERIC.match(kind)]
    zeros = _unquoted(pl.Series([_zero(kind) for kind in kinds]))
    cells, numbers, line = [], [], header.count("\n", 0, data.end()) + 1
    for block in chain([header[data.end() :]], blocks):
        lines = pl.DataFrame({"text": block.split("\n")[:-1]}).with_row_index("line", line)
        line += lines.height
        values = _values(lines.filter(_text.str.contains(r"^\s*[^\s%]")), zeros)
        rows = {name: values.gather_every(len(names), at) for at, name in enumerate(names)}
        cells.append(pl.DataFrame(rows))
        numbers.append(cells[-1].select(numeric).cast(pl.Float64, strict=False))
    nominal = [name for name, kind in zip(names, kinds, strict=True) if kind.startswith("{")]
    return Table(
        pl.concat(cells), pl.concat(numbers), columns=dict.fromkeys(nominal, Column(Kind.CATEGORY))
    )


def _zero(kind: str) -> str:
    """Return the value of an attribute that a sparse row leaves out."""
    first = re.match(rf"\{{\s*({_QUOTED}|[^,}}]*)", kind)
    return first[1] if first else "0" if _NUMERIC.match(kind) else ""


def _unquoted(values: pl.Series) -> pl.Series:
    values = values.str.strip_chars()
    quoted = values.str.contains(f"^(?:{_QUOTED})$").arg_true()
    inside = values[quoted].str.slice(1).str.head(-1).str.replace_many(_ESCAPES)
    return values.scatter(quoted, inside)


def _values(lines: pl.DataFrame, zeros: pl.Series) -> pl.Series:
    """Every cell, row after row."""
    width = len(zeros)
    require_room(lines.height, width)
    if lines["text"].str.contains("[%{]").any():  # A line may end in a weight or a comment.
        body = _text.str.extract(f"^((?:{_QUOTED}|[^%])*)")
        lines = lines.with_columns(body.str.replace(r",\s*\{[0-9.]+\}\s*$", ""))
    lines = lines.with_columns(
        start=pl.int_range(pl.len()) * width, sparse=_text.str.contains(r"^\s*\{")
    )
    dense = _split(lines.filter(~pl.col("sparse")), _text)
    if (dense["cells"].list.len() != width).any():  # Blanks may separate values too.
        words = _text.str.extract_all(rf"{_QUOTED}|[^,\s]+")
        fits = pl.col("cells").list.len() == width
        dense = dense.with_columns(pl.when(fits).then("cells").otherwise(words))
        _refuse(dense.filter(~fits), f"the {width} values that are declared")
    values = _unquoted(dense["cells"].explode(empty_as_null=False))
    if dense.height == lines.height:
        return values
    cell = pl.col("cells")
    pairs = (
        _split(lines.filter("sparse"), _text.str.strip_chars().str.strip_chars("{}"))
        .explode("cells")
        .filter(cell.str.contains(r"\S"))
        .with_columns(
            at=cell.str.extract(r"^\s*([0-9]+)\s+\S").cast(pl.Int64, strict=False),
            value=cell.str.replace(r"^\s*[0-9]+", ""),
        )
    )
    _refuse(
        pairs.filter((pl.col("at") >= width).fill_null(True)),
        f"pairs of an index below {width} and a value",
    )
    places = pl.int_ranges("start", pl.col("start") + width).explode(empty_as_null=False)
    return (
        zeros.gather(pl.int_range(lines.height * width, eager=True) % width)
        .scatter(dense.select(places).to_series(), values)
        .scatter(pairs["start"] + pairs["at"], _unquoted(pairs["value"]))
    )


def _split(lines: pl.DataFrame, text: pl.Expr) -> pl.DataFrame:
    if not lines["text"].str.contains("['\"]").any():
        return lines.with_columns(cells=text.str.split(","))
    cells = (text + ",").str.extract_all(rf"(?:\s*(?:[0-9]+\s+)?(?:{_QUOTED})\s*|[^,]*),")
    return lines.with_columns(cells=cells.list.eval(pl.element().str.head(-1)))


def _refuse(wrong: pl.DataFrame, wanted: str) -> None:
    if wrong.height:
        line, text = wrong["line"][0], wrong["text"][0]
        raise InputError(f"Line {line:,} ({text[:50]!r}) does not have {wanted}.")
