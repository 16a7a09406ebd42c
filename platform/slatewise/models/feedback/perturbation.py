"""Saying an answer in other words, for the contrastive pairs of section 3.2.3."""

import re
from random import Random

from slatewise.records import Item

SHARE = 0.7
SYNONYMS = [
    each.split("/")
    for each in (
        "because/since",
        "so/therefore/thus",
        "but/however",
        "also/as well",
        "uses/employs",
        "needs/requires",
        "shows/indicates",
        "makes/causes",
        "big/large",
        "small/little",
        "fast/quick",
        "start/begin",
        "end/finish",
        "increases/goes up",
        "decreases/goes down",
        "total/sum",
        "each/every",
        "same/identical",
        "problem/issue",
        "advantage/benefit",
    )
]


def in_other_words(text: str, item: Item, random: Random) -> str:
    """With common words, and terms of the item's lexicon, swapped for their synonyms."""
    groups = [*SYNONYMS, *([each.term, *each.variants] for each in item.terms if each.variants)]
    others = {word.lower(): [each for each in group if each != word] or group for group in groups for word in group}

    def swapped(match: re.Match[str]) -> str:
        return random.choice(others.get(match[0].lower(), [match[0]])) if random.random() < SHARE else match[0]

    return re.sub(rf"\b(?:{'|'.join(map(re.escape, others))})\b", swapped, text, flags=re.IGNORECASE)
