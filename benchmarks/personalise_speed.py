"""Personalising a known image for a class beside running the model for each student, and an epoch on cached features
beside one through the towers."""

import argparse
import time
from collections.abc import Callable
from statistics import median

import numpy as np
import torch

from benchmarks.dense_equations import dense_vector
from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.intake.pages import Decoder
from slatewise.models.embedding.batches import cached_texts
from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
from slatewise.models.embedding.topology import concept_texts
from slatewise.models.towers import Towers
from slatewise.models.training.loop import backward
from slatewise.models.training.shard import Shard
from slatewise.storage import files
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import no_progress
from slatewise.workflows.training.embedding import EmbeddingRecipe

CLASS_SIZE, IMAGES, STEPS = 30, 10, 4


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def time_class(recipe: EmbeddingRecipe, predictor: EmbeddingPredictor, settings: Settings) -> None:
    """Both sides start from decoded pixels or better, and from the class's mastery as an array."""
    model, graph, decoder = predictor.model, recipe.examples.graph, Decoder(settings)
    lens = predictor.lens(graph, cached_texts(concept_texts(graph), model.config.towers.choice, settings))
    mastery = np.random.default_rng(0).random((CLASS_SIZE, len(graph.concepts)), dtype=np.float32)

    def compare(pixels: np.ndarray) -> tuple[float, float, float, float]:
        def know():
            return lens.know(model.towers.read_pages(predictor.towers, [pixels]))

        known = know()
        dense = [dense_vector(lens, known, each) for each in mastery]
        return (
            seconds(lambda: lens.personalise(know(), mastery[:1]), 5),
            seconds(lambda: model.towers.read_pages(predictor.towers, [pixels]), 5),
            seconds(lambda: lens.personalise(known, mastery), 200) / CLASS_SIZE,
            np.abs(lens.personalise(known, mastery)[0] - dense).max(),
        )

    found = np.array([compare(decoder.page(e.image, 1, model.view)) for e in recipe.examples.split("test")[:IMAGES]])
    whole, tower, shared, _ = np.median(found, axis=0)
    print(f"A student: {shared * 1e6:.1f} us in a class of {CLASS_SIZE}, {whole * 1e3:.1f} ms with the whole model")
    print(f"{whole / shared:,.0f}x ({tower / shared:,.0f}x the tower alone). Most from dense: {found[:, 3].max():.1e}")


def time_epoch(recipe: EmbeddingRecipe, predictor: EmbeddingPredictor, settings: Settings) -> None:
    """The towers are frozen and in the product's own fast runtime. An epoch is scaled up from a few steps."""
    model, towers, decoder = predictor.model, predictor.towers, Decoder(settings)
    task = recipe.task(model.config)
    module, size = task.build(towers.hardware.device), task.loop.batch_size
    optimizer = torch.optim.AdamW(module.parameters(), fused=True)

    def step(rows: range, cached: bool) -> None:
        batch = task.load(rows)
        if not cached:
            examples = [task.load.examples[row] for row in rows]
            pages = [decoder.page(each.image, 1, model.view) for each in examples]
            batch |= model.towers.read_pages(towers, pages)._asdict()
            batch["texts"][:, 0] = model.towers.read_texts(towers, [each.texts[0] for each in examples])
        backward(module, batch, Shard(size), towers.hardware)
        optimizer.step()

    def epoch(cached: bool) -> float:
        starts = iter(range(0, task.size, size))
        return seconds(lambda: step(range(at := next(starts), at + size), cached), STEPS) * (task.size // size)

    fast, slow = epoch(cached=True), epoch(cached=False)
    print(f"An epoch: {fast:.1f} s on cached features, {slow:.1f} s through the towers, {slow / fast:.0f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="what benchmarks.openstax wrote")
    parser.add_argument("bundle", help="a bundle trained on it")
    arguments = parser.parse_args()
    settings = Settings(embedding_bundle=arguments.bundle)
    recipe = EmbeddingRecipe(files.to_uri(arguments.data), settings, run_here, no_progress)
    towers = Towers(settings, settings.hardware("cpu", usable_cores()))
    for measure in (time_class, time_epoch):
        measure(recipe, EmbeddingPredictor(EmbeddingModel.in_use(settings), towers), settings)


if __name__ == "__main__":
    main()
