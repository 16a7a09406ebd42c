"""The part that each word plays in a description, from a dictionary and the word's neighbours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from lemminflect import getAllLemmas

from slatewise.models.language.copies import Span
from slatewise.models.language.quantities import quantities
from slatewise.models.language.wording import negations

Role = Literal["object", "attribute", "number", "action", "position", "pronoun", "other"]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Each way of saying where something is, under the first.
POSITIONS = {
    phrase: group.partition(",")[0]
    for group in (
        "on,on top of,onto,upon,atop",
        "above,over,higher than",
        "under,below,beneath,underneath,lower than",
        "in,inside,inside of,into,within",
        "outside,outside of,out of",
        "beside,next to,near,near to,close to,alongside,nearby",
        "far from,far away from",
        "behind,in back of,at the back of",
        "in front of,ahead of",
        "left of,to the left of,on the left of,on the left side of,on the left,to the left",
        "right of,to the right of,on the right of,on the right side of,on the right,to the right",
        "between,in between,in the middle of",
        "toward,towards",
        "away from",
        "around",
        "through",
    )
    for phrase in group.split(",")
}
COLOURS = _set("red orange yellow green blue purple pink brown black white grey gray")
PRONOUNS = _set("he she him")
_DETERMINERS = _set("a an the this that these those his her its their my your our some any another each every 's")
_BE = _set("am is are was were be been being seems seem looks")
_LEADS_TO_VERB = _set("to can could will would may might must should do does did not he she it they i we you who")
AUXILIARIES = _BE | _set("can could will would may might must should has have had do does did")
_PREPOSITIONS = _set("at by for from of with without about as like")
_OTHERS = _set(
    "and or but so because while when where what which how why if than then there here has have had get gets got no "
    "very really just also too now up down out off them me us something someone somebody anything going"
)
_FUNCTION = _DETERMINERS | _BE | _LEADS_TO_VERB | _PREPOSITIONS | _OTHERS
_TOKEN = re.compile(
    rf"\b(?:{'|'.join(sorted(POSITIONS, key=len, reverse=True))})\b"
    r"|\b(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
    r"[- ](?:one|two|three|four|five|six|seven|eight|nine)\b"
    r"|\d+(?:[.,/:]\d+)*|[^\W\d_]+n't|'[a-z]{1,2}\b|[^\W\d_]+|[.,;!?\n]",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Word:
    """`text` is in lower case. `lemma` is the same for `ran` and `running`, `3` and `three`, `below` and `under`."""

    text: str
    lemma: str
    role: Role
    span: Span

    @property
    def is_content(self) -> bool:
        return self.role not in ("other", "pronoun")


@lru_cache(4096)
def parse(text: str) -> tuple[Word, ...]:
    """Punctuation is a word too, with the role `other`."""
    tokens = [(match[0].lower(), match.span()) for match in _TOKEN.finditer(text)]
    words: list[Word] = []
    for index, (token, span) in enumerate(tokens):
        role = _role(token, words, tokens[index + 1][0] if index + 1 < len(tokens) else ".")
        words.append(Word(token, _lemma(token, role), role, span))
    return tuple(words)


@lru_cache(65536)
def forms(word: str) -> frozenset[str]:
    """Every lemma that a word may have. Two words that share one are the same word, whatever the grammar."""
    return frozenset({word, *(lemma for each in _lemmas(word).values() for lemma in each)})


@lru_cache(65536)
def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = getAllLemmas(word)
    return found or ({"VERB": (word,)} if word.endswith(("ing", "ed")) else {"NOUN": (word.removesuffix("s") or word,)})


def is_common(word: str) -> bool:
    """For a word in lower case: it is no name, and so needs no capital."""
    return word in _FUNCTION or word in POSITIONS or _is_number(word) or bool(getAllLemmas(word))


def _lemma(token: str, role: Role) -> str:
    if role == "position":
        return POSITIONS[token]
    if role == "number":
        return " ".join(str(each.value) for each in quantities(token)) or token
    if role == "attribute":
        return token.replace("gray", "grey")
    return _lemmas(token).get("VERB" if role == "action" else "NOUN", (token,))[0] if role != "other" else token


def _is_open(token: str) -> bool:
    return token.isalpha() and token not in _FUNCTION and token not in POSITIONS


def _role(token: str, before: Sequence[Word], after: str) -> Role:
    if token in POSITIONS:
        return "position"
    if token in PRONOUNS:
        return "pronoun"
    if token[0].isdigit() or (token != "half" and token[0].isalpha() and _is_number(token)):
        return "number"
    if not _is_open(token) or negations(token):
        return "other"
    may_be, last = _lemmas(token), before[-1] if before else Word(".", ".", "other", (0, 0))
    is_participle = "VERB" in may_be and token not in may_be["VERB"] and not token.endswith("s")
    follows_subject = last.text in _LEADS_TO_VERB or last.text.endswith("n't")
    describes = "ADJ" in may_be or token in COLOURS
    leads_on = after == "and" or (_is_open(after) and _may_be_named(after))
    if last.text in _DETERMINERS or last.role in ("number", "attribute", "position"):
        if describes and (leads_on or "NOUN" not in may_be):
            return "attribute"
        return "action" if is_participle and (leads_on or "NOUN" not in may_be) else "object"
    if describes and (last.text in _BE or last.text == "very" or token in COLOURS) and not token.endswith("ing"):
        return "attribute"
    if "VERB" in may_be and (is_participle or "NOUN" not in may_be or follows_subject):
        return "attribute" if describes and leads_on and not is_participle else "action"
    if "VERB" in may_be and (last.role == "object" or last.text in _BE) and not _has_verb(before):
        return "object" if after in _BE or after.endswith("ing") else "action"
    if describes and (leads_on or "NOUN" not in may_be):
        return "attribute"
    return "object" if "NOUN" in may_be else "other"


@lru_cache(65536)
def _is_number(token: str) -> bool:
    return bool(quantities(token))


def _may_be_named(token: str) -> bool:
    return bool({"NOUN", "ADJ"} & _lemmas(token).keys()) and not (token.endswith("ing") and "VERB" in _lemmas(token))


def _has_verb(before: Sequence[Word]) -> bool:
    """In the clause so far."""
    for word in reversed(before):
        if word.role == "action" or word.text in (".", ",", ";", "and", "while", "because"):
            return word.role == "action"
    return False
