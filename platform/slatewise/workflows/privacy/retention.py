"""`slatewise purge`: deleting what is older than a district may keep."""

from datetime import UTC, date, datetime, time

from sqlalchemy import func

from kg_store import Store, schema
from slatewise.config import Settings
from slatewise.records import SetupError
from slatewise.storage.ledger import Gone
from slatewise.workflows.exports import FORMATS
from slatewise.workflows.privacy.erasure import STUDENTS_TABLES, Receipt, delete_work, inputs_of, work_hashes
from slatewise.workflows.privacy.scrubbing import COPIES, scrub_outputs


def purge(before: date, store: Store, settings: Settings, dry_run: bool = False) -> Receipt:
    """Answers, pages and outputs from before that day, and the students whom that leaves with no class and no work."""
    cutoff, columns = datetime.combine(before, time(), UTC), schema.answers.c
    answers = store.marks.where(func.coalesce(columns.answered_at, columns.first_seen_at) < cutoff)
    pages, keys = store.pages.where(schema.pages.c.seen_at < cutoff), {each.key for each in answers}
    in_no_class = [each.student_id for each in store.students(store.student_ids()) if not each.class_ids]
    staying = {each.student_id for each in store.answers(in_no_class) if each.key not in keys}
    staying |= {each.student_id for each in store.sheets.among("student_id", in_no_class) if each.printed_at >= cutoff}
    leaving = [each for each in in_no_class if each not in staying]
    receipt = Receipt(students=len(leaving))
    if dry_run:
        receipt.answers, receipt.pages = len(answers), len(pages)
        old = store.outputs.where(schema.outputs.c.made_at < cutoff)
        receipt.outputs.deleted = [each.uri for each in old if each.kind not in (*COPIES, "embed")]
        return receipt
    gone = Gone(store.tenant)
    gone = gone.adding(
        [*map(gone.answer, keys), *map(gone.student, leaving), *work_hashes(answers, pages, store, gone)]
    )
    receipt.inputs_not_reached = inputs_of(outputs := store.outputs.where())
    # Only the rows say what must go, so they stay until it has. Exports are made from the rows, so they come after.
    scrub_outputs((e for e in outputs if e.kind not in FORMATS), gone, store, settings, receipt.outputs, cutoff)
    if failed := receipt.outputs.failed:
        raise SetupError(f"nothing was deleted from the store, so run this again: {'; '.join(failed.values())}")
    delete_work(answers, pages, store, settings, receipt)
    store.sheets.delete(store.sheets.where(schema.sheets.c.printed_at < cutoff))
    store.delete_students(leaving)
    scrub_outputs((e for e in outputs if e.kind in FORMATS), gone, store, settings, receipt.outputs, cutoff)
    store.database.compact(STUDENTS_TABLES)
    return receipt
