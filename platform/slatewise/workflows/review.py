"""What a teacher does to a mark or a page. Each is stored for good, and the evidence follows at once."""

from dataclasses import replace
from datetime import UTC, datetime

from kg_store import MarkedAnswer, Page, Store
from kg_store.rows import BY_TEACHER
from slatewise.config import Settings
from slatewise.records import InputError, NotFoundError, Origin, Reading, fingerprint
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
        pages = self._store.pages.where(sha256=origin.sha256, page=origin.page) if origin else []
        page = next((each for each in pages if each.student_id == stored.student_id and each.cuts), None)
        old = [(key[0], cut["item_id"], cut["attempt"]) for cut in page.cuts] if page else [key]
        attempt = _attempt_of(page) if page else f"moved-{fingerprint(*key)}"
        new = {each: (student_id, each[1], attempt) for each in old}
        moved = page and replace(
            page, student_id=student_id, code="", cuts=[e | {"attempt": attempt} for e in page.cuts]
        )
        self._store.move_answers(new, moved)
        return list(self._store.answers_by_key(new.values()).values())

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
        done = replace(done, code=own[0].code if own else "")
        work = [(self._answering.stored_item(each.item_id), each) for each in self._stacks.answers([done])]
        marks = [self._answering.submit(*each) for each in work]
        others = [each for each in self._store.pages.where(code=done.code) if each.status in COUNTED] if own else []
        self._store.pages.save(
            [*(replace(e, status="duplicate", reason="A teacher chose another scan.") for e in others), done]
        )
        return marks

    def dismiss(self, page: Page) -> None:
        if page.status == "review":
            self._store.pages.save([replace(page, status="dismissed", reason="A teacher said that it is no answer.")])


def _attempt_of(page: Page) -> str:
    return f"page-{fingerprint(page.sha256, page.page)}"
