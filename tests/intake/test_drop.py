import pytest

from kg_store import Student
from slatewise.config import Settings
from slatewise.intake.drop import read_drop
from slatewise.records import InputError
from tests.support.files import ITEMS, write_drop, write_pictures


def read(folder, **tables):
    return read_drop(str(write_drop(folder, **tables)), Settings())


def test_an_item_with_everything(tmp_path):
    write_pictures(tmp_path / "pics", [1])
    items = [
        ["item_id", "question", "reference_answer", "reference_answer_2", "image", "concepts", "rubric"],
        ["Q1", "Why?", "One.", "Two.", ".\\Pics\\1.PNG", "a; b;", "- First\n\n2. Second"],
    ]
    item = read(tmp_path, items=items).items["Q1"]
    assert (item.references, item.concepts, item.rubric) == (("One.", "Two."), ("a", "b"), ("First", "Second"))
    assert (item.kind, item.picture.uri) == ("picture", str(tmp_path / "pics/1.png"))


def test_the_attempt_is_the_column_else_the_time_else_the_answer(tmp_path):
    answers = [
        ["student_id", "item_id", "answer", "attempt", "answered_at"],
        ["1", "Q1", "a", "2.0", "2026-03-01"],
        ["1", "Q1", "a", "", "1 Mar 2026"],
        ["1", "Q1", "a", "", ""],
        ["1", "Q1", "b", "", ""],
        ["1", "q1", "b", "", ""],
        ["1", "Q1", "c", "2", ""],
    ]
    drop = read(tmp_path, answers=answers)
    assert [answer.attempt for answer in drop.answers[:2]] == ["2", "2026-03-01T00:00:00+00:00"]
    assert len({answer.attempt for answer in drop.answers}) == 4
    assert drop.rejected[0].reason == "is a duplicate of answers.csv row 5"
    assert "same student, item and attempt as answers.csv row 2" in drop.rejected[1].reason


def test_a_roster_admits_its_own_students_alone(tmp_path):
    roster = [["student_id", "name", "class_id"], ["007", "A", "4A"], ["007", "A", "Art"]]
    drop = read(tmp_path, roster=roster)
    assert drop.roster.students == [Student("007", "A", ("4A", "Art"))]
    assert [each.reason for each in drop.rejected] == ["student '008' is not on the roster"] * 2


def test_an_item_given_twice_differently_is_not_guessed_at(tmp_path):
    drop = read(tmp_path, items=[*ITEMS, ["Q1", "Another question?", "Another answer.", ""]])
    assert list(drop.items) == ["Q2"]
    assert [each.source for each in drop.rejected] == ["items.csv row 4", "answers.csv row 2", "answers.csv row 4"]


def test_an_image_cannot_lie_outside_the_drop(tmp_path):
    write_pictures(tmp_path, [1])
    answers = [
        ["student_id", "item_id", "answer", "image"],
        ["1", "Q1", "", "../1.png"],
        ["2", "Q1", "", tmp_path / "1.png"],
    ]
    drop = read(tmp_path / "drop", answers=answers)
    assert not drop.answers
    assert all(each.reason.endswith("is not in the folder") for each in drop.rejected)


def test_a_scan_that_no_row_names_is_reported(tmp_path):
    write_pictures(tmp_path / "scans", [1])
    (tmp_path / "scans" / "Thumbs.db").touch()
    assert [each.name for each in read(tmp_path).stacks] == ["scans/1.png"]


def test_two_tables_of_one_name_are_refused(tmp_path):
    (tmp_path / "Answers.xlsx").touch()
    with pytest.raises(InputError, match=r"both Answers\.xlsx and answers\.csv"):
        read(tmp_path)
