"""Tables and the profile chart as HTML. Every text goes through `element`, which escapes it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from html import escape

import polars as pl

from densiscope.describe.column_wording import writer_for
from densiscope.picture.charts.profile_chart import Cell

_LINE_LENGTH = 108  # In characters, for a page of A4 or US Letter.
_LONGEST_CELL, _LONGEST_WORD = 22, 50
_BOLD = 1.3  # The width of a bold letter in a title, in characters.
_CHART_LABEL, _CHART_CELL = 24, 14


class Html(str):
    """Text that is already markup."""


def element(tag: str, *content: str, kind: str = "", style: str = "") -> Html:
    """Return an HTML element of the CSS class `kind`. Content that is not `Html` is escaped."""
    inside = "".join(each if isinstance(each, Html) else escape(each) for each in content)
    given = {"class": kind, "style": style}
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in given.items() if value)
    ending = "\n" if tag in ("tr", "p", "table", "h2") else ""
    return Html(f"<{tag}{attributes}>{inside}</{tag}>{ending}")


def heading(title: str, kind: str = "", style: str = "") -> Html:
    """Return a column's title, which may wrap between its words but never inside one.

    The exception is a word so long that it could not fit on the page.
    """
    words: list[str] = []
    for word in title.split():
        if len(word) > _LONGEST_WORD:
            words += [element("span", word, style="overflow-wrap:anywhere"), " "]
        else:
            words += [element("span", word, kind="word"), " "]
    return element("th", *words[:-1], kind=kind, style=style)


def _title_width(title: str) -> int:
    """Return how many characters wide a title is when it wraps at every space."""
    return round(_BOLD * min(max(map(len, title.split()), default=0), _LONGEST_WORD))


def table(titles: Iterable[Html], lines: Iterable[Html], kind: str = "", style: str = "") -> Html:
    head = element("thead", element("tr", *titles))
    whole = element("table", head, element("tbody", *lines), kind=kind, style=style)
    return element("div", whole, kind="scrolls")


def swatch(colour: str) -> Html:
    return element("span", "■ ", kind="swatch", style=f"color:{colour}")


def frame_table(
    frame: pl.DataFrame,
    first_cell: Callable[[int], Sequence[str]] | None = None,
    footers: int = 0,
    verbatim: Collection[str] = (),
    rates: Collection[str] = (),
    kind: str = "",
) -> Html:
    """Return a data frame as an HTML table, with its numbers rounded and aligned.

    `first_cell(row)` replaces the first column. The last `footers` rows are styled as totals. The
    columns named in `verbatim` are not rounded, and those in `rates` are percentages.
    """
    kinds = [
        "number" if each.dtype.is_numeric() or each.dtype.is_temporal() else "" for each in frame
    ]
    columns: list[list[Sequence[str]]] = [
        [
            [text]
            for text in _texts(
                each.cast(str) if each.name in verbatim else each, is_rate=each.name in rates
            )
        ]
        for each in frame
    ]
    if first_cell:
        columns[0], kinds[0] = list(map(first_cell, range(len(frame)))), "cluster"
    lines = (
        element(
            "tr",
            *(element("td", *cell, kind=kind) for cell, kind in zip(cells, kinds, strict=True)),
            kind="total" if row >= len(frame) - footers else "",
        )
        for row, cells in enumerate(zip(*columns, strict=True))
    )
    titles = zip(frame.columns, kinds, strict=True)
    return table((heading(name, kind) for name, kind in titles), lines, kind)


def page_wide_parts(frame: pl.DataFrame, first_width: int) -> Iterator[pl.DataFrame]:
    """The frame cut into parts that fit across a page, each with the first column."""
    first, *others = frame
    part, length = [first], first_width
    for column in others:
        cells = max(map(len, _texts(column)), default=0)
        cells = cells if column.dtype.is_numeric() else min(cells, _LONGEST_CELL)
        width = 3 + max(cells, _title_width(column.name))
        # A category and its share stay together.
        if length + width > _LINE_LENGTH and column.name != f"{part[-1].name} share":
            yield pl.DataFrame(part)
            part, length = [first], first_width
        part, length = [*part, column], length + width
    yield pl.DataFrame(part)


def chart_parts(columns: list[tuple[str, str]]) -> Iterator[list[float]]:
    """Cut the chart's columns into parts that fit across a page, and yield each part's widths.

    Each column is given by its title and the text of one of its cells. The widths are fractions of
    the page. The first is that of the clusters' labels.
    """
    part = [_CHART_LABEL]
    for title, text in columns:
        width = max(_CHART_CELL, 3 + _title_width(title), 4 + min(len(text), _LONGEST_CELL))
        if sum(part) + width > _LINE_LENGTH:
            yield [each / _LINE_LENGTH for each in part]
            part = [_CHART_LABEL]
        part.append(width)
    yield [each / _LINE_LENGTH for each in part]


def _texts(column: pl.Series, *, is_rate: bool = False) -> list[str]:
    return list(map(writer_for(column, is_rate=is_rate), column))


def chart_cell(cell: Cell, colour: str) -> Html:
    """Return one cell of the profile chart.

    The bars are SVG, because browsers leave backgrounds out when they print.
    """
    if not cell.bars:
        return element("td")
    fill = colour if cell.is_telling else "#c4c7cc"
    boxes = [
        (0, 100, 7, "#f0f1f3"),
        *((100 * left, 100 * (right - left), 7 * part, fill) for left, right, part in cell.bars),
        (min(99.2, 100 * cell.tick), 0.8, 12, "#111"),
    ]
    shapes = "".join(
        f'<path d="M{x:.1f},6h{width:.1f}" stroke-width="{height}" stroke="{paint}"/>'
        for x, width, height, paint in boxes
    )
    bars = Html(f'<svg viewBox="0 0 100 12" preserveAspectRatio="none">{shapes}</svg>')
    return element("td", element("div", cell.text, kind="" if cell.is_telling else "muted"), bars)
