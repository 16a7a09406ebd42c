import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg_store import Student
from slatewise.config import Settings
from slatewise.intake.answers import AnswerParser
from slatewise.intake.folder import Folder
from slatewise.intake.roster import Roster
from slatewise.intake.wide import read_answer_rows
from slatewise.records import InputError
from tests.support.files import write_csv

QUESTIONS = {"Q1": "What's 3 + 2?", "Q2": "What's 3 - 2?"}
MOODLE_3 = "Surname,First name,ID number,Email address,State,Started on,Completed,Time taken,Grade/3.00"
MOODLE_4 = "Last name,First name,ID number,Email address,Status,Started,Completed,Duration,Grade/3.00"
ATTEMPT = "Ash,Zoë,007,zoe@example.org,Finished,2 March 2026  9:30 AM,2 March 2026  9:40 AM,10 mins,-"


def read(folder, text=None, questions=QUESTIONS, roster=None):
    if text:
        (folder / "answers.csv").write_text(text, encoding="utf-8")
    found = read_answer_rows(Folder(str(folder), Settings()), list(questions), questions, Settings())
    assert len({row.source for row in found.rows}) == len(found.rows)
    return *AnswerParser(questions, {}, roster, {}, "dmy").parse(found.rows), found.warnings


def brief(answers):
    return [(each.student_id, each.item_id, each.typed, each.teacher_score) for each in answers]


_ANSWER = st.tuples(st.text(max_size=8), st.sampled_from(["", "-", "0", "1.5", "2", "3", "50%"]))


@given(
    st.lists(st.tuples(st.sampled_from(["007", "008", "s9"]), st.sampled_from(["", "1", "2"]), _ANSWER, _ANSWER)),
    st.permutations(range(6)),
    st.booleans(),
)
def test_wide_and_long_agree(tmp_path, sheet, order, by_question):
    long = [[s, q, *each, "2", attempt] for s, attempt, *both in sheet for q, each in zip(QUESTIONS, both, strict=True)]
    write_csv(tmp_path / "answers.csv", [["student_id", "item_id", "answer", "score", "max_score", "attempt"], *long])
    expected, refused, _ = read(tmp_path)
    first, second = QUESTIONS.values() if by_question else QUESTIONS
    wide = [["student_id", "attempt", first, f"{first} /2", second, f"{second} score (out of 2)"]]
    wide += [[student, attempt, *one, *two] for student, attempt, one, two in sheet]
    write_csv(tmp_path / "answers.csv", [[row[index] for index in order] for row in wide])
    answers, rejected, _ = read(tmp_path)
    assert {replace(each, source="") for each in answers} == {replace(each, source="") for each in expected}
    assert len(rejected) == len(refused)


def test_no_answers_table(tmp_path):
    (tmp_path / "items.csv").touch()
    assert read_answer_rows(Folder(str(tmp_path), Settings()), [], {}, Settings()) is None


def test_a_teachers_sheet(tmp_path):
    text = """Year 4
Student ID,Name,q 1,Q1 score,Q1 max,Q2 /4,Q3,Notes,Notes,Total
007,Zoë,five,1,2,3,seven,a,b,4
008,Bo,,,,,,,,
,Cy,six,,,,,,,
Average,,,1,,3,,,,4
Printed on Monday
"""
    answers, rejected, warnings = read(tmp_path, text)
    assert brief(answers) == [
        ("007", "Q1", "five", 0.5),
        ("007", "Q2", "", 0.75),
        ("008", "Q1", "", None),
        ("008", "Q2", "", None),
    ]
    assert answers[1].source == "answers.csv row 3 column Q2"
    assert [each.source for each in rejected] == ["answers.csv row 5"]
    assert [each.rpartition(": ")[2] for each in warnings] == ["1", "1", "'Q3'"]


def test_google_forms(tmp_path):
    text = """Timestamp,Username,Total score,What\u2019s 3 + 2?,What\u2019s 3 + 2? [Score],\
What\u2019s 3 + 2? [Feedback],2. What's 3 - 2,2. What's 3 - 2 [Score]
2026/03/02 9:30:00 AM EST,Zoe@example.org,1.00 / 3,five,1.00 / 2,Good,one,-- / 1
"""
    answers, rejected, warnings = read(tmp_path, text)
    assert brief(answers) == [("zoe@example.org", "Q1", "five", 0.5), ("zoe@example.org", "Q2", "one", None)]
    assert (answers[0].attempt, rejected, warnings) == ("2026-03-02T14:30:00+00:00", [], [])


def test_microsoft_forms(tmp_path):
    text = """ID,Start time,Completion time,Email,Name,Total points,What's 3 + 2?,Points - What's 3 + 2?
1,2026-03-02 09:00,2026-03-02 09:30,zoe@example.org,Zoë Ash,0,five,0
2,2026-03-02 09:00,2026-03-02 09:31,anonymous,,0,six,0
3,2026-03-02 09:00,2026-03-02 09:32,bo@example.org,Bo Birch,0,six,0
"""
    roster = Roster([Student("007")], aliases={"007": ["zoe@example.org"]})
    answers, rejected, (warning,) = read(tmp_path, text, roster=roster)
    assert brief(answers) == [("007", "Q1", "five", None)]
    assert [each.reason for each in rejected] == ["has no student ID or email address", "student is not on the roster"]
    assert "out of" in warning


