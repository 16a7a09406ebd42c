"""How well the feedback model's marks, issues and summaries agree with tutors'."""

from collections.abc import Sequence
from statistics import fmean

from slatewise.models.feedback.compose import issues_in, summary_of
from slatewise.models.feedback.metrics import text_figures
from slatewise.models.measures import macro_f1, marking_figures
from slatewise.records import Graded, Judgement


def figures(graded: Sequence[Graded], judgements: Sequence[Judgement]) -> dict[str, float]:
    """Each where the data has its labels. `score` is the mean of that of the marks, the steps' and the summaries'."""
    pairs = list(zip(graded, judgements, strict=True))
    found = marking_figures(graded, judgements)
    found["macro_f1"] = macro_f1([each.verdict for each in graded], [each.verdict for each in judgements])
    for name, is_correct in (("issue_share_not_correct", False), ("issue_share_correct", True)):
        if flagged := [bool(issues_in(j.findings)) for g, j in pairs if (g.verdict == "correct") == is_correct]:
            found[name] = fmean(flagged)
    if known := [(g, j) for g, j in pairs if g.contradicts is not None]:
        found["three_way_accuracy"] = fmean(_three_way(g.verdict, bool(g.contradicts)) == _called(j) for g, j in known)
    found |= first_step_share(graded, judgements)
    if commented := [(g, j) for g, j in pairs if g.feedback]:
        found |= summary_figures([g for g, _ in commented], [j.summary or summary_of(j) for _, j in commented])
        found["decoder_share"] = fmean(bool(j.summary) for _, j in commented)
    parts = [found[name] for name in ("score", "first_wrong_step", "rouge_l_not_correct") if name in found]
    return {name: value for name, value in found.items() if name != "score"} | {"score": fmean(parts)}


def summary_figures(graded: Sequence[Graded], summaries: Sequence[str]) -> dict[str, float]:
    return text_figures([each.feedback for each in graded], summaries, [each.verdict == "correct" for each in graded])


def first_step_share(graded: Sequence[Graded], judgements: Sequence[Judgement]) -> dict[str, float]:
    """How often the middle of the top highlight is inside the marked mistake."""
    hits = []
    for label, judgement in zip(graded, judgements, strict=True):
        if label.mistake:
            tops = [(e.start + e.end) / 2 for e in issues_in(judgement.findings)[:1] if e.start is not None and e.end]
            hits.append(any(label.mistake[0] <= each < label.mistake[1] for each in tops))
    return {"first_wrong_step": fmean(hits)} if hits else {}


def _three_way(verdict: str, contradicts: bool) -> str:
    return "correct" if verdict == "correct" else "contradictory" if verdict == "incorrect" and contradicts else "other"


def _called(judgement: Judgement) -> str:
    return _three_way(judgement.verdict, any(each.kind == "contradiction" for each in judgement.findings))
