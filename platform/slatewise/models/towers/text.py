"""The three text towers: sentence similarity, entailment, and captions in the image tower's space."""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.special import softmax
from tokenizers import Tokenizer

from slatewise.hardware import Hardware
from slatewise.models.towers.runtime import Floats, load_network
from slatewise.models.towers.weights import tower_config, weights_folder

Text = TypeVar("Text", bound=Hashable)
Window = tuple[int, ...]

TOKENS_PER_CALL = 1024
REMEMBERED = 8192


class TextTower(Generic[Text]):
    """Runs each distinct input once, in calls of equal length.

    Nothing is padded to fit a neighbour, so no time goes on padding and a result does not depend on its batch.
    """

    def __init__(self, name: str, source: str, hardware: Hardware, cache: Path) -> None:
        self.config = tower_config(source)
        self.tokenizer = self._new_tokenizer(source)
        self.network = load_network(name, source, hardware, cache)
        self._remembered: OrderedDict[Text, Floats] = OrderedDict()

    def __call__(self, texts: Sequence[Text]) -> Floats:
        """[len(texts), width]. There must be at least one text."""
        results = {text: self._remembered.pop(text) for text in set(texts) & self._remembered.keys()}
        by_length = defaultdict(list)
        for text in dict.fromkeys(texts):
            if text not in results:
                inputs = self._encode(text)
                by_length[len(inputs[0])].append((text, inputs))
        for length, group in by_length.items():
            size = max(1, TOKENS_PER_CALL // length)
            for start in range(0, len(group), size):
                batch, inputs = zip(*group[start : start + size], strict=True)
                columns = [np.array(column, dtype=np.int64) for column in zip(*inputs, strict=True)]
                results.update(zip(batch, self.network(*columns)[0], strict=True))
        self._remembered.update(results)
        while len(self._remembered) > REMEMBERED:
            self._remembered.popitem(last=False)
        return np.stack([results[text] for text in texts])

    def _new_tokenizer(self, source: str) -> Any:
        return _tokenizer(source, 512)

    def _encode(self, text: Text) -> tuple[list[int], ...]:
        return (self.tokenizer.encode(text).ids,)


class SentenceTower(TextTower[str]):
    """Texts to unit vectors whose dot product is their similarity."""

    def __init__(self, source: str, hardware: Hardware, cache: Path) -> None:
        super().__init__("sentence", source, hardware, cache)


class CaptionTower(TextTower[str | Window]):
    """Texts, or their `caption_windows`, to unit vectors in the image tower's space. Of a text it reads the first."""

    def __init__(self, source: str, hardware: Hardware, cache: Path) -> None:
        super().__init__("caption", source, hardware, cache)
        self._source = source

    def _encode(self, text: str | Window) -> tuple[list[int], ...]:
        return (list(caption_windows(self._source, text)[0] if isinstance(text, str) else text),)


class EntailmentTower(TextTower[tuple[str, str]]):
    def __init__(self, source: str, hardware: Hardware, cache: Path) -> None:
        super().__init__("pair", source, hardware, cache)
        labels = {name.lower(): int(index) for index, name in self.config["id2label"].items()}
        self._order = [labels[name] for name in ("entailment", "neutral", "contradiction")]

    def outputs(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """(premise, hypothesis) pairs to the logits of entailment, neutral and contradiction, and then the state."""
        found = self(pairs)
        return np.hstack([found[:, self._order], found[:, len(self._order) :]])

    def chances(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """[pairs, 3], in the same order."""
        chances: Floats = softmax(self(pairs)[:, self._order], axis=1)
        return chances

    def _encode(self, text: tuple[str, str]) -> tuple[list[int], ...]:
        encoding = self.tokenizer.encode(*text)
        return encoding.ids, encoding.type_ids


def caption_windows(source: str, text: str) -> list[Window]:
    """SigLIP was trained on 64 positions, padded and with no mask, so a longer text is several inputs."""
    first = _tokenizer(source, 64, padded=True).encode(text)
    return [tuple(each.ids) for each in (first, *first.overflowing)]


@cache
def _tokenizer(source: str, length: int, padded: bool = False) -> Any:
    tokenizer = Tokenizer.from_file(str(weights_folder(source) / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(length)
    tokenizer.encode_special_tokens = True  # "[SEP]" in an answer is text.
    if padded:
        tokenizer.enable_padding(length=length, pad_id=tower_config(source)["text_config"].get("pad_token_id", 1))
    return tokenizer
