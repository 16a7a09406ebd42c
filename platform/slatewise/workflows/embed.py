"""`slatewise embed`: make an output folder hold one vector for each page below a source folder."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from kg_store import Output, Store
from slatewise.config import Settings
from slatewise.hardware import Hardware
from slatewise.intake.decoding import Pixels
from slatewise.intake.pages import Decoder, may_be_pages, with_decoders
from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
from slatewise.models.towers import Towers
from slatewise.models.towers.weights import weights_folder
from slatewise.records import Document, InputError, Rejection
from slatewise.storage import files
from slatewise.storage.embeddings import INDEX, EmbeddedPage, EmbeddingFolder, Vector
from slatewise.storage.ledger import Ledger
from slatewise.storage.publication import Publication
from slatewise.workflows.running import Job, Runner, run_here
from slatewise.workflows.summary import Progress, Summary, no_progress

PAGES_PER_BATCH = (8, 64)  # Least and most: small enough to share out a small job, large enough to fill a GPU.

Content = tuple[str, int]  # A file's hash and a page number: pages with the same are embedded once.
Pages = list[tuple[Document, int]]


@dataclass
class EmbedSummary(Summary):
    """Counts are of pages. A file that cannot be opened counts as one."""

    files: int = 0
    ignored_files: int = 0
    removed: int = 0
    model_version: str = ""


class DecodePages:
    def __init__(self, settings: Settings, threads: int) -> None:
        self._decoder = Decoder(settings)
        self._view = EmbeddingModel.in_use(settings).view

    def __call__(self, pages: Pages) -> dict[Content, Pixels | InputError]:
        decoded: dict[Content, Pixels | InputError] = {}
        for document, page in pages:
            try:
                decoded[document.sha256, page] = self._decoder.page(document, page, self._view)
            except InputError as error:
                decoded[document.sha256, page] = error
        return decoded


class EmbedPages:
    def __init__(self, settings: Settings, hardware: Hardware) -> None:
        self._predictor = EmbeddingPredictor(EmbeddingModel.in_use(settings), Towers(settings, hardware))

    def __call__(self, decoded: dict[Content, Pixels | InputError]) -> dict[Content, Vector | InputError]:
        pages = {key: each for key, each in decoded.items() if not isinstance(each, InputError)}
        errors = {key: each for key, each in decoded.items() if isinstance(each, InputError)}
        vectors = list(self._predictor.embed_pages(list(pages.values()))) if pages else []
        return {**errors, **dict(zip(pages, vectors, strict=True))}


EMBED = Job(DecodePages, EmbedPages, gigabytes=1.5)


def embed_corpus(
    source: files.Location,
    out: files.Location,
    settings: Settings,
    *,
    keep_missing: bool = False,
    runner: Runner = run_here,
    progress: Progress = no_progress,
) -> EmbedSummary:
    """Pages whose file has left the source leave the output too, unless `keep_missing`."""
    source, out = files.to_uri(source), files.to_uri(out)
    listed = files.list_files(source)
    found = [file for file in listed if may_be_pages(file.name)]
    if not found:
        raise InputError(f"{source} does not exist, or holds no images or PDFs")
    summary = EmbedSummary(files=len(found), ignored_files=len(listed) - len(found))
    with files.sole_writer(out):
        publication = Publication(out, "embed")
        publication.claim(source=source)
        with Store(settings.store_url, settings.tenant) as store:
            store.outputs.save([Output(out, "embed", {"inputs": [source]}, datetime.now(UTC))])
        run = _Run(EmbeddingFolder(files.join(out, "embeddings")), settings, summary, progress)
        names = {file.name for file in found}
        held = {path for path, _ in run.folder.pages}
        contents = {(page.sha256, page.page) for page in run.folder.pages.values()}
        if publication.previous.get("source", source) != source and not keep_missing and held - names:
            raise InputError(
                f"{out} holds pages from {publication.previous['source']} that {source} lacks: "
                "choose another --out, or pass --keep-missing to add to them"
            )
        with summary.timing("survey"):
            run.survey(found)
        with summary.timing("embed"):
            run.embed(runner)
        with summary.timing("publish"):
            summary.removed = run.folder.remove(
                lambda page: not run.is_current(page) and (page.path in names or not keep_missing)
            )
            if not contents <= {(page.sha256, page.page) for page in run.folder.pages.values()}:
                files.delete(files.join(out, INDEX))  # So that no vector outlives its page.
            for name in run.folder.part_names:
                publication.keep(f"embeddings/{name}")
        rejections = [each for _, each in sorted(run.rejections.items()) if not run.gone.is_named_in(each.source)]
        summary.skipped += len(run.rejections) - len(rejections)
        summary.publish(publication, rejections, source=source, model=summary.model_version)
    return summary


class _Run:
    def __init__(self, folder: EmbeddingFolder, settings: Settings, summary: EmbedSummary, progress: Progress) -> None:
        model = EmbeddingModel.in_use(settings)
        self.folder, self._settings, self._summary, self._progress = folder, model.pinned(settings), summary, progress
        self._tower = model.towers.image
        self._model = summary.model_version = model.version
        self.gone = Ledger(settings).gone()
        self.rejections: dict[tuple[str, int], Rejection] = {}
        self._documents: dict[str, Document] = {}
        self._missing: dict[Content, list[EmbeddedPage]] = defaultdict(list)

    def survey(self, found: Sequence[files.File]) -> None:
        """Find the pages that the output lacks. A file is opened only if it has been written since."""
        last_seen = {(page.path, page.stamp): page for page in self.folder.pages.values()}

        def identify(decoder: Decoder, file: files.File) -> Document:
            page = last_seen.get((file.name, file.stamp))
            return Document(file.uri, page.sha256, page.pages) if page else decoder.open(file)

        documents = with_decoders(identify, found, self._settings)
        for done, (file, document) in enumerate(zip(found, documents, strict=True), 1):
            self._progress("Opening files", done, len(found))
            if isinstance(document, InputError):
                self._summary.inputs += 1
                self.rejections[file.name, 0] = Rejection(file.name, str(document))
            else:
                self._summary.inputs += document.pages
                self._expect(file, document)
        self._reuse_vectors()

    def embed(self, runner: Runner) -> None:
        pages = [(self._documents[copies[0].path], page) for (_, page), copies in self._missing.items()]
        if not pages:
            return
        self._progress("Loading the model", 0, None)
        weights_folder(self._tower)  # Fetches the weights once, before any worker wants them.
        size = min(max(len(pages) // 256, PAGES_PER_BATCH[0]), PAGES_PER_BATCH[1])
        batches = [pages[start : start + size] for start in range(0, len(pages), size)]
        try:
            with closing(runner(EMBED, batches, self._settings)) as results:
                for done in results:
                    self._summary.device = done.device
                    for content, vector in done.result.items():
                        self._record(self._missing.pop(content, []), vector)
                    self._progress("Embedding pages", len(pages) - len(self._missing), len(pages))
        finally:
            self.folder.flush()

    def is_current(self, page: EmbeddedPage) -> bool:
        document = None if self.gone.has_page(page.sha256, page.page) else self._documents.get(page.path)
        return document is not None and (document.sha256, self._model) == (page.sha256, page.model)

    def _expect(self, file: files.File, document: Document) -> None:
        self._documents[file.name] = document
        for number in range(1, document.pages + 1):
            page = EmbeddedPage(file.name, number, document.pages, document.sha256, file.stamp, self._model)
            if self.folder.pages.get(page.key) == page or self.gone.has_page(page.sha256, number):
                self._summary.skipped += 1
            else:
                self._missing[page.sha256, number].append(page)

    def _reuse_vectors(self) -> None:
        """A file that was only renamed, copied or touched keeps its vectors."""
        held = (page for page in self.folder.pages.values() if page.model == self._model)
        donors = {(page.sha256, page.page): page.key for page in held if (page.sha256, page.page) in self._missing}
        for donor, vector in self.folder.vectors(donors.values()):
            copies = self._missing.pop((donor.sha256, donor.page), [])
            self.folder.add((page, vector) for page in copies)
            self._summary.skipped += len(copies)

    def _record(self, copies: Sequence[EmbeddedPage], vector: Vector | InputError) -> None:
        if isinstance(vector, InputError):
            for page in copies:
                source = f"{page.path} page {page.page}" if page.pages > 1 else page.path
                self.rejections[page.key] = Rejection(source, str(vector))
        else:
            self.folder.add((page, vector) for page in copies)
            self._summary.processed += len(copies)
