"""Sparse graph attention among a page's regions (Eq. 4 and 5), and its weighting for a student (Eq. 10 to 13)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

NEAR = 2  # Regions attend to each other if their concepts are within this many edges.


class Attended(NamedTuple):
    """What attention makes of pages before any student is known."""

    attention: Tensor  # [pages, heads, regions, regions]
    values: Tensor  # [pages, heads, regions, head width]


class Matches(NamedTuple):
    """Each region's top K concepts, and the softmax over them. Both are [pages, regions, K]."""

    concepts: Tensor
    chances: Tensor

    @classmethod
    def of(cls, logits: Tensor, k: int) -> "Matches":
        top = logits.detach().topk(min(k, logits.shape[-1]))
        return cls(top.indices, top.values.softmax(-1))


class GraphAttention(nn.Module):
    def __init__(self, width: int, heads: int, head_width: int) -> None:
        super().__init__()
        self.project, self._heads = nn.Linear(width, 3 * heads * head_width, bias=False), heads

    def forward(self, regions: Tensor, allowed: Tensor) -> Attended:
        """Unit vectors [pages, regions, width], and a mask [pages, regions, regions] with a true diagonal.

        At this size a dense masked product is faster than a sparse one.
        """
        projected = self.project(regions * regions.shape[-1] ** 0.5)
        queries, keys, values = projected.unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        logits = (queries @ keys.mT).float() / queries.shape[-1] ** 0.5
        return Attended(logits.masked_fill(~allowed[:, None], -torch.inf).softmax(-1), values.float())


def region_weights(mastery: Tensor, chances: Tensor, sharpness: float) -> Tensor:
    """Eq. 10, corrected. Mastery of each region's concepts [pages, students, regions, K] to [pages, students, regions].

    r = sum over the top K of softmax(s) (1 - c), and w = sigmoid(beta (r - mean r)).
    """
    need = (chances[:, None] * (1 - mastery)).sum(-1)
    return torch.sigmoid(sharpness * (need - need.mean(-1, keepdim=True)))


def pooled_values(attended: Attended, weights: Tensor) -> Tensor:
    """Eq. 11 to 13 for weights [pages, students, regions], as [pages, students, heads x head width].

    With u = sqrt(w) and p = w / sum(w), z = (u * (A.T @ (p / (A @ u)))) @ V, so no student needs a matrix of their own.
    """
    with torch.autocast(weights.device.type, enabled=False):
        u, p = weights.sqrt()[:, None], (weights / weights.sum(-1, keepdim=True))[:, None]
        shares = u * ((p / (u @ attended.attention.mT)) @ attended.attention)
        return (shares @ attended.values).transpose(1, 2).flatten(2)


def region_values(attended: Attended, weights: Tensor) -> Tensor:
    """Eq. 11 and 12 for one student a page, [pages, regions], as [pages, regions, heads x head width]."""
    reweighted = attended.attention * weights.sqrt()[:, None, None]
    return (reweighted / reweighted.sum(-1, keepdim=True) @ attended.values).transpose(1, 2).flatten(2)


def moved_shares(shares: Tensor, weights: Tensor) -> Tensor:
    """How the pooling head's attention [pages, regions] changes when 0.5 log w is added to its logits."""
    before, after = shares[:, None], shares[:, None] * weights.sqrt()
    return after / after.sum(-1, keepdim=True) - before / before.sum(-1, keepdim=True)
