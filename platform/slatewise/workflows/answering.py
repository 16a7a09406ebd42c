"""Answers that arrive one at a time, as over HTTP: finding the item, and marking and storing each attempt once."""

from collections.abc import Callable
from dataclasses import replace

from kg_store import MarkedAnswer, Move, Store, StoredItem
from slatewise.config import Settings
from slatewise.intake.cells import Spellings
from slatewise.intake.items import check_item
from slatewise.intake.lexicon import with_lexicon
from slatewise.intake.pages import Decoder
from slatewise.records import Answer, InputError, Item, NotFoundError, Term
from slatewise.reports.previews import keep_scans
from slatewise.storage import files
from slatewise.storage.ledger import Ledger
from slatewise.storage.pictures import keep_picture, kept_picture
from slatewise.workflows import evidence
from slatewise.workflows.assess import Marked, Work
from slatewise.workflows.background import with_backgrounds
from slatewise.workflows.graph import place_items
from slatewise.workflows.mastery import Learner, no_student


class Answering:
    """`mark` reads the scan, if there is one, and runs the item's model."""

    def __init__(
        self, store: Store, learner: Learner, decoder: Decoder, settings: Settings, mark: Callable[[Work], Marked]
    ) -> None:
        self._store, self._learner, self._decoder, self._settings, self._mark = store, learner, decoder, settings, mark
        self._ledger = Ledger(settings)

    def stored_item(self, item_id: str) -> Item:
        """As a night or an earlier answer last gave it."""
        stored = self._store.newest_item(item_id)
        if not (stored and stored.reference_answers):
            raise NotFoundError(f"there is no item {item_id[:100]!r}: send its question and reference_answer")
        return self._as_item(stored)

    def item_of(self, answer: MarkedAnswer) -> Item:
        """The version that it was marked against."""
        return self._as_item(self._store.items([answer.item_id])[answer.item_id, answer.item_version])

    def _as_item(self, stored: StoredItem) -> Item:
        item_id = stored.item_id
        picture = kept_picture(stored.picture_sha256, self._settings) if stored.picture_sha256 else None
        if picture and not files.list_files(picture.uri):
            raise NotFoundError(f"the picture of item {item_id[:100]!r} is not kept: send the whole item")
        graph = self._store.graph.around(stored.concept_ids)
        stands_for_itself = stored.concept_ids == [item_id] and item_id not in graph.concepts
        concepts = () if stands_for_itself else sorted({graph.renamed.get(e, e) for e in stored.concept_ids})
        return Item(
            item_id,
            stored.question,
            tuple(stored.reference_answers),
            tuple(stored.rubric),
            tuple(concepts),
            "picture" if stored.kind == "picture" else "open",
            picture,
            _terms(stored),
            tuple(map(graph.name_of, concepts)),
        )

    def new_item(self, item: Item, to_store: bool) -> Item:
        """It gets the lexicon's terms that a night gave it. One that is not to be stored leaves nothing behind."""
        check_item(item)
        if before := self._store.newest_item(item.item_id):
            item = with_lexicon({"": item}, _terms(before))[""]
        if to_store:
            item = replace(item, picture=item.picture and keep_picture(item.picture, self._settings))
            item = place_items(self._store, {item.item_id: item}).items[item.item_id]
            evidence.record_items(self._store, [item])
        return item

    def student_id(self, written: str) -> str:
        """As a roster spells it. One who was erased does not come back."""
        if self._store.revisions([written]):
            return written
        if self._ledger.gone().has_student(written):
            raise no_student(written)
        return Spellings(self._store.spelt_alike(written)).find(written) or written

    def try_out(self, item: Item, answer: Answer) -> MarkedAnswer:
        """The mark, for nobody and not stored."""
        return evidence.as_stored(self._mark((item, answer)), self._store.graph.newest())

    def submit(self, item: Item, answer: Answer) -> MarkedAnswer:
        """When this returns, the mark and its evidence are stored. The same attempt again gets the same mark."""
        if self._store.moves.where(former=Move.hash_of(answer.key)):
            raise InputError("a teacher has given this attempt to another student")
        for work in evidence.unmarked(self._store, {item.item_id: item}, [answer]):
            self._store.save_answers([self.marked(*work)])
            keep_scans([answer], self._settings, self._decoder)
        return self._store.answers_by_key([answer.key])[answer.key]

    def marked(self, item: Item, answer: Answer) -> MarkedAnswer:
        """Worded for its student, and ready to store."""
        marked = self._mark(with_backgrounds([(item, answer)], self._store, self._learner)[0])
        evidence.record_items(self._store, [item], as_newest=False)  # Its concepts may have been renamed.
        return evidence.as_stored(marked, self._store.graph.newest())


def _terms(stored: StoredItem) -> tuple[Term, ...]:
    return tuple(Term(term, tuple(variants), plain) for term, variants, plain in stored.terms)
