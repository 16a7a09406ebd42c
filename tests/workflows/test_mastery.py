import random
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from xml.etree import ElementTree

import pytest

from benchmarks.responses import write_answers
from kg_store import ConceptGraph
from slatewise import InputError, Slatewise
from slatewise.intake.folder import Folder
from slatewise.intake.marks import read_marks
from slatewise.models.learner.history import History
from slatewise.reports.spreadsheets import to_csv
from slatewise.workflows.mastery import EVIDENCE_HEADER, evidence_rows
from tests.support.files import read_csv, write_csv, write_drop, write_pictures

START = datetime(2026, 9, 1, tzinfo=UTC)
GRAPH = [
    ["concept_id", "name", "prerequisites"],
    ["add", "<b>Adding", ""],
    ["times", "Times", "add"],
    ["art", "Art", ""],
]


@pytest.fixture
def slatewise(settings, tmp_path):
    with Slatewise(**settings.model_dump()) as slatewise:
        slatewise.import_graph(write_csv(tmp_path / "graph.csv", GRAPH))
        yield slatewise


def estimates(slatewise, student_id):
    return [replace(each, student_id="", evidence=()) for each in slatewise.mastery(student_id)]


@pytest.mark.parametrize("is_dated", [True, False])
def test_mastery_is_the_same_however_evidence_arrives(settings, database_url, tmp_path, is_dated):
    chance = random.Random(0)
    rows = [(f"Q{n}", chance.random(), START + timedelta(days=n // 3) if is_dated else None) for n in range(12)]
    items = [["item_id", "question", "reference_answer", "concepts"], *([e[0], "?", "!", "add"] for e in rows)]
    table = [
        ["student_id", "item_id", "score", "max_score", "answered_at"],
        *(["at once", i, s, 1, t] for i, s, t in rows),
    ]
    with Slatewise(**settings.model_dump() | {"database_url": database_url}) as slatewise:
        slatewise.run(write_drop(tmp_path / "drop", items, table), tmp_path / "out")
        for student_id, order in {"one by one": rows, "shuffled and twice": chance.sample(rows * 2, 24)}.items():
            for item_id, score, time in order:
                slatewise.record(student_id, item_id, score, answered_at=time)
            assert estimates(slatewise, student_id) == estimates(slatewise, "at once")
        (found,) = slatewise.mastery("at once")
    (row,) = read_csv(tmp_path / "out/mastery.csv")
    assert (float(row["p_mastery"]), row["evidence_count"]) == (round(found.p_mastery, 4), "12")


def test_eight_processes_writing_together_lose_nothing(database_url, tmp_path):
    """Each also writes one answer that all the others write, and an item that they all create."""
    script = """if True:
        import sys, slatewise
        with slatewise.Slatewise(database_url=sys.argv[1]) as each:
            for n in range(15):
                each.record("ab"[n % 2], "Q", n % 3 / 2, concepts=["c"], attempt=f"{sys.argv[2]} {n}")
                each.record("a", f"shared {n}", 1, concepts=["c"])
    """
    processes = [subprocess.Popen([sys.executable, "-c", script, database_url, str(n)]) for n in range(8)]
    assert [each.wait() for each in processes] == [0] * 8
    with Slatewise(home=tmp_path, database_url=database_url) as slatewise:
        assert [slatewise.mastery(each)[0].evidence_count for each in "ab"] == [8 * 8 + 15, 8 * 7]


def test_as_of_leaves_out_later_evidence(slatewise):
    for day, score in ((0, 0), (5, 1)):
        slatewise.record("007", "Q", score, concepts=["add"], answered_at=START + timedelta(days=day, hours=23))
    found = [slatewise.mastery("007", as_of=date(2026, *day)) for day in ((8, 31), (9, 1), (9, 6))]
    assert [[each.evidence_count for each in day] for day in found] == [[], [1], [2]]
    with pytest.raises(InputError, match="no student"):
        slatewise.mastery("7")
    with pytest.raises(InputError, match="from 0 to 1"):
        slatewise.record("007", "Q", 2)


def test_a_night_recommends_and_groups(slatewise, tmp_path):
    items = [["item_id", "question", "reference_answer", "concepts", "image"]]
    items += [[f"A{n}", f"Sum {n}?", "!", "add", f"{n}.png"] for n in range(5)] + [["T", "Product?", "!", "times", ""]]
    marks = {"A0": 0, "A1": 0, "A2": 0.2, "A3": 1, "T": 0}
    answers = [["student_id", "item_id", "score", "max_score"], *([s, i, v, 1] for s in "12" for i, v in marks.items())]
    answers += [["3", f"A{n}", 1, 1] for n in range(4)]
    drop = write_pictures(write_drop(tmp_path / "drop", items, answers), range(5))
    slatewise.embed(write_pictures(tmp_path / "book", range(10, 30)), tmp_path / "corpus")
    slatewise.run(drop, tmp_path / "out", figures=tmp_path / "corpus")

    (gap,) = slatewise.recommend("1", figures=tmp_path / "corpus")
    assert (gap.action, gap.concept_id) == ("practise", "add")
    assert "before other gaps: Times" in gap.reason
    assert gap.items[0].name == "A4"
    assert "A3" not in [each.name for each in gap.items]
    assert "Of 25 figures" in gap.figures[0].reason
    rows = read_csv(tmp_path / "out/recommendations.csv")
    assert [(e["student_id"], e["action"], e["concept_id"]) for e in rows] == [
        ("1", "practise", "add"),
        ("2", "practise", "add"),
        ("3", "start", "times"),
    ]
    assert [rows[0][name].split(";") for name in ("items", "figures")] == [
        [e.name for e in found] for found in (gap.items, gap.figures)
    ]
    (page,) = (tmp_path / "out/report/classes").iterdir()
    assert page.read_text().partition("share a gap")[2].partition("</table>")[0].count("#next") == 2
    assert (
        max(each.read_text().count("The suggested figure") for each in (tmp_path / "out/report/students").iterdir())
        == 2
    )

    picture = ElementTree.fromstring(slatewise.draw("times", ["3"]))
    boxes = {each.findtext("{*}title"): each.get("class") for each in picture.iterfind("{*}g[{*}title]")}
    assert boxes == {"<b>Adding": "b5", "Times": "none centre"}


def test_a_promoted_learner_supplies_mastery(slatewise, tmp_path):
    rows = [[student, item, int(student * item % 7 > 0), "main-idea"] for student in range(60) for item in range(1, 7)]
    write_csv(tmp_path / "data/answers.csv", [["student_id", "item_id", "score", "concepts"], *rows])
    slatewise.record("007", "P1", 1, concepts=["main-idea"])
    before = slatewise.mastery("007")
    trained = slatewise.train("learner", tmp_path / "data")
    assert trained.scores["score"] > trained.scores_before["score"]
    assert list(slatewise.evaluate("learner", tmp_path / "data")) == ["item mean", "pretrained", trained.bundle_id]
    with Slatewise(**slatewise.settings.model_dump()) as elsewhere:
        elsewhere.promote(trained.bundle_id)
    assert slatewise.mastery("007")[0].p_mastery != before[0].p_mastery
    slatewise.rollback("learner")
    assert slatewise.mastery("007") == before


def test_recorded_concepts_are_for_that_answer_alone(slatewise, tmp_path):
    drop = write_drop(tmp_path / "drop")
    slatewise.record("a", "Q1", 1, concepts=["add"], attempt=1, answered_at=date(2026, 9, 1))
    slatewise.record("b", "Q1", 1)
    slatewise.run(drop, tmp_path / "out")
    slatewise.record("c", "Q1", 1, concepts=["art"])
    slatewise.record("d", "Q1", 1)
    assert slatewise.run(drop, tmp_path / "out").warnings == []
    assert [slatewise.mastery(each)[0].concept_id for each in "abcd"] == ["add", "Q1", "art", "states"]


@pytest.mark.parametrize("time", ["", "2026-09-20"])
def test_a_row_for_each_concept_is_one_answer_and_a_retry_is_another(settings, tmp_path, time):
    rows = [["s", "Q", score, concept, time] for score in (0, 0, 1) for concept in "ab"]
    write_csv(tmp_path / "d/answers.csv", [["student_id", "item_id", "score", "concepts", "answered_at"], *rows])
    (marks,) = read_marks(Folder(str(tmp_path / "d"), settings), ConceptGraph(), settings).values()
    history = History(marks, ConceptGraph())
    assert (history.score.tolist(), history.pair_answer.tolist()) == ([0, 0, 1], [0, 0, 1, 1, 2, 2])


def test_exported_evidence_trains_and_bad_rows_are_named(slatewise, tmp_path):
    for n in range(60):
        slatewise.record(str(n // 2), "Q", n % 3 / 2, concepts=["add", "art"], attempt=str(n % 2))
    (data := tmp_path / "data").mkdir()
    (data / "answers.csv").write_bytes(to_csv(EVIDENCE_HEADER, evidence_rows(slatewise.store)))
    assert sum(slatewise.train("learner", data).bundle.card.data["examples"].values()) == 60
    rows = [
        ["user_id", "problem_id", "correct", "split"],
        ["1", "Q", "3", ""],
        ["", "Q", "1", ""],
        ["2", "Q", "1", ""],
        ["2", "Q", "1", "test"],
    ]
    with pytest.raises(InputError, match=r"(?s)row 2: score 3.*row 3: student_id is empty.*row 5: .* train split"):
        slatewise.train("learner", write_csv(data / "answers.csv", rows).parent)


@pytest.mark.integration
def test_next_answers_of_unseen_assistments_students(slatewise, evaluation_data, tmp_path):
    data = write_answers(evaluation_data / "kt_assist2009", tmp_path / "data")
    bundle_id = slatewise.train("learner", data).bundle_id
    scores = slatewise.evaluate("learner", data)[bundle_id]
    assert scores["auc"] >= 0.77
    assert max(scores["calibration_error"], scores["mastery_calibration_error"]) < 0.03
