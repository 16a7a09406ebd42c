"""`slatewise skills`: which of one assessment's skills each student has."""

import json
from dataclasses import dataclass

import numpy as np

from slatewise.config import Settings
from slatewise.intake.assessment import Responses, read_assessment
from slatewise.models.learner.history import Doubles
from slatewise.models.learner.skills import Rule, SkillModel
from slatewise.reports.spreadsheets import to_csv
from slatewise.storage import files
from slatewise.storage.publication import Publication

SURE = 0.8
FEWEST_ITEMS = 2


@dataclass(frozen=True)
class Diagnosed:
    """`p_skills` is [students, skills], in the order of `responses`. `model.classify` scores other students."""

    responses: Responses
    model: SkillModel
    p_skills: Doubles
    log_likelihood: float

    @property
    def answered(self) -> Doubles:
        """[students, skills]: how many answers bear on each."""
        counts: Doubles = (~np.isnan(self.responses.scores)).astype(int) @ self.responses.q_matrix
        return counts

    def summary(self) -> dict[str, object]:
        counts = {name: len(getattr(self.responses, name)) for name in ("students", "items", "skills")}
        return {**counts, "log_likelihood": round(self.log_likelihood, 2), "converged": self.model.converged}

    def write(self, out: files.Location) -> None:
        responses, uri = self.responses, files.to_uri(out)
        by_student = zip(responses.students, self.p_skills.tolist(), self.answered.tolist(), strict=True)
        rows = (
            (student_id, skill, round(p, 4), count, _call(p, count))
            for student_id, chances, counts in by_student
            for skill, p, count in zip(responses.skills, chances, counts, strict=True)
        )
        items = zip(responses.items, self.model.guess.round(4), self.model.slip.round(4), strict=True)
        with files.sole_writer(uri):
            publication = Publication(uri, "skills")
            publication.write("skills.csv", to_csv(["student_id", "skill", "p_skill", "evidence_count", "call"], rows))
            publication.write("item_parameters.csv", to_csv(["item_id", "guess", "slip"], items))
            publication.write("summary.json", json.dumps(self.summary(), indent=2).encode())
            publication.commit()


def diagnose_skills(scores: files.Location, q_matrix: files.Location, rule: Rule, settings: Settings) -> Diagnosed:
    responses = read_assessment(
        files.find_file(files.to_uri(scores)), files.find_file(files.to_uri(q_matrix)), settings
    )
    model = SkillModel.fit(responses.scores, responses.q_matrix, rule)
    return Diagnosed(responses, model, *model.classify(responses.scores))


def _call(p_skill: float, count: int) -> str:
    if count < FEWEST_ITEMS:
        return "too little evidence"
    return "mastered" if p_skill >= SURE else "not mastered" if p_skill <= 1 - SURE else "unsure"
