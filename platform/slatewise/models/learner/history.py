"""Evidence in order, and how much recent success and failure lies before any point in it.

Everything here depends on the set of a student's answers alone: not on the order in which they arrived, and not on
the other students in the batch.
"""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg_store import ConceptGraph, Evidence, Relation
from slatewise.records import fingerprint

Ints = NDArray[np.int64]
Doubles = NDArray[np.float64]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# Each later answer multiplies an answer's weight by one of these, so there are short and long memories side by side.
OWN_DECAYS = (0.3, 0.7, 0.9, 1.0)
NEIGHBOUR_DECAYS = (0.8,)
OVERALL_DECAYS = (0.4, 0.8, 0.95, 1.0)
FORGETTING_DAYS = 120


class Points(NamedTuple):
    """Moments at which to estimate: a student and a concept, from the answers that come before `before`, on `day`."""

    student: Ints
    concept: Ints
    before: Ints
    day: Doubles


class Past(NamedTuple):
    """What lies before each point. `mass` is [points, 2 x decays]: decayed successes, then decayed failures."""

    mass: Doubles
    answers: Ints
    last_day: Doubles
    last_success: Doubles  # Its day, or else that of the first answer.


def day_of(time: datetime) -> float:
    return (time - _EPOCH).total_seconds() / 86400


class History:
    """Answers run by student and then by time. Those with one time and attempt number are a sitting, and have no order.

    A *pair* is an answer and one of its concepts. `concepts` may name some that have no evidence.
    """

    def __init__(self, evidence: Iterable[Evidence], graph: ConceptGraph, concepts: Iterable[str] = ()) -> None:
        rows, renamed = list(evidence), graph.renamed
        self.students, student = _numbered([each.student_id for each in rows])
        self.items, item = _numbered([each.item_id for each in rows])
        self.concepts, concept = _numbered([renamed.get(each.concept_id, each.concept_id) for each in rows], concepts)
        attempts, attempt = _numbered([each.attempt for each in rows])
        times, time = _numbered([each.occurred_at for each in rows])
        number = _numbered([int(each) if each.isdecimal() else 0 for each in attempts])[1][attempt]
        keys = np.stack([student, time, number, item, attempt, concept])
        order = np.lexsort(keys[::-1])
        # Row k says where any of the first k + 1 keys changes.
        changes = np.logical_or.accumulate(np.diff(keys[:, order], prepend=-1) != 0)
        pairs, answers = order[changes[5]], order[changes[4]]
        self.evidence = [rows[at] for at in pairs.tolist()]
        self.pair_concept, self.pair_answer = concept[pairs], changes[4].cumsum()[changes[5]] - 1
        self.student, self.item, self.sitting = student[answers], item[answers], changes[2].cumsum()[changes[4]]
        self.score = np.array([each.value for each in rows], dtype=np.float64)[answers]
        self.day = np.array(list(map(day_of, times)), dtype=np.float64)[time[answers]]
        at = {concept_id: index for index, concept_id in enumerate(self.concepts)}
        edges = (e for e in graph.edges if e.relation == Relation.PREREQUISITE and e.source in at and e.target in at)
        self._prerequisites = np.array([(at[e.source], at[e.target]) for e in edges], dtype=np.int64).reshape(-1, 2)

    def fingerprint(self) -> str:
        columns = self.student, self.item, self.sitting, self.score, self.day, self.pair_answer, self.pair_concept
        return fingerprint(
            self.concepts, self.items, hashlib.sha256(b"".join(map(np.ndarray.tobytes, columns))).hexdigest()
        )

    def before_each_pair(self) -> Points:
        answer = self.pair_answer
        return Points(self.student[answer], self.pair_concept, answer, self.day[answer])

    def of_concept(self, points: Points) -> tuple[Doubles, Past]:
        """Features [points, 14], and the concept's own past.

        After a constant come the concept's own successes and failures, its prerequisites', its dependents', and
        forgetting. Failures and forgetting are negative.
        """
        width, answer = len(self.concepts), self.pair_answer
        asked = points.student * width + points.concept
        own = self._past(self.student[answer] * width + self.pair_concept, answer, asked, points.before, OWN_DECAYS)
        features = [np.ones(len(asked)), _signed(own.mass)]
        for edges in (self._prerequisites, self._prerequisites[:, ::-1]):
            pairs, informed = _along(edges, self.pair_concept)
            # An answer that is about the concept itself already counts as its own.
            keys, direct = answer[pairs] * width + informed, answer * width + self.pair_concept
            is_new = np.searchsorted(direct, keys) == np.searchsorted(direct, keys, side="right")
            answers = answer[pairs][is_new]
            streams = self.student[answers] * width + informed[is_new]
            features.append(_signed(self._past(streams, answers, asked, points.before, NEIGHBOUR_DECAYS).mass))
        idle = np.where(own.answers > 0, points.day - own.last_success, 0).clip(min=0)
        return np.column_stack([*features, np.expm1(-idle / FORGETTING_DAYS)]), own

    def of_student(self, points: Points, item: Ints) -> Doubles:
        """Features [points, 10]: successes and failures at everything, and at this item. A new item is `len(items)`."""
        answers, width = np.arange(len(self.score)), len(self.items) + 1
        overall = self._past(self.student, answers, points.student, points.before, OVERALL_DECAYS)
        asked = points.student * width + item
        same = self._past(self.student * width + self.item, answers, asked, points.before, (0.5,))
        return np.column_stack([_signed(overall.mass), _signed(same.mass)])

    def _past(self, streams: Ints, answers: Ints, asked: Ints, before: Ints, decays: Sequence[float]) -> Past:
        """Each of `answers` is in a stream, and each point asks about one. A sitting's answers share their weights."""
        if not len(answers):
            return Past(np.zeros((len(asked), 2 * len(decays))), np.zeros_like(asked), *np.zeros((2, len(asked))))
        span = len(self.score) + 1
        keys = np.sort(streams * span + answers)
        keys = keys[np.diff(keys, prepend=-1) != 0]
        streams, answers = np.divmod(keys, span)
        starts_stream = np.diff(streams, prepend=-1) != 0
        starts_sitting = starts_stream | (np.diff(self.sitting[answers], prepend=-1) != 0)
        in_stream, in_sitting = _places(starts_stream), _places(starts_sitting)
        mean_so_far = _decayed_sums(self.score[answers], in_sitting, 1.0) / (in_sitting + 1)
        sitting_mean = mean_so_far[np.roll(starts_sitting, -1)][starts_sitting.cumsum() - 1]

        last = np.searchsorted(keys, asked * span + before) - 1
        found = (last >= 0) & (streams[last] == asked)
        count, lately = (in_stream[last] + 1) * found, (in_sitting[last] + 1) * found
        successes = []
        for decay in decays:
            earlier = _decayed_sums(sitting_mean, in_stream, decay)[last - lately] * (count > lately)
            successes.append(earlier * decay**lately + mean_so_far[last] * weight_of(lately, decay))
        failures = [weight_of(count, decay) - each for decay, each in zip(decays, successes, strict=True)]
        success = np.maximum.accumulate(np.arange(len(keys)) * (starts_stream | (self.score[answers] >= 0.5)))
        mass = np.column_stack([*successes, *failures]).clip(min=0)
        return Past(mass, count, self.day[answers[last]], self.day[answers[success[last]]])


