"""A copy of a student's text that can be edited, and still says where each of its characters came from."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Span = tuple[int, int]


@dataclass(frozen=True)
class Copy:
    original: str
    text: str
    sources: tuple[Span, ...]  # For each character of `text`, the part of `original` that it stands for.

    @classmethod
    def of(cls, text: str) -> "Copy":
        return cls(text, text, tuple((at, at + 1) for at in range(len(text))))

    def sub(self, pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str]) -> "Copy":
        """As `re.sub`, for a pattern that never matches nothing. What is put in stands for all that it replaces."""
        matches = pattern.finditer(self.text)
        return self.with_words(
            {m.span(): m.expand(replacement) if isinstance(replacement, str) else replacement(m) for m in matches}
        )

    def with_words(self, words: Mapping[Span, str]) -> "Copy":
        """With these in place of parts of `text` that do not overlap."""
        pieces: list[str] = []
        sources: list[Span] = []
        done = 0
        for (start, end), new in sorted(words.items()):
            if new != self.text[start:end]:
                pieces += self.text[done:start], new
                sources += *self.sources[done:start], *[self.source_of((start, end))] * len(new)
                done = end
        if not pieces:
            return self
        return Copy(self.original, "".join(pieces) + self.text[done:], (*sources, *self.sources[done:]))

    def source_of(self, span: Span) -> Span:
        """Where a part of `text`, which must not be empty, is in `original`."""
        return self.sources[span[0]][0], self.sources[span[1] - 1][1]
