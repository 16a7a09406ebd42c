import numpy as np
import pytest

from benchmarks import skills_quality
from slatewise import InputError, Slatewise
from slatewise.models.learner.skills import MAX_SKILLS, SkillModel
from tests.support.files import read_csv, write_csv

Q = np.array([[1, 0], [0, 1], [1, 1]] * 4, dtype=bool)


def simulate(students, seed=0):
    random = np.random.default_rng(seed)
    skills = random.random((students, 2)) < [0.7, 0.4]
    is_able = (skills[:, None] >= Q).all(axis=2)
    return skills, (random.random(is_able.shape) < np.where(is_able, 0.9, 0.25)).astype(float)


@pytest.mark.parametrize("rule", ["dina", "gdina"])
def test_the_true_parameters_are_found_and_new_students_classified(rule):
    model = SkillModel.fit(simulate(3000)[1], Q, rule)
    np.testing.assert_allclose([model.guess, model.slip], [[0.25] * 12, [0.1] * 12], atol=0.06)
    skills, responses = simulate(500, 1)
    assert np.mean((model.classify(responses)[0] > 0.5) == skills) > 0.92


def test_a_soft_mark_lies_between_the_hard_ones_and_a_half_says_nothing():
    model, responses = SkillModel.untrained(Q, "gdina"), np.full((5, 12), np.nan)
    responses[:, 0] = [0, 0.5, np.nan, 0.8, 1]
    wrong, half, absent, likely, right = model.classify(responses)[0][:, 0]
    assert wrong < half == pytest.approx(absent)
    assert half < likely < right


def test_an_unsure_marker_does_not_bias_the_fit():
    responses, random = simulate(4000)[1], np.random.default_rng(1)
    heard = np.where(random.random(responses.shape) < 0.85, responses, 1 - responses)
    model = SkillModel.fit(0.15 + 0.7 * heard, Q, "dina")
    assert (model.guess.mean(), model.slip.mean()) == pytest.approx((0.25, 0.1), abs=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_in_one_small_class_a_skill_never_makes_an_item_harder(seed):
    model = SkillModel.fit((np.random.default_rng(seed).random((12, 12)) < 0.5).astype(float), Q, "gdina")
    chances = model.p_right[model.groups]
    assert (chances[:, [1, 2, 3, 3]] >= chances[:, [0, 0, 1, 2]] - 1e-6).all()
    assert 0.01 < chances.min() < chances.max() < 0.99


def test_too_many_skills_are_refused():
    with pytest.raises(InputError, match=f"the most is {MAX_SKILLS}"):
        SkillModel.untrained(np.eye(MAX_SKILLS + 1, dtype=bool), "dina")


def test_wide_and_long_tables_agree(tmp_path):
    responses, items = simulate(30)[1].astype(int), [f"Q{n}" for n in range(12)]
    wide = [["Test 1"], ["Student", "Name", *items], *([f"{n:03}", "x", *row] for n, row in enumerate(responses * 2))]
    wide[2][2] = ""
    q_wide = [["Item", "add", "take", "Max score"], *([item, *row, 2] for item, row in zip(items, Q * 1, strict=True))]
    long = [
        [f"{n:03}", item.lower(), s, "ok"]
        for n, row in enumerate(responses)
        for item, s in zip(items, row, strict=True)
    ]
    long[0][3] = "review"
    q_long = [[item, ";".join(np.array(["add", "take"])[row])] for item, row in zip(items, Q, strict=True)]
    tables = {
        "wide": (wide, q_wide),
        "long": ([["student_id", "item_id", "score", "status"], *long], [["item_id", "concepts"], *q_long]),
    }
    for name, both in tables.items():
        paths = [write_csv(tmp_path / f"{n}.csv", rows, delimiter=";") for n, rows in enumerate(both)]
        Slatewise().skills(*paths).write(tmp_path / name)
    found = read_csv(tmp_path / "wide/skills.csv")
    assert found == read_csv(tmp_path / "long/skills.csv")
    assert [(row["student_id"], row["skill"], row["evidence_count"]) for row in found[:2]] == [
        ("000", "add", "7"),
        ("000", "take", "8"),
    ]

    long[5][2] = "7"
    with pytest.raises(InputError, match="row 7: Q5: score 7 is not between"):
        Slatewise().skills(write_csv(paths[0], [["student_id", "item_id", "score", "status"], *long]), paths[1])


def test_a_nights_results_are_out_of_one_and_the_last_retake_counts(tmp_path):
    rows = [["student_id", "item_id", "attempt", "status", "score"], ["s", "Q", 10, "ok", 1], ["s", "Q", 9, "ok", 0]]
    q_matrix = [["item_id", "add", "max_score", "Remarks"], ["Q", 1, 4, "hard"]]
    found = Slatewise().skills(write_csv(tmp_path / "results.csv", rows), write_csv(tmp_path / "q.csv", q_matrix))
    assert (found.responses.skills, found.responses.scores.tolist()) == (["add"], [[1]])


@pytest.mark.integration
def test_the_published_fits_of_the_ecpe_test(evaluation_data):
    assert skills_quality.measure(evaluation_data / "cd_ecpe", "dina")[0] == pytest.approx(-42841.6, abs=1)
    log_likelihood, agreement = skills_quality.measure(evaluation_data / "cd_ecpe", "lcdm")
    assert log_likelihood == pytest.approx(-42738.6, abs=5)
    assert agreement >= 0.98
