"""The embedding model's recipe: its data, its task and its scores."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slatewise.config import Settings
from slatewise.intake.curricula import graph_for
from slatewise.intake.examples import read_examples
from slatewise.intake.folder import Folder
from slatewise.models.embedding.batches import cached_pages
from slatewise.models.embedding.config import EmbeddingConfig, preset_config
from slatewise.models.embedding.metrics import figures
from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
from slatewise.models.embedding.topology import concept_texts
from slatewise.models.towers import Towers
from slatewise.models.towers.caching import cached_texts
from slatewise.models.towers.image import PageFeatures
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.weights import weights_version
from slatewise.models.training.config import Preset
from slatewise.records import Example, Split, fingerprint
from slatewise.storage.bundles import Bundle
from slatewise.storage.features import page_key
from slatewise.workflows.features import fill_cache
from slatewise.workflows.running import Runner
from slatewise.workflows.summary import Progress
from slatewise.workflows.training.looping import Fitted, Loop

if TYPE_CHECKING:
    from slatewise.models.embedding.task import EmbeddingTask

PAGES_AT_ONCE = 256


class EmbeddingRecipe:
    needs = "examples.csv"
    uses_loop = True

    def __init__(self, data: str, settings: Settings, runner: Runner, progress: Progress) -> None:
        self._settings, self._runner, self._progress = settings, runner, progress
        progress("Checking the data", 0, None)
        folder = Folder(data, settings)
        self.examples = read_examples(folder, graph_for(folder, settings))

    @staticmethod
    def suits(folder: Folder) -> bool:
        return bool(folder.table_file("examples"))

    @staticmethod
    def preset(name: Preset, settings: Settings) -> EmbeddingConfig:
        return preset_config(name, settings)

    def has(self, split: Split) -> bool:
        return any(each.split == split for each in self.examples.rows)

    def describe(self, config: EmbeddingConfig) -> dict[str, dict[str, Any]]:
        graph, towers = self.examples.graph, config.towers.choice
        edges = [(each.source, each.relation, each.target) for each in graph.edges]
        return {
            "data": {
                "uri": self.examples.uri,
                "examples": dict(sorted(Counter(each.split for each in self.examples.rows).items())),
                "train": self.examples.fingerprint("train"),
                "validation": self.examples.fingerprint("validation"),
            },
            "graph": {
                "version": graph.version,
                "concepts": len(graph.concepts),
                "fingerprint": fingerprint(sorted(graph.concepts), concept_texts(graph), edges),
            },
            "preprocessing": {
                "towers": {source: weights_version(source) for source in towers.sources},
                "pages": towers.page_version,
                "texts": towers.text_version,
            },
        }

    def fit(self, config: EmbeddingConfig, loop: Loop) -> Fitted:
        return loop(lambda: self.task(config))

    def task(self, config: EmbeddingConfig) -> "EmbeddingTask":
        from slatewise.models.embedding.task import EmbeddingTask

        training, validation = self.examples.split("train"), self.examples.split("validation")
        texts = [text for each in (*training, *validation) for text in each.texts]
        self._fill(config.towers.choice, [*training, *validation], [*texts, *concept_texts(self.examples.graph)])
        self._progress("Embedding the graph", 0, None)
        return EmbeddingTask(config, training, validation, self.examples.graph, self._settings)

    def scores(self, bundle: Bundle | None, split: Split) -> dict[str, float]:
        model, examples = EmbeddingModel.of(bundle, self._settings), self.examples.split(split)
        predictor = EmbeddingPredictor(model, Towers(self._settings, self._settings.hardware("cpu", 1)))
        texts = self._text_features(model.towers, [each.texts[0] for each in examples], examples)
        graph = self.examples.graph
        lens = predictor.lens(graph, self._text_features(model.config.towers.choice, concept_texts(graph)))
        pages, guesses, topics = [], [], self._topics()
        for features in self._page_features(model.towers, examples):
            pages.append(predictor.page_vectors(features))
            guesses += lens.likeliest(lens.chances(features), topics)
        return _figures(np.concatenate(pages), predictor.text_vectors(texts), guesses, examples)

    def baselines(self, split: Split) -> dict[str, dict[str, float]]:
        """The tower as it is usually used: the first 64 tokens of a text, and the topic whose words are nearest."""
        towers, examples = EmbeddingModel.of(None, self._settings).towers, self.examples.split(split)
        topics = self._topics()
        words = dict(zip(sorted(self.examples.graph.concepts), concept_texts(self.examples.graph), strict=True))
        wanted = [*(each.texts[0] for each in examples), *(words[topic] for topic in topics)]
        first_windows = self._text_features(towers, wanted, examples)[:, : towers.text_blocks[0]]
        texts, of_topics = np.split(first_windows, [len(examples)])
        pages = np.concatenate([each.pooled for each in self._page_features(towers, examples)])
        return {"tower": _figures(pages, texts, [topics[at] for at in (pages @ of_topics.T).argmax(axis=1)], examples)}

    def _topics(self) -> list[str]:
        return sorted({each.concepts[0] for each in self.examples.rows})

    def _text_features(self, towers: TowerChoice, texts: Sequence[str], examples: Iterable[Example] = ()) -> Floats:
        """The examples' images are read into the cache in the same job."""
        self._fill(towers, examples, texts)
        return cached_texts(texts, towers, self._settings)

    def _page_features(self, towers: TowerChoice, examples: Sequence[Example]) -> Iterator[PageFeatures]:
        keys = [page_key(each.image.sha256) for each in examples]
        for at in range(0, len(keys), PAGES_AT_ONCE):
            yield cached_pages(keys[at : at + PAGES_AT_ONCE], towers, self._settings)

    def _fill(self, towers: TowerChoice, examples: Iterable[Example], texts: Iterable[str]) -> None:
        fill_cache(towers, (each.image for each in examples), texts, self._settings, self._runner, self._progress)


def _figures(pages: Floats, texts: Floats, guesses: Sequence[str], examples: Sequence[Example]) -> dict[str, float]:
    return figures(pages, texts, guesses, [each.concepts[0] for each in examples])
