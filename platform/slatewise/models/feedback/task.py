"""Training the feedback network: its examples as arrays, its validation, and what goes into the bundle."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

import numpy as np
from safetensors.torch import save
from torch import Tensor

from slatewise.models.feedback.compose import summary_of
from slatewise.models.feedback.inputs import collate, prompt, row_of, tokens_of, whole_sentences
from slatewise.models.feedback.issues import mark
from slatewise.models.feedback.library import MOST_ANSWERS, key_of
from slatewise.models.feedback.marker import wrong_sentences
from slatewise.models.feedback.measures import first_step_share
from slatewise.models.feedback.metrics import rouge_l
from slatewise.models.feedback.model import DECODER, NETWORK, FeedbackModel
from slatewise.models.feedback.objective import Objective
from slatewise.models.feedback.observing import Observed
from slatewise.models.feedback.pages import owners_of, read_page, render
from slatewise.models.feedback.perturbation import in_other_words
from slatewise.models.feedback.writer import Writer
from slatewise.models.towers import Towers
from slatewise.models.towers.text import SentenceTower
from slatewise.records import Finding, Graded
from slatewise.storage.features import Arrays

Case = tuple[Observed, Graded]

PRAISE_SHARE = 0.35  # Of the correct answers, whose feedback is much the same, so many are shown in each way.
RIVALS = 200
COPIED_FROM = 0.25


@dataclass(frozen=True)
class Rows:
    rows: Sequence[Arrays]
    patch_width: int

    def __call__(self, chosen: Sequence[int]) -> Arrays:
        return collate([self.rows[at] for at in chosen], self.patch_width)


class FeedbackTask:
    """`model` has a marker that is already fitted."""

    def __init__(
        self, model: FeedbackModel, training: Sequence[Case], validation: Sequence[Case], towers: Towers
    ) -> None:
        self.model, self.loop, self._validation = model, model.config.loop, validation
        self._has_decoder = any(graded.feedback for _, graded in training)
        random, contrasts = Random(self.loop.seed), _contrasts(model, training, towers)
        marked = [at for at, (_, graded) in enumerate(training) if graded.mistake]
        sound = [at for at, (_, graded) in enumerate(training) if graded.verdict == "correct"]
        most = min(len(marked), model.config.losses.pages)
        on_pages = {*random.sample(marked, most), *random.sample(sound, min(len(sound), most // 4))}
        rows, seen = [], defaultdict[str, int](int)
        for at, (observed, graded) in enumerate(training):
            row = _labelled(model, observed, graded, towers if at in on_pages else None) | {"contrast": contrasts[at]}
            key = key_of(observed.response.item)
            place, seen[key] = min(seen[key], MOST_ANSWERS), seen[key] + 1
            rows += (
                [row | each for each in self._wordings(observed, graded, place, random)] if self._has_decoder else [row]
            )
        self.size, self.load = len(rows), Rows(rows, model.config.towers.pages.text_blocks[0])

    def build(self, device: str) -> Objective:
        return Objective(self.model.config, self._has_decoder).to(device)

    def validate(self, model: Objective) -> dict[str, float]:
        """On what the network can change: the summaries of answers that are not correct, and the first wrong step."""
        cases = [each for each in self._validation if each[1].verdict != "correct"] or self._validation
        observed, graded = zip(*cases, strict=True)
        writer = Writer(self.model, model.network, model.towers, str(model.network.out.weight.device))
        written = writer(observed, [each.response.background for each in graded], [None] * len(cases))
        figures = first_step_share(graded, [each.judgement for each in written])
        if pairs := [(label.feedback, each) for label, each in zip(graded, written, strict=True) if label.feedback]:
            figures["rouge_l"] = fmean(
                rouge_l(wanted, e.judgement.summary or summary_of(e.judgement)) for wanted, e in pairs
            )
            figures["decoder_rouge_l"] = fmean(rouge_l(wanted, each.draft) for wanted, each in pairs)
        return figures | {"score": fmean(figures.values() or [0])}

    def contents(self, weights: Mapping[str, Tensor]) -> dict[str, bytes]:
        """Of the decoder, only what was tuned."""
        tuned = ("model.decoder.", *(("model.encoder.",) if self.model.config.decoder.tuned_encoder else ()))
        network, decoder = (
            {k.removeprefix(p): v for k, v in weights.items() if k.startswith(p)} for p in ("network.", "towers.")
        )
        decoder = {
            name: each.half() for name, each in decoder.items() if name.startswith(tuned) and "embed_tokens" not in name
        }
        return {NETWORK: save(network)} | ({DECODER: save(decoder)} if decoder else {})

    def _wordings(self, observed: Observed, graded: Graded, place: int, random: Random) -> list[Arrays]:
        """As for an item that training knows, with a hint from the other answers, and as for a new one."""
        config, marker, rows = self.model.config, self.model.marker, []
        library, source, most = marker.library(observed), config.towers.decoder, config.decoder.summary_tokens
        found = mark(observed, marker, marker.step_logits(marker.nearest(observed))).findings
        if graded.verdict == "correct":
            found = tuple(each for each in found if each.kind == "covered")
        elif all(each.kind == "covered" for each in found):
            weakest = min(marker.nearest(observed).points, key=lambda each: each.similarity)
            found = (Finding("unclear", weakest.point, 0.5), *(each for each in found if each.point != weakest.point))
        for hint in dict.fromkeys(["", library.hint(observed, graded.verdict, place) if library else ""]):
            if graded.verdict != "correct" or random.random() < PRAISE_SHARE:
                is_shown = random.random() >= config.decoder.without_findings
                text = prompt(
                    observed.response.item.question, *((graded.verdict, found, hint) if is_shown else (None, (), ""))
                )
                prompts = tokens_of(text, source, config.decoder.prompt_tokens)
                # A hint that says much what this tutor did is the target, so that it is copied and not garbled.
                is_copied = is_shown and rouge_l(graded.feedback, hint) >= COPIED_FROM
                wanted = whole_sentences(hint if is_copied else graded.feedback, source, most)
                targets = tokens_of(wanted, source, most) if graded.feedback else np.zeros(1, int)
                rows.append({"prompts": prompts, "targets": targets, "shown": np.array(is_shown, np.float32)})
        return rows


def _labelled(model: FeedbackModel, observed: Observed, graded: Graded, towers: Towers | None) -> Arrays:
    """With `towers`, the answer is also rendered onto a page."""
    marker, page = model.marker, None
    if towers and observed.spans[0][1]:
        pixels, words = render(observed.copy.original)
        page = read_page(pixels, model.config.towers, towers)
        page["owners"] = owners_of(
            words, list(map(observed.copy.source_of, observed.spans)), round(len(page["has_ink"]) ** 0.5)
        )
    row = row_of(observed, marker.step_logits(marker.nearest(observed)), graded.response.background, page)
    return row | {
        "wrong": wrong_sentences(observed, graded.mistake),
        "is_correct": np.array(graded.verdict == "correct"),
    }


def _contrasts(model: FeedbackModel, cases: Sequence[Case], towers: Towers) -> list[np.ndarray]:
    """For each answer, [2, width]: itself in other words, and the likest answer to its item with another verdict."""
    random, by_item = Random(model.config.loop.seed), defaultdict(list)
    reworded = [in_other_words(each.response.text, each.response.item, random) for each, _ in cases]
    positives = towers.load(SentenceTower, model.config.towers.sentence)(reworded)
    means = np.stack([each.vectors.mean(axis=0) for each, _ in cases])
    for at, (each, _) in enumerate(cases):
        by_item[each.response.item].append(at)
    pairs = []
    for at, (each, graded) in enumerate(cases):
        rivals = [other for other in by_item[each.response.item][:RIVALS] if cases[other][1].verdict != graded.verdict]
        negative = means[rivals[int((means[rivals] @ means[at]).argmax())]] if rivals else np.zeros_like(means[at])
        pairs.append(np.stack([positives[at], negative]))
    return pairs
