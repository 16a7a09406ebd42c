"""The image-text matcher. Each module adds to a tower's vector from zero, so untrained it equals the towers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from slatewise.models.diagnosis.config import MatcherConfig

EPSILON = 1e-6
NEARNESS = 8  # Before training, a region's affinities fall by e over an eighth of the picture.


class Pictures(NamedTuple):
    whole: Tensor  # [pictures, whole width]: U_H
    regions: Tensor  # [pictures, regions, local width]: N
    related: Tensor  # [pictures, regions, width]: N*
    affinity: Tensor  # [pictures, regions, regions]: the last layer's E


class Texts(NamedTuple):
    whole: Tensor  # [texts, whole width]: S_H
    words: Tensor  # [texts, words, local width]: R, and zero where there is no word


class Match(NamedTuple):
    """Of each picture with each text."""

    whole: Tensor  # [pictures, texts]: T_H
    local: Tensor  # [pictures, texts]: T_M, the mean of both directions
    fused: Tensor  # [pictures, texts]: T
    of_regions: Tensor  # [pictures, texts, regions]: how well the text supports each region
    of_words: Tensor  # [pictures, texts, words]: how well the picture anchors each word


def _from_zero(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


class GraphLayer(nn.Module):
    """Eq. 2 and 3, with a softmax over each row of E."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), _from_zero(width, width)
        self.message, self.out = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, regions: Tensor, nearness: Tensor) -> tuple[Tensor, Tensor]:
        affinity = (self.query(regions) @ self.key(regions).mT / regions.shape[-1] ** 0.5 + nearness).softmax(-1)
        return regions + self.out(affinity @ self.message(regions)), affinity


class Matcher(nn.Module):
    def __init__(self, config: MatcherConfig, whole_width: int, local_width: int) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.region_in = nn.Sequential(nn.Linear(local_width + 4, width), nn.LayerNorm(width))
        self.graph = nn.ModuleList(GraphLayer(width) for _ in range(config.layers))
        self.reasoning = nn.GRU(width, width, batch_first=True)
        self.word_in = nn.Sequential(nn.Linear(local_width, width), nn.LayerNorm(width))
        self.reading = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.picture_out, self.region_out = _from_zero(width, whole_width), _from_zero(width, local_width)
        self.text_out, self.word_out = _from_zero(2 * width, whole_width), _from_zero(width, local_width)
        self.local_share = nn.Parameter(torch.tensor(config.local_share).expm1().log())

    def pictures(self, pooled: Tensor, regions: Tensor, boxes: Tensor) -> Pictures:
        """Eq. 1 to 7. Regions come most confident first."""
        regions, centres = regions.float(), (boxes[..., :2] + boxes[..., 2:]) / 2
        related = projected = self.region_in(torch.cat([regions, boxes / 8], dim=-1))
        nearness = -NEARNESS * (centres[:, :, None] - centres[:, None]).norm(dim=-1)
        for layer in self.graph:
            related, affinity = layer(related, nearness)
        whole = _added(pooled, self.config.residual * self.picture_out(self.reasoning(related)[1][0]))
        return Pictures(
            whole, _added(regions, self.config.local_residual * self.region_out(projected)), related, affinity
        )

    def texts(self, pooled: Tensor, words: Tensor) -> Texts:
        """Eq. 8 to 11 and 13 to 15. `words` is padded with zeros, and each text has at least one."""
        words = words.float()
        is_word = words.any(dim=-1)
        packed = pack_padded_sequence(self.word_in(words), is_word.sum(dim=1).cpu(), True, enforce_sorted=False)
        states, last = self.reading(packed)
        forward, backward = pad_packed_sequence(states, True, total_length=words.shape[1])[0].chunk(2, dim=-1)
        in_context = (
            _added(words, self.config.local_residual * self.word_out((forward + backward) / 2)) * is_word[..., None]
        )
        return Texts(_added(pooled, self.config.residual * self.text_out(torch.cat([*last], dim=-1))), in_context)

    def match(self, pictures: Pictures, texts: Texts) -> Match:
        """Eq. 12 and 16 to 22, in float32."""
        with torch.autocast(texts.words.device.type, enabled=False):
            is_word = texts.words.any(dim=-1)
            cosines = torch.einsum("prd,twd->ptrw", pictures.regions, texts.words)
            padding = ~is_word[:, None] * -1e4
            of_regions = self._attended(cosines, texts.words @ texts.words.mT, padding)
            of_words = self._attended(cosines.mT, (pictures.regions @ pictures.regions.mT)[:, None], 0)
            local = (of_regions.mean(dim=-1) + of_words.sum(dim=-1) / is_word.sum(dim=-1)) / 2
            whole = pictures.whole @ texts.whole.T
            return Match(whole, local, whole + softplus(self.local_share) * local, of_regions, of_words)

    def _attended(self, cosines: Tensor, gram: Tensor, padding: Tensor | int) -> Tensor:
        """The cosine between each query and its attended mixture of keys, from `cosines` [..., queries, keys].

        The mixture itself is never built: its length comes from the keys' Gram matrix.
        """
        weights = (self.config.focus * normalize(cosines.relu(), dim=-2, eps=EPSILON) + padding).softmax(-1)
        return (weights * cosines).sum(-1) / ((weights @ gram * weights).sum(-1) + EPSILON).sqrt()


def _added(vectors: Tensor, residual: Tensor) -> Tensor:
    return normalize(vectors + residual.float(), dim=-1)
