"""A copier's stack: each page is straightened, matched by its code and cut into answers, or else left for a teacher."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

import cv2
import numpy as np

from kg_store import Page, Sheet, Store
from slatewise.config import Settings
from slatewise.intake import sheets
from slatewise.intake.decoding import Pixels
from slatewise.intake.ink import SHEET_SPECK_PIXELS, find_ink
from slatewise.intake.matching import Stack
from slatewise.intake.pages import Decoder
from slatewise.records import Answer, Document, InputError, Origin, Rejection
from slatewise.storage import files
from slatewise.storage.ledger import Gone
from slatewise.storage.scans import KeptScans
from slatewise.workflows.running import Job, Runner
from slatewise.workflows.summary import Progress

PAGES_PER_BATCH = 8
COUNTED = ("matched", "blank")  # A page with one of these statuses, and cuts, is a student's answers.

Wanted = tuple[str, Document, int]  # A file's name, the file, and a page of it.


class _FindSheets:
    def __init__(self, settings: Settings, threads: int) -> None:
        cv2.setNumThreads(threads)
        self._decoder = Decoder(settings)

    def __call__(self, batch: Sequence[Wanted]) -> list[tuple[Origin, sheets.Found | InputError]]:
        return [self._find(*each) for each in batch]

    def _find(self, name: str, document: Document, page: int) -> tuple[Origin, sheets.Found | InputError]:
        origin = Origin(name, document.sha256, page)
        try:
            size = self._decoder.size(document, page)
            found = sheets.find_sheet(self._decoder.page(document, page, sheets.VIEW), size)
        except InputError as error:
            return origin, error
        return replace(origin, size=size, matrix=() if found.matrix is None else tuple(found.matrix.ravel())), found


SPLIT: Job[Any, Any, Any] = Job(_FindSheets, lambda *_: list, gigabytes=0.5)


class Stacks:
    """What is found of a page is stored, so it is looked at once, and what a teacher then does with it stands."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._scans = store, settings, KeptScans(settings)

    def split(
        self, stacks: Sequence[Stack], gone: Gone, runner: Runner, progress: Progress
    ) -> tuple[list[Page], list[Rejection]]:
        """The pages in the order of the files, and those that cannot be decoded. An erased student's are in neither."""
        wanted = [(e.name, e.document, n) for e in stacks for n in e.pages if not gone.has_page(e.document.sha256, n)]
        known, rejected = self._pages_of(stacks), []
        new = {(document.sha256, n): (name, document, n) for name, document, n in reversed(wanted)}
        todo = [each for key, each in reversed(new.items()) if key not in known]
        batches = [todo[at : at + PAGES_PER_BATCH] for at in range(0, len(todo), PAGES_PER_BATCH)]
        if batches:
            with closing(runner(SPLIT, batches, self._settings)) as results:
                for number, done in enumerate(results, 1):
                    rejected += [
                        Rejection(_source(o.file, o.page), str(e)) for o, e in done.result if isinstance(e, InputError)
                    ]
                    found = [(o, e) for o, e in done.result if not isinstance(e, InputError)]
                    self._store.pages.save([self._page(o, e) for o, e in found if gone.sheet(e.code) not in gone])
                    progress("Splitting the stacks", min(number * PAGES_PER_BATCH, len(todo)), len(todo))
        self._settle([page for page in self._pages_of(stacks).values() if page.status == "new"])
        known = self._pages_of(stacks)
        pages = [(name, known.get((document.sha256, n))) for name, document, n in wanted]
        return [
            replace(page, file=name) if new[page.sha256, page.page][0] == name else _copy_of(page, name)
            for name, page in pages
            if page
        ], sorted(rejected, key=lambda each: each.source)

    def answers(self, pages: Iterable[Page]) -> list[Answer]:
        return [
            Answer(
                page.student_id,
                cut["item_id"],
                cut["attempt"],
                "",
                self._scans.page(cut["sha256"]),
                source=f"{_source(page.file, page.page)} box {number}",
                origin=Origin.of(cut["origin"]),
            )
            for page in pages
            if page.status in COUNTED and page.student_id
            for number, cut in enumerate(page.cuts, 1)
        ]

    def missing(self, pages: Iterable[Page]) -> list[Sheet]:
        """The sheets that were printed for the same class as one of these, and that no scan has shown yet."""
        batches = {each.batch for each in self._store.sheets.among("code", (each.code for each in pages))}
        printed = self._store.sheets.among("batch", batches)
        seen = {
            (each.code, each.student_id) for each in self._store.pages.among("code", (each.code for each in printed))
        }
        return sorted(
            (each for each in printed if (each.code, each.student_id) not in seen), key=lambda e: (e.student_id, e.page)
        )

    def copies_of(self, page: Page) -> list[Page]:
        """Other scans of the same writing."""
        others = self._store.pages.where(code=page.code, status="duplicate") if page.code else []
        return [each for each in others if self._is_same(each, page)]

    def close_claimed(self, answers: Sequence[Answer]) -> list[Rejection]:
        """A page that waited may since have been named by a table, a manifest or a new file name, and then waits no
        longer. Returns the answers whose pages count already, and so must not count again."""
        places = {
            each: each.origin or Origin("", each.scan.sha256, 1, each.scan.pages) for each in answers if each.scan
        }
        stored = {(e.sha256, e.page): e for e in self._store.pages.among("sha256", (e.sha256 for e in places.values()))}
        closed, rejected = [], []
        for answer, at in places.items():
            pages = [each for more in range(at.pages) if (each := stored.get((at.sha256, at.page + more)))]
            if any(each.status == "matched" for each in pages):
                rejected.append(
                    Rejection(answer.source, "its scan counts already: it was matched, or a teacher assigned it")
                )
            else:
                closed += [each for each in pages if each.status == "review"]
        self._scans.delete(each.image for each in closed if each.image)
        self._store.pages.delete(closed)
        return rejected

    def cut(self, straight: Pixels, origin: Origin, sheet: Sheet) -> list[dict[str, Any]]:
        cuts = []
        for item_id, *box in sheet.boxes:
            cut = sheets.cut_box(straight, box)
            matrix = np.reshape(origin.matrix, (3, 3)) @ cut.matrix
            cuts.append(
                {
                    "item_id": item_id,
                    "attempt": sheet.attempt,
                    "sha256": self._scans.add(_jpeg(cut.picture)),
                    "origin": asdict(replace(origin, matrix=tuple(matrix.ravel().tolist()), doubt=cut.doubt)),
                    "is_blank": not cut.doubt and find_ink(cut.picture, SHEET_SPECK_PIXELS) is None,
                }
            )
        return cuts

    def kept(self, sha256: str) -> Pixels:
        data = np.frombuffer(files.read_bytes(self._scans.page(sha256).uri), np.uint8)
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE), np.uint8)

    def _pages_of(self, stacks: Sequence[Stack]) -> dict[tuple[str, int], Page]:
        return {(e.sha256, e.page): e for e in self._store.pages.among("sha256", (e.document.sha256 for e in stacks))}

    def _page(self, origin: Origin, found: sheets.Found) -> Page:
        page = Page(origin.sha256, origin.page, origin.file, "new", datetime.now(UTC), origin=asdict(origin))
        if found.picture is None:
            return replace(page, status="blank", reason="Nothing is on it.")
        for sheet in self._store.sheets.where(code=found.code):
            return replace(
                page, code=sheet.code, student_id=sheet.student_id, cuts=self.cut(found.picture, origin, sheet)
            )
        reason = found.problem or "Its code was not printed from this store, or has been purged."
        return replace(page, reason=reason, image=self._scans.add(_jpeg(found.picture)))

    def _settle(self, new: Sequence[Page]) -> None:
        """Decides each page beside the others with its code, which may be from earlier nights."""
        by_code, settled = defaultdict(list), [replace(e, status="review") for e in new if not e.code]
        for page in self._store.pages.among("code", (each.code for each in new if each.code)):
            by_code[page.code].append(page)
        for pages in by_code.values():
            settled += self._of_one_sheet(
                sorted(pages, key=lambda e: (e.status == "new", _is_blank(e), e.file, e.page))
            )
        classes = {e.student_id: set(e.class_ids) for e in self._store.students([e.student_id or "" for e in settled])}
        shared: dict[str, set[str]] = {}
        for page in (each for each in settled if each.student_id):
            shared[page.sha256] = shared.get(page.sha256, theirs := classes[page.student_id or ""]) & theirs
        self._store.pages.save(replace(each, class_ids=sorted(shared.get(each.sha256, ()))) for each in settled)

    def _of_one_sheet(self, pages: Sequence[Page]) -> list[Page]:
        """Those whose status changes. Two that differ may be two children's copies, so neither is guessed at."""
        distinct = [each for each in pages if each.status in ("matched", "review")]
        repeats, blanks = list[Page](), [each for each in pages if each.status == "blank"]
        for page in (each for each in pages if each.status == "new"):
            if _is_blank(page):
                (repeats if distinct or blanks else blanks).append(page)
            else:
                first = next((other for other in distinct if self._is_same(page, other)), None)
                (repeats if first else distinct).append(replace(page, student_id=(first or page).student_id))
        status, reason = (
            ("matched", "") if len(distinct) == 1 else ("review", "Another page has its code, and other writing.")
        )
        return [
            *(replace(each, status=status, reason=reason) for each in distinct if each.status == "new"),
            *(replace(e, status="blank", reason="Nothing is written in its boxes.") for e in blanks if not distinct),
            *(
                replace(e, status="duplicate", reason="This sheet is also in another scan.")
                for e in [*repeats, *blanks * bool(distinct)]
            ),
        ]

    def _is_same(self, page: Page, other: Page) -> bool:
        pairs = zip(page.cuts, other.cuts, strict=False)
        return all(sheets.is_same_writing(self.kept(a["sha256"]), self.kept(b["sha256"])) for a, b in pairs)


def _is_blank(page: Page) -> bool:
    return all(each["is_blank"] for each in page.cuts)


def _copy_of(page: Page, name: str) -> Page:
    return replace(page, file=name, status="duplicate", reason="The same file is there under another name.")


def _source(file: str, page: int) -> str:
    return f"{file} page {page}"


def _jpeg(picture: Pixels) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
