"""A page as the feedback network sees it, and typed answers rendered onto pages to train it."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from slatewise.intake.decoding import Pixels
from slatewise.models.feedback.config import TowersConfig
from slatewise.models.language.copies import Span
from slatewise.models.towers import Towers
from slatewise.records import Box, Placed
from slatewise.storage.features import Arrays

WIDTH, MARGIN, TYPE, LINE = 1275, 80, 30, 52
INK_FROM = 6  # The standard deviation of grey in a patch. Paper has less.


def enhanced(pixels: Pixels, side: int) -> Pixels:
    """Section 3.2.1: resized, sharpened, and with its edges strengthened."""
    image = Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC)
    return np.asarray(image.filter(ImageFilter.SHARPEN).filter(ImageFilter.EDGE_ENHANCE))


def read_page(pixels: Pixels, chosen: TowersConfig, towers: Towers) -> Arrays:
    """The patches' vectors, and which of them hold ink or a diagram."""
    page = enhanced(pixels, chosen.pages.view.side)
    patches = chosen.pages.read_pages(towers, [page]).regions[0]
    grid = round(len(patches) ** 0.5)
    grey = np.asarray(Image.fromarray(pixels).convert("L").resize((grid * 32,) * 2), np.float32)
    return {"patches": patches, "has_ink": grey.reshape(grid, 32, grid, 32).std(axis=(1, 3)).ravel() > INK_FROM}


def owners_of(words: Sequence[Placed], sentences: Sequence[Span], grid: int) -> np.ndarray:
    """For each patch, the sentence that covers most of it, or -1: the map in Eq. 1."""
    areas, edges = np.zeros((len(sentences), grid, grid)), np.arange(grid + 1) / grid
    for word in words:
        box = word.box
        across, down = (
            np.diff(edges.clip(low / whole, high / whole))
            for low, high, whole in ((box.left, box.right, box.width), (box.top, box.bottom, box.height))
        )
        areas[[start <= word.start < end for start, end in sentences]] += np.outer(down, across)
    return np.where(areas.any(axis=0), areas.argmax(axis=0), -1).ravel()


def render(text: str) -> tuple[Pixels, list[Placed]]:
    """A page that is as long as the text needs, and where each word is on it."""
    font, x, y, places = ImageFont.load_default(TYPE), float(MARGIN), MARGIN, []
    for match in re.finditer(r"\S+|\n", text):
        width = font.getlength(match[0].strip())
        if match[0] == "\n" or x + width > WIDTH - MARGIN:
            x, y = MARGIN, y + LINE
        if match[0] != "\n":
            places.append((match, x, y, width))
            x += width + TYPE / 3
    page = Image.new("RGB", (WIDTH, max(y + LINE + MARGIN, WIDTH // 2)), "white")
    draw, words = ImageDraw.Draw(page), []
    for match, x, y, width in places:
        draw.text((x, y), match[0], "#222222", font)
        words.append(Placed(*match.span(), Box(int(x), y + 4, int(x + width) + 1, y + TYPE + 6, *page.size)))
    return np.asarray(page), words
