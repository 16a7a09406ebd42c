"""Cutting English text into the pieces that the towers compare: words, sentences and points."""

import re
import unicodedata
from functools import lru_cache

from lemminflect import getAllLemmas

from slatewise.records import Item

PASSAGE_CHARACTERS = 400
MAX_POINTS = 12
FEWEST_LETTERS_FOR_A_LANGUAGE = 10
FOREIGN_LOG_ODDS = 15

_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bMs\.)\s+|\n+")
_PIECE = re.compile(rf"\S(?:.{{0,{PASSAGE_CHARACTERS - 2}}}\S)?(?!\S)|\S{{1,{PASSAGE_CHARACTERS}}}", re.DOTALL)
_WORD = re.compile(r"(?:(?<!\w)-)?\d+(?:[./]\d+)*|[^\W\d_]+")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|s)$")
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|nobody|neither|cannot|(?:is|are|was|do|does|did|ca|wo)nt)\b|n['\u2019]t\b"
)
_FUNCTION_WORDS = frozenset(
    "a an and are as at be because been being but by can could did do does for from had has have he her his "  # noqa: SIM905
    "how i if in into is it its of on or s she so than that the their them then there these they this those "
    "to was we were what when where which who why will with would you your".split()
)


def tidy(text: str) -> str:
    """The same words however they were typed: one Unicode form, single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").split())


def as_sentence(text: str) -> str:
    """With a capital and a full stop, as the entailment tower's training text had, so that neither earns marks."""
    text = tidy(text.lower() if text.isupper() else text)
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def words(text: str) -> list[str]:
    return _WORD.findall(tidy(text).casefold())


@lru_cache(4096)
def key_words(text: str) -> frozenset[str]:
    """The words that carry meaning, without their endings."""
    found = [word for word in words(text) if word not in _FUNCTION_WORDS] or words(text)
    return frozenset(map(_stem, found))


@lru_cache(65536)
def _stem(word: str) -> str:
    lemmas = getAllLemmas(word)
    return _ENDING.sub("", (lemmas.get("VERB") or lemmas.get("NOUN") or [word])[0])


def negations(text: str) -> int:
    return len(_NEGATION.findall(tidy(text).casefold()))


def is_foreign(text: str, on_a_hint: bool = False) -> bool:
    """True only where there is enough text to be sure that it is not English, or less with `on_a_hint`."""
    letters = [each for each in tidy(text) if each.isalpha()]
    if len(letters) > 1 and not any(unicodedata.name(each, "").startswith(("LATIN", "GREEK")) for each in letters):
        return True
    if len(letters) < FEWEST_LETTERS_FOR_A_LANGUAGE and not on_a_hint:
        return False
    import py3langid

    scores = dict(py3langid.rank(tidy(text).lower()))
    return bool(max(scores.values()) - scores["en"] > FOREIGN_LOG_ODDS / (5 if on_a_hint else 1))


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Pieces too short to state anything, such as `1.`, stay with the sentence that follows. Long ones are split."""
    found: list[tuple[int, int]] = []
    cuts = [0, *(at for match in _SENTENCE_END.finditer(text) for at in match.span()), len(text)]
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        if text[start:end].strip():
            if found and len(words(text[slice(*found[-1])])) < 3 and found[-1][1] - found[-1][0] < PASSAGE_CHARACTERS:
                start = found.pop()[0]
            found += (match.span() for match in _PIECE.finditer(text, start, end))
    return found


def sentences(text: str) -> list[str]:
    return [tidy(text[start:end]) for start, end in sentence_spans(text)]


def points_of(item: Item) -> list[list[str]]:
    """The sets of points that each make a full answer: the rubric, or else each reference's sentences."""
    return [list(item.rubric)] if item.rubric else [_points(reference) for reference in item.references]


def _points(reference: str) -> list[str]:
    found = sentences(reference)
    step = -(-len(found) // MAX_POINTS)
    return [" ".join(found[start : start + step]) for start in range(0, len(found), step)]
