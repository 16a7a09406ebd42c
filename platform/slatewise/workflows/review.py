"""What a teacher does to a mark or a page. Each is stored for good, and the evidence follows at once."""

from dataclasses import replace
from datetime import UTC, datetime

from kg_store import MarkedAnswer, Page, Store
from kg_store.rows import BY_TEACHER
from slatewise.config import Settings
from slatewise.records import InputError, NotFoundError, Origin, Reading, fingerprint
from slatewise.storage.ledger import Gone
from slatewise.workflows import evidence
from slatewise.workflows.answering import Answering
from slatewise.workflows.stacks import COUNTED, Stacks


class Review:
    def __init__(self, store: Store, answering: Answering, settings: Settings) -> None:
        self._store, self._answering, self._stacks = store, answering, Stacks(store, settings)

    def answer(self, key: evidence.Key) -> MarkedAnswer:
        if stored := self._store.answers_by_key([key]).get(key):
            return stored
        raise NotFoundError("there is no such answer: it may have been given to another student")

    def correct(
        self,
        key: evidence.Key,
        *,
        transcript: str | None = None,
        score: float | None = None,
        feedback: str | None = None,
    ) -> MarkedAnswer:
        """A new transcript is marked afresh. Feedback that was approved for another transcript or score lapses."""
        stored = self.answer(key)
        corrections = dict(stored.corrections)
        if transcript is not None:
            if not stored.scan_sha256:
                raise InputError("this answer was typed, so it has no transcript")
            corrections["misread"] = corrections.get("misread", stored.transcript)
            answer = replace(evidence.as_answer(stored), reading=Reading(transcript, "", BY_TEACHER))
            stored = self._answering.marked(self._answering.item_of(stored), answer)
        if score is not None:
            stored, corrections["score"] = evidence.with_score(stored, score), score
        if feedback is not None:
            corrections["feedback"] = feedback
        elif transcript is not None or score is not None:
            corrections.pop("feedback", None)
        self._store.save_answers([replace(stored, corrections=corrections, corrected_at=datetime.now(UTC))])
        return self.answer(key)

    def reassign(self, key: evidence.Key, student_id: str) -> list[MarkedAnswer]:
        """Gives an answer to another student: with all the rest of its page, if it was cut from one."""
        stored = self.answer(key)
        if student_id == stored.student_id:
            return [stored]
        origin = Origin.of(stored.origin)
        found = self._store.pages.where(sha256=origin.sha256, page=origin.page) if origin else []
        page = next((each for each in found if each.student_id == stored.student_id and each.cuts), None)
        theirs, pages = list(self._store.answers([stored.student_id])), list[Page]()
        if page:
            attempt, on_it = _attempt_of(page), {(cut["item_id"], cut["attempt"]) for cut in page.cuts}
            together = [each for each in theirs if each.key[1:] in on_it]
            pages = [replace(page, student_id=student_id, cuts=[cut | {"attempt": attempt} for cut in page.cuts])]
            pages += [replace(each, student_id=student_id) for each in self._stacks.copies_of(page)]
        else:
            attempt = ""
            together = [e for e in theirs if e.key == key or (e.scan_sha256 and e.scan_sha256 == stored.scan_sha256)]
        moved = {e.key: self._moved(e, student_id, attempt or f"moved-{fingerprint(*e.key)}") for e in together}
        self._store.move_answers(moved, pages)
        return list(moved.values())

    def assign(
        self, page: Page, student_id: str, *, item_id: str | None = None, code: str | None = None
    ) -> list[MarkedAnswer]:
        """Marks a page that was waiting. It answers one item, or is one of the sheets that were printed."""
        if page.status != "review":
            raise InputError("this page has been dealt with already")
        cuts, origin = page.cuts, Origin.of(page.origin)
        assert origin
        if code and not cuts:
            if not (origin.matrix and (found := self._store.sheets.where(code=code, student_id=student_id))):
                raise InputError("the page has no corner marks, or this student has no such sheet")
            cuts = self._stacks.cut(self._stacks.kept(page.image), origin, found[0])
        elif item_id and not cuts:
            whole = page.origin | {"matrix": ()}
            cuts = [{"item_id": item_id, "sha256": page.image, "origin": whole, "is_blank": False}]
        elif not cuts:
            raise InputError("say which item the page answers, or which of the student's sheets it is")
        own = self._store.sheets.where(code=code or page.code, student_id=student_id)
        attempt = own[0].attempt if own else _attempt_of(page)
        cuts = [each | {"attempt": attempt} for each in cuts]
        done = replace(page, status="matched", reason="A teacher assigned it.", student_id=student_id, cuts=cuts)
        done = replace(done, code=own[0].code if own else page.code)
        work = [(self._answering.stored_item(each.item_id), each) for each in self._stacks.answers([done])]
        self._displace(self._store.pages.where(code=done.code, student_id=student_id) if own else [])
        marks = [self._answering.submit(*each) for each in work]
        self._store.pages.save([done])
        return marks

    def dismiss(self, page: Page) -> None:
        if page.status == "review":
            self._store.pages.save([replace(page, status="dismissed", reason="A teacher said that it is no answer.")])

    def _displace(self, pages: list[Page]) -> None:
        """Other writing that counted as this student's sheet may be another child's, so it goes back to review."""
        counted = [each for each in pages if each.status in COUNTED]
        self._store.delete_answers([each.key for each in self._stacks.answers(counted)])
        reason = "A teacher gave its student another page for this sheet."
        self._store.pages.save(
            replace(each, status="review" if each.status == "matched" else "duplicate", reason=reason)
            for each in counted
        )

    def _moved(self, answer: MarkedAnswer, student_id: str, attempt: str) -> MarkedAnswer:
        """Earlier outputs have it under its old key, by which erasure must find it."""
        formerly = [*answer.corrections.get("formerly", ()), Gone(self._store.tenant).answer(answer.key)]
        corrections = answer.corrections | {"formerly": formerly}
        return replace(
            answer, student_id=student_id, attempt=attempt, corrections=corrections, corrected_at=datetime.now(UTC)
        )


def _attempt_of(page: Page) -> str:
    return f"page-{fingerprint(page.sha256, page.page)}"
