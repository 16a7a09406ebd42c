"""A concept and its neighbours as an SVG picture, coloured by mastery."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from kg_store import ConceptGraph, Relation
from kg_store.graph import HIERARCHY
from slatewise.reports.heatmap import BANDS, Cell, natural
from slatewise.reports.rendering import render

WIDTH, BOX_WIDTH, BOX_HEIGHT, STEP, HEADING = 960, 250, 58, 66, 30
MOST_IN_GROUP = 12
LEFT, RIGHT = ("Part of", "Prerequisites", "Caused by"), ("Parts", "Leads to", "Causes", "Related")


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    lines: list[str]
    name: str
    cell: Cell | None
    group: str = ""


def draw_neighbourhood(graph: ConceptGraph, concept_id: str, cells: Mapping[str, Cell]) -> str:
    """What comes above or before it is on the left, and the rest on the right."""
    groups: dict[str, list[str]] = defaultdict(list)
    for edge in graph.neighbours(concept_id):
        is_source = edge.source == concept_id
        groups[_group(edge.relation, is_source)].append(edge.target if is_source else edge.source)

    def box(x: int, y: int, shown: str, group: str = "") -> Box:
        lines = textwrap.wrap(graph.label_of(shown), 32, max_lines=2, placeholder="…")
        return Box(x, y, lines, graph.name_of(shown), cells.get(shown), group)

    boxes, headings, bottom = [], [], 120
    for x, names in ((16, LEFT), (WIDTH - BOX_WIDTH - 16, RIGHT)):
        y = 8
        for name in filter(groups.__contains__, names):
            members = sorted(set(groups[name]), key=lambda each: natural(graph.label_of(each)))
            more = f" ({MOST_IN_GROUP} of {len(members):,})" if len(members) > MOST_IN_GROUP else ""
            headings.append((x, y + HEADING - 9, name + more))
            boxes += [box(x, y + HEADING + STEP * n, each, name) for n, each in enumerate(members[:MOST_IN_GROUP])]
            y = boxes[-1].y + STEP
        bottom = max(bottom, y)
    centre = box((WIDTH - BOX_WIDTH) // 2, (bottom - BOX_HEIGHT + HEADING) // 2, concept_id)
    sizes = {"width": WIDTH, "height": bottom + 44, "box_width": BOX_WIDTH, "box_height": BOX_HEIGHT}
    return render("neighbourhood.svg", boxes=boxes, centre=centre, headings=headings, bands=BANDS, **sizes)


def _group(relation: Relation, is_source: bool) -> str:
    if relation in HIERARCHY:
        return "Part of" if is_source else "Parts"
    if relation == Relation.PREREQUISITE:
        return "Leads to" if is_source else "Prerequisites"
    return ("Causes" if is_source else "Caused by") if relation == Relation.CAUSES else "Related"
