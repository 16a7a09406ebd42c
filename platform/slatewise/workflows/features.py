"""Filling the feature cache: each page and text goes through the towers once."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial

from slatewise.config import Settings
from slatewise.hardware import Hardware
from slatewise.intake.decoding import Pixels
from slatewise.intake.pages import Decoder
from slatewise.models.towers import Towers
from slatewise.models.towers.image import tower_view
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.weights import weights_folder
from slatewise.records import Document
from slatewise.storage.features import FeatureCache, page_key, text_key
from slatewise.workflows.running import Job, Runner
from slatewise.workflows.summary import Progress

PAGES_PER_BATCH, TEXTS_PER_BATCH = 32, 128

Decoded = tuple[dict[str, Pixels], list[str]]


def fill_cache(
    choice: TowerChoice,
    images: Iterable[Document],
    texts: Iterable[str],
    settings: Settings,
    runner: Runner,
    progress: Progress,
) -> None:
    """What is there already is skipped, so a killed job carries on."""
    pages, words = {page_key(each.sha256): each for each in images}, {text_key(each): each for each in texts}
    new_pages = [pages[key] for key in sorted(FeatureCache.of(settings, choice.page_version).missing(pages))]
    new_texts = [words[key] for key in sorted(FeatureCache.of(settings, choice.text_version).missing(words))]
    batches: list[Sequence[Document | str]] = [
        *(new_pages[at : at + PAGES_PER_BATCH] for at in range(0, len(new_pages), PAGES_PER_BATCH)),
        *(new_texts[at : at + TEXTS_PER_BATCH] for at in range(0, len(new_texts), TEXTS_PER_BATCH)),
    ]
    if not batches:
        return
    for source in choice.sources:
        weights_folder(source)  # Once, before any worker wants them.
    finished = 0
    with closing(runner(Job(partial(_Decode, choice), partial(_Extract, choice), 2.0), batches, settings)) as results:
        for done in results:
            finished += done.result
            progress("Reading images and texts with the towers", finished, len(new_pages) + len(new_texts))


class _Decode:
    def __init__(self, choice: TowerChoice, settings: Settings, threads: int) -> None:
        self._decoder, self._view = Decoder(settings), tower_view(choice.image)

    def __call__(self, batch: Sequence[Document | str]) -> Decoded:
        documents = [each for each in batch if isinstance(each, Document)]
        pages = {page_key(each.sha256): self._decoder.page(each, 1, self._view) for each in documents}
        return pages, [each for each in batch if isinstance(each, str)]


class _Extract:
    def __init__(self, choice: TowerChoice, settings: Settings, hardware: Hardware) -> None:
        self._choice, self._towers = choice, Towers(settings, hardware)
        self._pages = FeatureCache.of(settings, choice.page_version)
        self._texts = FeatureCache.of(settings, choice.text_version)

    def __call__(self, decoded: Decoded) -> int:
        pages, texts = decoded
        if pages:
            features = self._choice.read_pages(self._towers, list(pages.values()))
            for index, key in enumerate(pages):
                self._pages.put(key, features.of_page(index))
        if texts:
            for text, vector in zip(texts, self._choice.read_texts(self._towers, texts), strict=True):
                self._texts.put(text_key(text), {"text": vector})
        return len(pages) + len(texts)
