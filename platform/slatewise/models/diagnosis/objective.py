"""What the matcher is trained to do: rank its own text first (Eq. 23), and write it from the regions (Eq. 24)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, scaled_dot_product_attention

from slatewise.models.diagnosis.config import LossConfig
from slatewise.models.diagnosis.matcher import Matcher, Texts
from slatewise.models.training.shard import Shard

PADDING, START_OR_RARE = 0, 1  # Word numbers.


def triplet_losses(scores: Tensor, is_negative: Tensor, margin: float, hardest: bool) -> Tensor:
    """For each pair on the diagonal of `scores` [pictures, texts]: its hinges against texts and against pictures."""
    own = scores.diagonal()
    hinges = torch.stack([scores - own[:, None], (scores - own).T]).add(margin).relu() * is_negative
    return (hinges.amax(dim=-1) if hardest else hinges.sum(dim=-1) / is_negative.sum(dim=-1).clamp(min=1)).sum(dim=0)


class CaptionDecoder(nn.Module):
    """A GRU that attends to N*. It only regularises training, and is not kept."""

    def __init__(self, width: int, vocabulary: int) -> None:
        super().__init__()
        self.embedding, self.state = nn.Embedding(vocabulary, width), nn.GRU(width, width, batch_first=True)
        self.out = nn.Linear(2 * width, vocabulary)

    def forward(self, related: Tensor, numbers: Tensor) -> Tensor:
        """Each text's mean loss a word. `numbers` is [texts, words]."""
        before = torch.cat([torch.full_like(numbers[:, :1], START_OR_RARE), numbers[:, :-1]], dim=1)
        states = self.state(self.embedding(before))[0].to(related.dtype)
        logits = self.out(torch.cat([states, scaled_dot_product_attention(states, related, related)], dim=-1))
        losses = cross_entropy(logits.float().mT, numbers, ignore_index=PADDING, reduction="none")
        return losses.sum(dim=1) / (numbers != PADDING).sum(dim=1)


class Objective(nn.Module):
    def __init__(self, matcher: Matcher, config: LossConfig) -> None:
        super().__init__()
        self.matcher, self.config = matcher, config
        self.decoder = CaptionDecoder(matcher.config.width, config.vocabulary + 2)
        self.steps: Tensor
        self.register_buffer("steps", torch.tensor(0))

    def forward(self, batch: Mapping[str, Tensor], shard: Shard) -> dict[str, Tensor]:
        """Each worker matches its own pictures with everyone's texts."""
        pictures = self.matcher.pictures(batch["pooled"], batch["regions"], batch["boxes"])
        texts = Texts._make(map(shard.gather, self.matcher.texts(batch["texts"], batch["words"])))
        match, sources = self.matcher.match(pictures, texts), shard.gather(batch["sources"])
        # Another text of the same picture is no negative, nor is another picture with the same text.
        is_negative = (sources[:, None] != sources).all(dim=-1)
        self.steps += 1
        margin, hardest = self.config.margin, bool(self.steps > self.config.warm_up_steps)
        fused = triplet_losses(shard.gather(match.fused), is_negative, margin, hardest)
        # The towers' global score already meets the margin, and would leave the local score nothing to learn from.
        local = triplet_losses(shard.gather(match.local), is_negative, margin, hardest=False)
        return {
            "triplet": shard.mean(fused[shard.rows]),
            "local": self.config.local * shard.mean(local[shard.rows]),
            "caption": self.config.caption * shard.mean(self.decoder(pictures.related, batch["numbers"])),
        }