def weight_of(count: Ints, decay: float) -> Doubles:
    """The total weight of that many answers."""
    return count.astype(np.float64) if decay == 1 else (1 - decay**count) / (1 - decay)


def _decayed_sums(values: Doubles, places: Ints, decay: float) -> Doubles:
    """Running sums within groups, by doubling. Unlike a cumulative sum, no rounding crosses from group to group."""
    sums, shift = values.copy(), 1
    while shift <= places.max() and decay**shift > 1e-12:
        sums[shift:] += decay**shift * sums[:-shift] * (places[shift:] >= shift)
        shift *= 2
    return sums


def _places(starts: NDArray[np.bool_]) -> Ints:
    index = np.arange(len(starts))
    return index - np.maximum.accumulate(index * starts)


def _signed(mass: Doubles) -> Doubles:
    signed: Doubles = np.log1p(mass) * np.repeat([1, -1], mass.shape[1] // 2)
    return signed


def _along(edges: Ints, concepts: Ints) -> tuple[Ints, Ints]:
    """For each edge that starts at one of `concepts`: the position of that one, and where the edge ends."""
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    first, end = np.searchsorted(edges[:, 0], concepts), np.searchsorted(edges[:, 0], concepts, side="right")
    positions = np.arange(len(concepts)).repeat(end - first)
    return positions, edges[first[positions] + _places(np.diff(positions, prepend=-1) != 0), 1]


def _numbered(values: Sequence[Any], more: Iterable[Any] = ()) -> tuple[list[Any], Ints]:
    names = sorted({*values, *more})
    at = {name: index for index, name in enumerate(names)}
    return names, np.fromiter(map(at.__getitem__, values), np.int64, len(values))