@pytest.mark.parametrize(
    ("text", "warning"),
    [("student_id,Q1,Q2\n007,1,0\n", "If they are scores"), ("student_id,item_id,answer,Answer 2\n", "'Answer 2'")],
)
def test_what_may_be_misread_is_warned_of(tmp_path, text, warning):
    assert warning in read(tmp_path, text)[2][0]


@pytest.mark.parametrize(
    ("header", "questions", "cause"),
    [
        ("Name,Q1", QUESTIONS, "never matched by name"),
        ("student_id,Q7", QUESTIONS, "no column 'item_id', and none"),
        ("student_id,item_id,Q1", QUESTIONS, "has no column 'answer'$"),
        ("student_id,Q1,What's 3 + 2?", QUESTIONS, "both hold the answer of item 'Q1'"),
        ("student_id,Why?", {"a": "Why?", "b": "Why?"}, "could be item 'a' or 'b'"),
        (f"{MOODLE_4},Response 1", {"1": "", "Q1": ""}, "could be item '1' or 'Q1'"),
        (f"{MOODLE_4},Response 1", {"a": "", "b": ""}, "1 questions and the items table 2"),
        (f"{MOODLE_4},Response 1,Response 3", {"a": "", "b": ""}, "not numbered 1 to 2"),
        (f"{MOODLE_4},Response 1,Response 2", {"Q2": "", "b": ""}, "not in its place"),
        (f"{MOODLE_4},Try,Response 1", QUESTIONS, "Last try"),
    ],
)
def test_what_is_ambiguous_is_not_guessed(tmp_path, header, questions, cause):
    with pytest.raises(InputError, match=rf"^answers\.csv.*{cause}"):
        read(tmp_path, header, questions)


@pytest.mark.parametrize(
    ("item_ids", "first", "second"), [(["x", "q2", "1"], "1", "q2"), (["roots", "ice"], "roots", "ice")]
)
def test_moodle_responses_by_number_or_order(tmp_path, item_ids, first, second):
    text = f"{MOODLE_4},Question 1,Response 1,Right answer 1,Response 2\n{ATTEMPT},Why?,five,5,-\n"
    answers, rejected, warnings = read(tmp_path, text, dict.fromkeys(item_ids, ""))
    assert brief(answers) == [("007", first, "five", None), ("007", second, "", None)]
    assert (answers[1].source, rejected, warnings) == ("answers.csv row 2 column Response 2", [], [])


def test_random_questions_are_warned_of(tmp_path):
    text = f"{MOODLE_4},Question 1,Response 1\n{ATTEMPT},Why?,a\n{ATTEMPT.replace('007', '008')},How?,b\n"
    assert "Question 1 differs" in read(tmp_path, text)[2][0]


@pytest.mark.parametrize("header", [MOODLE_3, MOODLE_4])
def test_moodle_grades_make_no_zero_of_what_is_unmarked(tmp_path, header):
    text = f"""{header},Q. 1 /1.00,Q. 2 /2.00,Q. 3 /0.00
{ATTEMPT},0.00,1.50,-
{ATTEMPT.replace("007", "")},-,Requires grading,-
Cole,Cy,009,,In progress,2 March 2026  9:30 AM,-,-,-,1.00,-,-
Dale,Di,010,,-,-,-,-,-,-,-,-
Overall average,,,,,,,,1.50,0.00,1.50,-
"""
    answers, rejected, warnings = read(tmp_path, text, {**QUESTIONS, "Q3": ""})
    assert brief(answers) == [("007", "Q1", "", 0), ("007", "Q2", "", 0.75), ("zoe@example.org", "Q1", "", None)]
    assert [each.source for each in rejected] == ["answers.csv row 3 column Q. 2 /2.00", "answers.csv row 4"]
    assert all(what in each for what, each in zip(["no marks", "no attempt", "averages"], warnings, strict=True))


def test_attempts_in_one_minute_keep_their_names_in_a_later_download(tmp_path):
    def attempts(*rows):
        lines = [f"Ash,Zoë,007,,{state},2 March 2026  9:30 AM,{rest}" for state, rest in rows]
        answers, *_ = read(tmp_path, "\n".join([f"{MOODLE_4},Response 1", *lines]))
        return {each.typed: each.attempt for each in answers}

    first, second = (("Finished", f"2 March 2026  9:30 AM,{n} secs,-,{n}") for n in (12, 20))
    before = attempts(("In progress", "-,-,-,-"), first, second)
    after = attempts(second, ("Finished", "3 March 2026  8:00 AM,22 hours,-,last"), first, first)
    assert before.items() < after.items()
    assert len(set(after.values())) == 3


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "questions", "finished", "unfinished"),
    [("grades_report", 9, 421, 39), ("responses_report_Quiz_1", 2, 26, 0), ("responses_report_Quiz_2", 3, 26, 0)],
)
def test_real_moodle_reports(tmp_path, evaluation_data, name, questions, finished, unfinished):
    shutil.copy(evaluation_data / f"lms_exports/moodle/{name}.csv", tmp_path / "answers.csv")
    answers, rejected, _ = read(tmp_path, questions={f"Q{n + 1}": "" for n in range(questions)})
    assert (len(answers), len(rejected)) == (finished * questions, unfinished)
    assert "-" not in {each.typed for each in answers}
    if name == "grades_report":
        assert [[each.teacher_score for each in answers].count(n) for n in (1, 0, None)] == [2483, 1046, 260]
