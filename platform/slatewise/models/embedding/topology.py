"""A concept graph as positions and sparse matrices. Nothing here is dense in concepts by concepts."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from kg_store import ConceptGraph, Relation
from kg_store.graph import HIERARCHY
from slatewise.models.towers.runtime import Floats

Indices = NDArray[np.int64]

FAR = 3  # Stands for every distance over two edges.
PRIOR_MASTERY = 0.5
RELATIONS = list(Relation)


def concept_text(graph: ConceptGraph, concept_id: str) -> str:
    """What the text towers read of a concept."""
    concept = graph.concepts.get(concept_id)
    return ": ".join(filter(None, (graph.name_of(concept_id), concept.description if concept else "")))


def concept_texts(graph: ConceptGraph) -> list[str]:
    """In the order of `Topology.ids`."""
    return [concept_text(graph, each) for each in sorted(graph.concepts)]


class Topology:
    def __init__(self, graph: ConceptGraph) -> None:
        self.ids = sorted(graph.concepts)
        self.position = {concept_id: index for index, concept_id in enumerate(self.ids)}
        rows = [(self.position[e.source], RELATIONS.index(e.relation), self.position[e.target]) for e in graph.edges]
        self.triples = np.array(rows, dtype=np.int64).reshape(-1, 3)
        self.parents = self._edges(*HIERARCHY)
        self.earlier = self.parents + self._edges(Relation.PREREQUISITE, Relation.CAUSES).T.tocsr()
        self._itself = sparse.eye_array(len(self.ids), dtype=bool, format="csr")
        self._near = self._itself + self._edges(*RELATIONS) + self._edges(*RELATIONS).T

    @cached_property
    def below(self) -> sparse.csr_array:
        """Row c marks c and its descendants."""
        reach, size = self._itself + self.parents.T, 0
        while reach.nnz > size:
            reach, size = reach @ reach, reach.nnz
        return reach.tocsr()

    def nearest(self, marked: Sequence[str]) -> Indices:
        """For each concept, which of `marked` it is or is nearest below, or `len(marked)` if there is none."""
        known = {self.position[each]: index for index, each in enumerate(marked) if each in self.position}
        which = np.full(len(self.ids) + 1, len(marked))
        if not known:
            return which[:-1]
        which[list(known)] = list(known.values())
        *_, sources = dijkstra(
            self.parents.T, indices=sorted(known), unweighted=True, min_only=True, return_predecessors=True
        )
        nearest: Indices = which[sources.clip(min=-1)]
        return nearest

    def mastery(self, students: Sequence[Mapping[str, float]]) -> Floats:
        """[students, concepts]. A concept with no evidence takes its nearest assessed ancestor's, or the prior."""
        rows = [np.array([*each.values(), PRIOR_MASTERY])[self.nearest(list(each))] for each in students]
        return np.array(rows, dtype=np.float32).reshape(len(students), len(self.ids))

    def distances(self, concepts: Indices) -> NDArray[np.int8]:
        """[pages, regions, K] to [pages, regions, regions]: edges between the regions' nearest concepts, up to FAR."""
        pages, regions, k = concepts.shape
        rows = np.arange(pages * regions).repeat(k)
        own = sparse.csr_array((np.ones(len(rows), bool), (rows, concepts.ravel())), (pages * regions, len(self.ids)))
        own, near = (_page_by_page(each, regions) for each in (own, own @ self._near))
        distances = np.full((pages * regions, regions), FAR, dtype=np.int8)
        for distance, (left, right) in ((2, (near, near)), (1, (near, own)), (0, (own, own))):
            meeting = (left @ right.T).tocoo()
            distances[meeting.row, meeting.col % regions] = distance
        return distances.reshape(pages, regions, regions)

    def _edges(self, *relations: Relation) -> sparse.csr_array:
        chosen = self.triples[np.isin(self.triples[:, 1], [RELATIONS.index(each) for each in relations])]
        ends = chosen[:, 0].astype(np.int32), chosen[:, 2].astype(np.int32)
        return sparse.csr_array((np.ones(len(chosen), bool), ends), (len(self.ids), len(self.ids)))


def walks(steps_back: sparse.csr_array, ends: Indices, chances: Floats) -> Indices:
    """Random paths [ends, 1 + steps] that finish at `ends`, from uniform `chances` [ends, steps].

    A path that is shorter starts with -1s.
    """
    path = [ends]
    targets = np.append(steps_back.indices, -1)
    for chance in chances.T:
        here = path[0].clip(min=0)
        count = np.diff(steps_back.indptr)[here] * (path[0] >= 0)
        path.insert(0, targets[np.where(count > 0, steps_back.indptr[here] + (chance * count).astype(int), -1)])
    return np.stack(path, axis=1)


def _page_by_page(marks: sparse.csr_array, regions: int) -> sparse.csr_array:
    """Gives each page columns of its own, so that regions of different pages never meet."""
    found, width = marks.tocoo(), marks.shape[1]
    columns = found.col + found.row.astype(np.int64) // regions * width
    return sparse.csr_array((found.data, (found.row, columns)), (marks.shape[0], marks.shape[0] // regions * width))
