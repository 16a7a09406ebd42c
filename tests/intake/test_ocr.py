from random import Random

import pytest
from PIL import Image, ImageDraw

from slatewise.config import Settings
from slatewise.demo.scans import printed_page, scribbled_page
from slatewise.intake.ocr import ScanReader, students_lines
from slatewise.intake.pages import Decoder
from slatewise.storage.files import find_file

QUESTION = "Why does a puddle disappear?"
TEXT = "The sun heats the water and it evaporates into the air above it."


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    decoder = Decoder(Settings())
    reader = ScanReader(decoder, threads=2)

    def reading(first, *rest):
        path = tmp_path_factory.mktemp("scan") / "scan.tif"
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
