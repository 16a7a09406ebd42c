"""Worksheets to print: each item with a box for its answer, under corner marks and a QR code."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import font_roboto
import numpy as np
import zxingcpp
from numpy.typing import NDArray
from PIL import Image
from reportlab.lib.pagesizes import A4, LETTER
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.pdfgen.canvas import Canvas

from kg_store import Sheet
from slatewise.intake import sheets
from slatewise.intake.sheets import HEIGHT, MARK, WIDTH
from slatewise.records import InputError, Item, fingerprint

Paper = Literal["letter", "a4"]

SIZE, LEADING = 12, 16
LEFT, RIGHT, TOP, BOTTOM = 16, WIDTH - 16, 84, HEIGHT - MARK - 18
GAP = sheets.CLEAR + 5
PICTURE = 260, 150
LINE, CHARACTERS_A_LINE, MOST_LINES = 30, 40, 12  # Of a child's handwriting.


@dataclass(frozen=True)
class Block:
    item_id: str
    top: float
    lines: list[str]
    picture: Image.Image | None
    picture_size: tuple[float, float]
    box: tuple[float, float, float, float]


class Worksheet:
    """The same pages for every student. `font` is a TrueType file."""

    def __init__(self, items: Iterable[Item], pictures: Mapping[str, Image.Image], font: str | None = None) -> None:
        self._font = fingerprint(font := font or font_roboto.font_files["Roboto"])
        try:
            pdfmetrics.registerFont(loaded := TTFont(self._font, font))
        except TTFError:
            raise InputError(f"{font} is not a TrueType font") from None
        self._glyphs = loaded.face.charToGlyph
        self.pages: list[list[Block]] = [[]]
        for number, item in enumerate(items, 1):
            if missing := self.lacks(item.question):
                raise InputError(f"the font has no {missing[0]!r}, which item {item.item_id!r} uses: give --font")
            top = self.pages[-1][-1].box[3] + GAP + 4 if self.pages[-1] else TOP
            block = self._block(number, item, pictures.get(item.item_id), top)
            if block.box[3] > BOTTOM:
                self.pages.append([])
                block = self._block(number, item, block.picture, TOP)
            if block.box[3] > BOTTOM:
                raise InputError(f"item {item.item_id!r} is too long for a page")
            self.pages[-1].append(block)

    def lacks(self, text: str) -> list[str]:
        return [each for each in text if not each.isspace() and ord(each) not in self._glyphs]

    def pdf(self, copies: Iterable[tuple[Sheet, str]], paper: Paper, duplex: bool) -> bytes:
        """Each page of each student, with the words that say whose it is."""
        size, buffer = A4 if paper == "a4" else LETTER, io.BytesIO()
        canvas = Canvas(buffer, size)
        canvas.setTitle("Worksheets")
        for number, blocks in enumerate(self.pages, 1):
            canvas.beginForm(f"page{number}", -MARK, -MARK, WIDTH + MARK, HEIGHT + MARK)
            self._draw_page(canvas, blocks, number)
            canvas.endForm()
        for sheet, whose in copies:
            canvas.translate((size[0] - WIDTH) / 2, (size[1] - HEIGHT) / 2)
            canvas.doForm(f"page{sheet.page}")
            for words, height, down in ((whose, 16, 20), (sheet.title, 11, 42)):
                room = (sheets.QR[0] - MARK - 32) / max(1, pdfmetrics.stringWidth(words, self._font, height))
                canvas.setFont(self._font, height * min(1, room))
                canvas.drawString(MARK + 16, HEIGHT - down, words)
            code = zxingcpp.create_barcode(sheets.CODE_PREFIX + sheet.code, zxingcpp.BarcodeFormat.QRCode, ec_level="H")
            _draw_cells(canvas, np.array(code.to_image(add_quiet_zones=False)), sheets.QR, sheets.QR_SIDE)
            canvas.showPage()
            if duplex and sheet.page == len(self.pages) and sheet.page % 2:
                canvas.showPage()
        canvas.save()
        return buffer.getvalue()

    def _block(self, number: int, item: Item, picture: Image.Image | None, top: float) -> Block:
        lines = simpleSplit(f"{number}. {item.question}", self._font, SIZE, RIGHT - LEFT)
        scale = min(PICTURE[0] / picture.width, PICTURE[1] / picture.height) if picture else 0
        shown = (picture.width * scale, picture.height * scale) if picture else (0, 0)
        box_top = top + LEADING * len(lines) + (shown[1] + 6) * bool(picture) + GAP
        wanted = min(MOST_LINES, 2 + max(map(len, item.references)) // CHARACTERS_A_LINE)
        return Block(item.item_id, top, lines, picture, shown, (LEFT, box_top, RIGHT, box_top + LINE * wanted + 10))

    def _draw_page(self, canvas: Canvas, blocks: Sequence[Block], number: int) -> None:
        for mark, place in sheets.MARKS.items():
            _draw_cells(canvas, cv2.aruco.generateImageMarker(sheets.DICTIONARY, mark, 6), place, MARK)
        canvas.setFont(self._font, 9)
        advice = f"Write inside the boxes. Use only the sheet with your own name. Page {number} of {len(self.pages)}"
        canvas.drawCentredString(WIDTH / 2, 10, advice)
        canvas.setFont(self._font, SIZE)
        for block in blocks:
            for row, line in enumerate(block.lines):
                canvas.drawString(LEFT, HEIGHT - block.top - LEADING * row - SIZE, line)
            left, top, right, bottom = block.box
            if block.picture:
                canvas.drawImage(ImageReader(block.picture), LEFT, HEIGHT - top + GAP, *block.picture_size)
            canvas.rect(left, HEIGHT - bottom, right - left, bottom - top)


def _draw_cells(canvas: Canvas, cells: NDArray[np.generic], place: tuple[int, int], side: int) -> None:
    """Black where a cell is 0. One path, so that no seam shows between cells."""
    path, size = canvas.beginPath(), side / len(cells)
    for row, column in np.argwhere(cells == 0).tolist():
        path.rect(place[0] + column * size, HEIGHT - place[1] - (row + 1) * size, size, size)
    canvas.drawPath(path, stroke=0, fill=1)
