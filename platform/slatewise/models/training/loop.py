"""The training loop of every model. It runs alone, or as one of the workers of a torch process group."""

import math
import time
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, distributed, nn

from slatewise.hardware import Hardware
from slatewise.models.training.config import LoopConfig
from slatewise.models.training.runs import History, Run, best_epoch, is_finite
from slatewise.models.training.shard import Shard, rows_of
from slatewise.storage.features import Arrays

Load = Callable[[Sequence[int]], Arrays]
Feed = Callable[[Load, Sequence[Sequence[int]]], Generator[Arrays]]

WARM_UP_SHARE = 0.05


class Task(Protocol):
    """A model and its data. It is pickled to each worker, and `load` to wherever batches are read."""

    @property
    def loop(self) -> LoopConfig: ...

    @property
    def size(self) -> int:
        """How many training examples there are."""

    @property
    def load(self) -> Load: ...

    def build(self, device: str) -> nn.Module:
        """Called with a batch of tensors and its `Shard`, the module returns its weighted losses by name.

        Parameters whose names start with `towers.` get the towers' learning rate.
        """

    def validate(self, model: Any) -> dict[str, float]:
        """Figures by name. Training keeps the epoch with the highest `score`."""

    def contents(self, weights: Mapping[str, Tensor]) -> dict[str, bytes]:
        """The files of a bundle, from the module's state."""


def feed_here(load: Load, steps: Sequence[Sequence[int]]) -> Generator[Arrays]:
    yield from map(load, steps)


def fit(task: Task, run: Run, hardware: Hardware, feed: Feed, report: Callable[[History], None]) -> None:
    """Carries on from the run's checkpoint, and leaves the best epoch's weights in it."""
    config, (rank, workers) = task.loop, _place()
    torch.set_num_threads(hardware.threads)
    torch.manual_seed(config.seed)
    model = task.build(hardware.device)
    optimizer = _optimizer(model, config)
    history: History = []
    best: dict[str, Tensor] = {}
    if state := run.checkpoint():
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        history, best = state["history"], state["best"]

    size = min(config.batch_size, task.size)
    per_epoch = task.size // size
    steps = [step for epoch in range(max(1, len(history)), config.epochs + 1) for step in _steps(task, size, epoch)]
    with closing(feed(task.load, [step[rows_of(size, rank, workers)].tolist() for step in steps])) as batches:
        while not _is_over(history, config):
            epoch, started, totals = len(history), time.perf_counter(), Counter[str]()
            for step, batch in enumerate(islice(batches, per_epoch if epoch else 0), (epoch - 1) * per_epoch):
                _schedule(optimizer, step, config.epochs * per_epoch)
                shard = Shard(size, config.seed << 32 | step, rank, workers)
                totals.update(backward(model, batch, shard, hardware))
                nn.utils.clip_grad_norm_(model.parameters(), config.max_gradient_norm)
                optimizer.step()
            row = {f"loss/{name}": total / per_epoch for name, total in totals.items()}
            row |= {"seconds": time.perf_counter() - started, "time": time.time(), **_validate(task, model)}
            history.append(row)
            if rank == 0:
                if best_epoch(history) == epoch:
                    best = {name: each.to("cpu", copy=True) for name, each in model.state_dict().items()}
                state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
                run.save({**state, "best": best, "history": history})
            report(history)


def backward(model: nn.Module, batch: Arrays, shard: Shard, hardware: Hardware) -> dict[str, float]:
    """Leaves the gradients of the global batch in every worker's model, and returns that batch's losses."""
    model.train().zero_grad()
    with torch.autocast(hardware.device, torch.bfloat16, enabled=hardware.precision == "bf16"):
        losses: Mapping[str, Tensor] = model(as_tensors(batch, hardware.device), shard)
    values = torch.stack(list(losses.values()))
    values.sum().backward()
    values = values.detach()
    if _place()[1] > 1:
        tensors = [values, *(each.grad for each in model.parameters() if each.grad is not None)]
        for pending in [distributed.all_reduce(each, async_op=True) for each in tensors]:
            pending.wait()
    return dict(zip(losses, values.tolist(), strict=True))


def as_tensors(batch: Arrays, device: str | torch.device) -> dict[str, Tensor]:
    return {name: torch.from_numpy(np.require(array, requirements="W")).to(device) for name, array in batch.items()}


def _is_over(history: History, config: LoopConfig) -> bool:
    last = len(history) - 1
    is_stale = last - best_epoch(history) >= config.patience
    return bool(history) and (last >= config.epochs or is_stale or not is_finite(history[-1]))


def _place() -> tuple[int, int]:
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def _steps(task: Task, size: int, epoch: int) -> list[np.ndarray]:
    """The global batches of an epoch. What is left over is in another epoch's."""
    order = np.random.default_rng([task.loop.seed, epoch]).permutation(task.size)
    return list(order[: task.size // size * size].reshape(-1, size))


def _optimizer(model: nn.Module, config: LoopConfig) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            rate = config.tower_learning_rate if name.startswith("towers.") else config.learning_rate
            groups.setdefault((rate, config.weight_decay if parameter.ndim > 1 else 0), []).append(parameter)
    settings = [{"params": each, "peak": rate, "weight_decay": decay} for (rate, decay), each in groups.items()]
    return torch.optim.AdamW(settings, fused=True)


def _schedule(optimizer: torch.optim.Optimizer, step: int, steps: int) -> None:
    share = min(1, (step + 1) / (WARM_UP_SHARE * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * share


def _validate(task: Task, model: nn.Module) -> dict[str, float]:
    """One worker scores the whole set, so that no row is dropped and all stop together."""
    rank, workers = _place()
    with torch.no_grad():
        scores = [task.validate(model.eval()) if rank == 0 else {}]
    if workers > 1:
        distributed.broadcast_object_list(scores)
    return {f"validation/{name}": value for name, value in scores[0].items()}
