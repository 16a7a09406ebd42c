from dataclasses import replace

import pytest

from kg_store import Store, Student
from slatewise.intake.answers import new_answer
from slatewise.records import Item
from slatewise.workflows.answering import Answering
from slatewise.workflows.assess import Assess
from slatewise.workflows.evidence import record_score
from slatewise.workflows.mastery import Learner

ITEM = Item("Q1", "What is 3 and 4?", ("7",), concepts=("sums",))
ANSWER = new_answer("ab1", "Q1", 1, None, "12")


@pytest.fixture
def assess(settings):
    return Assess(settings, settings.hardware("cpu", 1))


def test_one_answer_to_two_versions_of_an_item_gets_two_marks(assess):
    work = [(ITEM, ANSWER), (replace(ITEM, references=("12",)), ANSWER)]
    assert [each[2].verdict for each in assess(work)] == ["incorrect", "correct"]


def test_what_a_teacher_does_while_the_model_runs_stands(store: Store, settings, assess):
    def mark(work):
        answering.new_item(replace(ITEM, references=("seven",)), to_store=True)
        record_score(store, replace(ANSWER, typed="", teacher_score=1.0), [])
        return assess([work])[0]

    answering = Answering(store, Learner(store, settings), None, settings, mark)
    stored = answering.submit(answering.new_item(ITEM, to_store=True), ANSWER)
    assert (stored.typed, stored.score, stored.marked_by) == ("12", 1, "teacher")
    assert [(each.concept_id, each.value) for each in store.evidence(["ab1"])] == [("sums", 1)]
    assert answering.stored_item("Q1").references == ("seven",)


def test_a_corrected_score_keeps_its_concepts_and_its_student(store, settings):
    store.save_students([Student("AB1")])
    student_id = Answering(store, Learner(store, settings), None, settings, pytest.fail).student_id("ab1")
    for score, concepts in ((0, ["sums"]), (1, [])):
        record_score(store, new_answer(student_id, "quiz", 1, None, score=score), concepts)
    assert [(each.concept_id, each.value) for each in store.evidence(["AB1"])] == [("sums", 1)]
