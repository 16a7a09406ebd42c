"""Worksheets that are printed, filled in and scanned."""

from random import Random

import pypdfium2
from PIL import ImageDraw

from benchmarks.handwriting import DPI, copied, hand, write_in
from slatewise.workflows.worksheets import write_worksheets
from tests.support.files import ITEMS, write_csv


class Paper:
    """`roster` is in the order of printing: by class, then name."""

    def __init__(self, folder, roster, store, settings):
        self.drop, self.pdf, self._store, self._random = folder / "drop", folder / "sheets.pdf", store, Random(0)
        write_csv(self.drop / "items.csv", ITEMS)
        write_csv(self.drop / "roster.csv", [["student_id", "name", "class_id", "teacher_id"], *roster])
        (self.drop / "scans").mkdir()
        write_worksheets(self.drop, self.pdf, store, settings)
        pages = [
            each.render(scale=DPI / 72, grayscale=True).to_pil().copy()
            for each in pypdfium2.PdfDocument(self.pdf.read_bytes())
        ]
        self._blank = {row[0]: page for row, page in zip(roster, pages, strict=True)}

    def filled(self, student_id, *texts, torn=False):
        page, (sheet,) = self._blank[student_id].copy(), self._store.sheets.where(student_id=student_id)
        for text, (_, *box) in zip(texts, sheet.boxes, strict=False):
            write_in(page, box, text, hand(None, self._random), self._random)
        if torn:
            ImageDraw.Draw(page).rectangle((1240, 90, 1420, 300), 255)
        return page

    def scan(self, name, *pages):
        first, *rest = (copied(each, self._random) for each in pages)
        first.save(self.drop / "scans" / name, save_all=True, append_images=rest, resolution=DPI)
