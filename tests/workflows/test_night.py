from random import Random

import pyarrow.parquet as pq
import pytest

from kg_store import Store
from slatewise import InputError, Slatewise
from slatewise.demo.scans import printed_page, scribbled_page
from slatewise.intake.ocr import ScanReader
from slatewise.workflows.graph import import_graph
from slatewise.workflows.night import run_night
from tests.support.files import (
    ANSWERS,
    ITEMS,
    read_csv,
    read_output,
    read_summary,
    write_csv,
    write_drop,
    write_encrypted_pdf,
    write_pictures,
)

CORRECTED = [*ITEMS[:2], ["Q2", "What do roots do?", "They anchor the plant.", "plants;water"]]


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def night(drop, out, settings):
    def run(using=settings, **tables):
        run_night(write_drop(drop, **tables), out, using)
        return read_summary(out)

    return run


def columns(path, *names):
    return [tuple(row[name] for name in names) for row in read_csv(path)]


def test_a_night_and_its_rerun(night, out, settings, database_url):
    settings = settings.model_copy(update={"database_url": database_url})
    summary = night(settings)
    assert (summary["processed"], summary["concepts_added"]) == (4, ["states", "plants", "water"])
    assert columns(out / "results.csv", "student_id", "item_id", "status", "verdict") == [
        ("007", "Q1", "ok", "correct"),
        ("007", "Q2", "ok", "incorrect"),
        ("008", "Q1", "blank", ""),
        ("008", "Q2", "ok", "correct"),
    ]
    mastery = {(s, c): float(p) for s, c, p in columns(out / "mastery.csv", "student_id", "concept_id", "p_mastery")}
    assert mastery["007", "states"] > 0.6 > 0.4 > mastery["007", "plants"]
    assert ("008", "states") not in mastery

    before = read_output(out)
    summary = night(settings)
    assert (summary["processed"], summary["skipped"], summary["concepts_added"]) == (0, 4, [])
    assert read_output(out) == before


def test_a_corrected_reference_remarks_that_item_alone(night, out):
    night()
    before = read_csv(out / "results.csv")
    assert night(items=CORRECTED)["processed"] == 2
    after = read_csv(out / "results.csv")
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True, False]
    assert "anchor the plant" in after[3]["feedback"]
    assert set(columns(out / "mastery.csv", "evidence_count")) == {("1",)}


@pytest.mark.parametrize(("question", "remarked"), [("What do roots do?", 2), ("Something else?", 0)])
def test_earlier_nights_answers_are_remarked_if_the_question_is_the_same(night, settings, question, remarked):
    night()
    summary = night(items=[ITEMS[0], ["Q2", question, "They anchor it.", ""]], answers=ANSWERS[:1])
    assert (summary["earlier_answers_remarked"], len(summary["warnings"])) == (remarked, 0 if remarked else 1)
    with Store(settings.store_url) as store:
        assert sum("anchor" in answer.feedback for answer in store.answers(["007", "008"])) == remarked


def test_a_teachers_score_outranks_the_model_for_good(night, out):
    header = ["student_id", "item_id", "answer", "score", "max_score"]
    night(answers=[header, ["1", "Q2", "Roots take in water.", "1", "4"], ["2", "Q2", "", "4", "4"]])
    assert columns(out / "results.csv", "score", "verdict") == [("0.25", "partial"), ("1.0", "correct")]
    night(items=CORRECTED, answers=[header[:3], ["1", "Q2", "Roots take in water."]])
    assert columns(out / "results.csv", "score", "marked_by") == [("0.25", "teacher")]


