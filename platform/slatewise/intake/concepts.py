"""Cells that name concepts."""

import re
from collections import defaultdict

from kg_store import ConceptGraph
from kg_store.graph import FORMER_NAME
from kg_store.importers.curriculum import clean
from slatewise.intake.cells import Spellings, fold


def named_in(cell: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(clean, re.split(r"[;\n]", cell)))))


class ConceptNames(Spellings):
    """Finds a concept by its identifier, one that it had before, or a code or name that no other concept has."""

    def __init__(self, graph: ConceptGraph) -> None:
        self._renamed = {old: now for old, now in graph.renamed.items() if now in graph.concepts}
        super().__init__([*graph.concepts, *self._renamed])
        self._by_code, self._by_name, self._by_former_name = (defaultdict[str, list[str]](list) for _ in range(3))
        for concept in graph.concepts.values():
            self._by_code[fold(concept.code)].append(concept.concept_id)
            self._by_name[fold(concept.name)].append(concept.concept_id)
        for link in graph.links:
            if link.kind == FORMER_NAME:
                self._by_former_name[fold(link.target)].append(link.concept_id)

    def find(self, text: str) -> str | None:
        if found := super().find(text):
            return self._renamed.get(found, found)
        named = self.sharing(text)
        return named[0] if len(named) == 1 else None

    def sharing(self, text: str) -> list[str]:
        """The concepts that have this code or, failing that, this name, or that once had either."""
        found = (each.get(fold(text)) for each in (self._by_code, self._by_name, self._by_former_name))
        return next(filter(None, found), []) if text else []
