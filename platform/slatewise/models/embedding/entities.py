"""TransE over the concepts' text features, so that a concept which was never trained on still has a vector."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from slatewise.models.embedding.topology import RELATIONS

TRIPLES_PER_STEP = 256
LEARNING_RATE = 3e-3
MARGIN = 1.0


class TransE(nn.Module):
    """Trained by `pretrain` alone, and frozen afterwards."""

    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(text_width, width, bias=False)
        self.relations = nn.Parameter(torch.zeros(len(RELATIONS), width))
        self.requires_grad_(False)

    def forward(self, texts: Tensor, triples: Tensor) -> Tensor:
        """[concepts, width]: each concept's own vector, plus the mean of where its edges say that it should be."""
        own = self._own(texts)
        head, relation, tail = triples.T
        ends = torch.cat([head, tail])
        expected = torch.cat([own[tail] - self.relations[relation], own[head] + self.relations[relation]])
        counts = torch.bincount(ends, minlength=len(own)).clamp(min=1)
        return normalize(own + torch.zeros_like(own).index_add(0, ends, expected) / counts[:, None], dim=-1)

    def loss(self, texts: Tensor, triples: Tensor) -> Tensor:
        """max(0, margin + |h + r - t| - |h' + r - t'|), with one end of each triple replaced at random."""
        head, tail = self._own(texts[triples[:, 0]]), self._own(texts[triples[:, 2]])
        other = self._own(texts[torch.randint(len(texts), (len(triples),))])
        step = self.relations[triples[:, 1]]
        true = (head + step - tail).norm(dim=-1)
        false = torch.stack([head + step - other, other + step - tail]).norm(dim=-1)
        loss: Tensor = (MARGIN + true - false).relu().mean()
        return loss

    def pretrain(self, texts: Tensor, triples: Tensor, steps: int) -> None:
        optimizer = torch.optim.Adam(self.requires_grad_().parameters(), LEARNING_RATE)
        for _ in range(steps if len(triples) else 0):
            self.loss(texts, triples[torch.randint(len(triples), (TRIPLES_PER_STEP,))]).backward()
            optimizer.step()
            optimizer.zero_grad()
        self.requires_grad_(False)

    def _own(self, texts: Tensor) -> Tensor:
        return normalize(self.project(texts), dim=-1)
