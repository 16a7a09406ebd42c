"""Pages of a PDF as pictures."""

import io
import logging
import re
import unicodedata
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from slatewise.intake.grids import cell_text
from slatewise.intake.images import View, check_pixels, shrink
from slatewise.intake.typed import Typed, Word
from slatewise.records import InputError

# Type and thin rules change weight with the resolution that they are drawn at, so a tower always gets the same.
TOWER_DPI = 300
MAX_RENDERED_SIDE = 7200
POINTS_PER_INCH = 72
MOST_PICTURE = 0.5  # Of a page whose text is believed.
GRID = 10_000


class PdfFile:
    def __init__(self, file: BinaryIO, max_pixels: int) -> None:
        self._file, self._max_pixels = file, max_pixels
        try:
            self._pdf = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise InputError("is encrypted: save it without a password") from None
            raise
        self._pdf.init_forms()

    def __len__(self) -> int:
        return len(self._pdf)

    def size(self, index: int) -> tuple[float, float]:
        size: tuple[float, float] = self._pdf.get_page_size(index)
        return size

    def render(self, index: int, view: View) -> Image.Image:
        page = self._pdf[index]
        try:
            shown = [each for each in page.get_objects() if not _is_hidden_text(each)]
            for each in shown:
                if each.type == raw.FPDF_PAGEOBJ_IMAGE:
                    check_pixels(each.get_px_size(), self._max_pixels)
            scan = shown[0] if len(shown) == 1 and _fills(shown[0], page) else None
            if scan and (jpeg := self._plain_jpeg(index, page, scan)):
                # A viewer ignores the JPEG's own orientation tag, and obeys the page's.
                return shrink(jpeg, view, upright=False).rotate(-page.get_rotation(), expand=True)
            # A scan is drawn pixel for pixel: PDFium darkens what it resamples.
            side = max(scan.get_px_size()) if scan else max(page.get_size()) * TOWER_DPI / POINTS_PER_INCH
            side = min(side, MAX_RENDERED_SIDE if scan or view.squash else view.side)
            scale = (side - 1e-6) / max(page.get_size())  # Sizes are rounded up, so 3300.0000001 would be 3301.
            return shrink(page.render(scale=scale, rev_byteorder=True, prefer_bgrx=True).to_pil(), view)
        finally:
            page.close()

    def typed(self, index: int) -> Typed | None:
        """None for a page that may be a scan. A copier's OCR layer is invisible, or lies under the page's picture."""
        page = self._pdf[index]
        try:
            objects, (width, height) = list(page.get_objects()), page.get_size()
            pictures = (each.get_bounds() for each in objects if each.type == raw.FPDF_PAGEOBJ_IMAGE)
            covered = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures) / (width * height)
            if (
                covered > MOST_PICTURE
                or any(map(_is_hidden_text, objects))
                or any(e.level for e in objects if e.type == raw.FPDF_PAGEOBJ_IMAGE)
            ):
                return None
            return None if raw.FPDFPage_GetAnnotCount(page) > _links_on(page) else _typed(page)
        finally:
            page.close()

    def _plain_jpeg(self, index: int, page: Any, scan: Any) -> Image.Image | None:
        """The scan's JPEG, if the page shows just that: it decodes far faster than the page renders."""
        if scan.get_filters() != ["DCTDecode"] or raw.FPDFPage_GetAnnotCount(page):
            return None
        if raw.FPDFPageObj_HasTransparency(scan) or not self._is_plain(index):
            return None
        jpeg = Image.open(io.BytesIO(scan.get_data()), formats=["JPEG"])
        check_pixels(jpeg.size, self._max_pixels)
        return jpeg if jpeg.mode in ("L", "RGB") else None

    def _is_plain(self, index: int) -> bool:
        """PDFium does not say whether an image is masked, inverted or clipped, so the PDF's own objects are read."""
        try:
            page = self._structure.pages[index]
            operations = page.get_contents().operations
            if any(operator in (b"W", b"W*") for _, operator in operations):
                return False
            used = [operands[0] for operands, operator in operations if operator == b"Do"]
            image = page["/Resources"]["/XObject"][used[0]]
            self._structure.resolved_objects.clear()  # It would keep every page's JPEG.
            space = image["/ColorSpace"]
            family = space[0] if isinstance(space, list) else space
            plain = family in ("/DeviceGray", "/DeviceRGB", "/ICCBased")
            return plain and not {"/Decode", "/DecodeParms", "/Mask", "/SMask", "/OC"} & image.keys()
        except Exception:
            return False

    @cached_property
    def _structure(self) -> Any:
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)
        return pypdf.PdfReader(self._file)


def _links_on(page: Any) -> int:
    """Any other annotation may be a student's pen, or a field that they filled in."""
    count = 0
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        count += raw.FPDFAnnot_GetSubtype(annotation := raw.FPDFPage_GetAnnot(page, at)) == raw.FPDF_ANNOT_LINK
        raw.FPDFPage_CloseAnnot(annotation)
    return count


def _typed(page: Any) -> Typed | None:
    """None if it has no text, or has a font that does not say what its characters are."""
    source = page.get_textpage()
    text = "".join(chr(raw.FPDFText_GetUnicode(source, at)) for at in range(source.count_chars()))
    unmapped = any(raw.FPDFText_HasUnicodeMapError(source, at) == 1 for at in range(len(text)))
    if unmapped or not text.strip() or any(unicodedata.category(each) == "Co" for each in text):
        return None
    to_bitmap = pdfium.PdfPosConv(page, (0, 0, GRID, GRID, 0)).to_bitmap
    lines = []
    for line in re.finditer(r"[^\r\n]+", text):
        written, words = "", list[Word]()
        for word in re.finditer(r"\S+", line[0]):
            boxes = [source.get_charbox(line.start() + at) for at in range(*word.span())]
            corners = np.array([to_bitmap(*box[at : at + 2]) for box in boxes for at in (0, 2)]).clip(0, GRID) / GRID
            # PDFium counts in UTF-16, and marks a hyphen at a line's end with a control character.
            letters = cell_text(word[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
            written += " " * bool(written)
            words.append((len(written), len(written) + len(letters), (*corners.min(axis=0), *corners.max(axis=0))))
            written += letters
        lines += [(written, words)] if written else []
    return Typed(lines)


def _fills(page_object: Any, page: Any) -> bool:
    """Whether it is an upright image that covers the page, to within half a point."""
    if page_object.type != raw.FPDF_PAGEOBJ_IMAGE:
        return False
    a, b, c, d, x, y = page_object.get_matrix().get()
    corners = zip((x, y, x + a, y + d), page.get_bbox(), strict=True)
    return not (b or c) and all(abs(image - paper) <= 0.5 for image, paper in corners)


def _is_hidden_text(page_object: Any) -> bool:
    """A copier's OCR layer is drawn invisibly over its scan."""
    return bool(
        page_object.type == raw.FPDF_PAGEOBJ_TEXT
        and raw.FPDFTextObj_GetTextRenderMode(page_object) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    )
