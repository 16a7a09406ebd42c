"""The trained network at work: highlight, word the findings, check the words, and then refine the highlight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from safetensors.torch import load

from slatewise.hardware import Hardware
from slatewise.models.feedback.checking import is_true_to
from slatewise.models.feedback.decoder import END, Decoder
from slatewise.models.feedback.inputs import collate, prompt, row_of, tokenizer_of, tokens_of
from slatewise.models.feedback.issues import mark
from slatewise.models.feedback.marker import Marker
from slatewise.models.feedback.model import DECODER, NETWORK, FeedbackModel
from slatewise.models.feedback.network import LEADING, FeedbackNetwork
from slatewise.models.feedback.objective import Objective
from slatewise.models.feedback.observing import Observed
from slatewise.models.training.loop import as_tensors
from slatewise.records import Background, Judgement
from slatewise.storage.features import Arrays

AT_ONCE = 48
ATTENTION_WEIGHT = 0.1  # What all of the decoder's attention adds to a sentence's logit: it only breaks near ties.


@dataclass(frozen=True)
class Written:
    judgement: Judgement  # It has a summary only if the decoder's passed the checks.
    draft: str = ""  # The decoder's, whether or not it did.


@dataclass(frozen=True)
class Writer:
    model: FeedbackModel
    network: FeedbackNetwork
    decoder: Decoder | None
    device: str
    with_highlighter: bool = True  # Without it, the decoder is shown no findings and no evidence.

    @classmethod
    def of(cls, model: FeedbackModel, hardware: Hardware) -> "Writer":
        torch.set_num_threads(hardware.threads)
        loaded = Objective(model.config, DECODER in model.weights).to(hardware.device).eval()
        loaded.network.load_state_dict(load(model.weights[NETWORK]))
        if loaded.towers:
            loaded.towers.load_state_dict(load(model.weights[DECODER]), strict=False)
            loaded.towers.to(torch.bfloat16 if hardware.precision == "bf16" else torch.float32)
        return cls(model, loaded.network, loaded.towers, hardware.device)

    @torch.no_grad()
    def __call__(
        self, observed: Sequence[Observed], backgrounds: Sequence[Background], pages: Sequence[Arrays | None]
    ) -> list[Written]:
        cases = list(zip(observed, backgrounds, pages, strict=True))
        return [each for at in range(0, len(cases), AT_ONCE) for each in self._write(cases[at : at + AT_ONCE])]

    def _write(self, cases: Sequence[tuple[Observed, Background, Arrays | None]]) -> list[Written]:
        config, marker, observed = self.model.config, self.model.marker, [each[0] for each in cases]
        rows = [row_of(each, marker.step_logits(marker.nearest(each)), *rest) for each, *rest in cases]  # type: ignore[arg-type]
        batch = as_tensors(collate(rows, config.towers.pages.text_blocks[0]), self.device)
        read = self.network(batch | {"shown": batch["shown"] * self.with_highlighter})
        logits = [
            row[: len(each.spans)] for row, each in zip(read.highlights.steps.cpu().numpy(), observed, strict=True)
        ]
        judgements = [mark(each, marker, steps) for each, steps in zip(observed, logits, strict=True)]
        if self.decoder is None:
            return list(map(Written, judgements))

        hints = [
            _hint(marker, *each) if self.with_highlighter else "" for each in zip(observed, judgements, strict=True)
        ]
        texts = (
            prompt(
                each.response.item.question,
                *((j.verdict, j.findings, hint) if self.with_highlighter else (None, (), "")),
            )
            for each, j, hint in zip(observed, judgements, hints, strict=True)
        )
        tokens = [{"prompts": tokens_of(each, config.towers.decoder, config.decoder.prompt_tokens)} for each in texts]
        prompts = torch.from_numpy(collate(tokens, 0)["prompts"]).to(self.device)
        written, covered = self.decoder.write(*self.decoder.memory(read.conditions, read.is_condition, prompts))
        results = []
        for each, steps, ids, attention, hint in zip(
            observed, logits, written, covered.cpu().numpy(), hints, strict=True
        ):
            on_sentences = attention[LEADING : LEADING + len(steps)]
            judgement = mark(
                each, marker, steps + ATTENTION_WEIGHT * on_sentences / (on_sentences.sum() + np.float32(1e-9))
            )
            draft = tokenizer_of(config.towers.decoder).decode(ids).strip()
            draft = draft if ids[-1] == END else draft[: draft.rfind(". ") + 1]  # Of one that was cut, whole sentences.
            is_true = is_true_to(draft, judgement, each.response, hint)
            results.append(Written(replace(judgement, summary=draft if is_true else ""), draft))
        return results


def _hint(marker: Marker, observed: Observed, judgement: Judgement) -> str:
    library = marker.library(observed)
    return library.hint(observed, judgement.verdict) if library else ""
