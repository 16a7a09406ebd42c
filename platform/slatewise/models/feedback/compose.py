"""Feedback in words, composed from the findings. It says nothing that they do not."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from slatewise.models.language.grammar import AUXILIARIES, is_common, parse
from slatewise.records import Background, Finding, Item, Judgement, Level

WAITING = "A teacher will check this answer."
QUOTE_WIDTH, POINT_WIDTH, MOST_STRENGTHS = 110, 220, 2
LEVELS: tuple[Level, ...] = ("plain", "standard", "technical")

# Each has a wording for each of LEVELS.
OPENINGS = {
    "correct": ("Well done, that is right.", "Correct.", "Correct."),
    "partial": ("You are part of the way there.", "Partly there.", "Partially correct."),
    "incorrect": ("Not yet. Let's try again.", "Not yet.", "Incorrect."),
}
STRENGTH = ("You got this: {point}", "You showed that {point}", "You established that {point}")
ISSUES = {
    "missing_point": (
        "This part is missing: {point}",
        "Your answer does not yet show that {point}",
        "The explanation omits that {point}",
    ),
    "contradiction": (
        "You wrote {quote} That does not fit. The right idea is: {point}",
        "You wrote {quote} That conflicts with the expected answer: {point}",
        "Your claim {quote} is inconsistent with the expected result: {point}",
    ),
    "reasoning_jump": (
        "Things may start to go wrong here: {quote}",
        "Your working probably first goes off track at {quote}",
        "The derivation most likely first diverges at {quote}",
    ),
    "wrong_citation": (
        "You named {quote} The rule you need is {point}",
        "You cited {quote} The one that applies is {point}",
        "The citation {quote} is misapplied: the governing authority is {point}",
    ),
    "image_text_contradiction": (
        "You wrote {quote} But look at the chart: {point}",
        "You wrote {quote} The chart shows the opposite: {point}",
        "Your claim {quote} is contradicted by the plotted trend: {point}",
    ),
    "misread_statistic": (
        "You read {quote} Look again. It should be: {point}",
        "You read the figure as {quote} The data shows: {point}",
        "The value {quote} misreports the data, which gives: {point}",
    ),
    "omission": ("You left out: {point}", "Your answer leaves out: {point}", "The description omits: {point}"),
    "off_topic": (
        "This is not what the question asks. The picture shows: {point}",
        "That does not answer the question. The picture shows: {point}",
        "The response does not address the question. The image depicts: {point}",
    ),
    "misread": (
        "You wrote {quote} Look again. It should be: {point}",
        "You wrote {quote} The picture shows: {point}",
        "Your wording {quote} is inaccurate. The precise description is: {point}",
    ),
}
SUGGESTIONS = {
    "unclear": (
        "Read your answer again. Does it say this? {point}",
        "Check that your answer makes clear that {point}",
        "Make explicit that {point}",
    ),
    "missing_point": (
        "Add one sentence for each missing part.",
        "Add what is missing in your own words, and link it to the question.",
        "Extend the explanation to cover this, and justify it.",
    ),
    "contradiction": (
        "Put your answer next to the right idea, and find what is different.",
        "Compare the two, work out where they differ, and rewrite that part.",
        "Identify the assumption behind the discrepancy, and revise it.",
    ),
    "reasoning_jump": (
        "Read the question again. Then try this step: {point}",
        "Check that step against the question. A step that you need is: {point}",
        "Verify that step against the given quantities, and derive: {point}",
    ),
    "wrong_citation": (
        "Look up both, and see what each one says.",
        "Reread both, and check which covers this case.",
        "Distinguish the scope of the two before applying either.",
    ),
    "image_text_contradiction": (
        "Follow the chart with your finger from left to right. Does it go up or down?",
        "Compare where the chart starts with where it ends.",
        "State the sign of the slope before you interpret it.",
    ),
    "misread_statistic": (
        "Find the number again, and check its label.",
        "Check the label, scale and unit before you copy a figure.",
        "Confirm the scale, unit and base of the statistic.",
    ),
}
AGAIN = (
    "This has come up before, so it is worth some practice.",
    "This kind of mistake has come up before.",
    "This is a recurring error.",
)
FURTHER = (
    "Keep going like this.",
    "To go further, make up a similar question and answer it.",
    "To go further, restate it as precisely as you can, and justify each part.",
)
SUMMARY_OPENINGS = {
    "correct": "The response is correct",
    "partial": "The response is partially correct",
    "incorrect": "The response is incorrect",
}
SUMMARY_ISSUES = {
    "missing_point": "it does not state that {point}",
    "omission": "it leaves out {point}",
    "unclear": "it does not clearly state that {point}",
    "reasoning_jump": "the working probably goes wrong at {quote}",
    "off_topic": "it does not answer the question.",
    "other": "it states {quote} The correct answer is: {point}",
}

MISSING_TOO = ("This part is missing too: {point}", "Nor does it show that {point}", "It also omits that {point}")
NO_CLAUSE_STARTS = ("yes", "no", "because", "to", "by", "so", "mentions", "states", "explains", "names", "describes")
_BULLET = re.compile(r"^(?:[-*•●○] |\(?(?:\d{1,2}|[a-hi]{1,3})[.)] ?(?=[A-Za-z]{2}))")


@dataclass(frozen=True)
class Composed:
    opening: str
    strengths: tuple[str, ...]
    issues: tuple[str, ...]
    suggestions: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join((self.opening, *self.strengths, *self.issues, *self.suggestions))


def issues_in(findings: Sequence[Finding]) -> list[Finding]:
    return [each for each in findings if each.kind not in ("covered", "unclear")]


def compose(judgement: Judgement, item: Item, background: Background) -> Composed:
    """While an answer waits for a teacher, the student is told only that."""
    if judgement.doubt:
        return Composed(WAITING, (), (), ())
    level, issues = LEVELS.index(background.level), issues_in(judgement.findings)
    issues = issues[: 2 if background.level == "plain" else None]  # Someone who struggles can act on two things.
    covered = [each for each in judgement.findings if each.kind == "covered"][:MOST_STRENGTHS]
    advised = {each.kind: each for each in reversed([*issues, *(e for e in judgement.findings if e.kind == "unclear")])}
    suggestions = [
        _filled(SUGGESTIONS[kind][level], e) if kind in SUGGESTIONS else e.practice
        for kind, e in reversed(advised.items())
    ]
    suggestions += (
        [AGAIN[level]] if judgement.verdict != "correct" and advised.keys() & set(background.recurring) else []
    )
    suggestions += _glosses(item, judgement.findings) if background.level == "plain" else []
    return Composed(
        OPENINGS[judgement.verdict][level],
        tuple(_filled(STRENGTH[level], each) for each in covered),
        tuple(_filled(_wordings(each, issues[:at])[level], each) for at, each in enumerate(issues)),
        tuple(suggestions or [FURTHER[level]]),
    )


def _wordings(issue: Finding, before: Sequence[Finding]) -> tuple[str, str, str]:
    is_another = bool(before) and before[-1].kind == issue.kind == "missing_point"
    return MISSING_TOO if is_another else ISSUES.get(issue.kind, ISSUES["misread"])


def summary_of(judgement: Judgement) -> str:
    """A note such as a tutor would put beside the answer."""
    opening = SUMMARY_OPENINGS[judgement.verdict]
    faults = [each for each in judgement.findings if each.kind != "covered"]
    if judgement.verdict == "correct" or not faults:
        return f"{opening}."
    return f"{opening} as {_filled(SUMMARY_ISSUES.get(faults[0].kind, SUMMARY_ISSUES['other']), faults[0])}"


def _filled(template: str, finding: Finding) -> str:
    """Only the student's words go in quotation marks, so whatever is in them is in the answer."""
    quote = finding.quote
    if len(quote) > QUOTE_WIDTH:
        quote = quote[:QUOTE_WIDTH].rpartition(" ")[0] or quote[:QUOTE_WIDTH]
    shown = f"“{quote.rstrip('.;,')}”{'.' if quote == finding.quote else '…'}"
    shown = shown.removesuffix(".") if re.search(r"\{quote\} [a-z]", template) else shown
    point = textwrap.shorten(_BULLET.sub("", finding.point), POINT_WIDTH, placeholder="…")
    point = re.sub('[“”"]', "'", point).rstrip(".;,: ")
    if "that {point}" in template and _is_a_clause(point):
        first = point.split()[0]
        point = (
            point[0].lower() + point[1:]
            if first != "I" and not first[1:2].isupper() and is_common(first.lower())
            else point
        )
    else:
        template = template.replace("showed that {", "got this right: {").replace(" that {point}", " this: {point}")
    return template.format(quote=shown, point=point + ("" if point.endswith(("…", "?", "!")) else "."))


def _is_a_clause(point: str) -> bool:
    words = parse(point)
    has_verb = any(each.role == "action" or each.text in AUXILIARIES for each in words[1:])
    return (
        has_verb
        and point[0].isalpha()
        and not re.search("[:=]", point)
        and words[0].text not in NO_CLAUSE_STARTS
        and words[0].role != "action"
    )


def _glosses(item: Item, findings: Sequence[Finding]) -> list[str]:
    said = " ".join(each.point for each in findings).lower()
    used = (e for e in item.terms if e.plain and any(name.lower() in said for name in (e.term, *e.variants)))
    return [f"{each.term[0].upper()}{each.term[1:]} means {each.plain.rstrip('.')}." for each in used]
