"""Cells that name concepts."""

import re
from collections import defaultdict

from kg_store import ConceptGraph
from kg_store.importers.curriculum import clean
from slatewise.intake.cells import Spellings, fold


def named_in(cell: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(clean, re.split(r"[;\n]", cell)))))


class ConceptNames(Spellings):
    """Finds a concept by its identifier, one that it had before, or a code or name that no other concept has."""

    def __init__(self, graph: ConceptGraph) -> None:
        super().__init__([*graph.concepts, *graph.renamed])
        self._renamed = graph.renamed
        self._by_code, self._by_name = defaultdict(list), defaultdict(list)
        for concept in graph.concepts.values():
            self._by_code[fold(concept.code)].append(concept.concept_id)
            self._by_name[fold(concept.name)].append(concept.concept_id)

    def find(self, text: str) -> str | None:
        if found := super().find(text):
            return self._renamed.get(found, found)
        named = self.sharing(text)
        return named[0] if len(named) == 1 else None

    def sharing(self, text: str) -> list[str]:
        """The concepts that have this code or, failing that, this name."""
        return (self._by_code.get(fold(text)) or self._by_name.get(fold(text), [])) if text else []
