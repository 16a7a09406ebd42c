"""Synthetic handwriting on printed worksheets, and what a copier or a phone makes of them."""

import io
from collections.abc import Sequence
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from slatewise.intake import sheets

DPI = 200
LINE_POINTS, X_HEIGHT_POINTS = 29, (6.5, 9.0)


def hand(font: Path | None, random: Random) -> ImageFont.FreeTypeFont:
    """At a child's size, whatever the font's own."""
    load = (lambda size: ImageFont.truetype(font, size)) if font else ImageFont.load_default
    _, top, _, bottom = load(100).getbbox("aenos")
    return load(100 * random.uniform(*X_HEIGHT_POINTS) * DPI / 72 / (bottom - top))


def write_in(page: Image.Image, box: Sequence[float], text: str, font: ImageFont.FreeTypeFont, random: Random) -> str:
    """Word by word, each a little out of line. Returns as much of the text as fits in the box."""
    scale = DPI / 72
    corner = (page.width - sheets.WIDTH * scale) / 2, (page.height - sheets.HEIGHT * scale) / 2
    left, top, right, bottom = (side * scale + start for side, start in zip(box, corner * 2, strict=True))
    x, y, grey, slope, written = left + 25, top + 26 * scale, random.randint(20, 110), random.uniform(-0.012, 0.012), []
    for word in text.split():
        gap = " "
        if x + font.getlength(word) > right - 20:
            x, y, gap = left + random.uniform(15, 45), y + LINE_POINTS * scale, "\n"
        if y > bottom - 8 * scale:
            break
        mask = Image.new("L", (round(font.getlength(word)) + 80, 200))
        ImageDraw.Draw(mask).text((40, 120), word, 255, font, anchor="ls")
        mask = mask.rotate(random.gauss(0, 1.2), Image.Resampling.BICUBIC)
        page.paste(grey, (round(x) - 40, round(y + slope * (x - left) + random.gauss(0, 1.5)) - 120), mask)
        x += font.getlength(word) + random.uniform(18, 32)
        written.append(gap + word)
    return "".join(written).strip()


def copied(page: Image.Image, random: Random) -> Image.Image:
    """Turned, skewed by up to 5 degrees and speckled. Every third is black and white."""
    skewed = page.rotate(random.uniform(-5, 5), Image.Resampling.BICUBIC, fillcolor=255)
    turned = skewed.rotate(90 * random.randrange(4), expand=True).filter(ImageFilter.GaussianBlur(0.7))
    generator = np.random.default_rng(random.getrandbits(32))
    pixels = np.asarray(turned) * random.uniform(0.92, 1) + generator.normal(0, 3, turned.size[::-1])
    if random.random() < 1 / 3:
        pixels = 255.0 * (pixels > 185)
    for x, y in generator.uniform(0, turned.size, (random.randint(200, 1500), 2)).astype(int).tolist():
        cv2.circle(pixels, (x, y), random.choice((0, 0, 1, 1, 2)), random.randint(0, 120), -1)
    return _as_jpeg(pixels)


def photographed(page: Image.Image, random: Random) -> Image.Image:
    """At an angle, on a desk, under uneven light."""
    size, (width, height) = (2250, 3000), page.size
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    lean, side = random.uniform(0.03, 0.13), random.choice((1, -1))
    seen = np.float32([(0.08 + lean, 0.12), (0.92 - lean, 0.12 + 0.04 * side), (0.95, 0.9), (0.05, 0.9 + 0.03 * side)])
    seen = (seen + np.float32([[random.uniform(-0.025, 0.025) for _ in "xy"] for _ in range(4)])) * np.float32(size)
    matrix = cv2.getPerspectiveTransform(corners, seen)
    flat = cv2.warpPerspective(np.asarray(page), matrix, size, borderValue=random.randint(50, 150))
    generator = np.random.default_rng(random.getrandbits(32))
    light = cv2.resize(generator.uniform(0.6, 0.95, (3, 3)), size, interpolation=cv2.INTER_CUBIC)
    pixels = cv2.GaussianBlur(flat, (0, 0), random.uniform(0.8, 1.5)) * light + generator.normal(0, 4, size[::-1])
    return _as_jpeg(np.rot90(pixels, random.randrange(4)))


def _as_jpeg(pixels: np.ndarray) -> Image.Image:
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(buffer := io.BytesIO(), "JPEG", quality=75)
    return Image.open(buffer)
