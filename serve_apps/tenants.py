"""What a gateway keeps open for one tenant. Nothing in it is shared with another but the database's connections."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from cachetools import LRUCache, cached
from cachetools.func import ttl_cache

from kg_store import ConceptGraph, Store
from kg_store.database import Database
from serve_apps.models import Models, RemoteTowers
from serve_apps.replicas import PATIENCE, PROMOTION_LAG
from slatewise.config import Settings
from slatewise.intake.pages import Decoder
from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
from slatewise.records import Document, InputError, NotFoundError, SetupError
from slatewise.storage import files
from slatewise.storage.bundles import Shelf
from slatewise.storage.publication import MANIFEST
from slatewise.workflows.answering import Answering
from slatewise.workflows.corpus import Corpus, model_of
from slatewise.workflows.mastery import Learner
from slatewise.workflows.material import KNOWN_UPLOADS, Material
from slatewise.workflows.renewal import Renewed


class Tenant:
    def __init__(self, settings: Settings, database: Database, decoder: Decoder, models: Models) -> None:
        self.settings, self.decoder, self._models = settings, decoder, models
        self.store = Store(database, settings.tenant)
        self.learner = Learner(self.store, settings, PROMOTION_LAG)
        self.answering = Answering(self.store, self.learner, decoder, settings, partial(models.mark, settings))
        self._in_use = ttl_cache(1, PROMOTION_LAG)(self._bundle_in_use)
        self._stamp = ttl_cache(64, PROMOTION_LAG)(lambda uri: str(files.list_files(files.join(uri, MANIFEST))))
        self._material_of = cached(LRUCache(3), condition=threading.Condition())(self._new_material)
        self._material, self._corpora = Renewed[Material](PATIENCE), dict[str, Renewed[Corpus]]()
        self._is_local = database.is_sqlite and not settings.tenant_folder().startswith(files.S3)
        self._page_counts = LRUCache[str, int](KNOWN_UPLOADS)
        counted = cached(self._page_counts, lambda sha256, _: sha256, threading.Lock())
        self._pages: Callable[[str, bytes], int] = counted(lambda _, data: decoder.count_pages(data))

    def open(self, data: bytes, name: str) -> Document:
        with about(name):
            return Document(name, sha256 := hashlib.sha256(data).hexdigest(), self._pages(sha256, data), data)

    def material(self) -> Material:
        """With the embedding bundle in use."""
        with _not_the_callers_fault():
            return self._material.get(bundle := self._in_use(), lambda: self._replacement(bundle))

    def at_hand(self, data: bytes, page: int) -> tuple[Material, ConceptGraph] | None:
        """The material and its graph, if this page can be personalised with no model, decoder or network."""
        material = self._material.current(self._in_use()) if self._is_local else None
        if not material or (sha256 := hashlib.sha256(data).hexdigest()) not in self._page_counts:
            return None
        is_ready = material.can_personalise(graph := material.graph())
        return (material, graph) if is_ready and material.has_read(Document("", sha256, page, data), page) else None

    def corpus(self, name: str) -> Corpus:
        """With the model that embedded it, so that it can be searched whatever has been promoted since."""
        if not (uri := self.store.corpora().get(name)):
            raise NotFoundError(f"there is no corpus {name[:100]!r}: `slatewise corpora add` shares one")
        with _not_the_callers_fault():
            held = self._corpora.setdefault(uri, Renewed(PATIENCE))
            return held.get(self._stamp(uri), lambda: Corpus(uri, self._material_of(model_of(uri, self.settings).name)))

    def _bundle_in_use(self) -> str:
        return EmbeddingModel.name_of(Shelf(self.settings, "embedding").in_use(self.settings.embedding_bundle))

    def _replacement(self, bundle: str) -> Material:
        """As ready as the one that it replaces."""
        material: Material = self._material_of(bundle)
        if self._material.held and self._material.held.has_personalised and material.graph().concepts:
            material.personaliser()
        return material

    def _new_material(self, bundle: str) -> Material:
        settings = self.settings.model_copy(update={"embedding_bundle": bundle})
        predictor = EmbeddingPredictor(EmbeddingModel.in_use(settings), RemoteTowers(settings, self._models))
        predictor.embed_texts(["A trial"])
        return Material(predictor, self.store, self.learner, self.decoder, patience=PATIENCE)


@contextmanager
def about(name: str) -> Iterator[None]:
    """The decoder's messages start with a verb, such as `is corrupt`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name} {error}") from None


@contextmanager
def _not_the_callers_fault() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise SetupError(str(error)) from None
