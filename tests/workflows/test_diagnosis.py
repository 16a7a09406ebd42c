"""On tiny random towers, so only what rules and plumbing decide is asserted."""

import json

import pyarrow.parquet as pq
import pytest
from PIL import Image

from slatewise import InputError, Slatewise
from slatewise.models.diagnosis.abilities import DEFAULT
from slatewise.models.towers.detector import RegionTower
from tests.support.files import picture, read_csv, write_csv, write_drop, write_pictures

REFERENCE = "Two red balls are under the table."
ITEMS = [["item_id", "question", "reference_answer", "image"], ["P", "What do you see?", REFERENCE, "1.png"]]
ANSWERS = [
    ["student_id", "item_id", "answer"],
    ["a", "P", REFERENCE],
    ["b", "P", "Two <b>red</b> bals are  ON the table."],
    ["c", "P", "Two red balls are on the table"],
    ["d", "P", ""],
]


@pytest.fixture
def slatewise(settings):
    with Slatewise(**settings.model_dump()) as slatewise:
        yield slatewise


@pytest.fixture
def drop(tmp_path):
    return write_drop(write_pictures(tmp_path / "drop", [1]), ITEMS, ANSWERS)


def issues(mark):
    return [each for each in mark.findings if each.kind != "covered"]


def test_a_misreading_from_the_drop_to_the_report(slatewise, drop, tmp_path, monkeypatch):
    monkeypatch.setattr("slatewise.models.judging.REVIEW_MARGIN", 0)
    slatewise.run(drop, out := tmp_path / "out")
    right, wrong, _, blank = pq.read_table(out / "results.parquet").to_pylist()
    (finding,) = wrong["findings"]
    assert (finding["kind"], finding["point"], finding["quote"]) == ("wrong_position", "under", "ON")
    assert ANSWERS[2][2][finding["start"] : finding["end"]] == "ON"
    assert (finding["region"]["width"], finding["region"]["height"]) == (120, 160)
    assert (right["verdict"], wrong["verdict"] == "correct", blank["supported"]) == ("correct", False, None)
    assert min(wrong["abilities"], key=wrong["abilities"].get) == "relations"

    chances = {(row["student_id"], row["ability"]): float(row["p_mastery"]) for row in read_csv(out / "abilities.csv")}
    assert {student for student, _ in chances} == {"a", "b", "c"}
    assert chances["b", "relations"] < chances["b", "detail"] < chances["a", "detail"]
    assert [round(each.p_mastery, 4) for each in slatewise.abilities("b")][2] == chances["b", "relations"]
    assert {row["concept_id"] for row in read_csv(out / "mastery.csv")} == {"P"}

    students = "".join(path.read_text() for path in (out / "report/students").iterdir())
    assert "&lt;/b&gt; bals are  <mark>ON</mark>" in students
    assert "<td>2</td><td>P</td>" in next((out / "report/classes").iterdir()).read_text()


def test_a_picture_is_read_once_and_boxes_are_in_its_upright_pixels(slatewise, settings, tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture(1, (300, 100)).save(tmp_path / "turned.jpg", exif=exif)
    asked = {"question": "What?", "reference": REFERENCE, "picture": tmp_path / "turned.jpg"}
    (mark,) = slatewise.mark(["Five red balls are under the table."], **asked)
    box = issues(mark)[0].region
    assert 0 <= box.left < box.right <= box.width == 100
    assert 0 <= box.top < box.bottom <= box.height == 300
    monkeypatch.setattr(RegionTower, "__call__", lambda *_: pytest.fail("the picture was read again"))
    with Slatewise(**settings.model_dump()) as another:
        assert another.mark(["Five red balls are under the table.", "no"], **asked)[0] == mark


def test_any_of_several_references_will_do(slatewise, drop):
    references = [REFERENCE, "A table stands over some toys."]
    marks = slatewise.mark(references, question="What?", reference=references, picture=drop / "1.png")
    assert [(each.verdict, issues(each)) for each in marks] == [("correct", [])] * 2


@pytest.mark.parametrize("answer", ["what do you see", "xkcd qwrtp zzzgh balls", "é " * 5000, "The.", "7"])
def test_what_says_nothing_is_never_correct(slatewise, drop, answer):
    (mark,) = slatewise.mark([answer], question="What do you see?", reference=REFERENCE, picture=drop / "1.png")
    assert mark.verdict != "correct"
    assert issues(mark)


def test_an_edited_matrix_marks_again(slatewise, settings, drop, tmp_path):
    slatewise.run(drop, tmp_path / "out")
    path = tmp_path / "matrix.csv"
    path.write_text("Indicator;Main idea;Detail;Implied relations;Reference\nWrong position;;1,0;0;\n")
    with Slatewise(**settings.model_dump() | {"ability_matrix": str(path)}) as edited:
        assert edited.run(drop, tmp_path / "out").processed == 4
        abilities = json.loads(read_csv(tmp_path / "out/results.csv")[2]["abilities"])
        assert abilities == {"main_idea": 1, "detail": 0.02, "relations": 1, "reference": 1}
        path.write_text(DEFAULT.read_text().replace("omission", "omitted"))
        with pytest.raises(InputError, match="row 8: 'omitted'"):
            edited.run(drop, tmp_path / "out")


def test_training_on_captions_and_scores_then_promoting(slatewise, tmp_path):
    data = write_pictures(tmp_path / "data", range(12))
    write_csv(data / "captions.csv", [["image", "text"], *([f"{n}.png", f"{n + 2} green blocks"] for n in range(12))])
    items = [ITEMS[0], *([n, "What?", "A cat sits.", f"{n}.png"] for n in range(12))]
    # This teacher gives marks for what a fresh install would not.
    said = {"A dog and a frog run along a wall": 1, "A cat": 0, "A cat is here": 0}
    answers = [
        ["item_id", "answer", "score", "supported"],
        *([n, *e, 1 - e[1]] for n in range(12) for e in said.items()),
    ]
    trained = slatewise.train(
        "diagnosis", write_drop(data, items, answers), preset="tiny", config={"signal_penalty": 0.01}
    )
    assert {"loss/triplet", "loss/caption"} <= trained.history[-1].keys()
    scores = slatewise.evaluate("diagnosis", data)
    assert scores[trained.bundle_id] == pytest.approx(trained.scores)
    assert scores[trained.bundle_id]["auc"] == scores[trained.bundle_id]["supported_auc"] == 1
    assert scores[trained.bundle_id]["score"] > scores["pretrained"]["score"] + 0.1
    asked = {"question": "What?", "reference": "A cat sits.", "picture": data / "1.png"}
    assert slatewise.mark(["A cat"], **asked)[0].model_version.startswith("diagnosis-pretrained")
    slatewise.promote(trained.bundle_id)
    (mark,) = slatewise.mark(["A cat"], **asked)
    assert (mark.model_version.rpartition("-")[0], mark.verdict) == (trained.bundle_id, "incorrect")


def test_unusable_training_rows_are_named(slatewise, drop):
    write_drop(drop, ITEMS, [["item_id", "answer", "score", "supported"], ["Q", "a", 1, 1], ["P", "b", 1, "perhaps"]])
    with pytest.raises(InputError, match=r"(?s)row 2: unknown item.*row 3: supported 'perhaps'"):
        slatewise.train("diagnosis", drop, preset="tiny")
