"""From an answer to its mark: read the scan, ask the item's model, and decide whether a teacher must look."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from slatewise.config import Settings
from slatewise.hardware import Hardware
from slatewise.intake.ocr import ScanReader
from slatewise.intake.pages import DECODING_REVISION, Decoder
from slatewise.models.diagnosis.predictor import DiagnosisPredictor
from slatewise.models.feedback.compose import WAITING, compose_feedback
from slatewise.models.feedback.predictor import FeedbackPredictor
from slatewise.models.judging import JUDGING_REVISION
from slatewise.models.towers import Towers
from slatewise.models.towers.weights import weights_version
from slatewise.records import (
    Answer,
    Assessment,
    InputError,
    Item,
    Judgement,
    Kind,
    Rejection,
    Response,
    Verdict,
    fingerprint,
)
from slatewise.workflows.running import Job

Work = tuple[Item, Answer]
Marked = tuple[Item, Answer, Assessment]

NO_ANSWER = "No answer was given."
MARKED_BY_TEACHER = "Your teacher marked this answer."


def model_version(kind: Kind, settings: Settings) -> str:
    """A mark is given again when this changes."""
    towers = [weights_version(settings.sentence_model), weights_version(settings.entailment_model)]
    if kind == "open":
        return "feedback-" + fingerprint(towers, JUDGING_REVISION)
    return "diagnosis-" + fingerprint(
        towers, weights_version(settings.image_model), JUDGING_REVISION, DECODING_REVISION
    )


class ReadScans:
    def __init__(self, settings: Settings, threads: int) -> None:
        self._settings, self._threads = settings, threads

    def __call__(self, batch: Sequence[Work]) -> list[Work | Rejection]:
        return [self._read(item, answer) for item, answer in batch]

    def _read(self, item: Item, answer: Answer) -> Work | Rejection:
        if answer.scan is None or answer.reading is not None:
            return item, answer
        try:
            return item, replace(answer, reading=self._reader.read(answer.scan, item.question))
        except InputError as error:
            return Rejection(answer.source, f"{answer.scan.uri.rpartition('/')[2]} {error}")

    @cached_property
    def _reader(self) -> ScanReader:
        return ScanReader(Decoder(self._settings), self._threads)


class Assess:
    def __init__(self, settings: Settings, hardware: Hardware, towers: Towers | None = None) -> None:
        self._settings = settings
        towers = towers or Towers(settings, hardware)
        self._predictors: dict[Kind, DiagnosisPredictor | FeedbackPredictor] = {
            "picture": DiagnosisPredictor(towers),
            "open": FeedbackPredictor(towers),
        }

    def __call__(self, batch: Sequence[Work | Rejection]) -> list[Marked | Rejection]:
        """In the order given. A rejection passes through."""
        work = [each for each in batch if not isinstance(each, Rejection)]
        judgements: dict[Answer, Judgement] = {}
        for kind, predictor in self._predictors.items():
            legible = {
                answer: Response(item, answer.text)
                for item, answer in work
                if item.kind == kind and _is_legible(answer)
            }
            judgements.update(zip(legible, predictor.predict(list(legible.values())), strict=True))
        return [each if isinstance(each, Rejection) else self._mark(*each, judgements.get(each[1])) for each in batch]

    def _mark(self, item: Item, answer: Answer, judgement: Judgement | None) -> Marked:
        assessment = _by_model(answer, judgement)
        if answer.teacher_score is not None:
            assessment = by_teacher(answer.teacher_score, assessment)
        return item, answer, replace(assessment, model_version=model_version(item.kind, self._settings))


MARK = Job(ReadScans, Assess, gigabytes=2.5)


def _is_legible(answer: Answer) -> bool:
    return any(map(str.isalnum, answer.text)) and not (answer.reading and answer.reading.doubt)


def _by_model(answer: Answer, judgement: Judgement | None) -> Assessment:
    if answer.reading and answer.reading.doubt:
        return Assessment("review", None, None, WAITING, review_reason=answer.reading.doubt)
    if judgement is None:
        return Assessment("blank", None, None, NO_ANSWER)
    return Assessment(
        "review" if judgement.doubt else "ok",
        judgement.score,
        judgement.verdict,
        compose_feedback(judgement),
        judgement.findings,
        judgement.doubt,
    )


def by_teacher(score: float, by_model: Assessment | None = None) -> Assessment:
    """The model's feedback stays only where it agrees with the teacher."""
    verdict: Verdict = "correct" if score == 1 else "partial" if score > 0 else "incorrect"
    if by_model and (by_model.status, by_model.verdict) == ("ok", verdict):
        return replace(by_model, score=score, marked_by="teacher")
    return Assessment("ok", score, verdict, MARKED_BY_TEACHER, marked_by="teacher")
