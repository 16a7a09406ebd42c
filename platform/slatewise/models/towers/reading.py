"""Which towers a model reads pages and texts with, and what it gets from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slatewise.intake.decoding import Pixels
from slatewise.intake.images import View
from slatewise.intake.pages import DECODING_REVISION
from slatewise.models.towers import Towers
from slatewise.models.towers.image import GRID, ImageTower, PageFeatures, tower_view
from slatewise.models.towers.runtime import NETWORKS_REVISION, Floats
from slatewise.models.towers.text import CaptionTower, SentenceTower, caption_windows
from slatewise.models.towers.weights import tower_config, weights_version
from slatewise.records import fingerprint
from slatewise.storage.features import Arrays


@dataclass(frozen=True)
class TowerChoice:
    """`windows` is how many 64-token windows of a text the caption tower reads."""

    image: str
    caption: str
    sentence: str | None = None
    grid: int = GRID
    windows: int = 1

    @property
    def sources(self) -> list[str]:
        return [source for source in (self.image, self.caption, self.sentence) if source]

    @property
    def page_version(self) -> str:
        return "page-" + fingerprint(weights_version(self.image), self.grid, NETWORKS_REVISION, DECODING_REVISION)

    @property
    def text_version(self) -> str:
        return "text-" + fingerprint([weights_version(each) for each in self.sources[1:]], self.windows)

    @property
    def text_blocks(self) -> list[int]:
        """The widths of what `read_texts` puts side by side."""
        caption = tower_config(self.caption)["text_config"]
        blocks = [caption.get("projection_size") or caption.get("hidden_size", 768)] * min(2, self.windows)
        return blocks + ([tower_config(self.sentence)["hidden_size"]] if self.sentence else [])

    @property
    def view(self) -> View:
        return tower_view(self.image)

    def page_arrays(self, towers: Towers, pages: Sequence[Pixels]) -> list[Arrays]:
        features = self.read_pages(towers, pages)
        return [features.of_page(index) for index in range(len(pages))]

    def read_pages(self, towers: Towers, pages: Sequence[Pixels]) -> PageFeatures:
        return towers.load(ImageTower, self.image, self.grid)(pages)

    def read_texts(self, towers: Towers, texts: Sequence[str]) -> Floats:
        """Side by side: the first window's vector, the mean over the windows if there may be several, and the
        sentence tower's vector if there is one."""
        caption = towers.load(CaptionTower, self.caption)
        windows = [caption_windows(self.caption, text)[: self.windows] for text in texts]
        vectors = caption([window for each in windows for window in each])
        starts = np.cumsum([0, *map(len, windows)])[:-1]
        parts = [vectors[starts]]
        if self.windows > 1:
            sums = np.add.reduceat(vectors, starts)
            parts.append(sums / np.linalg.norm(sums, axis=1, keepdims=True))
        if self.sentence:
            parts.append(towers.load(SentenceTower, self.sentence)(texts))
        return np.concatenate(parts, axis=1)
