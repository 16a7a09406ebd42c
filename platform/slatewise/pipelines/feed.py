"""Ray Data reading a training worker's batches a little ahead of it."""

import asyncio
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from safetensors import numpy as safetensors

from slatewise.pipelines.data import quiet_ray_data
from slatewise.storage.features import Arrays

if TYPE_CHECKING:
    from slatewise.models.training.loop import Load

READERS = {False: 1, True: 4}  # For each worker, by whether it has a GPU to keep fed.
AHEAD = 6


def feed_from_ray(load: "Load", steps: Sequence[Sequence[int]]) -> Generator[Arrays]:
    """One stream for the whole run, in the loop's own order, so that any number of workers see the same batches."""
    import ray.data

    quiet_ray_data()
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    rows = [{"index": index, "step": list(map(int, step))} for index, step in enumerate(steps)]
    pace = ray.remote(_Pace).options(num_cpus=0).remote()
    batches = ray.data.from_items(rows, override_num_blocks=len(rows)).map_batches(
        _Reader,
        fn_constructor_args=(load, pace),
        batch_size=None,
        num_cpus=0,
        compute=ray.data.ActorPoolStrategy(size=READERS[bool(ray.get_gpu_ids())]),
    )
    try:
        for block in batches.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for batch in block["batch"].to_pylist():
                pace.advance.remote()
                yield safetensors.load(batch)
    finally:
        ray.kill(pace)


class _Pace:
    """Readers wait here. If Ray Data has to hold them back itself, its scheduler spins, on the worker's own GIL."""

    def __init__(self) -> None:
        self._taken, self._moved = 0, asyncio.Condition()

    async def advance(self) -> None:
        async with self._moved:
            self._taken += 1
            self._moved.notify_all()

    async def reach(self, index: int) -> None:
        async with self._moved:
            await self._moved.wait_for(lambda: index < self._taken + AHEAD)


class _Reader:
    def __init__(self, load: "Load", pace: Any) -> None:
        self._load, self._pace = load, pace

    def __call__(self, block: dict[str, Any]) -> Generator[pa.Table]:
        import ray

        for index, step in zip(block["index"], block["step"], strict=True):
            ray.get(self._pace.reach.remote(index))
            yield pa.table({"batch": pa.array([safetensors.save(self._load(step))], pa.large_binary())})
