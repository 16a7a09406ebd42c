"""The embedding predictor: the pre-trained image tower and its paired text tower."""

from collections.abc import Sequence

from slatewise.config import Settings
from slatewise.intake.decoding import Pixels
from slatewise.intake.pages import DECODING_REVISION
from slatewise.models.towers import Towers
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.weights import weights_version
from slatewise.records import fingerprint


def embedding_version(settings: Settings) -> str:
    """Vectors can be compared only if this is the same for both."""
    return "embedding-" + fingerprint(weights_version(settings.image_model), DECODING_REVISION)


class EmbeddingPredictor:
    """Each method takes one or more inputs and returns unit vectors [inputs, width]."""

    def __init__(self, towers: Towers) -> None:
        self._towers = towers

    def embed_pages(self, pages: Sequence[Pixels]) -> Floats:
        return self._towers.image(pages)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return self._towers.caption(texts)
