"""Tables of concepts, edges and links; OpenSALT's sheets; and Common Core codes that are split over columns."""

import re
from collections.abc import Mapping, Sequence

from kg_store.graph import GraphError, Relation
from kg_store.importers import case
from kg_store.importers.curriculum import Curriculum, squeezed

Cells = Mapping[str, str]

_CODE_PARTS = ("domain_code", "cluster_code", "standard_counter", "substandard_counter")

# Each column, and the other headers that it goes by.
COLUMNS: dict[str, Sequence[str]] = {
    "concept_id": ("concept", "id"),
    "name": ("title", "label", "concept_name"),
    "description": ("summary",),
    "code": ("humanCodingScheme",),
    "uri": (),
    "parent": ("parent_id",),
    "prerequisites": ("prerequisite",),
    "source": ("source_id", "from"),
    "relation": ("relationship", "type"),
    "target": ("target_id", "to"),
    **dict.fromkeys(("link_kind", "link_target", "link_uri"), ()),
    **dict.fromkeys(("identifier", "creator", "fullStatement", "abbreviatedStatement", "smartLevel"), ()),
    **dict.fromkeys(("associationType", "originNodeIdentifier", "destinationNodeIdentifier"), ()),
    **dict.fromkeys(("originNodeUri", "destinationNodeUri", *case.ASSOCIATIONS), ()),
    **dict.fromkeys(("grade_level_code", "category_code", *_CODE_PARTS), ()),
}
# A table needs every column of one of these.
LAYOUTS = (
    ("concept_id",),
    ("source", "target"),
    ("fullStatement",),
    ("associationType", "originNodeIdentifier", "destinationNodeIdentifier"),
    ("identifier", "creator"),
    ("grade_level_code", "domain_code", "standard_counter"),
)


def read_rows(rows: Sequence[tuple[str, Cells]], into: Curriculum) -> None:
    """The rows of one file, each with its origin."""
    sheets = _OpenSalt([row for _, row in rows])
    for origin, written in rows:
        row = {column: re.sub(r"^'(?=[=+\-@])", "", cell) for column, cell in written.items()}  # As `export` wrote it.
        with into.reading(origin):
            if "fullStatement" in row:
                sheets.add_item(row, into)
            elif "associationType" in row:
                sheets.add_association(row, into)
            elif "grade_level_code" in row and not row.get("concept_id"):
                parts = row["grade_level_code"] + row.get("category_code", ""), *map(row.get, _CODE_PARTS)
                into.add_concept(".".join(filter(None, parts)), "", row.get("description"))
            elif "target" in row and "source" in row and (row["source"] or row["target"] or not row.get("concept_id")):
                into.add_edge(row["source"], row.get("relation", ""), row["target"])
            elif "concept_id" in row:
                _add_concept(row, into)


def _add_concept(row: Cells, into: Curriculum) -> None:
    if row.get("link_kind") or row.get("link_target"):
        into.add_link(row["concept_id"], row.get("link_kind"), row.get("link_target"), row.get("link_uri"))
        return
    if row.keys() == {"concept_id", "prerequisites"}:
        concept_id = into.imply_concept(row["concept_id"])
    else:
        concept_id = into.add_concept(row["concept_id"], *map(row.get, ("name", "description", "code", "uri")))
    for parent in _listed(row.get("parent", ""), ";"):
        into.add_edge(concept_id, Relation.PART_OF, parent)
    for earlier in _listed(row.get("prerequisites", ""), ";"):
        into.add_edge(earlier, Relation.PREREQUISITE, concept_id)


class _OpenSalt:
    """An item's parent is named by an association, by its own row, or by its outline number, `smartLevel`."""

    def __init__(self, rows: Sequence[Cells]) -> None:
        items = [row for row in rows if "fullStatement" in row]
        self._documents = {row["identifier"] for row in rows if {"identifier", "creator"} <= row.keys()}
        self._documents -= set(map(_item_id, items))
        self._named = {row.get("code"): _item_id(row) for row in items} | {
            _item_id(row): _item_id(row) for row in items
        }
        self._at_level: dict[str, list[str]] = {}
        for row in items:
            self._at_level.setdefault(row.get("smartLevel", ""), []).append(_item_id(row))
        placed = (row for row in rows if squeezed(row.get("associationType", "")) == "ischildof")
        self._placed = {row["originNodeIdentifier"] for row in placed}

    def add_item(self, row: Cells, into: Curriculum) -> None:
        fields = {**row, "identifier": _item_id(row), "humanCodingScheme": row.get("code")}
        concept_id = case.add_item(fields, into)
        for kind in case.ASSOCIATIONS:
            for other in _listed(row.get(kind, ""), ","):
                case.add_association(into, (concept_id, ""), kind, (self._named.get(other, other), ""))
        above = row.get("smartLevel", "").rpartition(".")[0]
        if above and not row.get("isChildOf") and concept_id not in self._placed:
            parents = self._at_level.get(above, [f"smartLevel {above}"])
            if len(parents) > 1:
                raise GraphError(f"{len(parents)} rows have its parent's smartLevel, {above}: save that column as text")
            into.add_edge(concept_id, Relation.PART_OF, parents[0])

    def add_association(self, row: Cells, into: Curriculum) -> None:
        origin, destination = ((row[f"{end}NodeIdentifier"], row.get(f"{end}NodeUri", "")) for end in case.ENDS)
        if not {origin[0], destination[0]} & self._documents:
            case.add_association(into, origin, row["associationType"], destination)


def _item_id(row: Cells) -> str:
    """An outline number alone would be the same in another framework's file."""
    numbered = f"{row.get('smartLevel', '')} {row['fullStatement'][:100]}".strip()
    return row.get("identifier") or row.get("concept_id") or row.get("code") or numbered


def _listed(cell: str, separator: str) -> list[str]:
    return [name.strip() for name in cell.replace("\n", separator).split(separator) if name.strip()]
