"""Synthetic Letter pages as a scanner gives them: print, thin pencil, drawings, ruled paper and sensor noise."""

from math import sin
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from slatewise.demo.curriculum import QUESTIONS
from slatewise.demo.pictures import SCENES, draw_picture

FORMATS = ("jpg", "pdf", "png", "tif")
SENTENCES = [text for each in QUESTIONS for text in (each.question, *each.right, *each.wrong)]


def write_pages(folder: Path, count: int, dpi: int, suffix: str = "jpg") -> list[Path]:
    """Every page differs. Every other one is grey, and a TIFF is black and white, as a copier's is."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed:05}.{suffix}" for seed in range(count)]
    for seed, path in enumerate(paths):
        if not path.exists():
            page = draw_page(seed, dpi).convert("L" if seed % 2 or suffix == "tif" else "RGB")
            if suffix == "tif":
                page.point(lambda value: 255 * (value > 200), "1").save(path, compression="group4", dpi=(dpi, dpi))
            else:
                page.save(path, quality=85, dpi=(dpi, dpi), compress_level=3)
    return paths


def draw_page(seed: int, dpi: int) -> Image.Image:
    """By turns: a printed page, a worksheet filled in pencil, faint pencil alone, and a worksheet with a picture."""
    random, style = Random(seed), seed // 2 % 4
    size = (int(8.5 * dpi), 11 * dpi)
    page = Image.new("RGB", size, (243, 241, 236))
    draw = ImageDraw.Draw(page)
    font = ImageFont.load_default(dpi * random.uniform(10, 14) / 72)
    for row in range(random.randint(6, 27)):
        y = dpi * (1 + row / 3)
        if style == 0 or (style != 2 and row % 4 == 0):
            draw.text((dpi, y), " ".join(random.sample(SENTENCES, 3))[:80], (25, 25, 25), font, anchor="ls")
        else:
            if style != 2:
                draw.line((dpi, y, 7.5 * dpi, y), (170, 195, 225), max(1, dpi // 150))
            _pencil(draw, random, y, dpi, grey=random.randint(150, 195) if style == 2 else random.randint(80, 150))
    if style == 3:
        picture = draw_picture(random.choice(sorted(SCENES))).resize((3 * dpi, 9 * dpi // 4))
        page.paste(picture, (random.randint(dpi, 4 * dpi), random.randint(dpi, 8 * dpi)))
    grain = np.random.default_rng(seed).integers(0, 9, (size[1], size[0], 1), dtype=np.uint8)
    return Image.fromarray(np.minimum(np.asarray(page), 246) + grain)


def _pencil(draw: ImageDraw.ImageDraw, random: Random, base: float, dpi: int, grey: int) -> None:
    """A line of cursive-like loops, 0.08 to 0.25 mm wide."""
    unit, width = dpi / 300, random.randint(1, 3) * dpi // 300 or 1
    left, right = float(dpi), dpi * random.uniform(3, 7)
    while left < right:
        heights = [random.uniform(10, 30) for _ in range(random.randint(2, 7))]
        points = [
            (left + unit * (1.5 * t + 11 * sin(t / 3.2 + 1.6)), base - unit * (30 + heights[t // 20] * sin(t / 3.2)))
            for t in range(20 * len(heights))
        ]
        draw.line(points, (grey, grey, grey), width)
        left = points[-1][0] + 45 * unit
