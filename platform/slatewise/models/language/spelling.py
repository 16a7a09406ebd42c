"""Repairing spelling on a copy, so that a slip costs nothing. A real word is never changed into another."""

import re
import unicodedata
from functools import cache, lru_cache

from lemminflect import getAllInflections, getAllLemmas
from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

from slatewise.models.language.copies import Copy

SHORTEST, LONGEST = 3, 30
TWO_SLIPS_FROM = 6  # Letters.
RARE = 200  # A slip is not repaired to a word that the frequency list has seen less often.

_LETTERS = re.compile(r"(?<![\w'\\])[A-Za-z]+(?![\w'])")
_CHEMICAL = re.compile(
    r"(?:[hklnpt][aey]ne|(?:or|tr|f|ph|on)(?:ate|ite|ide))s?$"
)  # One letter makes another substance.
_UNUSUAL = re.compile(r"[^\x20-\x7e\n]")
_PLAIN = {"\N{MINUS SIGN}": "-", "\u2018": "'", "\u2019": "'", "\t": " ", "\r": "", "\u200b": ""}


def plain_copy(text: str) -> Copy:
    """One form of each character, however it was typed. Fractions and powers stay as they are."""

    def plain(match: re.Match[str]) -> str:
        is_number = unicodedata.category(match[0]) == "No"
        return _PLAIN.get(match[0], match[0] if is_number else unicodedata.normalize("NFKC", match[0]))

    return Copy.of(text).sub(_UNUSUAL, plain)


@lru_cache(1024)
def vocabulary_of(*texts: str) -> frozenset[str]:
    """An item's own words, in all their forms. They are right, and are what a slip was most likely meant to be."""
    words = {each.lower() for text in texts for each in _LETTERS.findall(text)}
    lemmas = {lemma for word in words for each in getAllLemmas(word).values() for lemma in each}
    return frozenset(words | {form for lemma in lemmas for each in getAllInflections(lemma).values() for form in each})


def repair_spelling(copy: Copy, vocabulary: frozenset[str]) -> Copy:
    """Words with a capital inside them are acronyms or formulae, and stay, unless all the text is in capitals."""
    is_shouted = copy.text.isupper()

    def repair(match: re.Match[str]) -> str:
        word = match[0]
        if not (is_shouted or word[1:].islower()) or (repaired := _repaired(word.lower(), vocabulary)) == word.lower():
            return word
        return repaired.upper() if is_shouted else repaired.capitalize() if word[0].isupper() else repaired

    return copy.sub(_LETTERS, repair)


def is_word(word: str) -> bool:
    """For a word in lower case."""
    return bool(_checker()[word] or getAllLemmas(word))


@lru_cache(65536)
def _repaired(word: str, vocabulary: frozenset[str]) -> str:
    if not SHORTEST <= len(word) <= LONGEST or word in vocabulary or is_word(word) or _CHEMICAL.search(word):
        return word
    most = 1 if len(word) < TWO_SLIPS_FROM else 2
    near = [(OSA.distance(word, each, score_cutoff=most), -_checker()[each], each) for each in vocabulary]
    if near := [each for each in near if each[0] == 1 or (each[0] <= most and each[2][0] == word[0])]:
        return min(near)[2]
    if len(word) == SHORTEST:
        return word
    known = [each for each in _checker().edit_distance_1(word) if each[0] == word[0] and _checker()[each] >= RARE]
    return max(sorted(known), key=_checker().word_usage_frequency, default=word)


@cache
def _checker() -> SpellChecker:
    return SpellChecker(distance=1)
