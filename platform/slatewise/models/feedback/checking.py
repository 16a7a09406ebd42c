"""Whether what the decoder wrote is true to the findings. A fluent wrong comment is worse than none."""

import re

from slatewise.models.language.quantities import quantities
from slatewise.models.language.wording import key_words, sentences, tidy, words
from slatewise.records import Judgement, Response

_FAULTS = re.compile(
    r"\b(?:incorrect\w*|partial\w*|missing|incomplete|wrong|lacks?|fails?|however|except)\b|\bnot\b|n't\b"
)
_MILD = re.compile(r"\b(?:but|only|should|instead|needs?|what|why|no|apart)\b")
_PRAISE = re.compile(r"\bcorrectly\b|\bcorrect\b(?! (?:answer|value|reason|one))")
_FLATLY_WRONG = re.compile(r"^the (?:response|answer) is incorrect")
_LACKS = re.compile(r"\b(?:not (?:state|mention|identify|name)|missing|lacks?)\b([^.;,]*)")
_SAYS = re.compile(r"(?<!not )\b(?:states?|says?|claims?|mentions?) that\b([^.;,]*)")
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
# What any tutor may say, whatever the subject.
_TUTORS = key_words(
    "response answer question correct correctly incorrect incorrectly partially partial missing incomplete complete "
    "wrong not state stated mention explain explanation describe description identify name give given provide require "
    "requirement reason justification point part however also only both all other apart except instead should need "
    "lack fail specific precise clear detail additionally therefore further what no more one two first second well "
    "such about please check consult model solution"
)
STRANGE_WORDS = 1


def is_true_to(summary: str, judgement: Judgement, response: Response, hint: str) -> bool:
    """`hint` may lend it words, but no names or numbers: it was written about someone else's answer."""
    item, said = response.item, key_words(response.text)
    known, lowered = "\n".join((response.text, item.question, *item.references, *item.rubric)), summary.lower()
    asked = key_words(item.question) | _TUTORS
    numbers = [each for each in quantities(summary) if summary[each.span[0] : each.span[1]].strip()[-1:].isdigit()]
    return (
        bool(words(summary))
        and _fits_the_verdict(lowered, judgement)
        and all(each in tidy(response.text) for each in _QUOTED.findall(summary))
        and all(each.is_among(quantities(known)) for each in numbers)
        and set(map(str.lower, _NAME.findall(summary))) <= set(words(known))
        and len(key_words(summary) - key_words(known) - key_words(hint) - _TUTORS) <= STRANGE_WORDS
        # It may not say that something is missing which is all there, or that the student said what they did not.
        and not any(_is_there(key_words(each) - asked, response.text) for each in _LACKS.findall(lowered))
        and all(2 * len((told := key_words(each) - _TUTORS) & said) >= len(told) for each in _SAYS.findall(lowered))
    )


def _is_there(wanted: frozenset[str], answer: str) -> bool:
    return bool(wanted) and any(wanted <= key_words(each) for each in sentences(answer))


def _fits_the_verdict(summary: str, judgement: Judgement) -> bool:
    if judgement.verdict == "correct":
        return not _FAULTS.search(summary) and bool(_PRAISE.search(summary))
    is_praise = bool(_PRAISE.search(summary))
    if is_praise and not (_FAULTS.search(summary) or _MILD.search(summary)):
        return False
    return "partially correct" not in summary if judgement.verdict == "incorrect" else not _FLATLY_WRONG.match(summary)
