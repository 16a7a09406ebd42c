"""From an answer to its mark: read the scan, ask the item's model, and decide whether a teacher must look."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from slatewise.config import PRETRAINED, Settings
from slatewise.hardware import Hardware
from slatewise.intake.answers import MAX_CHARACTERS
from slatewise.intake.ocr import ScanReader
from slatewise.intake.pages import DECODING_REVISION, Decoder
from slatewise.models.diagnosis.abilities import AbilityMatrix
from slatewise.models.diagnosis.model import DiagnosisModel
from slatewise.models.diagnosis.predictor import DiagnosisPredictor
from slatewise.models.feedback.compose import WAITING, compose, issues_in, summary_of
from slatewise.models.feedback.looking import Looker
from slatewise.models.feedback.model import DECODER, FeedbackModel
from slatewise.models.feedback.predictor import FeedbackPredictor
from slatewise.models.judging import JUDGING_REVISION
from slatewise.models.towers import Towers
from slatewise.models.towers.handwriting import HandwritingTower
from slatewise.models.towers.weights import weights_version
from slatewise.records import (
    Answer,
    Assessment,
    InputError,
    Item,
    Judgement,
    Kind,
    Placed,
    Reading,
    Rejection,
    Response,
    fingerprint,
    verdict_of,
)
from slatewise.storage.bundles import Bundle, Shelf
from slatewise.workflows.running import Job

Work = tuple[Item, Answer]
Marked = tuple[Item, Answer, Assessment]

MODELS: dict[Kind, str] = {"picture": "diagnosis", "open": "feedback"}
NO_ANSWER = "No answer was given."
MARKED_BY_TEACHER = "Your teacher marked this answer."


class Markers:
    """The marking models in use at one moment. `settings` keeps to them, whatever is promoted later."""

    def __init__(self, settings: Settings) -> None:
        self._bundles: dict[Kind, Bundle | None] = {
            "picture": Shelf(settings, "diagnosis").in_use(settings.diagnosis_bundle),
            "open": Shelf(settings, "feedback").in_use(settings.feedback_bundle),
        }
        chosen = {f"{MODELS[kind]}_bundle": each.uri if each else PRETRAINED for kind, each in self._bundles.items()}
        self.settings, self._matrix = settings.model_copy(update=chosen), AbilityMatrix.in_use(settings)
        self.version: Callable[[Kind], str] = cache(self._version)

    def sources(self, kind: Kind) -> list[str]:
        """The towers that every answer of this kind goes through."""
        if bundle := self._bundles[kind]:
            towers = bundle.card.config["towers"]
            unused = (
                {"grid", "image", *(() if DECODER in bundle.card.checksums else ("decoder",))}
                if kind == "open"
                else set()
            )
            return [source for name, source in towers.items() if name not in unused]
        settings = self.settings
        return (
            [settings.sentence_model, settings.grading_model]
            if kind == "open"
            else DiagnosisModel.of(None, settings).config.towers.sources
        )

    def predictor(self, kind: Kind, towers: Towers) -> DiagnosisPredictor | FeedbackPredictor:
        if kind == "open":
            return FeedbackPredictor(FeedbackModel.of(self._bundles[kind], self.settings), towers)
        return DiagnosisPredictor(DiagnosisModel.of(self._bundles[kind], self.settings), self._matrix, towers)

    def _version(self, kind: Kind) -> str:
        """A mark is given again when this changes."""
        bundle, towers = self._bundles[kind], list(map(weights_version, self.sources(kind)))
        rest = fingerprint(
            towers, self._matrix.version if kind == "picture" else "", JUDGING_REVISION, DECODING_REVISION
        )
        return f"{bundle.card.bundle_id if bundle else f'{MODELS[kind]}-{PRETRAINED}'}-{rest[:8]}"


class ReadScans:
    """The handwriting model is loaded when the first line needs it."""

    def __init__(self, settings: Settings, threads: int) -> None:
        self._settings, self._threads = settings, threads
        self._reader = ScanReader(Decoder(settings), threads, lambda lines: self.handwriting(lines))

    def __call__(self, batch: Sequence[Work]) -> list[Work | Rejection]:
        return [self._read(item, answer) for item, answer in batch]

    @cached_property
    def handwriting(self) -> HandwritingTower:
        return HandwritingTower(self._settings.handwriting_model, self._settings.hardware("cpu", self._threads))

    def _read(self, item: Item, answer: Answer) -> Work | Rejection:
        if answer.scan is None or answer.reading is not None:
            return item, answer
        origin = answer.origin
        try:
            reading = self._reader.read(answer.scan, item.question, is_cut=bool(origin and origin.matrix))
        except InputError as error:
            return Rejection(answer.source, f"{answer.scan.uri.rpartition('/')[2]} {error}")
        if len(reading.text) > MAX_CHARACTERS:
            reading = Reading(reading.text[:MAX_CHARACTERS], "It is too long to be marked.", reading.reader_version)
        return item, replace(answer, reading=replace(reading, doubt=(origin and origin.doubt) or reading.doubt))


class Assess:
    def __init__(self, settings: Settings, hardware: Hardware, towers: Towers | None = None) -> None:
        self._markers, self._look = Markers(settings), Looker(Decoder(settings))
        self._predictor = cache(partial(self._markers.predictor, towers=towers or Towers(settings, hardware)))

    def __call__(self, batch: Sequence[Work | Rejection]) -> list[Marked | Rejection]:
        """In the order given. A rejection passes through."""
        work = [each for each in batch if not isinstance(each, Rejection)]
        responses = {each: response for each in work if (response := _legible(*each))}
        judgements: dict[Work, Judgement] = {}
        for kind in {each.item.kind for each in responses.values()}:
            some = {key: each for key, each in responses.items() if each.item.kind == kind}
            found = map(self._look, some.values(), self._predictor(kind).predict(list(some.values())))
            judgements.update(zip(some, found, strict=True))
        return [each if isinstance(each, Rejection) else self._mark(*each, judgements.get(each)) for each in batch]

    def _mark(self, item: Item, answer: Answer, judgement: Judgement | None) -> Marked:
        assessment = _by_model(item, answer, judgement)
        if answer.teacher_score is not None:
            assessment = by_teacher(answer.teacher_score, assessment)
        return item, answer, replace(assessment, model_version=self._markers.version(item.kind))


MARK = Job(ReadScans, Assess, gigabytes=4.5)


def _legible(item: Item, answer: Answer) -> Response | None:
    """Of a scan that was not read reliably, only what was typed beside it is looked at, to help the teacher."""
    reading = answer.reading if answer.reading and not answer.reading.doubt else None
    text, shift = answer.text if reading else answer.typed, len(answer.typed) + bool(answer.typed)
    words = tuple(Placed(each.start + shift, each.end + shift, each.box) for each in reading.words) if reading else ()
    return Response(item, text, answer.background, answer.scan, words) if any(map(str.isalnum, text)) else None


def _by_model(item: Item, answer: Answer, judgement: Judgement | None) -> Assessment:
    if answer.reading and answer.reading.doubt:
        found = issues_in(judgement.findings) if judgement else []
        seen = tuple(each for each in found if each.kind == "image_text_contradiction")
        return Assessment("review", None, None, WAITING, seen, answer.reading.doubt)
    if judgement is None:
        return Assessment("blank", None, None, NO_ANSWER)
    composed = compose(judgement, item, answer.background)
    return Assessment(
        "review" if judgement.doubt else "ok",
        judgement.score,
        judgement.verdict,
        composed.text,
        judgement.findings,
        judgement.doubt,
        abilities=judgement.abilities,
        supported=judgement.supported,
        strengths=composed.strengths,
        issues=composed.issues,
        suggestions=composed.suggestions,
        summary=judgement.summary or summary_of(judgement),
        written_by="decoder" if judgement.summary else "composer",
    )


def by_teacher(score: float, by_model: Assessment | None = None) -> Assessment:
    """The model's feedback stays only where it agrees with the teacher."""
    verdict = verdict_of(score)
    if by_model and (by_model.status, by_model.verdict) == ("ok", verdict):
        return replace(by_model, score=score, marked_by="teacher")
    return Assessment("ok", score, verdict, MARKED_BY_TEACHER, marked_by="teacher")
