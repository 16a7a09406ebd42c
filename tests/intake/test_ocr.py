from pathlib import Path
from random import Random

import docx
import numpy as np
import pytest
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from slatewise.config import Settings
from slatewise.demo.scans import printed_page, scribbled_page
from slatewise.intake.lines import TRUSTED_CONFIDENCE, Line, second_opinion
from slatewise.intake.ocr import ScanReader, students_lines
from slatewise.intake.pages import Decoder
from slatewise.storage.files import find_file

QUESTION = "Why does a puddle disappear?"
TEXT = "The sun heats the water and it evaporates into the air above it."


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    decoder = Decoder(Settings())
    reader = ScanReader(
        decoder, threads=2, handwriting=lambda lines: [("Fluent words that are not there.", 0.99)] * len(lines)
    )

    def reading(first, *rest):
        path = first if isinstance(first, Path) else tmp_path_factory.mktemp("scan") / "scan.tif"
        if path is not first:
            first.save(path, append_images=rest)
        return reader.read(decoder.open(find_file(str(path))), QUESTION)

    yield reading
    decoder.close()


@pytest.mark.parametrize("turns", range(4))
def test_print_is_read_whichever_way_up(read, turns):
    reading = read(printed_page(TEXT, Random(0)).rotate(90 * turns, expand=True))
    assert (reading.text, reading.doubt) == (TEXT, "")


def test_every_page_is_read(read):
    assert (
        read(printed_page("It gets hot.", Random(0)), printed_page("It dries.", Random(1))).text
        == "It gets hot. It dries."
    )


@pytest.mark.parametrize("text", ["", f"1. {QUESTION}"])
def test_ruled_paper_and_the_printed_question_are_no_answer(read, text):
    reading = read(printed_page(text, Random(0)))
    assert (reading.text, reading.doubt) == ("", "")


def test_scribble_is_doubted(read):
    assert read(scribbled_page(Random(0))).doubt


@pytest.mark.parametrize("text", ["", "See my drawing."])
def test_a_faint_drawing_is_doubted_and_never_blank(read, text):
    page = printed_page(text, Random(0))
    ImageDraw.Draw(page).polygon([(300, 700), (900, 720), (600, 330)], outline=185, width=3)
    assert read(page).doubt


def test_a_black_page_is_not_blank(read):
    assert read(Image.new("L", (600, 800), 5)).doubt


def test_an_answer_made_of_the_questions_words_stays():
    lines = ["Name: Student 1", "Is it the cat", "or the dog?", "the dog"]
    assert students_lines(lines, "Is it the cat or the dog?") == [3]


def test_a_typed_pdf_gives_its_own_text_and_places(read, tmp_path):
    canvas = Canvas(str(path := tmp_path / "typed.pdf"), (400, 300))
    canvas.drawString(100, 200, "Il1 O0 rn m: 5 > 3")
    canvas.save()
    reading = read(path)
    assert (reading.text, reading.doubt) == ("Il1 O0 rn m: 5 > 3", "")
    box = reading.words[0].box
    assert (box.left, box.bottom, box.width) == pytest.approx((101, 100, 400), abs=2)


@pytest.mark.parametrize("mode", [3, 0], ids=["invisible", "under the picture"])
def test_a_copiers_own_text_layer_is_not_believed(read, tmp_path, mode):
    canvas = Canvas(str(path := tmp_path / "copied.pdf"), (612, 396))
    canvas.drawString(50, 300, "Tne 5un garbled", mode=mode)
    canvas.drawImage(ImageReader(printed_page("It gets hot.", Random(0))), 0, 0, 612, 396)
    canvas.save()
    assert read(path).text == "It gets hot."


def test_a_typed_question_with_pen_strokes_beside_it_is_not_blank(read, tmp_path):
    canvas = Canvas(str(path := tmp_path / "tablet.pdf"), (400, 300))
    canvas.drawString(50, 250, QUESTION)
    canvas.bezier(60, 100, 100, 220, 150, 20, 200, 160)
    canvas.save()
    assert read(path).doubt


def test_a_word_file_is_read_and_its_pictures_are_not_passed_over(read, tmp_path):
    document = docx.Document()
    document.add_paragraph(QUESTION)
    document.add_table(1, 1).cell(0, 0).text = "It évaporates."
    document.save(tmp_path / "a.docx")
    assert (read(tmp_path / "a.docx").text, read(tmp_path / "a.docx").doubt) == ("It évaporates.", "")
    printed_page(TEXT, Random(0)).save(tmp_path / "photo.png")
    document.add_picture(str(tmp_path / "photo.png"))
    document.save(tmp_path / "b.docx")
    assert "picture" in read(tmp_path / "b.docx").doubt


@pytest.mark.parametrize(
    ("first", "second", "sureness", "text", "is_trusted"),
    [
        ("Tt qot hiqh today", "It got high today", 0.97, "It got high today", True),
        ("It got high today", "It got high, today", 0.2, "It got high today", True),
        ("wm ee lleel", "The United States", 0.99, "The United States", False),
        ("It is 17 meters long", "It is 12 meters long", 0.99, "It is 12 meters long", False),
        ("", "", 0.0, "", False),
    ],
)
def test_a_line_is_trusted_only_where_both_models_agree(first, second, sureness, text, is_trusted):
    line = second_opinion(Line(first, 0.8, np.float32([(0, 0), (99, 0), (99, 9), (0, 9)])), second, sureness)
    assert (line.text, line.confidence >= TRUSTED_CONFIDENCE) == (text, is_trusted)
