"""Mastery from evidence: the estimate, how sure it is, how it has moved, and the answers behind it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time

import numpy as np

from kg_store import ConceptGraph, Evidence
from slatewise.models.learner.history import Doubles, History, Points, day_of, weight_of
from slatewise.models.learner.tracing import Tracer, sigmoid
from slatewise.records import Mastery

Z = 1.645  # The interval is meant to hold the truth nine times in ten.
MEMORY = 0.9  # The decay that best stands for the model's mixture of them.
HALF_LIFE_DAYS = 180  # Of what answers say about the present.
PRIOR_ANSWERS = 2
FEWEST_ANSWERS, FEWEST_FRESH = 3, 1.0
TREND_DAYS = 12


def foretell(tracer: Tracer, history: History) -> list[Doubles]:
    """Before each answer: its chance of being right, and mastery. Several concepts' logits are averaged."""
    points, answer = history.before_each_pair(), history.pair_answer
    of_concept = history.of_concept(points)[0], tracer.concept_rows(history.concepts)[points.concept]
    of_item = history.of_student(points, history.item[answer]), tracer.item_rows(history.items)[history.item[answer]]
    both = tracer.answer_logits(*of_concept, *of_item), tracer.mastery_logits(*of_concept)
    return [sigmoid(np.bincount(answer, each) / np.bincount(answer)) for each in both]


class Estimates:
    """Some students as they stand at the end of the day `as_of`. `concepts` are any more that will be asked about."""

    def __init__(
        self,
        tracer: Tracer,
        evidence: Iterable[Evidence],
        graph: ConceptGraph,
        as_of: date,
        concepts: Iterable[str] = (),
    ) -> None:
        self._tracer, self._today = tracer, day_of(datetime.combine(as_of, time(), UTC))
        self._history = history = History(evidence, graph, concepts)
        self._rows = tracer.concept_rows(history.concepts, graph.renamed)
        self._student, self._concept, self._item = (
            {name: index for index, name in enumerate(each)}
            for each in (history.students, history.concepts, history.items)
        )
        self._pairs: dict[tuple[str, str], list[int]] = defaultdict(list)
        for pair, (each, concept) in enumerate(zip(history.evidence, history.pair_concept.tolist(), strict=True)):
            self._pairs[each.student_id, history.concepts[concept]].append(pair)

    def mastery(self, wanted: Sequence[tuple[str, str]] | None = None) -> list[Mastery]:
        """For each student and concept: by default, all that have evidence."""
        wanted = sorted(self._pairs) if wanted is None else wanted
        history, points = self._history, self._now(wanted)
        features, own = history.of_concept(points)
        chances = self._chances(features, points)
        # Kish's effective number of answers, less what time has taken from it.
        fresh = weight_of(own.answers, MEMORY) ** 2 / weight_of(own.answers.clip(min=1), MEMORY**2)
        fresh *= 0.5 ** ((self._today - own.last_day).clip(min=0) / HALF_LIFE_DAYS)
        is_enough = (own.answers >= FEWEST_ANSWERS) & (fresh >= FEWEST_FRESH)
        numbers = np.column_stack([chances, *_wilson(chances, fresh + PRIOR_ANSWERS)]).tolist()
        columns = zip(wanted, numbers, is_enough.tolist(), self._trends(wanted, points), strict=True)
        return [
            Mastery(*key, p, low, high, enough, tuple(history.evidence[at] for at in self._pairs.get(key, ())), trend)
            for key, (p, low, high), enough, trend in columns
        ]

    def p_mastery(self) -> dict[tuple[str, str], float]:
        """The estimates alone, which are quicker."""
        points = self._now(wanted := sorted(self._pairs))
        return dict(zip(wanted, self._chances(self._history.of_concept(points)[0], points).tolist(), strict=True))

    def chances(self, wanted: Sequence[tuple[str, str, str]]) -> Doubles:
        """Of a right answer by each student, on a concept, to an item."""
        history, points = self._history, self._now([each[:2] for each in wanted])
        item_ids = [each[2] for each in wanted]
        of_student = history.of_student(points, np.array([self._item.get(e, len(self._item)) for e in item_ids], int))
        inputs = history.of_concept(points)[0], self._rows[points.concept], of_student, self._tracer.item_rows(item_ids)
        return sigmoid(self._tracer.answer_logits(*inputs))

    def _now(self, wanted: Sequence[tuple[str, str]]) -> Points:
        students = np.array([self._student.get(each, len(self._student)) for each, _ in wanted], dtype=np.int64)
        concepts = np.array([self._concept[each] for _, each in wanted], dtype=np.int64)
        return Points(
            students, concepts, np.full_like(students, len(self._history.score)), np.full(len(wanted), self._today)
        )

    def _chances(self, features: Doubles, points: Points) -> Doubles:
        return sigmoid(self._tracer.mastery_logits(features, self._rows[points.concept]))

    def _trends(self, wanted: Sequence[tuple[str, str]], now: Points) -> list[tuple[tuple[date, float], ...]]:
        """Mastery at the end of each of the last days on which there was evidence."""
        history = self._history
        whole_days = np.floor(history.day).astype(np.int64)
        is_last = np.append(np.diff(whole_days) | np.diff(history.student), 1)[: len(whole_days)] != 0
        end_of_day = (np.flatnonzero(is_last) + 1)[is_last.cumsum() - is_last][history.pair_answer].tolist()
        ends = [sorted({end_of_day[pair] for pair in self._pairs.get(key, ())})[-TREND_DAYS:] for key in wanted]
        before = np.array([end for each in ends for end in each], dtype=np.int64)
        whose, days = np.arange(len(wanted)).repeat([len(each) for each in ends]), whole_days[before - 1]
        points = Points(now.student[whose], now.concept[whose], before, days.astype(np.float64))
        chances = self._chances(history.of_concept(points)[0], points)
        found = zip(days.astype("datetime64[D]").tolist(), chances.tolist(), strict=True)
        return [tuple(next(found) for _ in each) for each in ends]


def _wilson(chances: Doubles, count: Doubles) -> tuple[Doubles, Doubles]:
    spread = Z * np.sqrt(chances * (1 - chances) * count + Z**2 / 4)
    return (count * chances + Z**2 / 2 - spread) / (count + Z**2), (count * chances + Z**2 / 2 + spread) / (
        count + Z**2
    )
