"""The towers as torch modules with plain tensor inputs and one output, which both runtimes can take."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import AutoModel, AutoModelForSequenceClassification, SiglipTextModel, SiglipVisionModel
from transformers.utils import logging

logging.set_verbosity_error()  # Loading one half of SigLIP lists every weight of the other as unused.
logging.disable_progress_bar()

EXAMPLE_IDS = torch.arange(1, 25).reshape(2, 12)


class ImageNetwork(nn.Module):
    """uint8 pixels [batch, side, side, 3] to unit vectors [batch, width]."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = SiglipVisionModel.from_pretrained(folder, dtype=torch.float32)
        side = self.model.config.image_size
        self.example = (torch.zeros(2, side, side, 3, dtype=torch.uint8),)

    def forward(self, pixels: Tensor) -> Tensor:
        scaled = pixels.permute(0, 3, 1, 2).float() / 127.5 - 1
        return normalize(self.model(pixel_values=scaled).pooler_output.float(), dim=-1)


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
    """Unpadded token and segment ids of pairs, each [batch, length], to logits [batch, labels]."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
        self.example = (EXAMPLE_IDS, torch.zeros_like(EXAMPLE_IDS))

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        logits: Tensor = self.model(input_ids=ids, token_type_ids=segments).logits
        return logits.float()


NETWORKS = {
    "image": ImageNetwork,
    "caption": CaptionNetwork,
    "sentence": SentenceNetwork,
    "entailment": EntailmentNetwork,
}
