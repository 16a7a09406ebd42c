"""Reading training examples as arrays: from the feature cache, or as pixels and tokens for towers that are tuned."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from slatewise.config import Settings
from slatewise.intake.pages import Decoder
from slatewise.models.towers.caching import cached_arrays, cached_texts
from slatewise.models.towers.image import PageFeatures, tower_view
from slatewise.models.towers.reading import TowerChoice
from slatewise.models.towers.text import caption_windows
from slatewise.records import Example
from slatewise.storage.features import Arrays, page_key


@dataclass(frozen=True)
class Batches:
    """`texts` is [examples, most texts, ...]: an example with fewer than the most repeats its last."""

    examples: Sequence[Example]
    towers: TowerChoice
    settings: Settings
    tuned: bool = False

    def __call__(self, rows: Sequence[int]) -> Arrays:
        chosen = [self.examples[row] for row in rows]
        most = max(len(each.texts) for each in chosen)
        texts = [each.texts[min(index, len(each.texts) - 1)] for each in chosen for index in range(most)]
        if self.tuned:
            with closing(Decoder(self.settings)) as decoder:
                view = tower_view(self.towers.image)
                pages: Arrays = {"pixels": np.stack([decoder.page(each.image, 1, view) for each in chosen])}
            read = np.array([caption_windows(self.towers.caption, text)[0] for text in texts])
        else:
            pages = cached_pages([page_key(each.image.sha256) for each in chosen], self.towers, self.settings)._asdict()
            read = cached_texts(texts, self.towers, self.settings)
        return {**pages, "texts": read.reshape(len(chosen), most, -1), "rows": np.array(rows, dtype=np.int64)}


def cached_pages(keys: Sequence[str], towers: TowerChoice, settings: Settings) -> PageFeatures:
    return PageFeatures(**cached_arrays(keys, towers, settings))