def test_scans_are_read_once_and_bad_ones_cost_their_own_row(night, drop, out, monkeypatch):
    printed_page("Roots take in water.", Random(0)).save(drop / "print.jpg")
    printed_page("", Random(0)).save(drop / "blank.png")
    scribbled_page(Random(0)).save(drop / "scribble.pdf")
    (drop / "cut.jpg").write_bytes((drop / "print.jpg").read_bytes()[:5000])
    (drop / "empty.png").touch()
    write_encrypted_pdf(drop / "locked.pdf")
    names = ["print.jpg", "blank.png", "scribble.pdf", "locked.pdf", "empty.png", "absent.png", "cut.jpg"]
    answers = [["student_id", "item_id", "answer", "image"], *([name, "Q2", "", name] for name in names)]

    summary = night(answers=[*answers, ["9", "Q9", "what", ""]])
    assert (summary["inputs"], summary["processed"]) == (8, 3)
    assert columns(out / "results.csv", "status", "verdict") == [("ok", "correct"), ("blank", ""), ("review", "")]
    assert set(columns(out / "mastery.csv", "student_id")) == {("print.jpg",)}
    expected = [
        "locked.pdf is encrypted",
        "empty.png is empty",
        "absent.png is not in",
        "unknown item 'Q9'",
        "cut.jpg is corrupt",
    ]
    assert [r[: len(e)] for (r,), e in zip(columns(out / "rejected.csv", "reason"), expected, strict=True)] == expected

    monkeypatch.setattr(ScanReader, "read", lambda *_: pytest.fail("a scan was read again"))
    assert night(items=CORRECTED, answers=answers[:4])["processed"] == 3


def test_a_missing_column_stops_the_run_before_any_work(night, out, tmp_path):
    with pytest.raises(InputError, match=r"items\.csv has no column 'reference_answer'"):
        night(items=[row[:2] for row in ITEMS])
    assert not out.exists()
    assert not (tmp_path / "store.db").exists()


def test_concepts_are_found_by_identifier_or_name_and_an_item_with_none_is_its_own(night, out, settings, tmp_path):
    with Store(settings.store_url) as store:
        table = write_csv(tmp_path / "graph.csv", [["id", "title"], ["S.1", "States"], ["plants", ""]])
        import_graph(store, [table], settings)
    summary = night(items=[ITEMS[0], [*ITEMS[1][:3], "states;PLANTS"], [*ITEMS[2][:3], ""]])
    assert (summary["concepts_added"], summary["graph_version"]) == ([], 1)
    assert set(columns(out / "mastery.csv", "concept_id")) == {("S.1",), ("plants",), ("Q2",)}


def test_python_and_the_job_agree(night, drop, out, settings):
    write_pictures(drop, [1])
    texts = ["a dog", "the cat sat down", "no idea. none at all."]
    night(
        items=[["item_id", "question", "reference_answer", "image"], ["P", "What?", "A cat sits.", "1.png"]],
        answers=[ANSWERS[0], *([n, "P", text] for n, text in enumerate(texts))],
    )
    with Slatewise(**settings.model_dump()) as slatewise:
        alone = [
            slatewise.mark([t], question="What?", reference="A cat sits.", picture=drop / "1.png")[0] for t in texts
        ]
    rows = pq.read_table(out / "results.parquet").to_pylist()
    assert [(mark.score, mark.feedback) for mark in alone] == [(row["score"], row["feedback"]) for row in rows]
    assert rows[0]["model_version"].startswith("diagnosis-")


def test_users_text_stays_text(night, out):
    roster = [["student_id", "name", "class_id"], ["=1+1", "<b>Name</b>", "<i>"]]
    night(roster=roster, answers=[ANSWERS[0], ["=1+1", "Q1", "<script>alert(1)</script>"]])
    assert columns(out / "results.csv", "student_id") == [("'=1+1",)]
    assert pq.read_table(out / "results.parquet")["student_id"].to_pylist() == ["=1+1"]
    pages = "".join(path.read_text() for path in out.rglob("*.html"))
    assert "&lt;script&gt;alert" in pages
    assert not any(tag in pages for tag in ("<script", "<b>Name", "<i>"))


def test_the_report_drops_students_who_left_and_nothing_of_the_users(night, out):
    night()
    (out / "notes.txt").write_text("mine")
    night(answers=ANSWERS[:3])
    assert len(list((out / "report/students").iterdir())) == 1
    assert (out / "notes.txt").exists()
