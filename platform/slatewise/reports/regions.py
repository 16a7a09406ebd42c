"""A page with the regions that matter for one student tinted."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from slatewise.intake.decoding import Pixels

TINT, MOST_OPACITY = "#e8590c", 0.6
FLAT, LIGHT = 4, 200  # The standard deviation and the mean of the grey levels of blank paper.
LEGEND_HEIGHT, LEAST_WIDTH = 34, 420


def shown_weights(page: Pixels, weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """[regions] as a square grid. Blank paper matches concepts by chance, and so may a region that stands alone."""
    side = round(len(weights) ** 0.5)
    cells = np.asarray(Image.fromarray(page).convert("L").resize((side * 32, side * 32))).reshape(side, 32, side, 32)
    is_paper = (cells.std(axis=(1, 3)) < FLAT) & (cells.mean(axis=(1, 3)) > LIGHT)
    lean = (weights.reshape(side, side) - 0.5) * ~is_paper
    around = sliding_window_view(np.pad(lean, 1), (3, 3)).sum(axis=(2, 3)) - lean
    support = (0.5 + np.sign(lean) * around).clip(0, 1)
    shown: NDArray[np.float32] = (0.5 + lean * support).astype(np.float32)
    return shown


def draw_heat(page: Pixels, weights: NDArray[np.float32]) -> Image.Image:
    """The scale is fixed: a weight of a half or less is untinted, so a page with nothing to stress stays clean."""
    image = Image.fromarray(page)
    opacity = (255 * MOST_OPACITY * (2 * weights - 1).clip(0, 1)).astype(np.uint8)
    image.paste(TINT, mask=Image.fromarray(opacity).resize(image.size, Image.Resampling.BICUBIC))
    sheet = Image.new("RGB", (max(image.width, LEAST_WIDTH), image.height + LEGEND_HEIGHT), "white")
    sheet.paste(image)
    ramp = np.linspace(0, 255 * MOST_OPACITY, 100, dtype=np.uint8)[None].repeat(14, axis=0)
    sheet.paste(TINT, (8, image.height + 10), Image.fromarray(ramp))
    legend = "Stronger tint: nearer to this student's gaps"
    ImageDraw.Draw(sheet).text((116, image.height + 17), legend, "#1d2733", ImageFont.load_default(14), anchor="lm")
    return sheet
