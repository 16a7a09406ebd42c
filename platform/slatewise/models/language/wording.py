"""Cutting English text into the pieces that the towers compare: words, sentences, points and passages."""

import re
import textwrap
import unicodedata
from functools import lru_cache

from lemminflect import getAllLemmas

from slatewise.records import Item

PASSAGE_CHARACTERS = 900
MAX_POINTS = 12
FEWEST_LETTERS_FOR_A_LANGUAGE = 10
FOREIGN_LOG_ODDS = 15

_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bMs\.)\s+|\n+")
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


def is_foreign(text: str) -> bool:
    """True only where there is enough text to be sure that it is not English."""
    letters = [each for each in tidy(text) if each.isalpha()]
    if len(letters) > 1 and not any(unicodedata.name(each, "").startswith(("LATIN", "GREEK")) for each in letters):
        return True
    if len(letters) < FEWEST_LETTERS_FOR_A_LANGUAGE:
        return False
    import py3langid

    scores = dict(py3langid.rank(tidy(text).lower()))
    return bool(max(scores.values()) - scores["en"] > FOREIGN_LOG_ODDS)


def sentences(text: str) -> list[str]:
    """Pieces too short to state anything, such as `1.`, stay with the sentence that follows."""
    found: list[str] = []
    for piece in filter(None, map(tidy, _SENTENCE_END.split(text))):
        if found and len(words(found[-1])) < 3:
            piece = f"{found.pop()} {piece}"
        found += textwrap.wrap(piece, PASSAGE_CHARACTERS)
    return found


def passages(text: str) -> list[str]:
    """The whole text, in pieces that a tower can read without cutting them."""
    found: list[str] = []
    for sentence in sentences(text):
        if found and len(found[-1]) + len(sentence) < PASSAGE_CHARACTERS:
            found[-1] += " " + sentence
        else:
            found.append(sentence)
    return found


def points_of(item: Item) -> list[list[str]]:
    """The sets of points that each make a full answer: the rubric, or else each reference's sentences."""
    return [list(item.rubric)] if item.rubric else [_points(reference) for reference in item.references]


def _points(reference: str) -> list[str]:
    found = sentences(reference)
    step = -(-len(found) // MAX_POINTS)
    return [" ".join(found[start : start + step]) for start in range(0, len(found), step)]
