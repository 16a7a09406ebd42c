"""A Word file as one page: its text, and a plain drawing of that for a teacher to see."""

import textwrap
import zipfile
from typing import BinaryIO

import docx
import font_roboto
from docx.oxml.ns import qn
from PIL import Image, ImageDraw, ImageFont

from slatewise.intake.images import View, shrink
from slatewise.intake.typed import Typed
from slatewise.records import InputError, TooLargeError

MAX_UNPACKED_BYTES = 256 << 20
SIZE = 850, 1100


class WordFile:
    def __init__(self, file: BinaryIO) -> None:
        entries = zipfile.ZipFile(file).infolist()
        if not any(each.filename.startswith("word/") for each in entries):
            raise InputError("is an archive or an office file, and not an image, a PDF or a Word file")
        if sum(each.file_size for each in entries) > MAX_UNPACKED_BYTES:
            raise TooLargeError(f"is too large: it unpacks to over {MAX_UNPACKED_BYTES >> 20} MB")
        body = docx.Document(file).element.body
        # Runs, and not paragraphs' own text, which leaves out tracked insertions and form fields.
        paragraphs = (
            "".join(run.text for run in each.xpath(".//w:r[not(ancestor::w:moveFrom)]"))
            for each in body.iter(qn("w:p"))
        )
        self._text = "\n".join(filter(None, map(str.strip, paragraphs)))
        self._has_more = bool(body.xpath(".//w:drawing | .//w:pict | .//w:object | .//m:oMath"))

    def __len__(self) -> int:
        return 1

    def size(self, index: int) -> tuple[int, int]:
        return SIZE

    def typed(self, index: int) -> Typed:
        doubt = "The Word file has a picture or an equation, which was not read. Open the file itself."
        return Typed([(line, []) for line in self._text.splitlines()], doubt * self._has_more, is_whole=True)

    def render(self, index: int, view: View) -> Image.Image:
        page = Image.new("L", SIZE, 255)
        lines = [part for line in self._text[:4000].splitlines() for part in textwrap.wrap(line, 80)]
        ImageDraw.Draw(page).text(
            (50, 50), "\n".join(lines), 0, ImageFont.truetype(font_roboto.font_files["Roboto"], 19), spacing=8
        )
        return shrink(page, view)
