"""The feedback network up to the decoder: align, highlight, and gate what the decoder is conditioned on."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from slatewise.models.feedback.config import FeedbackConfig
from slatewise.models.feedback.highlighter import Highlighter, Highlights
from slatewise.models.feedback.inputs import BACKGROUND_WIDTH
from slatewise.models.feedback.streams import Aligned, Streams
from slatewise.models.towers.weights import tower_config

LEADING = 3  # Conditions before the sentences': the student, the task and the page.


class Read(NamedTuple):
    aligned: Aligned
    highlights: Highlights
    conditions: Tensor  # [answers, LEADING + sentences, the decoder's width]
    is_condition: Tensor


class FeedbackNetwork(nn.Module):
    def __init__(self, config: FeedbackConfig) -> None:
        super().__init__()
        towers, width = config.towers, config.network.width
        sentence_width = tower_config(towers.sentence)["hidden_size"]
        self.streams = Streams(config.network, towers.pages.text_blocks[0], sentence_width, config.losses.temperature)
        self.highlighter = Highlighter(config.network)
        self.student, self.task = nn.Linear(BACKGROUND_WIDTH, width), nn.Linear(2 * sentence_width, width)
        self.gate, self.out = (
            nn.Linear(width + 1, width),
            nn.Linear(width, tower_config(towers.decoder)["d_model"], bias=False),
        )
        for each in (self.gate.weight, self.gate.bias, self.out.weight):
            nn.init.zeros_(each)

    def forward(self, batch: Mapping[str, Tensor]) -> Read:
        """Takes what `inputs.collate` gives."""
        is_sentence, has_ink = batch["is_sentence"], batch["has_ink"]
        aligned = self.streams(batch["patches"], has_ink, batch["sentences"], is_sentence)
        found = self.highlighter(aligned, batch["priors"], is_sentence, has_ink)
        pointed_at = (found.steps.softmax(-1)[..., None] * aligned.sentences).sum(dim=1)
        evidence = torch.cat([found.weakness.mean(dim=(1, 2))[:, None], pointed_at], dim=-1) * batch["shown"][:, None]
        page = aligned.patches.sum(dim=1) / has_ink.sum(dim=1, keepdim=True).clamp(min=1)
        gated = (
            2 * self.gate(evidence).sigmoid()[:, None] * torch.cat([page[:, None], aligned.sentences], dim=1)
        )  # Eq. 10
        controls = torch.stack([self.student(batch["background"]), self.task(batch["task"])], dim=1)
        conditions = self.out(torch.cat([controls, gated], dim=1))
        return Read(aligned, found, conditions, nn.functional.pad(is_sentence, (LEADING, 0), value=True))
