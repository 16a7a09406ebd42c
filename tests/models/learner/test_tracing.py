from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from kg_store import Concept, ConceptGraph, Edge, Evidence, Relation
from slatewise.models.learner import metrics
from slatewise.models.learner.config import LearnerConfig
from slatewise.models.learner.fitting import fit_tracer
from slatewise.models.learner.history import OWN_DECAYS, History
from slatewise.models.learner.next_concepts import next_concepts
from slatewise.models.learner.predictor import Estimates, foretell
from slatewise.models.learner.tracing import Tracer, sigmoid

START, TODAY = datetime(2026, 9, 1, tzinfo=UTC), date(2026, 9, 10)
GRAPH = ConceptGraph(map(Concept, "abcdx"), [Edge(x, Relation.PREREQUISITE, y) for x, y in ("ab", "bc", "cd")])

answers = st.lists(st.tuples(st.sampled_from("abcx"), st.floats(0, 1), st.integers(0, 5)), min_size=1, max_size=14)


def evidence(rows, student="s"):
    """Each row is a concept, a score and a day."""
    return [Evidence(student, f"item {n}", "1", c, v, START + timedelta(days=d)) for n, (c, v, d) in enumerate(rows)]


def mastery(rows, as_of=TODAY, tracer=None):
    return {each.concept_id: each for each in Estimates(tracer or Tracer(), evidence(rows), GRAPH, as_of).mastery()}


def simulated(students, seed, gap_days=0.0, forgetting=0.0):
    """Twelve answers each on two concepts, of which `x` is harder. Even items are easier than odd ones."""
    random, found = np.random.default_rng(seed), []
    for student in range(students):
        for concept, ability in zip("ax", random.normal([0.8, -0.6], 1.2), strict=True):
            time = START
            for item in range(12):
                idle = random.exponential(gap_days) * (item > 0)
                time += timedelta(days=idle, minutes=1)
                logit = ability + (-1) ** item + forgetting * np.expm1(-idle / 120)
                found.append(
                    Evidence(
                        str(student), f"{concept}{item}", "1", concept, float(random.random() < sigmoid(logit)), time
                    )
                )
    return History(found, GRAPH)


@pytest.fixture(scope="module")
def trained():
    return fit_tracer(simulated(400, 0), LearnerConfig())


@given(answers, answers, st.randoms())
def test_mastery_depends_on_a_students_own_set_of_answers_alone(ours, theirs, random):
    mixed = evidence(ours) * 2 + evidence(theirs, "r") + evidence(theirs, "t")
    random.shuffle(mixed)
    found = [each for each in Estimates(Tracer(), mixed, GRAPH, TODAY).mastery() if each.student_id == "s"]
    assert found == list(mastery(ours).values())


@given(answers)
def test_decayed_sums_equal_the_plain_recurrence(rows):
    history = History(evidence([("a", value, day) for _, value, day in rows]), GRAPH)
    found = history.of_concept(history.before_each_pair())[1].mass
    for at in range(len(rows)):
        for column, decay in enumerate(OWN_DECAYS):
            successes = 0.0
            for sitting in sorted(set(history.sitting[:at])):
                scores = history.score[:at][history.sitting[:at] == sitting]
                for _ in scores:
                    successes = decay * successes + scores.mean()
            assert found[at, column] == pytest.approx(successes, abs=1e-9)


@given(answers, st.data())
def test_a_better_score_never_lowers_any_estimate(trained, rows, data):
    at = data.draw(st.integers(0, len(rows) - 1))
    better = [(c, 1.0 if n == at else v, d) for n, (c, v, d) in enumerate(rows)]
    for tracer in (Tracer(), trained):
        before, after = mastery(rows, tracer=tracer), mastery(better, tracer=tracer)
        assert all(after[each].p_mastery >= before[each].p_mastery - 1e-9 for each in before)


@given(answers)
def test_a_new_right_answer_never_lowers_mastery(rows):
    concept = rows[0][0]
    assert mastery([*rows, (concept, 1.0, 6)])[concept].p_mastery >= mastery(rows)[concept].p_mastery - 1e-9


@given(answers, st.integers(6, 400))
def test_a_new_wrong_answer_never_raises_mastery(rows, day):
    concept, later = rows[0][0], date(2027, 12, 1)
    assert mastery([*rows, (concept, 0.0, day)], later)[concept].p_mastery <= mastery(rows, later)[concept].p_mastery


def test_recent_answers_count_most_and_the_trend_shows_it():
    rising, falling = (
        mastery([("x", score, day) for day, score in enumerate(each)])["x"] for each in ([0, 0, 1, 1], [1, 1, 0, 0])
    )
    assert rising.p_mastery > 0.52 > 0.45 > falling.p_mastery
    assert [day.day for day, _ in rising.trend] == [1, 2, 3, 4]
    assert rising.trend[1][1] == mastery([("x", 0, 0), ("x", 0, 1)], date(2026, 9, 2))["x"].p_mastery


