import re
from random import Random
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rouge_score.rouge_scorer import RougeScorer

from benchmarks.chart_pairs import draw_chart
from slatewise.demo.pictures import SCENES, draw_picture
from slatewise.models.feedback import charts
from slatewise.models.feedback.checking import is_true_to
from slatewise.models.feedback.compose import compose, summary_of
from slatewise.models.feedback.metrics import cider, rouge_l
from slatewise.records import Background, Finding, Item, Judgement, Level, Misreading, Response, Term, Weakness

ITEM = Item(
    "Q", "Why does ice float?", ("Ice is less dense than water.",), terms=(Term("dense", (), "heavy for its size"),)
)


@pytest.mark.parametrize("kind", [*get_args(Weakness), *get_args(Misreading)])
def test_each_level_words_each_issue_its_own_way_and_quotes_only_the_student(kind):
    answer = "it is {0} very " * 20
    judgement = Judgement(
        0.2, "incorrect", (Finding(kind, 'Ice is "less" dense', 0.9, answer, 0, 300, practice="Look."),)
    )
    texts = [compose(judgement, ITEM, Background(level)) for level in get_args(Level)]
    assert len({each.issues for each in texts}) == 3
    assert ["Dense means heavy for its size." in each.text for each in texts] == [True, False, False]
    assert all(
        quote in answer
        for text in (*(e.text for e in texts), summary_of(judgement))
        for quote in re.findall("“(.*?)”", text)
    )


def test_an_answer_in_review_is_told_nothing_that_may_be_wrong():
    judgement = Judgement(0.5, "partial", (Finding("missing_point", "Ice is less dense", 0.9),), "Too close.")
    assert compose(judgement, ITEM, Background()).text == "A teacher will check this answer."


@pytest.mark.parametrize(
    ("verdict", "summary", "is_true"),
    [
        ("correct", "The response is correct.", True),
        ("correct", "The response is partially correct.", False),
        ("partial", "The response correctly explains it.", False),
        ("partial", "The response is partially correct as it does not mention that ice is less dense.", True),
        ("partial", "The response does not mention the trapped air.", False),
        ("incorrect", "The response is incorrect as it states that ice holds air.", True),
        ("incorrect", "The response is incorrect as it states that water is dense.", False),
        ("incorrect", 'The response is incorrect: "frozen solid" is wrong.', False),
        ("incorrect", "The response is incorrect. The correct answer is 42.", False),
        ("incorrect", "The response is incorrect, Sam.", False),
        ("incorrect", "The response is incorrect about routers and packets.", False),
        ("incorrect", "", False),
    ],
)
def test_the_decoders_words_are_checked(verdict, summary, is_true):
    assert (
        is_true_to(summary, Judgement(0.5, verdict, ()), Response(ITEM, "Ice holds trapped air."), "Sam, 42") == is_true
    )


@given(*[st.lists(st.sampled_from(["a", "B,", "c3", "d-e", "é"]), max_size=12).map(" ".join)] * 2)
def test_rouge_is_the_usual_packages(one, other):
    assert rouge_l(one, other) == pytest.approx(RougeScorer(["rougeL"]).score(one, other)["rougeL"].fmeasure)


def test_cider_runs_from_nothing_shared_to_ten():
    wanted = ["one two three four five", "six seven eight nine ten"]
    assert (cider(wanted, wanted), cider(wanted, wanted[::-1])) == pytest.approx((10, 0))


@pytest.mark.parametrize("seed", range(6))
def test_a_charts_direction(tmp_path, seed):
    draw_chart(tmp_path / "chart.png", "Sales", Random(seed), falls=bool(seed % 2))
    image = Image.open(tmp_path / "chart.png").convert("RGB")
    assert (
        charts.trend_of(np.asarray(image.resize(charts.VIEW.size_of(*image.size))))[0] == ("rises", "falls")[seed % 2]
    )


def test_drawings_blank_pages_and_curves_that_cross_have_no_direction():
    crossing = np.full((400, 400, 3), 255, np.uint8)
    crossing[380] = 0
    for at in range(20, 370):
        crossing[at : at + 3, at] = crossing[390 - at : 393 - at, at] = (200, 0, 0)
    pages = [*(np.asarray(draw_picture(each)) for each in SCENES), crossing, np.full((1, 1, 3), 255, np.uint8)]
    assert [charts.trend_of(each) for each in pages] == [None] * len(pages)


def test_a_denied_direction_is_no_claim():
    assert list(charts.claims("It did not grow at all, it went steadily down.")) == ["falls"]
    assert list(charts.claims("It gets less as the height increases.")) == ["falls"]
