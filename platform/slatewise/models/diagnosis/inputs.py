"""Pictures and texts as the arrays that the matcher takes."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from slatewise.config import Settings
from slatewise.models.diagnosis.config import DiagnosisConfig
from slatewise.models.language.grammar import Word, parse
from slatewise.models.towers.caching import cached_arrays, cached_texts
from slatewise.models.towers.runtime import Floats
from slatewise.models.training.padding import padded
from slatewise.records import Caption
from slatewise.storage.features import Arrays, page_key


def matched_words(words: Sequence[Word], most: int) -> list[str]:
    """What is looked for among the regions. A text with nothing to look for stands as one empty word."""
    return [each.text for each in words if each.role in ("object", "attribute", "action")][:most] or [""]


class CaptionBatches:
    """The feature cache must hold the pictures and texts. The words' vectors are held here."""

    def __init__(
        self,
        captions: Sequence[Caption],
        config: DiagnosisConfig,
        settings: Settings,
        word_tower: Callable[[Sequence[str]], Floats],
    ) -> None:
        self.captions, self._config, self._settings = captions, config, settings
        words = [matched_words(parse(each.text), config.matcher.words) for each in captions]
        ranks = {word: rank for rank, (word, _) in enumerate(Counter(w for each in words for w in each).most_common())}
        self._vectors = word_tower(list(ranks)).astype(np.float16)
        self._ranks = [np.array([ranks[word] for word in each]) for each in words]
        keys = [each.image.sha256 for each in captions], [each.text for each in captions]
        self.sources = np.stack([np.unique(np.array(each, object), return_inverse=True)[1] for each in keys], axis=1)

    def __call__(self, rows: Sequence[int]) -> Arrays:
        towers, length, vocabulary = self._config.towers, self._config.matcher.words, self._config.losses.vocabulary
        keys = [page_key(self.captions[row].image.sha256) for row in rows]
        found, ranks = cached_arrays(keys, towers.regions, self._settings), [self._ranks[row] for row in rows]
        return {
            "pooled": cached_arrays(keys, towers.whole, self._settings)["pooled"],
            "regions": found["regions"],
            "boxes": found["boxes"],
            "texts": cached_texts([self.captions[row].text for row in rows], towers.whole, self._settings),
            "words": padded([self._vectors[each] for each in ranks], length),
            "numbers": padded([np.where(each < vocabulary, each + 2, 1) for each in ranks], length),
            "sources": self.sources[list(rows)],
        }
