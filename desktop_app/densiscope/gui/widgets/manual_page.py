"""A view of one page of the manual."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QRegularExpression, Qt, QUrl
from PySide6.QtGui import (
    QImage,
    QResizeEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextTable,
)
from PySide6.QtWidgets import QTextBrowser, QTextEdit

from densiscope.gui.widgets.basics import tinted
from densiscope.storage import manual

_PAGE_MARGIN, _LIST_INDENT, _WIDEST_PICTURE = 22, 26, 1000
_LINE_HEIGHT_PERCENT = 118
_MARKER_COLOUR = "#f5c400"


class ManualPage(QTextBrowser):
    """Shows Markdown with room between its paragraphs, and with pictures that fit the width."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.page = ""
        self._pictures: dict[str, QImage] = {}
        self.setAccessibleName("Page of the manual")
        # A scroll bar that came and went would change the pictures' width, and so the height.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.document().setDocumentMargin(_PAGE_MARGIN)
        self.document().setIndentWidth(_LIST_INDENT)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 1.1)
        self.setFont(font)

    def show_page(self, page: str) -> None:
        self.page, self._pictures = page, {}
        self.setMarkdown(manual.markdown(page))
        editing = QTextCursor(self.document())
        editing.beginEditBlock()  # The page is then laid out once, and not after each change.
        for block in self._blocks():
            self._format_block(block)
        for frame in self.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                self._format_table(frame)
        editing.endEditBlock()

    def scroll_to(self, anchor: str) -> None:
        """Put the heading with this anchor at the top, or else the start of the page."""
        headings = (block for block in self._blocks() if block.blockFormat().headingLevel())
        heading = next((each for each in headings if manual.anchor(each.text()) == anchor), None)
        layout = self.document().documentLayout()
        layout.blockBoundingRect(self.document().lastBlock())  # Qt lays out a long page lazily.
        top = layout.blockBoundingRect(heading).top() - _PAGE_MARGIN / 2 if heading else 0
        self.verticalScrollBar().setValue(round(top))

    def mark(self, words: list[str]) -> None:
        """Highlight the words of a search."""
        marks, look = [], QTextCharFormat()
        look.setBackground(tinted(self, _MARKER_COLOUR, 0.35))
        for word in words:
            pattern = QRegularExpression(rf"\b{QRegularExpression.escape(word)}\w*")
            found = QTextCursor()
            while not (found := self.document().find(pattern, found)).isNull():
                marks.append(mark := QTextEdit.ExtraSelection())
                mark.cursor, mark.format = found, look
        self.setExtraSelections(marks)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        path = QUrl(name).path()
        self._pictures[path] = QImage((manual.FOLDER / self.page).parent / path)
        return self._fit_picture(path)

    def resizeEvent(self, event: QResizeEvent) -> None:
        for path in self._pictures:
            self._fit_picture(path)
        super().resizeEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.page:  # A page keeps its colours.
            scrolled = self.verticalScrollBar().value()
            self.show_page(self.page)
            self.scroll_to("")
            self.verticalScrollBar().setValue(scrolled)

    def _fit_picture(self, path: str) -> QImage:
        """Scale a picture to the page's width, which Qt would do without smoothing."""
        picture, ratio = self._pictures[path], self.devicePixelRatioF()
        room = self.viewport().width() - 2 * _PAGE_MARGIN - _LIST_INDENT
        width = round(min(picture.width(), room, _WIDEST_PICTURE) * ratio)
        fitted = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        fitted.setDevicePixelRatio(ratio)
        self.document().addResource(QTextDocument.ResourceType.ImageResource, QUrl(path), fitted)
        return fitted

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def _format_block(self, block: QTextBlock) -> None:
        cursor, look = QTextCursor(block), block.blockFormat()
        is_picture = "\N{OBJECT REPLACEMENT CHARACTER}" in block.text()
        if _is_code(block):
            look.setBackground(self.palette().window())
            look.setNonBreakableLines(False)
            look.setTopMargin(0)
            look.setBottomMargin(0 if _is_code(block.next()) else 12)
        elif look.headingLevel():
            look.setTopMargin(0 if look.headingLevel() == 1 else 22)
            look.setBottomMargin(8)
        elif not cursor.currentTable():
            look.setTopMargin(0)
            look.setBottomMargin(6 if block.textList() else 10)
        if not (is_picture or _is_code(block)):  # Spacing would put stripes in code's background.
            proportional = QTextBlockFormat.LineHeightTypes.ProportionalHeight
            look.setLineHeight(_LINE_HEIGHT_PERCENT, proportional.value)
        cursor.setBlockFormat(look)

    def _format_table(self, table: QTextTable) -> None:
        look = table.format()
        look.setBorderBrush(self.palette().mid())
        look.setBorderStyle(look.BorderStyle.BorderStyle_Solid)
        look.setCellPadding(5)
        look.setTopMargin(8)
        look.setBottomMargin(12)
        table.setFormat(look)


def _is_code(block: QTextBlock) -> bool:
    return block.isValid() and block.blockFormat().hasProperty(QTextFormat.Property.BlockCodeFence)
