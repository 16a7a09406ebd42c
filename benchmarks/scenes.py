"""Synthetic scenes, each with a true description and seven that differ from it in one way.

`development` is for working on the rules. `test` shares no word of any list with it, except numbers and colours.
"""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw, ImageFont

SIZE = (720, 540)
NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five"}
COLOURS = ["red", "green", "blue", "orange", "yellow", "purple"]
Corners = tuple[int, int, int, int]


@dataclass(frozen=True)
class Words:
    doers: list[tuple[str, str, str]]  # Who, doing what, and the emoji.
    other_doings: list[str]
    things: list[tuple[str, str, str]]  # A colour, or nothing if its size describes it. A plural. The emoji.
    other_things: list[str]
    sizes: tuple[str, str]
    places: dict[str, str]  # For the doer: where the things are, and how to say so.
    templates: list[str]
    off_topic: list[str]


WORDS = {
    "development": Words(
        [
            ("man", "running", "🏃‍♂️"),
            ("woman", "dancing", "💃"),
            ("eagle", "flying", "🦅"),
            ("dog", "walking", "🐕"),
            ("skier", "skiing", "⛷️"),
            ("golfer", "golfing", "🏌️"),
            ("rabbit", "hopping", "🐇"),
            ("duck", "standing", "🦆"),
        ],
        ["sleeping", "eating", "singing", "crying", "writing", "cooking", "lying", "rowing"],
        [
            ("red", "apples", "🍎"),
            ("green", "apples", "🍏"),
            ("", "trees", "🌳"),
            ("", "houses", "🏠"),
            ("", "bells", "🔔"),
            ("", "keys", "🔑"),
            ("yellow", "lemons", "🍋"),
            ("red", "balloons", "🎈"),
        ],
        ["bananas", "buses", "boxes", "sheep"],
        ("small", "big"),
        {"down": "above", "up": "under", "right": "to the left of", "left": "to the right of"},
        [
            "The {doer} is {doing} {place} {number} {look} {things}.",
            "We have {number} {look} {things} with one {doer} {doing} {place} them.",
        ],
        ["I like football.", "My sister has a birthday on Monday.", "It is time for lunch."],
    ),
    "test": Words(
        [
            ("boy", "swimming", "🏊‍♂️"),
            ("girl", "cycling", "🚴‍♀️"),
            ("horse", "galloping", "🐎"),
            ("lady", "juggling", "🤹‍♀️"),
            ("athlete", "surfing", "🏄‍♂️"),
            ("snail", "crawling", "🐌"),
            ("child", "kneeling", "🧎"),
            ("kangaroo", "jumping", "🦘"),
        ],
        ["reading", "painting", "sitting", "digging", "drinking", "climbing"],
        [
            ("red", "cars", "🚗"),
            ("blue", "cars", "🚙"),
            ("green", "books", "📗"),
            ("orange", "books", "📙"),
            ("purple", "umbrellas", "☂️"),
            ("yellow", "stars", "⭐"),
            ("", "tents", "⛺"),
            ("", "chairs", "🪑"),
            ("", "clocks", "⏰"),
            ("", "mushrooms", "🍄"),
        ],
        ["trucks", "hats", "lamps", "tables", "flowers", "shoes", "cups"],
        ("tiny", "large"),
        {"down": "over", "up": "below", "right": "on the left of", "left": "on the right of"},
        [
            "A {doer} is {doing} {place} {number} {look} {things}.",
            "There are {number} {look} {things}, and the {doer} is {doing} {place} them.",
            "I can see a {doer} {doing} {place} the {number} {look} {things}.",
        ],
        ["We went to the cinema last week.", "The soup is too salty.", "I do not know.", "Maths is my best subject."],
    ),
}
OPPOSITE = {"down": "up", "up": "down", "left": "right", "right": "left"}


@dataclass(frozen=True)
class Variant:
    kind: str
    text: str
    changed: str  # The word that is wrong, or that was left out.
    where: Corners | None  # What it is about.


@dataclass(frozen=True)
class Scene:
    image: Image.Image
    reference: str
    reworded: str  # True as well.
    variants: list[Variant]


def make_scene(words: Words, font: Path, random: Random) -> Scene:
    (doer, doing, figure), (colour, things, glyph) = random.choice(words.doers), random.choice(words.things)
    count, side, is_large = random.choice(list(NUMBERS)), random.choice(list(OPPOSITE)), random.random() < 0.5
    image, doer_box, things_box = _draw(font, figure, glyph, count, side, 100 if colour or is_large else 55)
    true = {"doer": doer, "doing": doing, "place": words.places[side], "number": NUMBERS[count], "things": things}
    true["look"] = colour or words.sizes[is_large]
    template = random.choice(words.templates)

    def changed(kind: str, slot: str, word: str, where: Corners | None) -> Variant:
        return Variant(kind, " ".join(template.format_map(true | {slot: word}).split()), word or true[slot], where)

    other_look = random.choice([each for each in COLOURS if each != colour]) if colour else words.sizes[not is_large]
    both = (*map(min, doer_box[:2], things_box[:2]), *map(max, doer_box[2:], things_box[2:]))
    variants = [
        changed("wrong_object", "things", random.choice(words.other_things), things_box),
        changed("wrong_attribute", "look", other_look, things_box),
        changed("wrong_number", "number", random.choice([w for n, w in NUMBERS.items() if n != count]), things_box),
        changed("wrong_action", "doing", random.choice(words.other_doings), doer_box),
        changed("wrong_position", "place", words.places[OPPOSITE[side]], both),
        changed("omission", random.choice(["look", "number"]), "", things_box),
        Variant("off_topic", off_topic := random.choice(words.off_topic), off_topic, None),
    ]
    reworded = "The {doer} that is {doing} is {place} {number} {look} {things}".format_map(true | {"number": count})
    return Scene(image, template.format_map(true), reworded, variants)


def _draw(
    font: Path, figure: str, glyph: str, count: int, side: str, size: int
) -> tuple[Image.Image, Corners, Corners]:
    image, across = Image.new("RGB", SIZE, "#e8f3fb"), side in ("up", "down")
    far, near = (0.8, 0.3) if side in ("down", "right") else (0.2, 0.7)

    def paste(emoji: str, along: float, depth: float, side_length: int) -> Corners:
        tile = Image.new("RGBA", (136, 136))
        ImageDraw.Draw(tile).text((0, 4), emoji, font=ImageFont.truetype(font, 109), embedded_color=True)
        tile = tile.resize((side_length, side_length), Image.Resampling.LANCZOS)
        x, y = (along, depth) if across else (depth, along)
        left, top = round(x * SIZE[0] - side_length / 2), round(y * SIZE[1] - side_length / 2)
        image.paste(tile, (left, top), tile)
        return left, top, left + side_length, top + side_length

    boxes = [paste(glyph, 0.5 + 0.19 * (n - (count - 1) / 2), far, size) for n in range(count)]
    return image, paste(figure, 0.5, near, 230), (*boxes[0][:2], *boxes[-1][2:])
