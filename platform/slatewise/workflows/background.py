"""What the store knows of each student before tonight, for the wording of their feedback."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean

from kg_store import Store
from kg_store.database import sorted_chunks
from slatewise.models.learner.predictor import Estimates
from slatewise.records import Background, Level
from slatewise.workflows.assess import Work
from slatewise.workflows.evidence import Key
from slatewise.workflows.mastery import STUDENTS_AT_ONCE, Learner, today

PLAIN_BELOW, TECHNICAL_FROM = 0.45, 0.7
FEWEST_ANSWERS = 2  # For a level, and for a mistake to be recurring.
NOT_MISTAKES = ("covered", "unclear", "missing_point", "omission")  # Nearly every wrong answer has one of the last two.


def with_backgrounds(work: Sequence[Work], store: Store, learner: Learner, tonight: Collection[Key] = ()) -> list[Work]:
    """The model's marks for `tonight` that were first stored today are left out, so that a job which was killed and
    run again words things the same."""
    by_student, found, tracer = defaultdict(list), list(work), learner.tracer
    for at, (_, answer) in enumerate(work):
        by_student[answer.student_id].append(at)
    pending = {answer.key for _, answer in work}
    for chunk in sorted_chunks(by_student, STUDENTS_AT_ONCE):
        earlier = {
            each.key: each
            for each in store.answers(chunk)
            if each.status == "ok" and each.key not in pending
            if each.key not in tonight or each.marked_by == "teacher" or each.first_seen_at.date() < today()  # type: ignore[union-attr]
        }
        evidence = [each for each in store.evidence(chunk) if (each.student_id, each.item_id, each.attempt) in earlier]
        if not evidence:
            continue
        mastery, kinds = defaultdict[str, dict[str, float]](dict), defaultdict[str, Counter[str]](Counter)
        for each in Estimates(
            tracer, evidence, store.graph.around({e.concept_id for e in evidence}), today()
        ).mastery():
            mastery[each.student_id][each.concept_id] = each.p_mastery
        counts = Counter(each.student_id for each in earlier.values())
        for marked in earlier.values():
            kinds[marked.student_id].update({each["kind"] for each in marked.findings}.difference(NOT_MISTAKES))
        for student_id in (each for each in chunk if counts[each] >= FEWEST_ANSWERS):
            known = mastery[student_id]
            recurring = tuple(sorted(kind for kind, count in kinds[student_id].items() if count >= FEWEST_ANSWERS))
            for at in by_student[student_id]:
                item, answer = work[at]
                p = fmean([known[each] for each in item.about if each in known] or known.values())
                level: Level = "plain" if p < PLAIN_BELOW else "technical" if p >= TECHNICAL_FROM else "standard"
                found[at] = item, replace(answer, background=Background(level, round(p, 2), recurring))
    return found
