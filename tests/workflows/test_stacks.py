import json
from dataclasses import asdict, replace
from functools import partial
from random import Random

import numpy as np
import pypdfium2
import pytest
import zxingcpp
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from benchmarks.handwriting import copied, photographed
from kg_store import Store
from slatewise.config import Settings
from slatewise.demo.scans import printed_page
from slatewise.intake import sheets
from slatewise.intake.drop import read_drop
from slatewise.intake.folder import Folder
from slatewise.intake.graded import read_graded
from slatewise.intake.pages import Decoder
from slatewise.records import Box
from slatewise.reports.results import findings_on_page
from slatewise.workflows.answering import Answering
from slatewise.workflows.assess import Assess, ReadScans
from slatewise.workflows.exports import Scope, export
from slatewise.workflows.mastery import Learner
from slatewise.workflows.night import run_night
from slatewise.workflows.privacy.erasure import erase_students
from slatewise.workflows.reporting import write_report
from slatewise.workflows.review import Review
from tests.support.files import picture, read_csv, read_output, read_summary, write_csv, write_drop
from tests.support.paper import Paper

ROSTER = [[f"s{n}", f"Name {n}", "4A" if n < 5 else "4B", "t1" if n < 5 else "t2"] for n in range(7)]
RIGHT = "It melts into water.", "Roots take in water."


@pytest.fixture
def store(settings):
    with Store(settings.store_url) as store:
        yield store


@pytest.fixture
def paper(tmp_path, store, settings):
    return Paper(tmp_path, ROSTER, store, settings)


@pytest.fixture
def review(store, settings):
    read, assess = ReadScans(settings, 2), Assess(settings, settings.hardware("cpu", 2))
    answering = Answering(
        store, Learner(store, settings), Decoder(settings), settings, lambda work: assess(read([work]))[0]
    )
    return Review(store, answering, settings)


def night(paper, settings, name="out"):
    run_night(paper.drop, out := paper.drop.parent / name, settings)
    read_summary(out)
    pages = [(row["page"], row["status"], row["student_id"]) for row in read_csv(out / "pages.csv")]
    return pages, {(row["student_id"], row["item_id"]): row for row in read_csv(out / "results.csv")}


@pytest.fixture(scope="module")
def one_sheet(tmp_path_factory):
    settings = Settings(home=(folder := tmp_path_factory.mktemp("sheet")))
    with Store(settings.store_url) as store:
        return Paper(folder, ROSTER[:1], store, settings).filled("s0", *RIGHT), store.sheets.where()[0]


@examples(max_examples=8)
@given(st.sampled_from([copied, photographed]), st.integers(0, 1000))
def test_a_sheet_is_found_however_it_was_scanned(one_sheet, spoil, seed):
    page, sheet = one_sheet
    found = [sheets.find_sheet(np.asarray(e.convert("RGB")), e.size) for e in (page, spoil(page, Random(seed)))]
    assert [each.code for each in found] == [sheet.code] * 2
    clean, spoilt = ([sheets.cut_box(each.picture, box[1:]) for box in sheet.boxes] for each in found)
    assert [each.doubt for each in spoilt] == ["", ""]
    assert sheets.is_same_writing(clean[0].picture, spoilt[0].picture)
    assert not sheets.is_same_writing(clean[0].picture, spoilt[1].picture)


def test_the_code_holds_no_name_and_writing_past_a_box_is_doubted(one_sheet):
    page, sheet = one_sheet
    assert [each.text for each in zxingcpp.read_barcodes(page, zxingcpp.BarcodeFormat.QRCode)] == [f"SW1{sheet.code}"]
    straight = Image.fromarray(sheets.find_sheet(np.asarray(page.convert("RGB")), page.size).picture)
    bottom = sheet.boxes[0][4] * sheets.SCALE
    ImageDraw.Draw(straight).line((300, bottom - 10, 330, bottom + 50), 0, 3)
    assert "outside" in sheets.cut_box(np.asarray(straight), sheet.boxes[0][1:]).doubt


