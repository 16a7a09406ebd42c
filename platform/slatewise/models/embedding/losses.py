"""The embedding model's losses. Each works in float32 and returns a value for each example."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

MAX_TANGENT_NORM = 3.0  # tanh(3) is 0.995. Nearer the ball's edge, float32 has no digits left.


def contrastive(pages: Tensor, texts: Tensor, alike: Tensor, rows: slice, temperature: float) -> Tensor:
    """Eq. 8 in both directions, for `rows` of unit vectors [batch, width].

    `alike` [batch, batch] marks pairs that share a page or a text, which are no negatives.
    """
    targets = torch.arange(len(pages), device=pages.device)
    hidden = (alike & (targets[:, None] != targets))[rows]
    with torch.autocast(pages.device.type, enabled=False):
        both = [(a[rows].float() @ b.float().T) / temperature for a, b in ((pages, texts), (texts, pages))]
    forth, back = (
        cross_entropy(each.masked_fill(hidden, -torch.inf), targets[rows], reduction="none") for each in both
    )
    return (forth + back) / 2


def concept(logits: Tensor, inside: Tensor) -> Tensor:
    """-log of the chance that [examples, concepts] gives to the concepts marked `inside`. Each row marks some."""
    return logits.float().logsumexp(-1) - logits.float().masked_fill(~inside, -torch.inf).logsumexp(-1)


def path(pages: Tensor, steps: Tensor, present: Tensor, margin: float) -> Tensor:
    """Eq. 7, corrected: a page is nearer to each step [examples, length, width] than to the step before it."""
    return _rising((pages.float()[:, None] * steps.float()).sum(-1), present, margin)


def laplacian(regions: Tensor, distances: Tensor, decay: float) -> Tensor:
    """Eq. 14 to 16, corrected: the mean of (S - exp(-decay d))^2 over pairs of regions [pages, regions, width]."""
    unit = normalize(regions.float(), dim=-1)
    with torch.autocast(regions.device.type, enabled=False):
        return (unit @ unit.mT - torch.exp(-decay * distances.float())).square().mean(dim=(1, 2))


def hyperbolic(pages: Tensor, chain: Tensor, present: Tensor, margin: float) -> Tensor:
    """Eq. 17 to 19: in the Poincare ball, a page is nearer to each concept of a chain than to that concept's parent."""
    return _rising(-ball_distance(to_ball(pages)[:, None], to_ball(chain)), present, margin)


def to_ball(tangent: Tensor) -> Tensor:
    norm: Tensor = tangent.float().norm(dim=-1, keepdim=True).clamp(min=1e-6)
    return norm.clamp(max=MAX_TANGENT_NORM).tanh() * tangent.float() / norm


def ball_distance(u: Tensor, v: Tensor) -> Tensor:
    ratio = (u - v).square().sum(-1) / ((1 - u.square().sum(-1)) * (1 - v.square().sum(-1)))
    return torch.acosh(1 + 2 * ratio.clamp(min=1e-6))  # At 1, acosh has no gradient.


def _rising(nearness: Tensor, present: Tensor, margin: float) -> Tensor:
    """The sum of max(0, margin + n[k] - n[k + 1]). Padding comes first, and counts for nothing."""
    return ((margin + nearness[:, :-1] - nearness[:, 1:]).relu() * present[:, :-1]).sum(-1)
