"""The feedback predictor: an open answer against its references or rubric."""

from collections.abc import Sequence

from slatewise.models.comparison import compare
from slatewise.models.judging import Calibration, judge
from slatewise.models.towers import Towers
from slatewise.records import Judgement, Response

CALIBRATION = Calibration(bias=-1.38, similarity=1.56, entailment=0.11, converse=0.09, key_words=2.42, brevity=0.60)


class FeedbackPredictor:
    def __init__(self, towers: Towers) -> None:
        self._towers = towers

    def predict(self, responses: Sequence[Response]) -> list[Judgement]:
        compared = zip(responses, compare(self._towers, responses), strict=True)
        return [judge(response, references, CALIBRATION) for response, references in compared]
