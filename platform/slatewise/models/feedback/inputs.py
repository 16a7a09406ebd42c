"""Answers as the arrays that the feedback network takes."""

from collections.abc import Sequence
from functools import cache
from typing import Any, get_args

import numpy as np
from tokenizers import Tokenizer

from slatewise.models.feedback.observing import Observed
from slatewise.models.language.wording import sentence_spans
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.weights import weights_folder
from slatewise.models.training.padding import padded
from slatewise.records import Background, Finding, Level, Verdict, Weakness
from slatewise.storage.features import Arrays

BACKGROUND_WIDTH = 1 + len(get_args(Level)) + len(get_args(Weakness))
WORDS_OF = {"hint": 44, "finding": 16, "question": 24}


def row_of(observed: Observed, priors: Floats, background: Background, page: Arrays | None = None) -> Arrays:
    """One answer. `priors` has a logit for each of its sentences."""
    student = [each == background.level for each in get_args(Level)]
    student += [each in background.recurring for each in get_args(Weakness)]
    return {
        "sentences": observed.vectors,
        "is_sentence": np.ones(len(priors), bool),
        "priors": priors,
        "background": np.array([0.5 if background.mastery is None else background.mastery, *student], np.float32),
        "task": observed.task,
        "shown": np.array(1, np.float32),
        **(page or {}),
    }


def collate(rows: Sequence[Arrays], patch_width: int) -> Arrays:
    """Everything is padded to the longest, so an answer with no page gets a blank one if any has one."""
    blank = {
        "patches": np.zeros((0, patch_width), np.float16),
        "has_ink": np.zeros(0, bool),
        "owners": np.zeros(0, int),
    }
    batch = {}
    for name in blank | rows[0]:
        column = [(blank | row)[name] for row in rows]
        shifted = [each + 1 for each in column] if name == "owners" else column
        batch[name] = padded(shifted, max(map(len, column))) if column[0].ndim else np.stack(column)
    return batch | {"owners": batch["owners"] - 1}


def prompt(question: str, verdict: Verdict | None, findings: Sequence[Finding], hint: str) -> str:
    """What the decoder is told. `hint` is what a tutor wrote about a like answer. What is cut is cut from the end."""

    def first(text: str, kind: str) -> str:
        return " ".join(text.split()[: WORDS_OF[kind]])

    issues = [each for each in findings if each.kind != "covered"][:2]
    parts = [verdict or "unknown", *([f"tutor: {first(hint, 'hint')}"] if hint else [])]
    parts += [f"{'missing' if e.kind == 'missing_point' else 'should be'}: {first(e.point, 'finding')}" for e in issues]
    parts += [f"has: {first(each.point, 'finding')}" for each in findings if each.kind == "covered"][:1]
    return " | ".join([*parts, f"question: {first(question, 'question')}"])


def whole_sentences(text: str, source: str, most: int) -> str:
    """As many as fit in so many tokens, or else the first."""
    ends = [end for _, end in sentence_spans(text)]
    fitting = (end for end in ends if len(tokenizer_of(source).encode(text[:end], add_special_tokens=False)) < most)
    return text[: max(fitting, default=ends[0] if ends else 0)]


def tokens_of(text: str, source: str, most: int) -> np.ndarray:
    """With the end token, which is 1."""
    return np.array([*tokenizer_of(source).encode(text, add_special_tokens=False).ids[: most - 1], 1])


@cache
def tokenizer_of(source: str) -> Any:
    tokenizer = Tokenizer.from_file(str(weights_folder(source) / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    return tokenizer
