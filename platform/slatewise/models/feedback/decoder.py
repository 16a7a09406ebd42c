"""The decoder: a pre-trained T5 that attends to the network's conditions and to the findings in words."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, scaled_dot_product_attention
from transformers import T5ForConditionalGeneration

from slatewise.models.feedback.config import DecoderConfig
from slatewise.models.feedback.streams import NEVER
from slatewise.models.towers import networks  # noqa: F401  It quietens transformers.
from slatewise.models.towers.weights import weights_folder

PADDING, END = 0, 1  # Token ids. Padding also starts a text.


class Decoder(nn.Module):
    def __init__(self, source: str, config: DecoderConfig) -> None:
        super().__init__()
        self.config = config
        self.model: Any = T5ForConditionalGeneration.from_pretrained(
            weights_folder(source), dtype=torch.float32, dropout_rate=0
        )
        self.model.encoder.requires_grad_(config.tuned_encoder)
        for frozen in (
            self.model.shared,
            self.model.encoder.embed_tokens,
            self.model.decoder.embed_tokens,
            self.model.lm_head,
        ):
            frozen.requires_grad_(False)

    def memory(self, conditions: Tensor, is_condition: Tensor, prompts: Tensor) -> tuple[Tensor, Tensor]:
        """X_0, and where it is not padding."""
        read = self.model.encoder(input_ids=prompts, attention_mask=prompts != PADDING).last_hidden_state
        return torch.cat([conditions.to(read.dtype), read], dim=1), torch.cat([is_condition, prompts != PADDING], dim=1)

    def losses(self, memory: Tensor, is_memory: Tensor, targets: Tensor) -> Tensor:
        """Eq. 5: each text's mean loss a token."""
        before, is_token = nn.functional.pad(targets[:, :-1], (1, 0), value=PADDING), targets != PADDING
        states = self.model.decoder(
            input_ids=before, encoder_hidden_states=memory, encoder_attention_mask=is_memory, use_cache=False
        ).last_hidden_state
        losses = torch.zeros_like(targets, dtype=torch.float32)
        losses[is_token] = cross_entropy(self._logits(states[is_token]).float(), targets[is_token], reduction="none")
        return losses.sum(dim=1) / is_token.sum(dim=1).clamp(min=1)

    @torch.no_grad()
    def write(self, memory: Tensor, is_memory: Tensor) -> tuple[list[list[int]], Tensor]:
        """Greedily. Also how much attention each part of the memory got. A text leaves the batch once it ends."""
        stack, most = self.model.decoder, self.config.summary_tokens
        crossing = [block.layer[1].EncDecAttention for block in stack.block]
        heads: int = crossing[0].n_heads

        def split(states: Tensor) -> Tensor:
            return states.view(*states.shape[:-1], heads, -1).transpose(1, 2)

        theirs = [split(project(memory)).contiguous() for each in crossing for project in (each.k, each.v)]
        own = [each.new_empty(*each.shape[:2], most, each.shape[-1]) for each in theirs]
        positions = stack.block[0].layer[0].SelfAttention.compute_bias(most, most, memory.device).to(own[0].dtype)
        rows, texts = torch.arange(len(memory), device=memory.device), [list[int]() for _ in memory]
        padding, covered = NEVER * ~is_memory, torch.zeros_like(is_memory, dtype=torch.float32)
        tokens = torch.full_like(rows, PADDING)
        for step in range(most):
            states = stack.embed_tokens(tokens)[:, None]
            bias = (padding[rows] - self.config.coverage * covered[rows].clamp(max=1))[:, None, None].to(own[0].dtype)
            for index, block in enumerate(stack.block):
                looking_back, looking_across, feed_forward = block.layer
                attention, normed = looking_back.SelfAttention, looking_back.layer_norm(states)
                for cache, project in zip(own[2 * index : 2 * index + 2], (attention.k, attention.v), strict=True):
                    cache[:, :, step : step + 1] = split(project(normed))
                past = [each[:, :, : step + 1] for each in own[2 * index : 2 * index + 2]]
                states = states + attention.o(
                    _attend(split(attention.q(normed)), past, positions[:, :, step : step + 1, : step + 1])
                )
                query = split(crossing[index].q(looking_across.layer_norm(states)))
                states = feed_forward(
                    states + crossing[index].o(_attend(query, theirs[2 * index : 2 * index + 2], bias))
                )
            covered[rows] += (query @ theirs[-2].mT + bias).float().softmax(-1).mean(dim=(1, 2))
            logits = self._logits(stack.final_layer_norm(states))[:, 0]
            for at, row in enumerate(rows.tolist()):
                if repeats := _repeats([PADDING, *texts[row]], self.config.no_repeat):
                    logits[at, repeats] = NEVER
            tokens = logits.argmax(dim=-1)
            for row, token in zip(rows.tolist(), tokens.tolist(), strict=True):
                texts[row].append(token)
            if not (goes_on := tokens != END).any():
                break
            if not goes_on.all():
                rows, tokens, own, theirs = (
                    rows[goes_on],
                    tokens[goes_on],
                    [e[goes_on] for e in own],
                    [e[goes_on] for e in theirs],
                )
        return texts, covered

    def _logits(self, states: Tensor) -> Tensor:
        scale = self.model.model_dim**-0.5 if self.model.config.scale_decoder_outputs else 1
        logits: Tensor = self.model.lm_head(states * scale)
        return logits


def _attend(query: Tensor, keys_and_values: Sequence[Tensor], bias: Tensor) -> Tensor:
    keys, values = keys_and_values
    return scaled_dot_product_attention(query, keys, values, bias, scale=1).transpose(1, 2).flatten(2)


def _repeats(text: Sequence[int], length: int) -> list[int]:
    """The tokens that would write a run of this length for the second time."""
    tail = text[len(text) - length + 1 :]
    return [text[at + length - 1] for at in range(len(text) - length + 1) if text[at : at + length - 1] == tail]
