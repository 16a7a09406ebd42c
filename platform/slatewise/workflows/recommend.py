"""What each student should do next: concepts from mastery, and items and figures through the embedding model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from kg_store import Store, StoredItem
from kg_store.database import sorted_chunks
from slatewise.models.embedding.topology import concept_text
from slatewise.models.learner.next_concepts import next_concepts
from slatewise.models.learner.predictor import Estimates
from slatewise.records import Document, Mastery, Recommendation, Standing, Suggestion
from slatewise.workflows.corpus import Corpus
from slatewise.workflows.mastery import STUDENTS_AT_ONCE, Learner
from slatewise.workflows.material import Material

CONCEPTS, ITEMS, FIGURES = 3, 3, 2  # For a student, and for each of those concepts.
CANDIDATE_ITEMS, CANDIDATE_FIGURES = 100, 20
GOOD_CHANCE = 0.7  # An item is best when it is likely, but not certain, to go well.
DONE_FROM = 0.8
OTHER_GAPS = 0.3  # How much a student's other recommended concepts count in choosing an item.

Known = Mapping[str, Mastery]


class Recommender:
    """Figures come from `corpus`, and from the pictures of items that a night has seen."""

    def __init__(self, store: Store, learner: Learner, material: Material, corpus: Corpus | None = None) -> None:
        self._store, self._learner, self._material, self._corpus = store, learner, material, corpus
        self.graph = store.graph.load()
        self._candidates: dict[str, tuple[list[StoredItem], list[Suggestion]]] = {}

    def standings(
        self, student_ids: Iterable[str], as_of: date | None, count: int = CONCEPTS
    ) -> Iterator[list[Standing]]:
        """Some students at a time, by identifier. A student's standing does not depend on the others."""
        for chunk in sorted_chunks(student_ids, STUDENTS_AT_ONCE):
            known: dict[str, dict[str, Mastery]] = {student_id: {} for student_id in chunk}
            estimates = self._learner.estimates(chunk, as_of)
            for each in estimates.mastery():
                known[each.student_id][each.concept_id] = each
            chosen = {student_id: next_concepts(each, self.graph, count) for student_id, each in known.items()}
            if new := [each.concept_id for found in chosen.values() for each in found if each.action == "start"]:
                estimates = self._learner.estimates(chunk, as_of, new)
            filled = self._filled(chosen, known, estimates)
            abilities: dict[str, list[Mastery]] = {student_id: [] for student_id in chunk}
            for each in self._learner.abilities(chunk, as_of):
                abilities[each.student_id].append(each)
            yield [
                Standing(s, list(known[s].values()), [filled[s, e.concept_id] for e in chosen[s]], abilities[s])
                for s in chunk
            ]

    def _filled(
        self, chosen: Mapping[str, Sequence[Recommendation]], known: Mapping[str, Known], estimates: Estimates
    ) -> dict[tuple[str, str], Recommendation]:
        by_concept: dict[str, dict[str, Recommendation]] = defaultdict(dict)
        for student_id, found in chosen.items():
            for each in found:
                by_concept[each.concept_id][student_id] = each
        wanted = [
            (s, c, item.item_id) for c, students in by_concept.items() for s in students for item in self._about(c)[0]
        ]
        chances = dict(zip(wanted, estimates.chances(wanted).tolist(), strict=True))
        filled = {}
        for concept_id, students in by_concept.items():
            items, figures = self._about(concept_id)
            fits = self._item_fits(items, concept_id, [chosen[each] for each in students])
            best_figures = self._best_figures(figures, concept_id, [known[each] for each in students])
            for (student_id, each), fit, shown in zip(students.items(), fits, best_figures, strict=True):
                odds = [chances[student_id, concept_id, item.item_id] for item in items]
                best = self._best_items(items, fit, odds, known[student_id], chosen[student_id], concept_id)
                filled[student_id, concept_id] = replace(each, items=best, figures=shown)
        return filled

    def _about(self, concept_id: str) -> tuple[list[StoredItem], list[Suggestion]]:
        """The items on a concept or, if there are none, on those below it; and the figures to choose from."""
        if concept_id not in self._candidates:
            below = self.graph.descendants(concept_id) if concept_id in self.graph.concepts else []
            items = self._items_on([concept_id]) or self._items_on(below)
            pictures = {each.picture_sha256: each for each in items if each.picture_sha256}
            figures = [Suggestion(e.item_id, "", e.question, Document("", sha256, 1)) for sha256, e in pictures.items()]
            figures = [each for each in figures if each.figure and self._material.has_read(each.figure)][
                :CANDIDATE_FIGURES
            ]
            if self._corpus and concept_id in self.graph.concepts:
                figures += self._corpus.figures_near(self._vectors([concept_id])[0], CANDIDATE_FIGURES)
            self._candidates[concept_id] = items, figures
        return self._candidates[concept_id]

    def _items_on(self, concept_ids: Sequence[str]) -> list[StoredItem]:
        former = [old for old, now in self.graph.renamed.items() if now in concept_ids]
        return self._store.items_about([*concept_ids, *former], CANDIDATE_ITEMS)

    def _item_fits(
        self, items: Sequence[StoredItem], concept_id: str, chosen: Sequence[Sequence[Recommendation]]
    ) -> np.ndarray:
        """[students, items]: how near each item's words are to the concept and to the student's other gaps."""
        if len(items) < 2:
            return np.zeros((len(chosen), len(items)))
        concept_ids = sorted({each.concept_id for found in chosen for each in found})
        weights = np.zeros((len(chosen), len(concept_ids)))
        for row, found in zip(weights, chosen, strict=True):
            row[[concept_ids.index(each.concept_id) for each in found]] = OTHER_GAPS
        weights[:, concept_ids.index(concept_id)] = 1
        texts = [" ".join([each.question, *each.reference_answers[:1]]) for each in items]
        fits: np.ndarray = weights @ self._vectors(concept_ids) @ self._material.text_vectors(texts).T
        return fits

    def _best_items(
        self,
        items: Sequence[StoredItem],
        fits: np.ndarray,
        chances: Sequence[float],
        known: Known,
        chosen: Sequence[Recommendation],
        concept_id: str,
    ) -> tuple[Suggestion, ...]:
        """An item that was last answered well is never suggested. One not tried yet comes before one that was."""
        answered = sorted((each for found in known.values() for each in found.evidence), key=lambda e: e.occurred_at)
        last = {each.item_id: each.value for each in answered}
        ranked = sorted(
            (each for each in zip(items, fits, chances, strict=True) if last.get(each[0].item_id, 0) < DONE_FROM),
            key=lambda each: (each[0].item_id in last, abs(each[2] - GOOD_CHANCE) - each[1]),
        )
        suggestions = []
        for item, _, chance in ranked[:ITEMS]:
            tried = f"Scored {last[item.item_id]:.0%} last time" if item.item_id in last else "Not tried yet"
            also = [e.concept_id for e in chosen if e.concept_id != concept_id and e.concept_id in item.concept_ids]
            reason = f"{tried}. The chance of success now is about {round(chance * 20) / 20:.0%}."
            reason += f" Also practises {self.graph.label_of(also[0]).rstrip('.')}." if also else ""
            suggestions.append(Suggestion(item.item_id, reason, item.question))
        return tuple(suggestions)

    def _best_figures(
        self, figures: Sequence[Suggestion], concept_id: str, students: Sequence[Known]
    ) -> list[tuple[Suggestion, ...]]:
        if len(figures) < 2 or not self.graph.concepts:
            return [tuple(replace(each, reason="A figure for this concept.") for each in figures[:1])] * len(students)
        personaliser = self._material.personaliser(self.graph)
        concepts = personaliser.lens.graph.concepts
        mastery = [{k: e.p_mastery for k, e in known.items() if k in concepts} for known in students]
        pages = [(each.figure, each.page) for each in figures if each.figure]
        concept = self._vectors([concept_id])[0]
        scores = np.stack([vectors @ concept for vectors in personaliser.vectors(pages, mastery)], axis=1)
        reason = f"Of {len(figures)} figures, the {{}} to this concept and to this student's gaps."
        places = [reason.format(each) for each in ("nearest", "next nearest")][:FIGURES]
        order = np.argsort(-scores, axis=1, kind="stable")
        return [tuple(replace(figures[at], reason=why) for at, why in zip(row, places, strict=False)) for row in order]

    def _vectors(self, concept_ids: Sequence[str]) -> np.ndarray:
        return self._material.text_vectors([concept_text(self.graph, each) for each in concept_ids])