def test_time_lowers_mastery_and_widens_its_interval_but_lifts_nobody():
    for score in (0, 1):
        soon, later = (mastery([("x", score, 0)] * 4, as_of)["x"] for as_of in (TODAY, date(2028, 9, 1)))
        assert later.p_mastery < soon.p_mastery
        assert (soon.enough_evidence, later.enough_evidence) == (True, False)
    assert later.p_mastery > 0.7
    assert later.high - later.low > soon.high - soon.low


def test_prerequisites_inform_each_other_and_nothing_else_does():
    alone = mastery([("b", 0.5, 0)])["b"].p_mastery
    moved = {(c, v): mastery([("b", 0.5, 0), (c, v, 0)])["b"].p_mastery - alone for c in "acx" for v in (0, 1)}
    assert moved["a", 0] < moved["c", 0] < 0 < moved["a", 1] < moved["c", 1]
    assert moved["x", 0] == moved["x", 1] == 0


def test_little_evidence_is_said_to_be_little():
    found = [mastery([("x", 1, 9)] * count)["x"] for count in (1, 2, 3, 30)]
    assert [each.enough_evidence for each in found] == [False, False, True, True]
    assert all(each.low < each.p_mastery < each.high for each in found)
    assert found[0].low < 0.5 < found[-1].low


@pytest.mark.parametrize("count", [1, 3, 10, 40])
def test_the_interval_holds_a_simulated_students_true_chance(count):
    random = np.random.default_rng(0)
    truths = random.beta(2, 2, 300)
    rows = [
        e
        for n, p in enumerate(truths)
        for e in evidence([("x", float(random.random() < p), 9 + k / 100) for k in range(count)], f"{n:03}")
    ]
    found = Estimates(Tracer(), rows, GRAPH, TODAY).mastery()
    assert np.mean([each.low <= p <= each.high for each, p in zip(found, truths, strict=True)]) >= 0.85


def test_training_learns_difficulty_and_still_scores_new_concepts_and_items(trained):
    unseen = simulated(300, 1)
    before, after = (metrics.figures(unseen.score, *foretell(each, unseen)) for each in (Tracer(), trained))
    assert after["auc"] > before["auc"] + 0.08
    assert max(after["calibration_error"], after["mastery_calibration_error"]) < 0.04
    estimates = Estimates(trained, evidence([("new", 1, 9)] * 3), GRAPH, TODAY, ["a"])
    assert estimates.mastery()[0].p_mastery > 0.6
    easy, new, hard = estimates.chances([("nobody", "a", item) for item in ("a0", "never seen", "a1")])
    assert easy > new > hard


def test_forgetting_is_learnt_where_the_data_has_gaps(trained):
    rates = [fit_tracer(simulated(400, 0, 100, each), LearnerConfig()).mastery_weights[-1, -1] for each in (0, 3)]
    assert rates[0] < 0.5 < 1 < rates[1]
    assert trained.mastery_weights[-1, -1] == pytest.approx(Tracer().mastery_weights[0, -1], abs=0.01)


@pytest.mark.parametrize("score", [0.0, 1.0])
def test_fitting_stays_finite_when_every_answer_is_the_same(score):
    history = History([replace(each, value=score) for each in simulated(50, 0).evidence], GRAPH)
    chances = foretell(fit_tracer(history, LearnerConfig()), history)
    assert np.abs(np.array(chances) - score).max() < 0.1


def test_auc_is_scikit_learns():
    random = np.random.default_rng(0)
    chances = random.random(500).round(1)
    scores = (random.random(500) < chances).astype(float)
    assert metrics.auc(scores, chances) == pytest.approx(roc_auc_score(scores, chances))
    assert metrics.calibration_error(np.array([1.0, 0, 1, 1]), np.array([0.5, 0.5, 0.9, 0.9])) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"a": [0] * 3, "b": [0] * 3}, [("practise", "a")]),
        ({"a": [0] * 3, "c": [0] * 3}, [("practise", "a")]),
        ({"a": [1] * 3, "b": [0] * 3, "x": [0]}, [("practise", "b"), ("check", "x")]),
        ({"a": [1] * 4}, [("start", "b")]),
        ({"a": [1]}, []),
        ({"removed": [0] * 3}, []),
    ],
)
def test_next_concepts_are_weak_with_their_prerequisites_met(scores, expected):
    known = mastery([(concept, score, 9) for concept, each in scores.items() for score in each])
    assert [(each.action, each.concept_id) for each in next_concepts(known, GRAPH, 3)] == expected
