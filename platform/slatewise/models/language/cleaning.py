"""The copy of an answer that the models read. Findings point back from it into the student's own text."""

from slatewise.models.language.copies import Copy
from slatewise.models.language.spelling import plain_copy, repair_spelling, vocabulary_of
from slatewise.records import Item


def clean(text: str, item: Item) -> Copy:
    return repair_spelling(plain_copy(text), vocabulary_of(item.question, *item.references, *item.rubric))
