from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slatewise.intake.cells import Spellings, cited, date_order, identifier, moment, share_of_marks
from slatewise.intake.tables import Row
from slatewise.records import InputError


@pytest.mark.parametrize(("score", "most"), [("3", "4"), ("1,5", "2,0"), ("75%", ""), ("3 / 4", ""), ("7.5E-1", "1")])
def test_scores(score, most):
    assert share_of_marks(score, most) == 0.75


@pytest.mark.parametrize(
    ("score", "most"), [("1", ""), ("5", "4"), ("-1", "4"), ("0", "0"), ("inf", "4"), ("1,000", "9")]
)
def test_unusable_scores(score, most):
    with pytest.raises(InputError, match="score"):
        share_of_marks(score, most)


@given(
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.sampled_from(
        [("%Y-%m-%d", "dmy"), ("%Y/%m/%d", "dmy"), ("%d/%m/%Y", "dmy"), ("%m/%d/%Y", "mdy"), ("%d %b %Y", "mdy")]
    ),
)
def test_a_date_in_any_spelling(day, spelling):
    assert moment(day.strftime(spelling[0]), spelling[1], "at").date() == day


@pytest.mark.parametrize(
    "text",
    ["2026-03-01T14:00:00Z", "2026-03-01 09:00-0500", "1 March 2026 4:00 PM GMT+2", "1772373600", "46082.5833333"],
)
def test_one_moment(text):
    assert moment(text, "mdy", "at") == datetime(2026, 3, 1, 14, tzinfo=UTC)


@pytest.mark.parametrize("text", ["12", "March 2026", "Monday", "31/02/2026", "1 March 2026 9:00 XYZ", "9" * 500])
def test_part_of_a_date_is_refused(text):
    with pytest.raises(InputError, match="is not a date"):
        moment(text, "dmy", "at")


def test_day_and_month_are_told_apart_by_the_column_or_not_at_all():
    def order(*texts):
        return date_order([Row("row 2", {"at": text}) for text in texts], "at")

    assert order("01/02/2026", "13/02/2026") == order("01.02.2026") == "dmy"
    assert order("01/02/2026", "2/13/2026") == "mdy"
    with pytest.raises(InputError, match=r"row 2.*'01/02/2026'.*SLATEWISE_DATE_ORDER"):
        order("01/02/2026")


def test_letter_case_is_ignored_unless_it_tells_names_apart():
    names = Spellings(["Q1", "ab", "AB"])
    assert [names.find(text) for text in ("q1", "ab", "Ab", "Q2")] == ["Q1", "ab", None, None]


@pytest.mark.parametrize("text", ["2026/03/01 9:00:00 AM EST", "2026/03/01 3:00:00 PM CET"])
def test_a_time_as_google_forms_writes_it(text):
    assert moment(text, "dmy", "at") == datetime(2026, 3, 1, 14, tzinfo=UTC)


def test_an_identifier_that_a_spreadsheet_rounded_is_refused():
    assert identifier("1E5", "student_id") == "1E5"
    with pytest.raises(InputError, match="rounded by a spreadsheet"):
        identifier("1.23457E+11", "student_id")


@pytest.mark.parametrize("text", ["Zoë Ash", "ash7@example.org", "zoe.ash7", "It takes 3 days"])
def test_words_in_the_wrong_cell_are_not_repeated(text):
    assert (cited("student", text), cited("student", "S-007")) == ("student", "student 'S-007'")
    with pytest.raises(InputError, match=r"^score is not a number"):
        share_of_marks(text, "4")
    with pytest.raises(InputError, match=r"^at is not a date"):
        moment(text, "dmy", "at")
