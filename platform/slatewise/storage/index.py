"""A corpus's vector index, kept beside its Parquet files and brought up to date with them when it is opened."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice
from typing import Any

import faiss
import numpy as np

from slatewise.records import SetupError, fingerprint
from slatewise.storage import files
from slatewise.storage.embeddings import INDEX, ROWS_PER_PART, EmbeddedPage, EmbeddingFolder, Vector


class VectorIndex:
    """The vectors of one model, in float16. A search scans them all, so it misses nothing, and deleting really does.

    Identical pages share a vector. `others` counts the pages that another model embedded, which are left out.
    """

    def __init__(self, corpus: str, model: str) -> None:
        folder = EmbeddingFolder(files.join(corpus, "embeddings"))
        self.pages: dict[int, list[EmbeddedPage]] = defaultdict(list)
        for _, page in sorted(folder.pages.items()):
            if page.model == model:
                self.pages[int(fingerprint(model, page.sha256, page.page), 16) >> 1].append(page)
        self.others = len(folder.pages) - sum(map(len, self.pages.values()))
        if not self.pages:
            return
        uri = files.join(corpus, INDEX)
        _, example = next(folder.vectors([next(iter(self.pages.values()))[0].key]))
        self._index = _read(uri, len(example))
        if self._update(folder):
            with suppress(OSError, SetupError):  # Whoever may only read the corpus can still search it.
                files.write_bytes(uri, faiss.serialize_index(self._index).tobytes())

    def search(self, query: Vector, count: int) -> list[tuple[EmbeddedPage, float]]:
        scores, keys = self._index.search(query[None], min(count, len(self.pages)))
        found = zip(keys[0].tolist(), scores[0].tolist(), strict=True)
        return [(page, score) for key, score in found for page in self.pages[key]][:count]

    def vectors(self) -> Vector:
        """[len(pages), width], in the order of `pages`."""
        vectors: Vector = self._index.reconstruct_batch(np.array(list(self.pages)))
        return vectors

    def _update(self, folder: EmbeddingFolder) -> bool:
        held = set(faiss.vector_to_array(self._index.id_map).tolist())
        if stale := held - self.pages.keys():
            self._index.remove_ids(np.array(list(stale)))
        new = {copies[0].key: key for key, copies in self.pages.items() if key not in held}
        rows = folder.vectors(new)
        while chunk := list(islice(rows, ROWS_PER_PART)):
            self._index.add_with_ids(np.stack([row[1] for row in chunk]), np.array([new[row[0].key] for row in chunk]))
        return bool(stale or new)


def _read(uri: str, width: int) -> Any:
    """A new index if there is none, or it is damaged or of another width: the Parquet files are the record."""
    with suppress(FileNotFoundError, RuntimeError):
        index = faiss.deserialize_index(np.frombuffer(files.read_bytes(uri), np.uint8))
        if index.d == width:
            return index
    return faiss.index_factory(width, "IDMap2,SQfp16", faiss.METRIC_INNER_PRODUCT)
