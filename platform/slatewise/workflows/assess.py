"""From an answer to its mark: read the scan, ask the item's model, and decide whether a teacher must look."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from slatewise.config import PRETRAINED, Settings
from slatewise.hardware import Hardware
from slatewise.intake.ocr import ScanReader
from slatewise.intake.pages import DECODING_REVISION, Decoder
from slatewise.models.diagnosis.abilities import AbilityMatrix
from slatewise.models.diagnosis.model import DiagnosisModel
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
    fingerprint,
    verdict_of,
)
from slatewise.storage.bundles import Shelf
from slatewise.workflows.running import Job

Work = tuple[Item, Answer]
Marked = tuple[Item, Answer, Assessment]

NO_ANSWER = "No answer was given."
MARKED_BY_TEACHER = "Your teacher marked this answer."


class Markers:
    """The marking models in use at one moment. `settings` keeps to them, whatever is promoted later."""

    def __init__(self, settings: Settings) -> None:
        bundle = Shelf(settings, "diagnosis").in_use(settings.diagnosis_bundle)
        self.settings = settings.model_copy(update={"diagnosis_bundle": bundle.uri if bundle else PRETRAINED})
        self.diagnosis, self.matrix = DiagnosisModel.of(bundle, settings), AbilityMatrix.in_use(settings)
        self.sources: dict[Kind, list[str]] = {
            "picture": self.diagnosis.config.towers.sources,
            "open": [settings.sentence_model, settings.entailment_model],
        }
        self._trained = bundle and bundle.card.bundle_id
        self.version: Callable[[Kind], str] = cache(self._version)

    def _version(self, kind: Kind) -> str:
        """A mark is given again when this changes."""
        towers = list(map(weights_version, self.sources[kind]))
        if kind == "open":
            return "feedback-" + fingerprint(towers, JUDGING_REVISION)
        rest = fingerprint(towers, self.matrix.version, JUDGING_REVISION, DECODING_REVISION)
        return f"{self._trained or 'diagnosis-pretrained'}-{rest[:8]}"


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
        self._markers, self._towers = Markers(settings), towers or Towers(settings, hardware)
        self._predictor = cache(self._new_predictor)

    def __call__(self, batch: Sequence[Work | Rejection]) -> list[Marked | Rejection]:
        """In the order given. A rejection passes through."""
        work = [each for each in batch if not isinstance(each, Rejection)]
        judgements: dict[Answer, Judgement] = {}
        for kind in {item.kind for item, answer in work if _is_legible(answer)}:
            legible = {
                answer: Response(item, answer.text)
                for item, answer in work
                if item.kind == kind and _is_legible(answer)
            }
            judgements.update(zip(legible, self._predictor(kind).predict(list(legible.values())), strict=True))
        return [each if isinstance(each, Rejection) else self._mark(*each, judgements.get(each[1])) for each in batch]

    def _mark(self, item: Item, answer: Answer, judgement: Judgement | None) -> Marked:
        assessment = _by_model(answer, judgement)
        if answer.teacher_score is not None:
            assessment = by_teacher(answer.teacher_score, assessment)
        return item, answer, replace(assessment, model_version=self._markers.version(item.kind))

    def _new_predictor(self, kind: Kind) -> DiagnosisPredictor | FeedbackPredictor:
        if kind == "open":
            return FeedbackPredictor(self._towers)
        return DiagnosisPredictor(self._markers.diagnosis, self._markers.matrix, self._towers)


MARK = Job(ReadScans, Assess, gigabytes=3.0)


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
        abilities=judgement.abilities,
        supported=judgement.supported,
    )


def by_teacher(score: float, by_model: Assessment | None = None) -> Assessment:
    """The model's feedback stays only where it agrees with the teacher."""
    verdict = verdict_of(score)
    if by_model and (by_model.status, by_model.verdict) == ("ok", verdict):
        return replace(by_model, score=score, marked_by="teacher")
    return Assessment("ok", score, verdict, MARKED_BY_TEACHER, marked_by="teacher")
