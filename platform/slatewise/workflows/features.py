"""Filling the feature cache as a batch job. What is there already is skipped, so a killed job carries on."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from slatewise.config import Settings
from slatewise.hardware import Hardware
from slatewise.intake.decoding import Pixels
from slatewise.intake.pages import Decoder
from slatewise.models.towers import Towers
from slatewise.models.towers.caching import PageReader, store_texts
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.weights import weights_folder
from slatewise.records import Document
from slatewise.storage.features import FeatureCache, page_key, text_key
from slatewise.workflows.running import Job, Runner
from slatewise.workflows.summary import Progress

PAGES_PER_BATCH, TEXTS_PER_BATCH = 32, 128

Batch = tuple[PageReader | None, Sequence[Any]]  # Pages for that reader, or else texts.


def fill_cache(
    choice: TowerChoice,
    images: Iterable[Document],
    texts: Iterable[str],
    settings: Settings,
    runner: Runner,
    progress: Progress,
    also: Sequence[PageReader] = (),
) -> None:
    """The images go through `choice`, and through each reader of `also`."""
    pages, words = {page_key(each.sha256): each for each in images}, {text_key(each): each for each in texts}
    batches: list[Batch] = []
    for reader in (choice, *also):
        new_pages = [pages[key] for key in sorted(FeatureCache.of(settings, reader.page_version).missing(pages))]
        batches += [(reader, new_pages[at : at + PAGES_PER_BATCH]) for at in range(0, len(new_pages), PAGES_PER_BATCH)]
    new_texts = [words[key] for key in sorted(FeatureCache.of(settings, choice.text_version).missing(words))]
    batches += [(None, new_texts[at : at + TEXTS_PER_BATCH]) for at in range(0, len(new_texts), TEXTS_PER_BATCH)]
    if not batches:
        return
    for source in (source for reader in (choice, *also) for source in reader.sources):
        weights_folder(source)  # Once, before any worker wants them.
    finished, total = 0, sum(len(inputs) for _, inputs in batches)
    with closing(runner(Job(_Decode, partial(_Extract, choice), 2.0), batches, settings)) as results:
        for done in results:
            finished += done.result
            progress("Reading images and texts with the towers", finished, total)


class _Decode:
    def __init__(self, settings: Settings, threads: int) -> None:
        self._decoder = Decoder(settings)

    def __call__(self, batch: Batch) -> tuple[Batch, list[Pixels]]:
        reader, inputs = batch
        return batch, [self._decoder.page(each, 1, reader.view) for each in inputs] if reader else []


class _Extract:
    def __init__(self, choice: TowerChoice, settings: Settings, hardware: Hardware) -> None:
        self._choice, self._towers = choice, Towers(settings, hardware)

    def __call__(self, decoded: tuple[Batch, list[Pixels]]) -> int:
        (reader, inputs), pages = decoded
        if reader:
            cache = FeatureCache.of(self._towers.settings, reader.page_version)
            for document, arrays in zip(inputs, reader.page_arrays(self._towers, pages), strict=True):
                cache.put(page_key(document.sha256), arrays)
        else:
            store_texts(self._choice, inputs, self._towers)
        return len(inputs)
