"""Which concepts a student should work on next, and why."""

from collections import defaultdict
from collections.abc import Mapping

from kg_store import ConceptGraph
from slatewise.records import Mastery, Recommendation

WEAK_BELOW, SECURE_FROM = 0.55, 0.7
NAMED = 2


def next_concepts(mastery: Mapping[str, Mastery], graph: ConceptGraph, count: int) -> list[Recommendation]:
    """Gaps that no other gap stands before: the surest first, then those that hold most back. Then new concepts."""
    gaps = {key: each for key, each in mastery.items() if each.p_mastery < WEAK_BELOW and _is_taught(each, graph)}
    holds_back, ready = defaultdict(list), []
    for concept_id in gaps:
        blocking = [each for each in _nearest_assessed(concept_id, mastery, graph) if each in gaps]
        ready += [] if blocking else [concept_id]
        for each in blocking:
            holds_back[each].append(concept_id)
    ready.sort(key=lambda key: (not gaps[key].enough_evidence, -len(holds_back[key]), gaps[key].p_mastery, key))
    found = [_gap(gaps[key], holds_back[key], mastery, graph) for key in ready[:count]]

    secure = {k for k, e in mastery.items() if e.p_mastery >= SECURE_FROM and e.enough_evidence and k in graph.concepts}
    for concept_id in sorted({later for each in secure for later in graph.dependents(each, 1)} - mastery.keys()):
        if len(found) < count and secure.issuperset(earlier := graph.prerequisites(concept_id, 1)):
            reason = f"Not assessed yet, and what it builds on is secure: {_names(earlier, graph)}."
            found.append(Recommendation(concept_id, graph.name_of(concept_id), "start", reason))
    return found


def _is_taught(mastery: Mastery, graph: ConceptGraph) -> bool:
    """False for a concept that has left the graph. An item that stands for itself was never in it."""
    return (
        not graph.concepts or mastery.concept_id in graph.concepts or mastery.concept_id == mastery.evidence[0].item_id
    )


def _prerequisites(concept_id: str, graph: ConceptGraph) -> list[str]:
    return graph.prerequisites(concept_id, 1) if concept_id in graph.concepts else []


def _nearest_assessed(concept_id: str, mastery: Mapping[str, Mastery], graph: ConceptGraph) -> list[str]:
    """Its prerequisites that have evidence, looking past those that have none."""
    seen, waiting = set[str](), [concept_id]
    while waiting:
        new = set(_prerequisites(waiting.pop(), graph)) - seen
        seen |= new
        waiting += new - mastery.keys()
    return sorted(seen & mastery.keys())


def _gap(gap: Mastery, holds_back: list[str], mastery: Mapping[str, Mastery], graph: ConceptGraph) -> Recommendation:
    answers = f"{gap.evidence_count} answer{'s' * (gap.evidence_count > 1)}"
    sentences = [f"Mastery is {gap.p_mastery:.0%}, from {answers}."]
    sentences += [] if gap.enough_evidence else ["That is too little recent evidence to be sure."]
    sentences += [f"It comes before other gaps: {_names(holds_back, graph)}."] if holds_back else []
    earlier = _prerequisites(gap.concept_id, graph)
    if met := [each for each in earlier if each in mastery]:
        sentences.append(f"Prerequisites met: {_names(met, graph)}.")
    if unknown := [each for each in earlier if each not in mastery]:
        sentences.append(f"Prerequisites not assessed: {_names(unknown, graph)}.")
    name, reason = graph.name_of(gap.concept_id), " ".join(sentences)
    return Recommendation(gap.concept_id, name, "practise" if gap.enough_evidence else "check", reason)


def _names(concept_ids: list[str], graph: ConceptGraph) -> str:
    more = f" and {len(concept_ids) - NAMED} more" if len(concept_ids) > NAMED else ""
    return "; ".join(graph.label_of(each).rstrip(".") for each in concept_ids[:NAMED]) + more
