"""The towers as torch modules with plain tensors in and out, which both runtimes can take."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, elu, linear, normalize, one_hot
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    OwlViTForObjectDetection,
    SiglipTextModel,
    SiglipVisionModel,
)
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD
from transformers.utils import logging

from slatewise.records import SetupError

logging.set_verbosity_error()  # Loading one half of SigLIP lists every weight of the other as unused.
logging.disable_progress_bar()

EXAMPLE_IDS = torch.arange(1, 25).reshape(2, 12)


class ImageNetwork(nn.Module):
    """uint8 pixels [batch, side, side, 3] to what `image.PageFeatures` holds, for `grid` x `grid` regions."""

    def __init__(self, folder: Path, grid: int) -> None:
        super().__init__()
        self.model = SiglipVisionModel.from_pretrained(folder, dtype=torch.float32)
        config = self.model.config
        self.example = (torch.zeros(2, config.image_size, config.image_size, 3, dtype=torch.uint8),)
        cell = torch.arange(config.image_size // config.patch_size)
        cell = cell * min(grid, len(cell)) // len(cell)
        inside = one_hot((cell[:, None] * (cell[-1] + 1) + cell).flatten()).T  # [regions, patches]
        self.outside: Tensor
        self.register_buffer("outside", (inside - 1) * 1e4, persistent=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Raw patch tokens are not aligned with text, so each region goes alone through the pooling head."""
        output = self.model(pixel_values=pixels.permute(0, 3, 1, 2).float() / 127.5 - 1)
        head = self.model.head
        weights, biases = head.attention.in_proj_weight.chunk(3), head.attention.in_proj_bias.chunk(3)
        inputs = head.probe, output.last_hidden_state, output.last_hidden_state
        query, keys, values = (
            linear(*parts).unflatten(-1, (head.attention.num_heads, -1)).transpose(1, 2)
            for parts in zip(inputs, weights, biases, strict=True)
        )
        logits = query @ keys.transpose(-1, -2) / head.attention.head_dim**0.5  # [batch, heads, 1, patches]
        regions = head.attention.out_proj(((logits + self.outside).softmax(-1) @ values).transpose(1, 2).flatten(2))
        regions = regions + head.mlp(head.layernorm(regions))
        shares = logits.softmax(-1).mean(dim=(1, 2)).float() @ self.outside.exp().T
        return normalize(output.pooler_output.float(), dim=-1), normalize(regions.float(), dim=-1), shares


class TimmNetwork(nn.Module):
    """The same from a timm backbone. It has no pooling head, so every region has an equal share."""

    def __init__(self, folder: Path, grid: int) -> None:
        super().__init__()
        try:
            import timm
        except ImportError:
            raise SetupError("a timm backbone needs the `timm` extra: pip install timm") from None
        self.model: Any = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
        self.grid, config = grid, self.model.pretrained_cfg
        self.example = (torch.zeros(2, *config["input_size"][1:], 3, dtype=torch.uint8),)
        self.scale: Tensor
        self.register_buffer("scale", 255 * torch.tensor([config["mean"], config["std"]]), persistent=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scaled = ((pixels.float() - self.scale[0]) / self.scale[1]).permute(0, 3, 1, 2)
        last, maps = self.model.forward_intermediates(scaled, indices=1, norm=True)
        regions = adaptive_avg_pool2d(maps[0], self.grid).flatten(2).transpose(-1, -2).float()
        shares = torch.ones_like(regions[..., 0]) / self.grid**2
        return normalize(self.model.forward_head(last).float(), dim=-1), normalize(regions, dim=-1), shares


class DetectorNetwork(nn.Module):
    """uint8 pixels to, for each patch, a region: its unit vector, its (shift, scale), and its centre and size."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = OwlViTForObjectDetection.from_pretrained(folder, dtype=torch.float32)
        del self.model.owlvit.text_model
        side = self.model.config.vision_config.image_size
        self.example = (torch.zeros(1, side, side, 3, dtype=torch.uint8),)
        self.scale: Tensor
        self.register_buffer("scale", 255 * torch.tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD]), persistent=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        grid = self.model.image_embedder(((pixels.float() - self.scale[0]) / self.scale[1]).permute(0, 3, 1, 2))[0]
        patches, head = grid.flatten(1, 2), self.model.class_head
        scales = torch.cat([head.logit_shift(patches), elu(head.logit_scale(patches)) + 1], dim=-1)
        return normalize(head.dense0(patches).float(), dim=-1), scales, self.model.box_predictor(patches, grid)


class WordNetwork(nn.Module):
    """Unpadded token ids [batch, length] to unit vectors [batch, width] in the detector's space."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        both = OwlViTForObjectDetection.from_pretrained(folder, dtype=torch.float32).owlvit
        self.model, self.projection, self.example = both.text_model, both.text_projection, (EXAMPLE_IDS,)

    def forward(self, ids: Tensor) -> Tensor:
        return normalize(self.projection(self.model(input_ids=ids).last_hidden_state[:, -1]).float(), dim=-1)


class CaptionNetwork(nn.Module):
    """Token ids [batch, positions] to unit vectors [batch, width] in the image network's space."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = SiglipTextModel.from_pretrained(folder, dtype=torch.float32)
        self.example = (torch.ones(2, self.model.config.max_position_embeddings, dtype=torch.int64),)

    def forward(self, ids: Tensor) -> Tensor:
        return normalize(self.model(input_ids=ids).pooler_output.float(), dim=-1)


class SentenceNetwork(nn.Module):
    """Unpadded token ids [batch, length] to mean-pooled unit vectors [batch, width]."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(folder, dtype=torch.float32)
        self.example = (EXAMPLE_IDS,)

    def forward(self, ids: Tensor) -> Tensor:
        return normalize(self.model(input_ids=ids).last_hidden_state.float().mean(dim=1), dim=-1)


class EntailmentNetwork(nn.Module):
    """Unpadded token and segment ids of pairs, each [batch, length], to the logits and, beside them, the first
    token's last state: [batch, labels + width]."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
        self.example = (EXAMPLE_IDS, torch.zeros_like(EXAMPLE_IDS))

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        output = self.model(input_ids=ids, token_type_ids=segments, output_hidden_states=True)
        return torch.cat([output.logits.float(), output.hidden_states[-1][:, 0].float()], dim=-1)


NETWORKS: dict[str, Any] = {
    "image": ImageNetwork,
    "timm": TimmNetwork,
    "detector": DetectorNetwork,
    "word": WordNetwork,
    "caption": CaptionNetwork,
    "sentence": SentenceNetwork,
    "pair": EntailmentNetwork,
}
