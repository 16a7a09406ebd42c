"""All that the feedback network is trained to do."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, softplus

from slatewise.models.feedback.config import FeedbackConfig
from slatewise.models.feedback.decoder import Decoder
from slatewise.models.feedback.highlighter import hinge_losses, js_losses, tv_losses
from slatewise.models.feedback.network import FeedbackNetwork, Read
from slatewise.models.feedback.streams import NEVER, alignment_losses
from slatewise.models.training.shard import Shard


class Objective(nn.Module):
    """There is a decoder only if the data has tutors' feedback."""

    def __init__(self, config: FeedbackConfig, with_decoder: bool) -> None:
        super().__init__()
        self.config, self.network = config, FeedbackNetwork(config)
        self.towers = Decoder(config.towers.decoder, config.decoder) if with_decoder else None

    def forward(self, batch: Mapping[str, Tensor], shard: Shard) -> dict[str, Tensor]:
        """A loss counts for the answers that have its label."""
        weights, is_sentence, wrong = self.config.losses, batch["is_sentence"], batch["wrong"]
        kept = shard.dropout(torch.ones_like(batch["sentences"][:, :1]), self.config.network.dropout)
        read: Read = self.network({**batch, "sentences": batch["sentences"] * kept})
        found, is_marked, has_page = read.highlights, wrong.any(dim=1), batch["has_ink"].any(dim=1)
        losses = {
            "step": weights.step
            * (found.steps.logsumexp(-1) - (found.steps + NEVER * ~wrong).logsumexp(-1))
            * is_marked,
            "prototypes": found.misfit * batch["is_correct"],
            "contrastive": weights.contrastive * self._contrastive(read, batch),
            "js": weights.js * js_losses(found.steps, found.from_page, is_sentence) * (has_page & is_marked),
            "tv": weights.tv * tv_losses(found.weakness) * has_page,
            # Every worker must have a gradient for every parameter, whether or not its rows have pages.
            "alignment": 0 * sum(each.sum() for each in self.network.parameters()) * has_page,
        }
        losses["weakness"] = torch.zeros_like(losses["tv"])
        if (owners := batch["owners"]).shape[1]:
            side = round(owners.shape[1] ** 0.5)
            on_page = (wrong.gather(1, owners.clamp(min=0)) & (owners >= 0)).view(-1, side, side)
            losses["weakness"] = weights.weakness * hinge_losses(found.weakness, on_page, weights.margin) * has_page
            losses["alignment"] = losses["alignment"] + weights.alignment * alignment_losses(
                read.aligned.logits, owners
            )
        if self.towers:
            memory = self.towers.memory(read.conditions, read.is_condition, batch["prompts"])
            losses["generation"] = weights.generation * self.towers.losses(*memory, batch["targets"])
        return {name: shard.mean(each) for name, each in losses.items()}

    def _contrastive(self, read: Read, batch: Mapping[str, Tensor]) -> Tensor:
        """Section 3.2.3: nearer to itself in other words than to a like answer that earned another verdict."""
        anchor = read.aligned.sentences.sum(dim=1)
        pair = batch["contrast"].flatten(0, 1)[:, None]
        nothing = batch["patches"][:1, :0].expand(len(pair), -1, -1)
        others = self.network.streams(nothing, nothing.any(-1), pair, torch.ones_like(pair[..., 0], dtype=torch.bool))
        near, far = cosine_similarity(anchor[:, None], others.sentences.view(len(anchor), 2, -1), dim=-1).unbind(1)
        losses: Tensor = softplus((far - near) / self.config.losses.temperature) * batch["contrast"][:, 1].any(-1)
        return losses
