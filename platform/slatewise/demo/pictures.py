"""The scenes that the demo's picture questions ask about."""

from collections.abc import Callable

from PIL import Image, ImageDraw

SIZE = (800, 600)
SKY, GRASS, WOOD = "#cfe9fb", "#6cb85a", "#8a5a33"


def draw_picture(name: str) -> Image.Image:
    image = Image.new("RGB", SIZE, SKY)
    SCENES[name](ImageDraw.Draw(image))
    return image.resize((SIZE[0] // 2, SIZE[1] // 2), Image.Resampling.LANCZOS)


def _boat(draw: ImageDraw.ImageDraw) -> None:
    draw.ellipse((640, 40, 750, 150), "#ffd23c")
    draw.polygon([(200, 390), (600, 390), (530, 480), (270, 480)], WOOD)
    draw.line((400, 90, 400, 390), "#4a3019", 10)
    draw.polygon([(410, 100), (570, 365), (410, 365)], "white", "#555555", 3)
    draw.polygon([(390, 150), (260, 365), (390, 365)], "#e0412f")
    draw.rectangle((0, 465, *SIZE), "#2f7fd0")
    for x in range(0, SIZE[0], 80):
        draw.arc((x, 490, x + 80, 540), 20, 160, "white", 4)


def _house(draw: ImageDraw.ImageDraw) -> None:
    draw.rectangle((0, 470, *SIZE), GRASS)
    draw.rectangle((120, 280, 420, 500), "#f6e2b3", "#555555", 3)
    draw.polygon([(90, 280), (270, 130), (450, 280)], "#c8372d")
    draw.rectangle((240, 380, 305, 500), WOOD)
    for x in (145, 335):
        draw.rectangle((x, 320, x + 60, 380), "#9fd0f5", "#555555", 3)
    draw.rectangle((600, 330, 645, 510), WOOD)
    for x, y in ((520, 220), (590, 220), (555, 140)):
        draw.ellipse((x, y, x + 140, y + 140), "#2e8b3d")


def _balloons(draw: ImageDraw.ImageDraw) -> None:
    for x, y, colour in ((170, 110, "#e0412f"), (325, 50, "#ffd23c"), (480, 110, "#2f7fd0")):
        draw.line((x + 75, y + 200, 400, 570), "#444444", 3)
        draw.polygon([(x + 75, y + 180), (x + 62, y + 205), (x + 88, y + 205)], colour)
        draw.ellipse((x, y, x + 150, y + 190), colour)
        draw.ellipse((x + 30, y + 30, x + 52, y + 62), "white")


def _ball(draw: ImageDraw.ImageDraw) -> None:
    draw.rectangle((0, 0, *SIZE), "#f7f1e6")
    draw.rectangle((0, 490, *SIZE), "#d8c7a8")
    draw.rectangle((140, 220, 660, 260), WOOD)
    for x in (175, 590):
        draw.rectangle((x, 260, x + 35, 540), WOOD)
    draw.ellipse((325, 390, 475, 540), "#e0412f", "#7d1d13", 4)
    draw.ellipse((355, 415, 385, 445), "#f6b0a7")


SCENES: dict[str, Callable[[ImageDraw.ImageDraw], None]] = {
    "boat": _boat,
    "house": _house,
    "balloons": _balloons,
    "ball": _ball,
}
