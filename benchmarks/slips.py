"""Synthetic changes to an answer that keep its meaning. Each gives None where it does not apply."""

import re
from random import Random

from lemminflect import getInflection, getLemma

# Model-written, for the words that SAILS answers use most.
SYNONYMS = {
    "boy": "young boy",
    "girl": "little girl",
    "man": "guy",
    "woman": "lady",
    "baby": "infant",
    "dad": "father",
    "father": "dad",
    "picture": "photo",
    "photo": "picture",
    "car": "automobile",
    "shot": "injection",
    "injection": "shot",
    "math": "mathematics",
    "doctor": "physician",
    "waiter": "server",
    "crying": "weeping",
    "chasing": "running after",
    "hugging": "embracing",
    "buying": "purchasing",
    "talking": "speaking",
    "catching": "capturing",
    "happy": "glad",
    "fly": "insect",
}
OPENINGS = ["In this picture, ", "I can see that ", "It shows that ", "Here ", "Right now, ", "Well, "]
KEYS = "qwertyuiop asdfghjkl zxcvbnm"


def misspelt(text: str, random: Random) -> str | None:
    """One word of four or more letters loses, doubles, swaps or mistypes a letter. The result may be a real word."""
    if not (words := list(re.finditer(r"[a-z]{4,}", text))):
        return None
    word = random.choice(words)
    at = random.randrange(word.start() + 1, word.end() - 1)
    beside = KEYS[KEYS.index(text[at]) - 1].strip() or KEYS[KEYS.index(text[at]) + 1]
    one, two = text[at : at + 2]
    return text[:at] + random.choice([two, one + one + two, two + one, beside + two]) + text[at + 2 :]


def ungrammatical(text: str, random: Random) -> str | None:
    slips = [
        re.sub(r"\b(the|a|an) ", "", text, count=1, flags=re.IGNORECASE),
        re.sub(r"\bis ", "", text, count=1),
        re.sub(r"\bis ", "are ", text, count=1),
        re.sub(r"\bis (\w+ing)\b", lambda match: f"is {_verb(match[1], 'VB')}", text, count=1),
        re.sub(r"\bis (\w+ing)\b", lambda match: _verb(match[1], "VB"), text, count=1),
    ]
    return _one_of(slips, text, random)


def reworded(text: str, random: Random) -> str | None:
    """Another tense or opening."""
    tense = re.sub(r"\bis (\w+ing)\b", lambda match: _verb(match[1], "VBZ"), text, count=1)
    is_sentence = re.match(r"(the|a|he|she) ", text, re.IGNORECASE)
    return _one_of([tense, random.choice(OPENINGS) + text[0].lower() + text[1:] if is_sentence else text], text, random)


def with_synonym(text: str, random: Random) -> str | None:
    nouns_only = {"fly": r"(?<= the )fly|(?<= a )fly"}
    swaps = (re.sub(rf"\b(?:{nouns_only.get(old, old)})\b", new, text, count=1) for old, new in SYNONYMS.items())
    return _one_of(list(swaps), text, random)


def _verb(word: str, tag: str) -> str:
    return getInflection(getLemma(word, "VERB")[0], tag)[0]


def _one_of(changes: list[str], text: str, random: Random) -> str | None:
    return random.choice(found) if (found := [each for each in changes if each != text]) else None


CHANGES = {"misspelling": misspelt, "grammar slip": ungrammatical, "rewording": reworded, "synonym": with_synonym}
