"""Cross-modal alignment: a stream of patches and a stream of sentences, each attending to the other."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from slatewise.models.feedback.config import NetworkConfig

NEVER = -1e4  # A logit.
WAVES = 8  # That encode a position.


class Aligned(NamedTuple):
    patches: Tensor  # [answers, patches, width]: H^v. A batch with no page has no patches.
    sentences: Tensor  # [answers, sentences, width]: H^t
    logits: Tensor  # [answers, patches, sentences]: A, before the softmax over sentences


def _layer(config: NetworkConfig) -> nn.Module:
    return nn.TransformerDecoderLayer(
        config.width, config.heads, 4 * config.width, dropout=0, activation="gelu", batch_first=True, norm_first=True
    )


class Streams(nn.Module):
    def __init__(self, config: NetworkConfig, patch_width: int, sentence_width: int, temperature: float) -> None:
        super().__init__()
        self.temperature = temperature
        self.patch_in, self.sentence_in = (
            nn.Linear(patch_width + 2 * WAVES, config.width),
            nn.Linear(sentence_width + WAVES, config.width),
        )
        self.absent = nn.Parameter(torch.randn(2, 1, 1, config.width) / 10)  # So that either side may be empty.
        self.looking, self.reading = (nn.ModuleList(_layer(config) for _ in range(config.layers)) for _ in range(2))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, patches: Tensor, has_ink: Tensor, sentences: Tensor, is_sentence: Tensor) -> Aligned:
        """Patches run row by row over a square. Those with no ink, like padding, are attended to by nothing."""
        side = round(patches.shape[1] ** 0.5)
        places = torch.cartesian_prod(*[torch.linspace(0, 1, side, device=patches.device)] * 2).expand(
            len(patches), -1, 2
        )
        order = (is_sentence.cumsum(dim=1) - 0.5) / is_sentence.sum(dim=1, keepdim=True)
        inputs = (
            self.patch_in(torch.cat([patches.float(), _waves(places).flatten(2)], dim=-1)),
            self.sentence_in(torch.cat([sentences, _waves(order)], dim=-1)),
        )
        visual, text = (
            torch.cat([first.expand(len(each), 1, -1), each], 1)
            for first, each in zip(self.absent, inputs, strict=True)
        )
        blank, padding = (~nn.functional.pad(each, (1, 0), value=True) for each in (has_ink, is_sentence))
        for looking, reading in zip(self.looking, self.reading, strict=True):
            visual, text = (
                looking(visual, text, tgt_key_padding_mask=blank, memory_key_padding_mask=padding),
                reading(text, visual, tgt_key_padding_mask=padding, memory_key_padding_mask=blank),
            )
        visual, text = (
            self.norm(each[:, 1:]).float() * kept[..., None] for each, kept in ((visual, has_ink), (text, is_sentence))
        )
        cosines = (normalize(visual, dim=-1) @ normalize(text, dim=-1).mT).float()
        return Aligned(visual, text, cosines / self.temperature + NEVER * ~is_sentence[:, None])


def _waves(places: Tensor) -> Tensor:
    """From 0 to 1, to [..., WAVES] of about unit length."""
    return torch.cos(torch.pi * places[..., None] * torch.arange(1, WAVES + 1, device=places.device)) / 2


def alignment_losses(logits: Tensor, owners: Tensor) -> Tensor:
    """Eq. 1 for each answer. `owners` [answers, patches] is the sentence written on each patch, or -1."""
    losses = cross_entropy(logits.flatten(0, 1), owners.flatten(), ignore_index=-1, reduction="none").view_as(owners)
    return losses.sum(dim=1) / (owners >= 0).sum(dim=1).clamp(min=1)
