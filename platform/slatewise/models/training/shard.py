"""One worker's part of a global batch. Through it, a loss does not depend on how many workers there are."""

from typing import Any

import torch
from torch import Tensor, distributed


class Shard:
    def __init__(self, size: int, seed: int = 0, rank: int = 0, workers: int = 1) -> None:
        """`size` is that of the global batch. Shards may be uneven."""
        self.size, self._workers = size, workers
        self.rows = rows_of(size, rank, workers)
        self._generator = torch.Generator().manual_seed(seed)

    def gather(self, ours: Tensor) -> Tensor:
        """[our rows, ...] to [size, ...]. Gradients flow back to the worker that each row came from."""
        if self._workers == 1:
            return ours
        whole = ours.new_zeros(self.size, *ours.shape[1:])
        whole[self.rows] = ours
        summed: Tensor = _Sum.apply(whole)
        return summed

    def mean(self, losses: Tensor) -> Tensor:
        """Our part of the mean over the global batch: the workers' parts add up to it."""
        return losses.sum() / self.size

    def random(self, like: Tensor, *shape: int) -> Tensor:
        """Uniform [our rows, *shape] on the device of `like`. A row gets the same numbers on any worker."""
        return torch.rand(self.size, *shape, generator=self._generator)[self.rows].to(like.device)

    def dropout(self, features: Tensor, rate: float) -> Tensor:
        return features * (self.random(features, *features.shape[1:]) >= rate) / (1 - rate) if rate else features


def rows_of(size: int, rank: int, workers: int) -> slice:
    return slice(size * rank // workers, size * (rank + 1) // workers)


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        return _summed(tensor)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _summed(gradient)


def _summed(tensor: Tensor) -> Tensor:
    total = tensor.clone(memory_format=torch.contiguous_format)
    distributed.all_reduce(total)
    return total
