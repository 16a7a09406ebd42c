"""`slatewise student erase`: from the store, the caches and every output, and for good."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from kg_store import MarkedAnswer, Output, Page, Store, Student, schema
from slatewise.config import Settings
from slatewise.intake import marks
from slatewise.intake.folder import Folder
from slatewise.intake.tables import Columns
from slatewise.records import InputError, Origin
from slatewise.storage import files
from slatewise.storage.bundles import Bundle, Shelf
from slatewise.storage.ledger import Gone, Ledger
from slatewise.storage.scans import KeptScans
from slatewise.workflows.privacy.scrubbing import Scrubbed, scrub_outputs

STUDENTS_TABLES = [
    getattr(schema, e) for e in ("students", "enrolments", "answers", "evidence", "sheets", "pages", "moves")
]
ELSEWHERE = (
    "copies that people or other systems have made of an output, and paper",
    "a running server's memory, until it restarts",
    "the disk's free space, snapshots, an S3 bucket's old versions, and PostgreSQL's write-ahead log and replicas",
)


@dataclass
class Receipt:
    """It names no student. If `outputs.failed` has anything, the same command tries those again."""

    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    students: int = 0
    answers: int = 0
    pages: int = 0
    kept_pictures: int = 0
    cached_features: int = 0
    outputs: Scrubbed = field(default_factory=Scrubbed)
    inputs_not_reached: list[str] = field(default_factory=list)
    bundles_not_reached: dict[str, str] = field(default_factory=dict)
    others_not_reached: list[str] = field(default_factory=lambda: list(ELSEWHERE))


def erase_students(student_ids: Sequence[str], store: Store, settings: Settings, even_unknown: bool = False) -> Receipt:
    """The ledger comes first, so that an erasure which is cut short is finished by the next one, or by a night."""
    ledger = Ledger(settings)
    gone, students = ledger.gone(), {each.student_id: each for each in store.students(student_ids)}
    unknown = [each for each in student_ids if each not in students and not gone.has_student(each)]
    if unknown and not even_unknown:
        raise InputError(f"the store has no student {unknown[0][:100]!r}: if outputs still name them, pass --unknown")
    for student in [*students.values(), *map(Student, unknown)]:
        ledger.add(student.student_id, _hashes_of(student, store, gone))
    gone, receipt = ledger.gone(), Receipt()
    receipt.bundles_not_reached = _bundles(gone, settings)  # Before a training export is written again.
    apply_ledger(store, gone, settings, receipt)
    receipt.inputs_not_reached = inputs_of(outputs := store.outputs.where())
    scrub_outputs(outputs, gone, store, settings, receipt.outputs)
    store.database.compact(STUDENTS_TABLES)
    if waiting := len(
        store.pages.where(status="review", student_id=None) + store.pages.where(status="dismissed", student_id=None)
    ):
        receipt.others_not_reached.append(f"{waiting:,} scanned pages that were never matched to anyone")
    return receipt


def _hashes_of(student: Student, store: Store, gone: Gone) -> list[str]:
    answers, pages = list(store.answers([student.student_id])), store.pages.where(student_id=student.student_id)
    is_another_id = set(store.spelt_alike(student.number)) - {student.student_id}
    return [
        gone.student(student.student_id),
        *map(gone.spelling, filter(None, [student.student_id, "" if is_another_id else student.number])),
        *(gone.sheet(each.code) for each in store.sheets.where(student_id=student.student_id)),
        *(former for each in answers for former in each.corrections.get("formerly", ())),
        *work_hashes(answers, pages, store, gone),
    ]


def apply_ledger(store: Store, gone: Gone, settings: Settings, receipt: Receipt | None = None) -> None:
    """Deletes erased students from the store, where an old copy of it or a job under way has brought them back."""
    if not gone:
        return
    receipt = receipt or Receipt()
    student_ids = [each for each in store.student_ids() if gone.student(each) in gone]
    unmatched = [
        each
        for each in store.pages.where(student_id=None)
        if gone.has_page(each.sha256, each.page)
        or (gone.is_named_in(each.file) and len(store.pages.where(sha256=each.sha256, limit=2)) == 1)
    ]
    answers, pages = list(store.answers(student_ids)), [*store.pages.among("student_id", student_ids), *unmatched]
    delete_work(answers, pages, store, settings, receipt)
    store.delete_students(student_ids)
    receipt.students += len(student_ids)


def work_hashes(answers: Sequence[MarkedAnswer], pages: Sequence[Page], store: Store, gone: Gone) -> set[str]:
    """Of the scans and pages behind these, but for those that are also behind another answer."""
    hashes = {gone.scan(each) for each in _scans_alone(answers, pages, store)}
    for origin in filter(None, (Origin.of(each.origin) for each in answers)):
        hashes |= {gone.scan(origin.sha256, origin.page + more) for more in range(origin.pages)}
    return hashes | {gone.scan(each.sha256, each.page) for each in pages}


def delete_work(
    answers: Sequence[MarkedAnswer], pages: Sequence[Page], store: Store, settings: Settings, receipt: Receipt
) -> None:
    """Files go before the rows that lead to them."""
    if not (answers or pages):
        return
    gone = Gone(store.tenant)
    gone = gone.adding(work_hashes(answers, pages, store, gone))
    receipt.kept_pictures += KeptScans(settings).delete(_scans_alone(answers, pages, store))
    for file in files.list_files(settings.tenant_folder("features")):
        sha256, _, page = file.name.rpartition("/")[2].partition("-")
        if page.isdecimal() and gone.has_page(sha256, int(page)):
            files.delete(file.uri)
            receipt.cached_features += 1
    store.pages.delete(pages)
    store.delete_answers([each.key for each in answers])
    receipt.answers, receipt.pages = receipt.answers + len(answers), receipt.pages + len(pages)


def inputs_of(outputs: Iterable[Output]) -> list[str]:
    return sorted({uri for each in outputs for uri in each.details.get("inputs", ())})


def _scans_alone(answers: Sequence[MarkedAnswer], pages: Iterable[Page], store: Store) -> set[str]:
    """Two blank boxes, or a group's shared sheet, may be the same picture."""
    scans = {each.scan_sha256 for each in answers if each.scan_sha256} | {e for page in pages for e in page.scans}
    going = {each.key for each in answers}
    return scans - {each.scan_sha256 or "" for each in store.marks.among("scan_sha256", scans) if each.key not in going}


def _bundles(gone: Gone, settings: Settings) -> dict[str, str]:
    """Those that may have learnt from an erased student. Their training runs' checkpoints did too."""
    found = (each for shelf in Shelf.every(settings) for each in shelf.all())
    return {each.uri: why for each in found if (why := _why_named(each, gone, settings))}


def _why_named(bundle: Bundle, gone: Gone, settings: Settings) -> str:
    holds = ". It holds teachers' comments and vectors of answers" * (bundle.card.model == "feedback")
    with suppress(InputError):
        folder = Folder(bundle.card.data["uri"], settings)
        table = None if bundle.card.model == "embedding" else folder.table_file("answers")
        rows = table and folder.table("answers", Columns(marks.COLUMNS.known, [("student_id",)]))
        if rows and any(gone.has_student(each) for each in {row["student_id"] for row in rows}):
            return f"trained on an erased student's work: train it again, and delete it and its run{holds}"
        if table and rows and table.modified < datetime.fromisoformat(bundle.card.created_at):
            return ""
    return f"its training data has changed, has gone or does not say whose work it is{holds}"
