"""How near a summary comes to what a tutor wrote."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import exp, log, sqrt
from statistics import fmean

from rapidfuzz.distance import LCSseq

LONGEST_RUN, LENGTH_SPREAD = 4, 6


@lru_cache(16384)
def _tokens(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())


def rouge_l(wanted: str, written: str) -> float:
    """The F1 of the longest common subsequence, as the rouge-score package gives it with no stemming."""
    one, other = _tokens(wanted), _tokens(written)
    return 2 * LCSseq.similarity(one, other) / max(1, len(one) + len(other))


def cider(wanted: Sequence[str], written: Sequence[str]) -> float:
    """CIDEr-D, from 0 to 10, with one reference each. How common a run of words is comes from `wanted`."""

    def runs(text: str, length: int) -> Counter[tuple[str, ...]]:
        return Counter(zip(*(_tokens(text)[at:] for at in range(length)), strict=False))

    scores = []
    for length in range(1, LONGEST_RUN + 1):
        common = Counter(run for each in wanted for run in runs(each, length))
        for pair in zip(wanted, written, strict=True):
            theirs, ours = (
                {r: n * log(len(wanted) / max(1, common[r])) for r, n in runs(e, length).items()} for e in pair
            )
            shared = sum(min(value, theirs[run]) * theirs[run] for run, value in ours.items() if run in theirs)
            sizes = sqrt(sum(each**2 for each in theirs.values()) * sum(each**2 for each in ours.values()))
            gap = len(_tokens(pair[0])) - len(_tokens(pair[1]))
            scores.append(shared / sizes * exp(-(gap**2) / (2 * LENGTH_SPREAD**2)) if sizes else 0)
    return 10 * fmean(scores)


def text_figures(wanted: Sequence[str], written: Sequence[str], is_correct: Sequence[bool]) -> dict[str, float]:
    """Stock praise inflates the first three, so the last is over the answers that are not correct."""
    import sacrebleu

    rouges = list(map(rouge_l, wanted, written))
    return {
        "rouge_l": fmean(rouges),
        "bleu": sacrebleu.corpus_bleu(written, [wanted], force=True).score,
        "cider": cider(wanted, written),
        "rouge_l_not_correct": fmean([e for e, right in zip(rouges, is_correct, strict=True) if not right] or [0]),
    }
