"""The deployments that run models. They store nothing, so a call to one can always be made again."""

import asyncio
import hashlib
import io
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from typing import Any

import numpy as np
import ray
from cachetools import LRUCache, cached
from cachetools.func import ttl_cache
from PIL import Image, ImageDraw, ImageFont
from ray import serve

from serve_apps import metrics
from serve_apps.errors import without_details
from slatewise.config import Settings
from slatewise.hardware import Hardware, switch_off_telemetry, usable_cores
from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
from slatewise.models.towers import Towers
from slatewise.models.towers.image import IMAGES_PER_CALL, PageFeatures
from slatewise.pipelines.cluster import keep_replica_on_node_address
from slatewise.records import Answer, Document, Item, Kind, Rejection, SetupError
from slatewise.workflows.assess import MODELS, Assess, Markers, ReadScans, Work
from slatewise.workflows.renewal import Renewed

MOST_THREADS = 4
TENANTS_HELD = 32
PROMOTION_LAG = 1.0  # Seconds, before a promotion is noticed.
PATIENCE = 1.0  # Seconds that a request waits for a new bundle, graph or corpus, before the old one answers it.

Call = tuple[Callable[[Sequence[Any]], Sequence[Any]], Any]  # A function of a batch, and one input for it.


class _Replica:
    """Whatever a replica remembers of inputs, it remembers for one tenant alone. Only weights are shared."""

    def __init__(self, settings: Settings, name: str) -> None:
        switch_off_telemetry()
        keep_replica_on_node_address()
        cpus = int(ray.get_runtime_context().get_assigned_resources().get("CPU", 0))
        device = "cuda" if ray.get_gpu_ids() else "cpu"
        self._hardware: Hardware = settings.hardware(device, cpus or min(MOST_THREADS, usable_cores()))  # type: ignore[arg-type]
        self._settings, self._sizes = settings, metrics.batch_sizes(name)
        self._model_thread, self._trials = ThreadPoolExecutor(1), count()

    async def ready(self) -> Exception | None:
        """Runs the model on an input that it has not seen."""
        try:
            await asyncio.get_running_loop().run_in_executor(self._model_thread, self._try_model)
        except Exception as error:
            return without_details(error)
        return None

    def _try_model(self) -> None:
        raise NotImplementedError

    @serve.batch(max_batch_size=16, batch_wait_timeout_s=0)  # type: ignore[untyped-decorator]
    async def _batched(self, calls: list[Call]) -> list[Any]:
        """A batch is whatever came while the last one ran, so a lone request waits for nothing."""
        self._sizes.observe(len(calls))
        return await asyncio.get_running_loop().run_in_executor(self._model_thread, run_calls, calls)

    async def _run(self, prepare: Callable[[], Callable[[Sequence[Any]], Sequence[Any]]], given: Any) -> Any:
        """Loading happens outside the batch, so that it holds up no other tenant."""
        try:
            return await self._batched((await asyncio.to_thread(prepare), given))
        except Exception as error:
            return without_details(error)


def run_calls(calls: Sequence[Call]) -> list[Any]:
    """Calls to one function go together. If that fails they go one by one, and only the bad one gets an error."""
    groups, results = defaultdict(list), dict[int, Any]()
    for at, (function, _) in enumerate(calls):
        groups[function].append(at)
    for function, places in groups.items():
        try:
            found = function([calls[at][1] for at in places])
        except Exception as error:
            found = [run_calls([calls[at]])[0] for at in places] if len(places) > 1 else [without_details(error)]
        results.update(zip(places, found, strict=True))
    return [results[at] for at in range(len(calls))]