def test_a_stack_is_matched_and_whatever_is_amiss_is_reported(paper, settings, store, tmp_path):
    first, fill = paper.filled("s0", *RIGHT), paper.filled
    stack = [first, fill("s1"), first, fill("s2", *RIGHT, torn=True), fill("s3", RIGHT[0]), fill("s3", "It is a copy.")]
    paper.scan("stack.pdf", *stack, Image.new("L", first.size, 255))
    pages, results = night(paper, settings)
    assert pages == [
        ("1", "matched", "s0"),
        ("2", "blank", "s1"),
        ("3", "duplicate", "s0"),
        ("4", "review", ""),
        ("5", "review", "s3"),
        ("6", "review", "s3"),
        ("7", "blank", ""),
        ("", "missing", "s2"),
        ("", "missing", "s4"),
    ]
    assert {key: row["status"] for key, row in results.items()} == {
        (student_id, item_id): status
        for student_id, status in (("s0", "ok"), ("s1", "blank"))
        for item_id in ("Q1", "Q2")
    }
    stored = next(each for each in store.answers(["s0"]) if each.item_id == "Q1")
    on_cut = {"box": asdict(Box(*stored.transcript_words[1][2:]))}
    box = findings_on_page(replace(stored, findings=[on_cut]))[0]["box"]
    scanned = pypdfium2.PdfDocument(paper.drop / "scans/stack.pdf")[0].render(scale=3, grayscale=True).to_pil()
    inside = np.asarray(scanned.crop([3 * box[side] for side in ("left", "top", "right", "bottom")]))
    assert (scanned.width, box["page"]) == (pytest.approx(3 * box["width"], abs=3), 1)
    assert (inside < 150).mean() > 0.04

    before = read_output(tmp_path / "out")
    assert run_night(paper.drop, tmp_path / "out", settings, runner=pytest.fail).processed == 0
    assert read_output(tmp_path / "out") == before
    paper.scan("later.pdf", first, fill("s1", *RIGHT))
    assert night(paper, settings)[0][:4] == [
        ("1", "duplicate", "s0"),
        ("2", "matched", "s1"),
        pages[0],
        ("2", "duplicate", "s1"),
    ]
    assert sorted((e.student_id, e.value > 0.5) for e in store.evidence(["s0", "s1"]) if e.item_id == "Q1") == [
        ("s0", True),
        ("s1", True),
    ]

    write_report(tmp_path / "t2", Scope(teacher_id="t2"), store, settings)
    write_report(tmp_path / "t1", Scope(teacher_id="t1"), store, settings)
    ours, theirs = (b"".join(read_output(tmp_path / each).values()) for each in ("t1", "t2"))
    assert [b"Name 0" in ours, b"Name 5" in ours, b"Name 0" in theirs, b"Name 5" in theirs] == [
        True,
        False,
        False,
        True,
    ]
    assert (b"melts" in theirs, b"JFIF" in theirs, b"JFIF" in ours) == (False, False, True)


def test_what_a_teacher_does_outlasts_any_night(paper, settings, store, review, tmp_path):
    paper.scan("stack.pdf", paper.filled("s0", "It melts into wafer.", RIGHT[1]), paper.filled("s2", *RIGHT, torn=True))
    printed_page(RIGHT[1], Random(0)).save(paper.drop / "own.png")
    table = [
        ["student_id", "item_id", "answer", "image", "score"],
        ["s5", "Q2", "", "own.png", ""],
        ["s6", "Q1", "No.", "", "0%"],
    ]
    write_csv(paper.drop / "answers.csv", table)
    _, results = night(paper, settings)

    def key(*which):
        return (*which, results[which]["attempt"])

    assert review.correct(key("s0", "Q1"), transcript=RIGHT[0]).verdict == "correct"
    review.correct(key("s0", "Q2"), score=0.5, feedback="=Say what for.")
    review.correct(key("s6", "Q1"), score=1)
    assert len(review.reassign(key("s0", "Q1"), "s1")) == 2
    (moved,) = review.reassign(key("s5", "Q2"), "s3")
    review.reassign(moved.key, "s4")
    (waiting,) = store.pages.where(status="review")
    review.assign(waiting, "s2", code=store.sheets.where(student_id="s2")[0].code)

    items = (paper.drop / "items.csv").read_text()
    for changed in (items, items.replace("plants;water", "plants")):
        (paper.drop / "items.csv").write_text(changed)
        pages, results = night(paper, settings)
        assert results.keys() == {("s1", "Q1"), ("s1", "Q2"), ("s2", "Q1"), ("s2", "Q2"), ("s4", "Q2"), ("s6", "Q1")}
        assert results["s1", "Q1"]["transcript"] == RIGHT[0]
        assert [results["s1", "Q2"][name] for name in ("score", "feedback")] == ["0.5", "'=Say what for."]
        assert results["s6", "Q1"]["score"] == "1.0"
        assert {row["student_id"] for row in read_csv(tmp_path / "out/mastery.csv")} == {"s1", "s2", "s4", "s6"}
        assert pages[:3] == [("1", "matched", "s1"), ("2", "matched", "s2"), ("", "missing", "s0")]

    export("training", tmp_path / "corrected", Scope(), store, settings)

    graded = read_graded(Folder(str(tmp_path / "corrected"), settings), "open")
    assert {(each.response.text, each.score, each.feedback) for each in graded} == {
        (results["s1", "Q2"]["transcript"], 0.5, "=Say what for."),
        ("No.", 1, ""),
    }
    line = json.loads((tmp_path / "corrected/transcripts.jsonl").read_text())
    assert (line["text"], "wafer" in line["misread"], (tmp_path / "corrected" / line["images"][0]).exists()) == (
        RIGHT[0],
        True,
        True,
    )


