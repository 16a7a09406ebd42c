"""The feedback predictor: an open answer against its references or rubric, to its mark and its issues."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from slatewise.intake.images import View
from slatewise.intake.pages import Decoder
from slatewise.models.feedback.issues import mark
from slatewise.models.feedback.model import NETWORK, FeedbackModel
from slatewise.models.feedback.observing import Observed, Observer
from slatewise.models.feedback.pages import read_page
from slatewise.models.towers import Towers
from slatewise.models.towers.text import SentenceTower
from slatewise.records import Finding, Item, Judgement, Response
from slatewise.storage.features import Arrays

if TYPE_CHECKING:
    from slatewise.models.feedback.writer import Writer

PAGE_VIEW = View(900)


class FeedbackPredictor:
    def __init__(self, model: FeedbackModel, towers: Towers) -> None:
        self._model, self._towers, self._observe = model, towers, Observer(model.config.towers, towers)

    def predict(self, responses: Sequence[Response]) -> list[Judgement]:
        judged = zip(responses, self.judge(responses, self._observe(responses)), strict=True)
        return [
            replace(e, findings=tuple(self._with_concept(f, response.item) for f in e.findings))
            for response, e in judged
        ]

    def judge(self, responses: Sequence[Response], observed: Sequence[Observed]) -> list[Judgement]:
        marker = self._model.marker
        if NETWORK not in self._model.weights:
            return [mark(each, marker, marker.step_logits(marker.nearest(each))) for each in observed]
        pages = list(map(self._page, responses))
        return [each.judgement for each in self.writer(observed, [each.background for each in responses], pages)]

    @cached_property
    def writer(self) -> "Writer":
        from slatewise.models.feedback.writer import Writer

        return Writer.of(self._model, self._towers.hardware)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._towers.settings)

    def _page(self, response: Response) -> Arrays | None:
        """The first page of a scan. An earlier night's is not at hand."""
        if not (response.scan and response.scan.uri):
            return None
        return read_page(self._decoder.page(response.scan, 1, PAGE_VIEW), self._model.config.towers, self._towers)

    def _with_concept(self, finding: Finding, item: Item) -> Finding:
        """Of several, the one whose name is nearest to the point."""
        if len(item.concepts) < 2:
            return replace(finding, concept=item.about[0])
        read = self._towers.load(SentenceTower, self._model.config.towers.sentence)
        cosines = read(item.concept_names or item.concepts) @ read([finding.point])[0]
        return replace(finding, concept=item.concepts[int(np.argmax(cosines))])
