"""Training data for the marking models: a drop whose answers a person has scored, and pictures with captions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, cast, get_args

from slatewise.intake import answers, examples, items, lexicon
from slatewise.intake.cells import Spellings, fold, has_value, identifier, share_of_marks
from slatewise.intake.folder import Folder
from slatewise.intake.marks import is_marked
from slatewise.intake.splits import VALIDATION_EVERY, answers_to_learn_from, parse_rows, parse_split
from slatewise.intake.tables import Columns, Row
from slatewise.records import (
    Background,
    Caption,
    Graded,
    InputError,
    Item,
    Kind,
    Level,
    Response,
    Split,
    Verdict,
    fingerprint,
    verdict_of,
)

T = TypeVar("T", Caption, Graded)

COLUMNS = Columns(
    known={
        **answers.COLUMNS.known,
        "verdict": (),
        "supported": (),
        "feedback": ("comment",),
        "contradicts": (),
        "mistake": (),
        "level": (),
        "status": (),
        "split": (),
    },
    layouts=[("item_id", "answer", "score")],
)
CAPTION_COLUMNS = Columns(examples.COLUMNS.known, [("image", "text")])
_YES_OR_NO = {"1": True, "1.0": True, "1,0": True, "yes": True, "true": True}
_YES_OR_NO |= {"0": False, "0.0": False, "0,0": False, "no": False, "false": False}


def has_graded(folder: Folder, kind: Kind) -> bool:
    """Whether an item of this kind has a scored answer in words. What is wrong with them is left to `read_graded`."""
    try:
        item_rows, rows = folder.required_table("items", items.COLUMNS), answers_to_learn_from(folder, COLUMNS)
    except InputError:
        return False
    item_ids = Spellings(row["item_id"] for row in item_rows if items.written_kind(row) == kind)
    return any(_is_graded(row) and item_ids.find(row["item_id"]) for row in rows)


def read_graded(folder: Folder, kind: Kind) -> list[Graded]:
    """The typed, scored answers to items of this kind. Raises one InputError that names every unusable row."""
    item_rows, rows = folder.required_table("items", items.COLUMNS), answers_to_learn_from(folder, COLUMNS)
    usable, _, rejected = items.parse_items(item_rows, folder.open_images(item_rows, decode=True))
    terms, bad_terms = lexicon.parse_lexicon(folder.table("lexicon", lexicon.COLUMNS) or [])
    usable, rejected = lexicon.with_lexicon(usable, terms), rejected + bad_terms
    if rejected:
        raise InputError("\n".join(f"{each.source}: {each.reason}" for each in rejected))
    item_ids = Spellings(usable)
    found = parse_rows(rows, lambda row: _graded(row, usable, item_ids), folder.uri)
    wanted = [each for each in found if each and each.response.item.kind == kind]
    wanted.sort(key=lambda each: each.fingerprint)  # So that sorting the table changes nothing.
    by_text: list[Callable[[Graded], str]] = [lambda each: each.response.text]
    # A picture item is worth learning about for other pictures. An open one is mostly asked again.
    return _with_validation(
        wanted, [lambda each: _shown(each.response.item), *by_text] if kind == "picture" else by_text
    )


def require_rows(rows: list[T], what: str, split: Split, uri: str) -> list[T]:
    if len(rows) < examples.FEWEST:
        raise InputError(
            f"the {split} split of {uri} has {len(rows)} {what}, and needs {examples.FEWEST} or more: "
            f"add rows, or write '{split}' in the split column"
        )
    return rows


def read_captions(folder: Folder) -> list[Caption]:
    rows = folder.table("captions", CAPTION_COLUMNS) or []
    images = folder.open_images(rows, decode=True)

    def captions(row: Row) -> list[Caption]:
        image, texts = examples.image_and_texts(row, images)
        return [Caption(image, text, parse_split(row["split"])) for text in texts]

    found = [each for some in parse_rows(rows, captions, folder.uri) for each in some]
    found.sort(key=lambda each: (each.image.sha256, each.text))
    return _with_validation(found, [lambda each: each.image.sha256])


def _is_graded(row: Row) -> bool:
    return has_value(row["score"]) and is_marked(row) and any(map(str.isalnum, row["answer"]))


def _graded(row: Row, usable: Mapping[str, Item], item_ids: Spellings) -> Graded | None:
    if not _is_graded(row):
        return None
    if (item_id := item_ids.find(identifier(row["item_id"], "item_id"))) is None:
        raise InputError(f"unknown item {row['item_id']!r}: the items table has no such item_id")
    if len(row["answer"]) > answers.MAX_CHARACTERS:
        raise InputError(f"the answer is longer than {answers.MAX_CHARACTERS:,} characters")
    score = share_of_marks(row["score"], row.cells.get("max_score", "1"))
    verdicts: dict[str, Verdict] = {"": verdict_of(score), **{each: each for each in get_args(Verdict)}}
    if (verdict := verdicts.get(fold(row["verdict"]))) is None:
        raise InputError(f"verdict {row['verdict'][:40]!r} is not correct, partial or incorrect")
    if (level := fold(row["level"]) or "standard") not in get_args(Level):
        raise InputError(f"level {row['level'][:40]!r} is not plain, standard or technical")
    if (start := row["answer"].find(row["mistake"])) < 0:
        raise InputError("mistake must be words of the answer, exactly as they are written there")
    return Graded(
        Response(usable[item_id], row["answer"], Background(cast(Level, level))),
        score,
        verdict,
        parse_split(row["split"]),
        _yes_or_no(row, "supported"),
        " ".join(row["feedback"].split()),
        _yes_or_no(row, "contradicts"),
        (start, start + len(row["mistake"])) if row["mistake"] else None,
    )


def _yes_or_no(row: Row, column: str) -> bool | None:
    value = _YES_OR_NO.get(fold(row[column]).rstrip("."))
    if value is None and has_value(row[column]):
        raise InputError(f"{column} {row[column][:40]!r} is neither 1 nor 0")
    return value


def _shown(item: Item) -> str:
    return item.picture.sha256 if item.picture else item.question


def _with_validation(rows: list[T], groupings: Sequence[Callable[[T], str]]) -> list[T]:
    """If no row is for validation, a fifth of the groups are: by the first grouping that has enough, or the last."""
    if any(each.split == "validation" for each in rows):
        return rows
    for group_of in groupings:
        groups = sorted({group_of(each) for each in rows if each.split == "train"}, key=fingerprint)
        if len(groups) >= 2 * VALIDATION_EVERY:
            break
    held = set(groups[: min(len(groups) // VALIDATION_EVERY, examples.MAX_VALIDATION)])
    return [replace(e, split="validation") if e.split == "train" and group_of(e) in held else e for e in rows]