def test_other_scans_match_by_manifest_or_by_their_whole_name(tmp_path, settings):
    roster = [["student_id", "name", "class_id"], *([each, "", "4A"] for each in ("007", "a_b", "8"))]
    drop = write_drop(tmp_path / "drop", answers=[["student_id", "item_id", "answer"]], roster=roster)
    (drop / "scans/8").mkdir(parents=True)
    for seed, name in enumerate(["007_Q1", "q2-A_B", "8/Q1", "IMG_Q1", "007_Q1_copy", "007"]):
        picture(seed).save(drop / f"scans/{name}.png")
    picture(7).save(drop / "scans/all.pdf", save_all=True, append_images=[picture(8), picture(9), picture(10)])
    manifest = [
        ["File", "Pages", "Student ID", "Item ID"],
        ["all.pdf", "2-3", "8", "Q2"],
        ["all.pdf", "9", "007", "Q2"],
    ]
    write_csv(drop / "scans/manifest.csv", manifest, delimiter=";")
    read = read_drop(str(drop), settings)
    assert sorted(each.key[:2] for each in read.answers) == [("007", "Q1"), ("8", "Q1"), ("8", "Q2"), ("a_b", "Q2")]
    left = {each.name[6:]: each.pages for each in read.stacks}
    assert left == {"IMG_Q1.png": [1], "007_Q1_copy.png": [1], "007.png": [1], "all.pdf": [1, 4]}
    assert [each.source for each in read.rejected] == ["scans/manifest.csv row 3"]
    (part,) = (each for each in read.answers if each.origin)
    page = partial(Decoder(settings).page, view=sheets.VIEW)
    assert (page(part.scan, 2) == page(read.stacks[-1].document, 3)).all()


def test_students_who_move_or_leave_keep_their_history(tmp_path, settings, store):
    header = ["student_id", "name", "class_id"]
    run_night(
        write_drop(tmp_path / "a", roster=[header, ["007", "A", "4A"], ["008", "B", "4A"]]), tmp_path / "out", settings
    )
    before = sorted(store.evidence(["007", "008"]), key=repr)
    later = write_drop(
        tmp_path / "b",
        answers=[["student_id", "item_id", "answer"]],
        roster=[header, ["007", "A", "4B"], ["009", "C", "4A"]],
    )
    run_night(later, tmp_path / "out", settings)
    assert [each.class_ids for each in store.students(["007", "008", "009"])] == [("4B",), (), ("4A",)]
    assert sorted(store.evidence(["007", "008"]), key=repr) == before != []


def test_a_moved_page_stays_moved_when_rescanned_and_is_erased_with_its_real_writer(paper, settings, store, review):
    page = paper.filled("s0", "It turns into gorillas.")
    paper.scan("2025-03-12 class.pdf", page, paper.filled("s2", *RIGHT, torn=True))
    _, results = night(paper, settings, "monday")
    review.reassign(("s0", "Q1", results["s0", "Q1"]["attempt"]), "12")
    paper.scan("again.pdf", page)
    pages, results = night(paper, settings, "tuesday")
    assert {student_id for student_id, _ in results} == {"12"}
    assert pages[2:4] == [("1", "duplicate", "12"), ("", "missing", "s0")]
    erase_students(["12"], store, settings)
    night(paper, settings, "tuesday")
    outputs = (read_output(paper.drop.parent / each).values() for each in ("monday", "tuesday"))
    assert not any(b"gorillas" in data for each in outputs for data in each)
    assert (list(store.answers(store.student_ids())), len(store.pages.where(status="review"))) == ([], 1)


def test_no_page_counts_twice_or_overwrites_another_childs(paper, settings, store, review):
    printed_page(RIGHT[1], Random(0)).save(paper.drop / "scans/IMG_1.png")
    paper.scan("a.pdf", paper.filled("s0", "This is a copy of it."))
    night(paper, settings)
    (paper.drop / "scans/IMG_1.png").rename(paper.drop / "scans/s1_Q2.png")
    paper.scan("b.pdf", paper.filled("s0", *RIGHT))
    night(paper, settings)
    (own,) = store.pages.where(status="review")
    review.assign(own, "s0")
    (displaced,) = store.pages.where(status="review")
    review.assign(displaced, "s3")
    _, results = night(paper, settings)
    assert ["melts" in results["s0", "Q1"]["transcript"], "copy" in results["s3", "Q1"]["transcript"]] == [True, True]
    assert len(list(store.answers(["s1"]))) == 1
