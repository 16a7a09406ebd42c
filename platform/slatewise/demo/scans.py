"""Synthetic scans: print or scribble on slightly crooked, slightly grey paper."""

import textwrap
from math import sin
from random import Random

from PIL import Image, ImageDraw, ImageFilter, ImageFont

PAGE = (1275, 825)  # Half a Letter page at 150 dpi.
MARGIN, LINE_HEIGHT = 110, 90


def printed_page(text: str, random: Random) -> Image.Image:
    page, draw = _ruled_paper()
    font = ImageFont.load_default(44)
    for index, line in enumerate(textwrap.wrap(text, 44)):
        draw.text((MARGIN, MARGIN + LINE_HEIGHT * (index + 1) - 14), line, 45, font, anchor="ls")
    return _scanned(page, random)


def scribbled_page(random: Random) -> Image.Image:
    """Pencil loops that spell nothing."""
    page, draw = _ruled_paper()
    for index in range(2):
        left = MARGIN
        while left < PAGE[0] - 350:
            loops, base = random.randint(3, 6), MARGIN + LINE_HEIGHT * (index + 1) - 30
            heights = [random.uniform(8, 26) for _ in range(loops)]
            steps = range(loops * 20)
            draw.line(
                [(left + 1.5 * t + 11 * sin(t / 3.2 + 1.6), base - heights[t // 20] * sin(t / 3.2)) for t in steps],
                95,
                3,
            )
            left += 30 * loops + 45
    return _scanned(page, random)


def _ruled_paper() -> tuple[Image.Image, ImageDraw.ImageDraw]:
    page = Image.new("L", PAGE, 246)
    draw = ImageDraw.Draw(page)
    for y in range(MARGIN + LINE_HEIGHT, PAGE[1] - 40, LINE_HEIGHT):
        draw.line((60, y, PAGE[0] - 60, y), 195, 2)
    return page, draw


def _scanned(page: Image.Image, random: Random) -> Image.Image:
    crooked = page.rotate(random.uniform(-1.2, 1.2), Image.Resampling.BICUBIC, fillcolor=246)
    return crooked.filter(ImageFilter.GaussianBlur(0.6))
