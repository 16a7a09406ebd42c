from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from slatewise.models import judging
from slatewise.models.comparison import Comparison
from slatewise.models.language import wording
from slatewise.models.language.quantities import quantities
from slatewise.records import Item, Response


def judge(answer, *points, question="Why?", rubric=False, contradiction=0.0):
    """Each point comes with the logit that the towers give it."""
    response = Response(Item("Q", question, ("unused",), tuple(point for point, _ in points) if rubric else ()), answer)
    compared = [
        (Comparison(point, answer, 0, 0, 0, 0, 0, contradiction, 0, 0, None), expit(logit)) for point, logit in points
    ]
    return judging.judge(response, [(each, judging.with_rules(response, each, p)) for each, p in compared], answer)


def test_the_score_is_the_mean_over_the_points():
    judgement = judge("some light", ("It needs light.", 4), ("It needs water.", -4), rubric=True)
    assert (judgement.score, judgement.verdict, judgement.doubt) == (0.5, "partial", "")
    assert [each.point for each in judgement.findings] == ["It needs light."]


def test_a_rubric_needs_every_point_and_a_reference_most():
    points = [("first point", 4), ("second point", 4), ("third point", -4)]
    assert judge("words", *points).verdict == "correct"
    assert judge("words", *points, rubric=True).verdict == "partial"


@pytest.mark.parametrize(
    ("question", "reference", "answer"),
    [
        ("What is the boy doing?", "The boy is dancing.", "what is the boy doing"),
        ("Is it a cat or a dog?", "A dog.", "Is it a cat or a dog?"),
        ("How many?", "There are three balloons.", "There are 2 balloons."),
        ("How much?", "3/4", "4/3"),
        ("How much?", "-4", "4"),
        ("How much?", "1 1/2", "11/2"),
        ("Which?", "B", "(c)"),
    ],
)
def test_wrong_however_alike_it_looks(question, reference, answer):
    assert judge(answer, (reference, 5), question=question).verdict == "incorrect"


@pytest.mark.parametrize(
    ("reference", "answer"), [("3/4", "75%"), ("12", "It is twelve."), ("B", "b."), ("x = 2", "X=2")]
)
def test_right_however_unlike_it_looks(reference, answer):
    assert judge(answer, (reference, -5)).verdict == "correct"


def test_a_contradiction_is_wrong_if_negated_and_otherwise_for_a_teacher():
    assert judge("It doesn't melt.", ("It melts.", 3), contradiction=0.99).verdict == "incorrect"
    assert judge("It freezes.", ("It melts.", 3), contradiction=0.99).doubt == judging.CONTRADICTORY


def test_close_calls_and_other_languages_are_for_a_teacher():
    assert judge("It goes soft.", ("It melts.", 0.1)).doubt == judging.BORDERLINE
    assert judge("El niño está bailando.", ("He dances.", -4)).doubt == judging.FOREIGN
    assert judge("他在跳舞", ("He dances.", -4)).doubt == judging.FOREIGN
    assert judge("the boi iz dansing", ("He dances.", -4)).doubt == ""


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("3/4, .75, 75 % or three quarters", {0.75}),
        ("1½ is 1 1/2", {1.5}),
        ("5 - 3 and 7-2, but x = \N{MINUS SIGN}4", {5, 3, 7, 2, -4}),
        ("1,000 and twenty-one", {1000, 21}),
        ("the bigger one holds H2O", set()),
    ],
)
def test_numbers_by_value(text, values):
    assert {each.value for each in quantities(text)} == values


@given(st.integers(-9999, 9999), st.integers(1, 9999))
def test_any_fraction(top, bottom):
    assert [each.value for each in quantities(f"It is {top}/{bottom}.")] == [Fraction(top, bottom)]


@given(st.lists(st.sampled_from(["word", "1.", "end.", "\n", "x" * 1000, "e.g.", "?"]), max_size=300))
def test_sentences_hold_the_whole_text_and_fit_the_towers(parts):
    passages = wording.sentences(" ".join(parts))
    assert "".join("".join(passages).split()) == "".join("".join(parts).split())
    assert all(len(passage) <= wording.PASSAGE_CHARACTERS for passage in passages)


@pytest.mark.parametrize(
    ("question", "reference", "right", "wrong"),
    [
        ("Which is bigger, 3/4 or 2/3?", "3/4", "0.75 is", "2/3 is bigger"),
        ("How much?", "3/4", "3/4 or 75%", "3/4 or 4/3"),
        ("What is the ratio?", "2:3", "It is 2 : 3", "3:2"),
        ("When?", "3:45", "At 3:45", "3:15"),
        ("Solve it.", "x > 4", "so x>4", "x < 4"),
        ("Solve it.", "x = 2, y = 1", "y = 1 and x = 2", "x = 9, y = 1"),
        ("How much?", "5", "It is five", "5^2"),
        ("How far?", "5 m", "500 cm", "5 degrees"),
        ("How warm?", "20 °C", "20 degrees", "20 °F"),
        ("How many?", "1250", "one thousand two hundred and fifty", "f\u0131ve or 1 000"),
    ],
)
def test_the_rules_on_numbers_stop_the_wrong_one_alone(question, reference, right, wrong):
    assert [judge(each, (reference, 3), question=question).verdict for each in (right, wrong)] == [
        "correct",
        "incorrect",
    ]
