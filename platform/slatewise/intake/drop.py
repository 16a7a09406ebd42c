"""A drop: the folder of items, answers, roster and scans that a night is run on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from slatewise.config import Settings
from slatewise.intake import answers, items, lexicon, matching, wide
from slatewise.intake.cells import Spellings, date_order
from slatewise.intake.folder import Folder
from slatewise.intake.roster import Roster, read_roster
from slatewise.intake.tables import SUFFIXES, Row
from slatewise.records import Answer, Document, InputError, Item, Rejection
from slatewise.storage.ledger import Gone


@dataclass
class Drop:
    """Every row of the answers table is in `answers` or in `rejected`, and every scan there or in `stacks`."""

    items: dict[str, Item]
    answers: list[Answer]
    roster: Roster | None
    rejected: list[Rejection]
    warnings: list[str] = field(default_factory=list)
    stacks: list[matching.Stack] = field(default_factory=list)

    @property
    def pictures(self) -> list[Document]:
        return [each.picture for each in self.items.values() if each.picture]

    def add(self, found: Iterable[Answer], rejected: Iterable[Rejection]) -> None:
        """Answers that were cut from its stacks."""
        self.rejected += rejected
        for answer in found:
            if answer.item_id in self.items:
                self.answers.append(answer)
            else:
                reason = f"the sheet has item {answer.item_id!r}, which the items table lacks or cannot use"
                self.rejected.append(Rejection(answer.source, reason))

    def reject(self, rejections: Sequence[Rejection]) -> None:
        """Answers, by their sources."""
        sources = {each.source for each in rejections}
        self.rejected += rejections
        self.answers = [each for each in self.answers if each.source not in sources]

    def leave_out(self, gone: Gone) -> int:
        """Whatever is an erased student's, or names one. Returns how many inputs that was."""
        if not gone:
            return 0
        before = len(self.answers) + len(self.rejected)
        self.stacks = [e for e in self.stacks if e.document.pages > 1 or not gone.is_named_in(e.name)]
        self.answers = [
            each
            for each in self.answers
            if not gone.has_student(each.student_id) and gone.answer(each.key) not in gone
            if not (each.scan and gone.scan(each.scan.sha256) in gone)
        ]
        self.rejected = [each for each in self.rejected if not gone.is_named_in(each.source, each.reason)]
        if self.roster:
            self.roster = replace(
                self.roster, students=[e for e in self.roster.students if not gone.has_student(e.student_id)]
            )
        return before - len(self.answers) - len(self.rejected)


def read_drop(uri: str, settings: Settings, known_students: Callable[[], Sequence[str]] = tuple) -> Drop:
    """Raises InputError, before any scan is opened, if a table or one of its columns is missing.

    Without a roster, a file's name is believed only for a student of the answers table or of `known_students`.
    """
    folder = Folder(uri, settings)
    item_rows = folder.required_table("items", items.COLUMNS)
    questions = {row["item_id"]: row["question"] for row in item_rows if row["item_id"]}
    table = wide.read_answer_rows(folder, list(questions), questions, settings)
    if table is None and not matching.loose_scans(folder, item_rows):
        raise InputError(f"{uri} has no answers.csv (or {', '.join(SUFFIXES[1:])}), and nothing in {matching.FOLDER}")
    rows, roster = table.rows if table else [], read_roster(folder, settings)
    terms, bad_terms = lexicon.parse_lexicon(folder.table("lexicon", lexicon.COLUMNS) or [])
    order = settings.date_order or date_order(rows, "answered_at")

    usable, unusable, bad_items = items.parse_items(item_rows, folder.open_images(item_rows, decode=True))
    students = cache(lambda: Spellings([*known_students(), *(row["student_id"] for row in rows)]))
    find_student = roster.find if roster else lambda written: students().find(written)
    loose = matching.match_scans(
        folder, matching.loose_scans(folder, [*item_rows, *rows]), find_student, questions, settings
    )
    order = settings.date_order or (date_order([*rows, *loose.rows], "answered_at") if loose.rows else order)
    parser = answers.AnswerParser(usable, unusable, roster, folder.open_images(rows) | loose.scans, order)
    parsed, bad_answers = parser.parse([*rows, *loose.rows])
    return Drop(
        lexicon.with_lexicon(usable, terms),
        [replace(each, origin=loose.origins[each.scan]) if each.scan in loose.origins else each for each in parsed],
        roster,
        [*bad_items, *bad_terms, *(roster.rejected if roster else ()), *bad_answers, *loose.rejected],
        [*(roster.warnings if roster else ()), *(table.warnings if table else ())],
        loose.stacks,
    )


def read_assignment(uri: str, settings: Settings) -> tuple[dict[str, Item], Roster | None]:
    """The items and the roster alone, before anything is answered. Every row of both must be usable."""
    folder = Folder(uri, settings)
    rows: list[Row] = folder.required_table("items", items.COLUMNS)
    usable, _, rejected = items.parse_items(rows, folder.open_images(rows, decode=True))
    roster = read_roster(folder, settings)
    if problems := [*rejected, *(roster.rejected if roster else ())]:
        raise InputError("\n".join(f"{each.source}: {each.reason}" for each in problems))
    if not usable:
        raise InputError(f"the items table in {uri} has no rows")
    return usable, roster
