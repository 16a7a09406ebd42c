"""The feedback predictor: an open answer against its references or rubric."""

from collections.abc import Sequence

from slatewise.models.comparison import compare
from slatewise.models.judging import judge, with_rules
from slatewise.models.scales import Scale
from slatewise.models.towers import Towers
from slatewise.records import Judgement, Response

COVERED = Scale(-1.38, {"similarity": 1.56, "entailment": 0.11, "converse": 0.09, "key_words": 2.42, "brevity": 0.60})


class FeedbackPredictor:
    def __init__(self, towers: Towers) -> None:
        self._towers = towers

    def predict(self, responses: Sequence[Response]) -> list[Judgement]:
        compared = compare(self._towers.sentence, self._towers.entailment, responses)
        return [
            max(
                (
                    judge(each, [(e, with_rules(each, e, COVERED(e.signals))) for e in points], each.text)
                    for points in references
                ),
                key=lambda judgement: judgement.score,
            )
            for each, references in zip(responses, compared, strict=True)
        ]
