"""The diagnosis predictor: an answer against its references and the picture that it is about."""

from collections.abc import Sequence
from functools import lru_cache

from slatewise.intake.pages import Decoder
from slatewise.models.comparison import compare
from slatewise.models.judging import Calibration, judge
from slatewise.models.towers import Towers
from slatewise.models.towers.image import tower_view
from slatewise.models.towers.runtime import Floats
from slatewise.models.wording import as_sentence
from slatewise.records import Document, InputError, Judgement, Response

CALIBRATION = Calibration(
    bias=-1.53, similarity=2.14, entailment=0.12, converse=0.01, key_words=2.69, brevity=0.39, picture=16.92
)
# A picture can count against an answer more than for it: describing it well is not yet answering the question.
AGREEMENT_RANGE = (-0.1, 0.03)


class DiagnosisPredictor:
    def __init__(self, towers: Towers) -> None:
        self._towers = towers
        self._decoder = Decoder(towers.settings)
        self._picture_vector = lru_cache(maxsize=1024)(self._embed_picture)

    def predict(self, responses: Sequence[Response]) -> list[Judgement]:
        compared = zip(responses, compare(self._towers, responses), self.agreement(responses), strict=True)
        return [judge(response, references, CALIBRATION, picture) for response, references, picture in compared]

    def agreement(self, responses: Sequence[Response]) -> list[float]:
        """cos(picture, answer) less the references' mean cos(picture, reference), held to AGREEMENT_RANGE."""
        if not responses:
            return []
        answers = self._towers.caption([as_sentence(response.text) for response in responses])
        agreements = []
        for response, answer in zip(responses, answers, strict=True):
            references = self._towers.caption([as_sentence(text) for text in response.item.references])
            gain = float((answer - references.mean(axis=0)) @ self._picture_vector(response.item.picture))
            agreements.append(min(max(gain, AGREEMENT_RANGE[0]), AGREEMENT_RANGE[1]))
        return agreements

    def _embed_picture(self, picture: Document | None) -> Floats:
        if picture is None:
            raise InputError("an item of kind 'picture' needs an image")
        pixels = self._decoder.page(picture, 1, tower_view(self._towers.settings.image_model))
        vector: Floats = self._towers.image([pixels]).pooled[0]
        return vector