class Embedding(_Replica):
    """The embedding model's towers. Its small head, which differs by tenant and graph, runs in the gateway."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, "embedding")
        self._batched.set_max_batch_size(IMAGES_PER_CALL[self._hardware.device])
        self._tower = cached(LRUCache(4 * TENANTS_HELD), condition=threading.Condition())(self._new_tower)
        self._own = EmbeddingPredictor(EmbeddingModel.in_use(settings), Towers(settings, self._hardware))
        self._try_model()

    async def read(self, settings: Settings, tower: tuple[Any, ...], inputs: Sequence[Any]) -> Any:
        return await self._run(lambda: self._tower(settings, *tower), inputs)

    def _new_tower(self, settings: Settings, *which: Any) -> Callable[[Sequence[Any]], list[Any]]:
        EmbeddingModel.in_use(settings)  # Fetches towers that the bundle tuned.
        tower = Towers(settings, self._hardware).load(*which)

        def run(requests: Sequence[Sequence[Any]]) -> list[Any]:
            found = tower([each for inputs in requests for each in inputs])
            parts = (slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, requests)])))
            return [PageFeatures(*(e[at] for e in found)) if isinstance(found, tuple) else found[at] for at in parts]

        return run

    def _try_model(self) -> None:
        model, side = self._own.model.towers, self._own.model.view.side
        pooled = model.read_pages(self._own.towers, [np.zeros((side, side, 3), np.uint8)]).pooled
        texts = model.read_texts(self._own.towers, [f"Trial {next(self._trials)}"])
        if not (np.isfinite(pooled).all() and np.isfinite(texts).all()):
            raise SetupError("the embedding model gives numbers that are not finite")


class Marking(_Replica):
    """The feedback or the diagnosis model. A promoted bundle is loaded and tried while the old one still answers."""

    def __init__(self, settings: Settings, kind: Kind) -> None:
        super().__init__(settings, MODELS[kind])
        self._kind = kind
        self._in_use = ttl_cache(TENANTS_HELD, PROMOTION_LAG)(Markers)
        self._held = cached(LRUCache(TENANTS_HELD), lock=threading.Lock())(lambda _: Renewed[Assess](PATIENCE))
        self._assess(settings)

    async def mark(self, settings: Settings, work: Work) -> Any:
        """The assessment alone: the caller has the rest."""
        marked = await self._run(lambda: self._assess(settings), work)
        return marked if isinstance(marked, Exception) else marked[2]

    def _assess(self, settings: Settings) -> Assess:
        markers = self._in_use(settings)
        held: Renewed[Assess] = self._held(settings.tenant)
        return held.get(markers.version(self._kind), lambda: self._tried(Assess(markers.settings, self._hardware)))

    def _tried(self, assess: Assess) -> Assess:
        picture = _sample_page() if self._kind == "picture" else None
        item = Item("", "What does it say?", ("It is a trial.",), kind=self._kind, picture=picture)
        assess([(item, Answer("", "", "", f"It says trial {next(self._trials)}."))])
        return assess

    def _try_model(self) -> None:
        self._tried(self._assess(self._settings))


class Reader(_Replica):
    """Reads scans, so that a typed answer never waits behind one."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, "reader")
        self._read = ReadScans(settings, self._hardware.threads)
        self._try_model()

    async def read(self, work: Work) -> Any:
        """The reading, or why there is none."""
        read = await self._run(lambda: self._read, work)
        return read if isinstance(read, Exception | Rejection) else read[1].reading

    def _try_model(self) -> None:
        (read,) = self._read([(Item("", "", ()), Answer("", "", "", "", _sample_page()))])
        self._read.handwriting([np.full((32, 128, 3), 255, np.uint8)])
        if isinstance(read, Rejection) or "trial" not in read[1].text:
            raise SetupError("the reader cannot read its sample page")


def _sample_page() -> Document:
    page, buffer = Image.new("L", (320, 96), 255), io.BytesIO()
    ImageDraw.Draw(page).text((24, 28), "A trial page", 0, ImageFont.load_default(36))
    page.save(buffer, "PNG")
    return Document("the sample page", hashlib.sha256(buffer.getvalue()).hexdigest(), 1, buffer.getvalue())
