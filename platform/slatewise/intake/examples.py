"""A folder of training data for the embedding model: images, their texts and their concepts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kg_store import ConceptGraph
from slatewise.intake.concepts import ConceptNames, named_in
from slatewise.intake.folder import Folder
from slatewise.intake.items import MAX_CONCEPTS, attached
from slatewise.intake.splits import VALIDATION_EVERY, parse_rows, parse_split
from slatewise.intake.tables import Columns, Row
from slatewise.records import Document, Example, InputError, Split, fingerprint

MAX_TEXTS = 10
MAX_CHARACTERS = 100_000
MAX_VALIDATION = 2000
FEWEST = 2

_TEXTS = ["text", *(f"text_{n}" for n in range(2, MAX_TEXTS + 1))]

COLUMNS = Columns(
    known={
        **dict.fromkeys(_TEXTS, ()),
        "image": ("picture",),
        "text": ("text_1", "caption"),
        "concepts": ("concept",),
        "split": (),
    },
    layouts=[("image", "text", "concepts")],
)


@dataclass(frozen=True)
class Examples:
    """Every concept of every example is an identifier in `graph`."""

    uri: str
    rows: Sequence[Example]
    graph: ConceptGraph

    def split(self, name: Split) -> list[Example]:
        """Raises InputError if it has too few to work with."""
        found = [each for each in self.rows if each.split == name]
        if len(found) < FEWEST:
            raise InputError(
                f"the {name} split of {self.uri} has {len(found)} examples, and needs {FEWEST} or more: "
                f"add rows, or write '{name}' in the split column"
            )
        return found

    def fingerprint(self, name: Split) -> str:
        return fingerprint([(each.image.sha256, each.texts, each.concepts) for each in self.split(name)])


def read_examples(folder: Folder, graph: ConceptGraph) -> Examples:
    """Raises one InputError that names every row which cannot be used."""
    rows = folder.required_table("examples", COLUMNS)
    if not rows:
        raise InputError(f"the examples table in {folder.uri} has no rows")
    images, names = folder.open_images(rows, decode=True), ConceptNames(graph)
    examples = parse_rows(rows, lambda row: _example(row, images, names), folder.uri)
    # In an order of their own, so that sorting the table changes nothing.
    examples.sort(key=lambda each: (fingerprint(each.texts[0]), each.image.sha256, each.texts, each.concepts))
    return Examples(folder.uri, _with_validation(examples), graph)


def image_and_texts(row: Row, images: Mapping[str, Document | InputError]) -> tuple[Document, tuple[str, ...]]:
    image = attached(row["image"], images)
    texts = tuple(dict.fromkeys(row[column] for column in _TEXTS if row[column]))
    if not (image and texts):
        raise InputError(f"{'text' if image else 'image'} is empty")
    if image.pages > 1:
        raise InputError(f"{row['image'][:200]} has {image.pages} pages, and an example is one")
    if max(map(len, texts)) > MAX_CHARACTERS:
        raise InputError(f"has a text of over {MAX_CHARACTERS:,} characters")
    return image, texts


def _example(row: Row, images: Mapping[str, Document | InputError], names: ConceptNames) -> Example:
    image, texts = image_and_texts(row, images)
    if not 0 < len(written := named_in(row["concepts"])) <= MAX_CONCEPTS:
        raise InputError(f"has over {MAX_CONCEPTS} concepts" if written else "concepts is empty")
    concepts = {name: names.find(name) for name in written}
    if unknown := [repr(name[:100]) for name, found in concepts.items() if found is None]:
        raise InputError(f"the graph has no concept {' or '.join(unknown)}")
    return Example(image, texts, tuple(dict.fromkeys(filter(None, concepts.values()))), parse_split(row["split"]))


def _with_validation(examples: list[Example]) -> list[Example]:
    """If no row says that it is for validation, the hash of its text decides, so it stays there as the data grows."""
    if any(each.split == "validation" for each in examples):
        return examples
    texts = dict.fromkeys(each.texts[0] for each in examples if each.split == "train")
    held = set([text for text in texts if int(fingerprint(text), 16) % VALIDATION_EVERY == 0][:MAX_VALIDATION])
    return [replace(e, split="validation") if e.split == "train" and e.texts[0] in held else e for e in examples]
