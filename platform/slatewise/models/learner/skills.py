"""Cognitive diagnosis of one assessment: DINA and G-DINA (which is the LCDM), fitted by EM.

A student has one of 2^K profiles of skills. An item's Q-matrix row splits the profiles into groups that share a chance
of answering it right: two for DINA (all its skills, or not), and one for each subset of its skills for G-DINA.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from slatewise.models.learner.history import Doubles, Ints
from slatewise.records import InputError

Rule = Literal["dina", "gdina"]

MAX_SKILLS, MAX_SKILLS_OF_ITEM = 12, 6
GUESS, SLIP = 0.2, 0.15  # Where an item starts, and stays if few have answered it.
PRIOR_ANSWERS = 2.0
PRIOR_STUDENTS = 3.0
MAX_ROUNDS, TOLERANCE = 1000, 1e-7  # Of the change in log-likelihood for each student.
CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class SkillModel:
    """Responses are [students, items]: the chance that an answer is right, or NaN for no answer.

    So 0.5 from an unsure marker says nothing, and 0 or 1 is an ordinary mark.
    """

    q_matrix: NDArray[np.bool_]  # [items, skills]
    groups: Ints  # [items, profiles]: positions in `p_right`. Bit k of a profile is skill k.
    p_right: Doubles
    p_profile: Doubles
    converged: bool = False

    @classmethod
    def untrained(cls, q_matrix: NDArray[np.bool_], rule: Rule) -> "SkillModel":
        needs = q_matrix.sum(axis=1)
        if q_matrix.shape[1] > MAX_SKILLS:
            raise InputError(f"the Q-matrix has {q_matrix.shape[1]} skills, and the most is {MAX_SKILLS}")
        if rule == "gdina" and needs.max() > MAX_SKILLS_OF_ITEM:
            raise InputError(f"G-DINA allows {MAX_SKILLS_OF_ITEM} skills for an item: use DINA")
        profiles, groups, start = _bits(q_matrix.shape[1]), [], np.zeros(0)
        for row, count in zip(q_matrix, needs, strict=True):
            has = profiles[:, row]
            groups.append(len(start) + (has.all(axis=1) if rule == "dina" else has @ (1 << np.arange(count))))
            shares = np.arange(2) if rule == "dina" else _bits(count).mean(axis=1)
            start = np.append(start, GUESS + (1 - SLIP - GUESS) * shares)
        return cls(q_matrix, np.array(groups), start, np.full(len(profiles), 1 / len(profiles)))

    @classmethod
    def fit(cls, responses: Doubles, q_matrix: NDArray[np.bool_], rule: Rule) -> "SkillModel":
        """Weak priors keep one class's estimates sane, and having a skill never makes an item harder."""
        model = start = cls.untrained(q_matrix, rule)
        rows, repeats = np.unique(np.nan_to_num(responses, nan=-1), axis=0, return_counts=True)
        rows[rows < 0] = np.nan
        spans = [slice(each.min(), each.max() + 1) for each in start.groups]
        incidence, before = start._incidence(), -np.inf
        for _ in range(MAX_ROUNDS):
            right, answered = start.p_right * PRIOR_ANSWERS, np.full_like(start.p_right, PRIOR_ANSWERS)
            students, total = start.p_profile * PRIOR_STUDENTS, 0.0
            for part in model._parts(len(rows)):
                posterior, likelihood, was_right = model._infer(rows[part], incidence)
                posterior *= repeats[part, None]
                in_group = posterior @ incidence.T * ~np.isnan(was_right)
                right, answered = right + np.nansum(in_group * was_right, axis=0), answered + in_group.sum(axis=0)
                students, total = students + posterior.sum(axis=0), total + float(likelihood @ repeats[part])
            p_right = np.concatenate([_rising(right[each] / answered[each], answered[each]) for each in spans])
            converged = bool(abs(total - before) < TOLERANCE * len(responses))
            model, before = cls(q_matrix, start.groups, p_right, students / students.sum(), converged), total
            if converged:
                break
        return model

    def classify(self, responses: Doubles) -> tuple[Doubles, float]:
        """The chance that each student has each skill, and the log-likelihood. They need not be the fitted students."""
        incidence, profiles = self._incidence(), _bits(self.q_matrix.shape[1])
        inferred = (self._infer(responses[part], incidence) for part in self._parts(len(responses)))
        found = [(posterior @ profiles, likelihood.sum()) for posterior, likelihood, _ in inferred]
        return np.concatenate([each[0] for each in found]), float(sum(each[1] for each in found))

    @property
    def guess(self) -> Doubles:
        """For each item, the chance of a right answer with none of its skills."""
        return self.p_right[self.groups[:, 0]]

    @property
    def slip(self) -> Doubles:
        """The chance of a wrong answer with all of them."""
        return 1 - self.p_right[self.groups[:, -1]]

    def _infer(self, responses: Doubles, incidence: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        """Posteriors over profiles, log-likelihoods, and for each group the chance that the answer was right."""
        marks = responses.repeat(np.ptp(self.groups, axis=1) + 1, axis=1)
        if_right = marks * self.p_right
        either = if_right + (1 - marks) * (1 - self.p_right)
        logits = np.nan_to_num(np.log(either)) @ incidence + np.log(self.p_profile)
        top = logits.max(axis=1, keepdims=True)
        joint = np.exp(logits - top)
        totals = joint.sum(axis=1, keepdims=True)
        return joint / totals, (np.log(totals) + top)[:, 0], if_right / either

    def _incidence(self) -> Doubles:
        incidence = np.zeros((len(self.p_right), len(self.p_profile)))
        incidence[self.groups, np.arange(len(self.p_profile))] = 1
        return incidence

    def _parts(self, students: int) -> list[slice]:
        size = max(1, CELLS_AT_ONCE // (len(self.p_profile) + len(self.p_right)))
        return [slice(at, at + size) for at in range(0, students, size)]


def _bits(count: int) -> NDArray[np.bool_]:
    return (np.arange(1 << count)[:, None] >> np.arange(count) & 1).astype(bool)


def _rising(chances: Doubles, weights: Doubles) -> Doubles:
    """The nearest chances, by subset of skills, that never fall when a skill is added. Dykstra's projections."""
    steps = [1 << bit for bit in range(len(chances).bit_length() - 1)]
    fitted, owed = chances, np.zeros((len(steps), len(chances)))
    for _ in range(100):
        before = fitted
        for index, step in enumerate(steps):
            pairs, mass = (fitted + owed[index]).reshape(-1, 2, step), weights.reshape(-1, 2, step)
            pooled = (pairs * mass).sum(axis=1, keepdims=True) / mass.sum(axis=1, keepdims=True)
            fitted = np.where(pairs[:, :1] > pairs[:, 1:], pooled, pairs).ravel()
            owed[index] = pairs.ravel() - fitted
        if np.abs(fitted - before).max() < 1e-7:
            break
    return fitted.clip(1e-6, 1 - 1e-6)
