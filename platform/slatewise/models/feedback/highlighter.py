"""The weakness highlighter: where on the page, and in which sentence, an answer goes wrong."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, interpolate

from slatewise.models.feedback.config import NetworkConfig
from slatewise.models.feedback.streams import NEVER, Aligned

EPSILON = 1e-6
RARELY = -2.0  # The logit of an untrained map. It is never normalised within a page, so sound work can show nothing.


class Highlights(NamedTuple):
    steps: Tensor  # [answers, sentences]: the logits of q
    weakness: Tensor  # [answers, side, side]: p
    from_page: Tensor  # [answers, sentences]: p, pooled over each sentence's patches
    misfit: Tensor  # [answers]: how unlikely the prototypes find the answer


class Prototypes(nn.Module):
    """Eq. 6, as Gaussians fitted to sound work. A precision is a diagonal plus a low rank."""

    def __init__(self, count: int, width: int, rank: int) -> None:
        super().__init__()
        self.means = nn.Parameter(torch.randn(count, width) / 2)
        self.log_scales = nn.Parameter(torch.zeros(count, width))
        self.factors = nn.Parameter(torch.randn(count, width, rank) / width)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """For [..., width]: the log of the energy a dimension, which is near 0 for sound work, and the loss."""
        with torch.autocast(features.device.type, enabled=False):
            scaled = (features.detach().float()[..., None, :] - self.means) * self.log_scales.exp()
            energies = scaled.square().sum(-1) + torch.einsum("...kd,kdr->...kr", scaled, self.factors).square().sum(-1)
            inner = torch.eye(self.factors.shape[-1], device=features.device) + self.factors.mT @ self.factors
            losses = (energies - 2 * self.log_scales.sum(-1) - inner.logdet()).amin(-1) / features.shape[-1]
            return (energies.amin(-1).detach() / features.shape[-1] + EPSILON).log(), losses


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.skip, self.first = nn.Conv2d(inputs, outputs, 1, stride), nn.Conv2d(inputs, outputs, 3, stride, 1)
        self.second, self.norm = nn.Conv2d(outputs, outputs, 3, padding=1), nn.GroupNorm(1, outputs)

    def forward(self, maps: Tensor) -> Tensor:
        normalised: Tensor = self.norm(self.skip(maps) + self.second(gelu(self.first(maps))))
        return normalised


class ResidualAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.trunk, self.mask = Residual(width, width), nn.Conv2d(width, 1, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        attended: Tensor = (1 + self.mask(maps).sigmoid()) * self.trunk(maps)
        return attended


class Highlighter(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.side, widths = config.side, config.pyramid
        self.pyramid = nn.ModuleList(
            nn.Sequential(Residual(inputs, outputs, stride), Residual(outputs, outputs))
            for inputs, outputs, stride in zip((config.width, *widths), widths, (1, 2, 2), strict=False)
        )
        self.guidance = nn.Linear(config.width + 1, config.guidance)
        self.evidence = nn.ModuleList(
            nn.Sequential(
                *(ResidualAttention(each + config.guidance) for _ in range(config.attention_stacks)),
                nn.Conv2d(each + config.guidance, 1, 1),
            )
            for each in widths
        )
        self.of_pages = Prototypes(config.prototypes, widths[-1], config.rank)
        self.of_sentences = Prototypes(config.prototypes, config.width, config.rank)
        self.fuse, self.steps = nn.Conv2d(len(widths) + 1, 1, 1), nn.Linear(config.width + 2, 1, bias=False)
        nn.init.zeros_(self.steps.weight)

    def forward(self, aligned: Aligned, priors: Tensor, is_sentence: Tensor, has_ink: Tensor) -> Highlights:
        """`priors` [answers, sentences] are the logits from the counted signals. Untrained, they are the result."""
        energy, misfits = self.of_sentences(aligned.sentences)
        misfit = (misfits * is_sentence).sum(1) / is_sentence.sum(1)
        weakness, from_page = priors.new_zeros(len(priors), self.side, self.side), torch.zeros_like(priors)
        if has_ink.shape[1]:
            links, has_page = aligned.logits.softmax(-1) * has_ink[..., None], has_ink.any(dim=1)
            suspicion = (priors + NEVER * ~is_sentence).softmax(-1)[..., None]
            weakness, misfits = self._map(
                aligned.patches, links @ self.guidance(torch.cat([aligned.sentences, suspicion], -1))
            )
            weakness = weakness * has_page[:, None, None]
            on_patches = _resized(weakness[:, None], round(has_ink.shape[1] ** 0.5)).flatten(1)
            from_page = (links * on_patches[..., None]).sum(1) / (links.sum(1) + EPSILON)
            misfit = misfit + misfits * has_page
        added = self.steps(torch.cat([aligned.sentences, energy[..., None], from_page[..., None]], dim=-1))[..., 0]
        return Highlights(priors + added.float() + NEVER * ~is_sentence, weakness, from_page, misfit)

    def _map(self, patches: Tensor, guidance: Tensor) -> tuple[Tensor, Tensor]:
        grid = round(patches.shape[1] ** 0.5)
        maps, guide = (_resized(each.mT.unflatten(-1, (grid, grid)), self.side) for each in (patches, guidance))
        scales = []
        for stack, evidence in zip(self.pyramid, self.evidence, strict=True):
            maps = stack(maps)
            scales.append(evidence(torch.cat([maps, _resized(guide, maps.shape[-1])], dim=1)))
        energy, misfits = self.of_pages(maps.permute(0, 2, 3, 1))
        fused = self.fuse(torch.cat([_resized(each, self.side) for each in (*scales, energy[:, None])], dim=1))
        return (fused[:, 0].float() + RARELY).sigmoid(), misfits.mean(dim=(1, 2))


def _resized(maps: Tensor, side: int) -> Tensor:
    resized: Tensor = interpolate(maps.float(), (side, side), mode="bilinear")
    return resized


def hinge_losses(weakness: Tensor, wrong: Tensor, margin: float) -> Tensor:
    """Eq. 8 for each answer. `wrong` is true on the patches that hold the mistake."""
    signs = 2 * interpolate(wrong[:, None].float(), weakness.shape[1:])[:, 0] - 1
    losses: Tensor = (margin - signs * (2 * weakness - 1)).relu().mean(dim=(1, 2))
    return losses


def js_losses(steps: Tensor, from_page: Tensor, is_sentence: Tensor) -> Tensor:
    """Eq. 7."""
    of_page = (from_page + EPSILON) * is_sentence
    both = torch.stack([steps.softmax(-1), of_page / of_page.sum(-1, keepdim=True)])
    return (both * ((both + EPSILON).log() - (both.mean(0) + EPSILON).log())).sum(-1).mean(0)


def tv_losses(weakness: Tensor) -> Tensor:
    """Eq. 9, as a mean, and with a gradient on a flat map."""
    down, across = weakness.diff(dim=1)[:, :, :-1], weakness.diff(dim=2)[:, :-1]
    return (down.square() + across.square() + EPSILON).sqrt().mean(dim=(1, 2))
