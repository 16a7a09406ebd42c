"""SKOS concept schemes in Turtle. A concept's identifier is its IRI."""

from urllib.parse import quote

from rdflib import DCTERMS, RDF, RDFS, SKOS, Graph, Literal, Node, URIRef

from kg_store.graph import INVERSE, GraphError, Relation
from kg_store.importers.curriculum import Curriculum

# These may point into another framework, so each starts as a link.
PREREQUISITES = {DCTERMS.requires: INVERSE + "precedes", DCTERMS.isRequiredBy: "precedes"}
MATCHES = ("exactMatch", "closeMatch", "broadMatch", "narrowMatch", "relatedMatch")


def read_turtle(data: bytes, name: str, into: Curriculum) -> None:
    try:
        graph = Graph().parse(data=data.decode("utf-8-sig"), format="turtle", publicID=f"file:///{quote(name)}")
    except Exception as error:  # The parser raises many kinds.
        raise GraphError(f"{name} is not valid Turtle: {' '.join(str(error).split())[:200]}") from None
    concepts = {*graph.subjects(RDF.type, SKOS.Concept), *graph.subjects(SKOS.topConceptOf | SKOS.broader)}
    concepts |= {*graph.subjects(SKOS.inScheme)} - {*graph.subjects(RDF.type, SKOS.Collection)}
    for concept in sorted((each for each in concepts if isinstance(each, URIRef)), key=str):
        with into.reading(name):
            texts = (SKOS.prefLabel, RDFS.label), (SKOS.definition, SKOS.scopeNote), (SKOS.notation,)
            into.add_concept(concept, *(_text(graph, concept, *each) for each in texts), concept)
            for other in graph.objects(concept, SKOS.broader):
                into.add_edge(concept, Relation.PART_OF, other)
            for other in graph.objects(concept, SKOS.narrower):
                into.add_edge(other, Relation.PART_OF, concept)
            for other in graph.objects(concept, SKOS.related):
                if other not in concepts:
                    into.add_link(concept, "isRelatedTo", other, other)
                elif str(concept) < str(other) or (other, SKOS.related, concept) not in graph:
                    into.add_edge(concept, Relation.RELATED, other)
            for predicate, kind in (PREREQUISITES | {SKOS[each]: each for each in MATCHES}).items():
                for other in graph.objects(concept, predicate):
                    into.add_link(concept, kind, other, other)


def _text(graph: Graph, concept: Node, *predicates: URIRef) -> str:
    """English if there is a choice, since that is what the models read."""
    for predicate in predicates:
        if found := [each for each in graph.objects(concept, predicate) if isinstance(each, Literal)]:
            return str(min(found, key=lambda each: (not (each.language or "en").startswith("en"), str(each))))
    return ""
