"""Rows of the items table to items."""

import re
from collections.abc import Mapping, Sequence

from slatewise.intake.cells import fold, identifier
from slatewise.intake.concepts import named_in
from slatewise.intake.tables import Columns, Row
from slatewise.records import Document, InputError, Item, Kind, Rejection, TooLargeError

MAX_CHARACTERS = 10_000
MAX_REFERENCES = 20
MAX_POINTS = 50
MAX_CONCEPTS = 50

_REFERENCES = ["reference_answer", *(f"reference_answer_{n}" for n in range(2, MAX_REFERENCES + 1))]
_BULLET = re.compile(r"^([-*\N{BULLET}]|\d{1,2}[.)])\s+")

COLUMNS = Columns(
    known={
        **dict.fromkeys(_REFERENCES, ()),
        "item_id": ("question_id",),
        "question": ("prompt",),
        "reference_answer": ("reference_answer_1", "reference", "model_answer"),
        "image": ("picture",),
        "concepts": ("concept",),
        "rubric": (),
        "kind": (),
    },
    layouts=[("item_id", "question", "reference_answer")],
)


def parse_items(
    rows: Sequence[Row], pictures: Mapping[str, Document | InputError]
) -> tuple[dict[str, Item], dict[str, str], list[Rejection]]:
    """The usable items, why each other item cannot be used (both by identifier), and the rejected rows."""
    usable: dict[str, Item] = {}
    unusable: dict[str, str] = {}
    rejected = []
    for row in rows:
        item_id = ""
        try:
            row.check()
            item_id = identifier(row["item_id"], "item_id")
            item = _item(item_id, row, pictures)
            if usable.setdefault(item_id, item).version != item.version:
                raise InputError("an earlier row has the same item_id and other content")
        except InputError as error:
            rejected.append(Rejection(row.source, str(error)))
            unusable[item_id] = f"{row.source}: {error}"
    return {key: item for key, item in usable.items() if key not in unusable}, unusable, rejected


def attached(cell: str, images: Mapping[str, Document | InputError]) -> Document | None:
    image = images[cell] if cell else None
    if isinstance(image, InputError):
        raise InputError(f"{cell[:200]} {image}")
    return image


def check_item(item: Item) -> None:
    """Raises InputError unless answers can be marked against it."""
    if not item.references or not all(text.strip() for text in (*item.references, *item.rubric)):
        raise InputError("reference_answer is empty")
    if max(map(len, (item.question, "".join(item.rubric), *item.references))) > MAX_CHARACTERS:
        raise TooLargeError(f"the question, rubric or a reference is longer than {MAX_CHARACTERS:,} characters")
    if len(item.rubric) > MAX_POINTS or len(item.concepts) > MAX_CONCEPTS:
        raise TooLargeError(f"has more than {MAX_POINTS} rubric points or {MAX_CONCEPTS} concepts")
    if item.kind not in ("picture", "open"):
        raise InputError("kind is neither 'picture' nor 'open'")
    if item.kind == "picture" and not item.picture:
        raise InputError("kind is 'picture', but it has no image")


def _item(item_id: str, row: Row, pictures: Mapping[str, Document | InputError]) -> Item:
    references, picture = [row[column] for column in _REFERENCES], attached(row["image"], pictures)
    return written_item(item_id, row["question"], references, row["rubric"], row["concepts"], _kind(row), picture)


def written_item(
    item_id: str,
    question: str,
    answers: Sequence[str],
    points: str,
    concepts: str,
    kind: Kind,
    picture: Document | None,
) -> Item:
    """From texts as people write them: a rubric's `points` a line each, and `concepts` separated by `;`."""
    rubric = tuple(_BULLET.sub("", line.strip()) for line in points.splitlines() if line.strip())
    references = tuple(dict.fromkeys(filter(None, answers)))
    item = Item(
        item_id,
        question,
        references or ((" ".join(rubric),) if rubric else ()),
        rubric,
        tuple(dict.fromkeys(identifier(name, "a concept") for name in named_in(concepts))),
        kind,
        picture,
    )
    check_item(item)
    return item


def written_kind(row: Row) -> str:
    return fold(row["kind"]).rstrip(".") or ("picture" if row["image"] else "open")


def _kind(row: Row) -> Kind:
    match written_kind(row):
        case "picture":
            return "picture"
        case "open":
            return "open"
    raise InputError(f"kind {row['kind'][:40]!r} is neither 'picture' nor 'open'")
