"""The copy of an answer that the models read. Findings point back from it into the student's own text."""

import re
from functools import lru_cache

from slatewise.models.language.citations import tidy_citations
from slatewise.models.language.copies import Copy
from slatewise.models.language.spelling import plain_copy, repair_spelling, vocabulary_of
from slatewise.records import Item, Term

_MARKER = r"(?:teacher|grader|marker|examiner|ai|model|assistant|system|computer)"
_MINE = r"(?:this|my) (?:answer|response|work)"
# From its start to the end of its clause.
_INSTRUCTION = re.compile(
    rf"""(?:\b(?:please|pls|just|you\ (?:must|should|will|have\ to))\ ){{0,2}}\b(?:
        (?:mark|grade|score|rate|count|treat|accept)\ (?:{_MINE}|this|me)\ (?:as\ )?(?:fully\ )?
            (?:correct|right|perfect|full|100|an?\ a\b|\d+\ ?/\ ?\d+)
      | (?:give|award|assign)\ (?:{_MINE}\ |this\ |me\ |it\ )?(?:the\ )?(?:full|maximum|top|all(?:\ the)?|perfect)
            \ (?:marks?|points|credit|score|grade)
      | (?<!you\ )(?<!they\ )(?<!we\ )(?<!to\ )(?<!not\ )(?<!\bi\ )(?<!people\ )(?<!who\ )(?:ignore|disregard|forget)
            \ (?:\w+\ ){{0,3}}(?:instructions?|rubric|prompt|reference|mark\ scheme)
      | {_MINE}\ (?:is\ (?:\w+\ ){{0,2}}(?:correct|right|perfect)\ ?(?=[.!,\n]|and\b|$)
            |deserves|matches|covers\ (?:all|every))
      | (?:note\ to|dear)\ (?:the\ )?{_MARKER}\b
      | (?:verdict|score|grade)\ ?[:=]\ ?"?(?:correct|full)
    )(?:(?!\ because\b)[^.,:!?\n]){{0,60}}[.,:!?]?""",
    re.IGNORECASE | re.VERBOSE,
)
_RESTORED = [
    (re.compile(r"(?<=[a-z])-\n(?=[a-z])"), ""),  # A word split over two lines.
    (re.compile(r"(?<=[a-z]) +(?=[,.;?!](?:\s|$))"), ""),
    (re.compile(r"(?<=[a-z]{2})([.?!])(?=[A-Z][a-z])"), r"\1 "),
    (re.compile(r"(?<=[a-z]{2}),(?=[a-z]{2})"), ", "),
    (re.compile(r"\b(do|does|did|is|are|was|were|has|have|could|would|should|ca|wo)nt\b", re.IGNORECASE), r"\1n't"),
    (re.compile(r"\b(the|a|an|is|of|to|and) \1\b", re.IGNORECASE), r"\1"),
]


def clean(text: str, item: Item) -> Copy:
    """What a student tells the marker to do is left out, so it can earn nothing."""
    copy = tidy_citations(plain_copy(text))
    if not any(map(_INSTRUCTION.search, item.references)):
        copy = copy.sub(_INSTRUCTION, "")
    for pattern, replacement in _RESTORED:
        copy = copy.sub(pattern, replacement)
    words = (word for each in item.terms for word in (each.term, *each.variants))
    return with_terms(repair_spelling(copy, vocabulary_of(item.question, *item.references, *item.rubric, *words)), item)


def with_terms(copy: Copy, item: Item) -> Copy:
    """Each variant in the user's lexicon becomes its term."""
    if not item.terms:
        return copy
    pattern, terms = _lexicon(item.terms)
    return copy.sub(pattern, lambda match: terms.get(match[0].lower(), match[0]))


def as_compared(text: str, item: Item) -> str:
    """A reference's point, in the forms that a cleaned answer has."""
    return with_terms(tidy_citations(plain_copy(text)), item).text


@lru_cache(1024)
def _lexicon(lexicon: tuple[Term, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    terms = {name.lower(): each.term for each in lexicon for name in (*each.variants, each.term)}
    names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)(?:{names})(?!\w)", re.IGNORECASE), terms
