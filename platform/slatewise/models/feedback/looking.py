"""What needs the pages themselves: an answer against the chart that it describes, and boxes round its issues."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from slatewise.intake.pages import Decoder
from slatewise.models.feedback.charts import VIEW, Trend, claims, trend_of
from slatewise.models.judging import SURELY_NOT, at_most_partial, quoting
from slatewise.models.language.cleaning import clean
from slatewise.records import Box, Document, Finding, Judgement, Response

CONFIDENCE = 0.9
SHOWN = {"rises": "It goes up from left to right.", "falls": "It goes down from left to right."}


class Looker:
    """For answers of both kinds."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._picture_chart: Callable[[Document], tuple[Trend, Box] | None] = lru_cache(256)(self._read_chart)

    def __call__(self, response: Response, judgement: Judgement) -> Judgement:
        if finding := self._against_chart(response):
            start, end = finding.start or 0, finding.end or 0
            others = (
                e
                for e in judgement.findings
                if e.kind == "missing_point" or not (e.quote and (e.start or 0) < end and start < (e.end or 0))
            )
            judgement = replace(
                at_most_partial(judgement),
                verdict="incorrect",
                score=min(judgement.score, SURELY_NOT),
                findings=(finding, *(e for e in others if e.kind != "covered")),
            )
        boxed = (replace(each, box=_box_round(each, response)) for each in judgement.findings)
        return replace(judgement, findings=tuple(boxed))

    def _against_chart(self, response: Response) -> Finding | None:
        """If the answer names one direction alone, and a reference does not name that one too."""
        item = response.item
        shown = [each for each in (item.picture, response.scan) if each and each.uri]
        if not shown or len(said := claims((copy := clean(response.text, item)).text)) != 1:
            return None
        ((claimed, span),) = said.items()
        if any(claimed in claims(each) for each in (*item.references, *item.rubric)):
            return None
        for document in shown:
            read = self._picture_chart if document == item.picture else self._read_chart
            if (chart := read(document)) and chart[0] != claimed:
                region, concept = chart[1] if document == item.picture else None, item.about[0]
                return quoting(
                    Finding("image_text_contradiction", SHOWN[chart[0]], CONFIDENCE, region=region, concept=concept),
                    copy,
                    span,
                )
        return None

    def _read_chart(self, document: Document) -> tuple[Trend, Box] | None:
        found = trend_of(self._decoder.page(document, 1, VIEW))
        return (found[0], Box.of(found[1], self._decoder.size(document, 1))) if found else None


def _box_round(finding: Finding, response: Response) -> Box | None:
    """On the page where its words start."""
    if finding.start is None or finding.end is None:
        return None
    boxes = [each.box for each in response.words if each.start < finding.end and finding.start < each.end]
    boxes = [each for each in boxes if each.page == boxes[0].page]
    if not boxes:
        return None
    left, top, right, bottom = zip(*((each.left, each.top, each.right, each.bottom) for each in boxes), strict=True)
    margin, first = max(1, boxes[0].width // 200), boxes[0]  # OCR places a word's ends only roughly.
    return replace(
        first,
        left=max(0, min(left) - margin),
        top=min(top),
        right=min(first.width, max(right) + margin),
        bottom=max(bottom),
    )
