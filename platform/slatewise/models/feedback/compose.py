"""Feedback in words. It says only what the findings do."""

from slatewise.records import Judgement

WAITING = "A teacher will check this answer."
OPENINGS = {"correct": "Correct.", "partial": "Partly there.", "incorrect": "Not yet."}


def compose_feedback(judgement: Judgement) -> str:
    covered, missed = (
        "; ".join(f"\u201c{each.point.rstrip('.;')}\u201d" for each in judgement.findings if each.kind == kind)
        for kind in ("covered", "missed")
    )
    parts = [WAITING if judgement.doubt else OPENINGS[judgement.verdict]]
    if covered:
        parts.append(f"You {'seem to have ' if judgement.doubt else ''}covered: {covered}.")
    if missed:
        lead = "You could add" if judgement.verdict == "correct" else "Your answer does not yet show"
        parts.append(f"{'You may have missed' if judgement.doubt else lead}: {missed}.")
    for each in judgement.findings if not judgement.doubt else ():
        if each.kind == "omission":
            parts.append(f"You {'could add' if judgement.verdict == 'correct' else 'left out'}: “{each.point}”.")
        elif each.kind == "off_topic":
            parts.append(f"The picture shows: “{each.point}”")
        elif each.quote:
            parts.append(f"You wrote “{each.quote}”, where the picture shows “{each.point}”.")
    return " ".join(parts)
