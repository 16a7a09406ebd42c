"""A user's lexicon: each subject term, the other ways of writing it, and what it means in plain words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from slatewise.config import Settings
from slatewise.intake.tables import Columns, Row, read_table
from slatewise.records import InputError, Item, Rejection, Term
from slatewise.storage import files

MAX_TERMS, MAX_CHARACTERS = 100_000, 2000
COLUMNS = Columns({"term": (), "variants": ("variant", "synonyms"), "plain": ("meaning",)}, [("term",)])


def read_lexicon(file: files.File, settings: Settings) -> list[Term]:
    """Raises InputError for a row that cannot be used."""
    terms, rejected = parse_lexicon(read_table(file, COLUMNS, settings))
    if rejected:
        raise InputError(f"{rejected[0].source}: {rejected[0].reason}")
    return terms


def parse_lexicon(rows: Sequence[Row]) -> tuple[list[Term], list[Rejection]]:
    if len(rows) > MAX_TERMS:
        raise InputError(f"the lexicon has more than {MAX_TERMS:,} rows")
    terms, rejected, meant = [], [], dict[str, str]()
    for row in rows:
        try:
            row.check()
            term = Term(row["term"], tuple(filter(None, map(str.strip, row["variants"].split(";")))), row["plain"])
            if not term.term or sum(map(len, row.cells.values())) > MAX_CHARACTERS:
                raise InputError(f"term is empty, or the row has over {MAX_CHARACTERS:,} characters")
            names = [each.lower() for each in (term.term, *term.variants)]
            if taken := [each for each in names if meant.get(each, names[0]) != names[0]]:
                raise InputError(f"an earlier row gives {taken[0]!r} to another term")
            meant.update(dict.fromkeys(names, names[0]))
            terms.append(term)
        except InputError as error:
            rejected.append(Rejection(row.source, str(error)))
    return terms, rejected


def with_lexicon(items: Mapping[str, Item], terms: Sequence[Term]) -> dict[str, Item]:
    """Each item gets the terms that its own texts use, so a change to the lexicon marks only those items again."""
    by_first_word: dict[str, list[tuple[str, Term]]] = {}
    for term in terms:
        for name in map(_spaced, (term.term, *term.variants)):
            by_first_word.setdefault("".join(name.split()[:1]), []).append((name, term))

    def used(item: Item) -> tuple[Term, ...]:
        text = _spaced(" ".join((item.question, *item.references, *item.rubric)))
        found = {term for word in set(text.split()) for name, term in by_first_word.get(word, ()) if name in text}
        return tuple(sorted(found, key=lambda each: (each.term, each.variants)))

    return {item_id: replace(item, terms=used(item)) for item_id, item in items.items()} if terms else dict(items)


def _spaced(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.lower()), ""])
