"""Text that a file holds as text, and so needs no reading."""

from dataclasses import dataclass

Word = tuple[int, int, tuple[float, float, float, float]]  # Its place in its line, and its box from 0 to 1.


@dataclass(frozen=True)
class Typed:
    """Unless it `is_whole`, the page may also show things that are not in these lines."""

    lines: list[tuple[str, list[Word]]]
    doubt: str = ""
    is_whole: bool = False
