"""The concept graph, students, their marked answers, and the evidence that mastery is derived from."""

from kg_store.database import StoreError
from kg_store.graph import Concept, ConceptGraph, Edge, GraphError, Link, Relation
from kg_store.rows import Evidence, MarkedAnswer, SchoolClass, StoredItem, Student
from kg_store.store import Store

__all__ = [
    "Concept",
    "ConceptGraph",
    "Edge",
    "Evidence",
    "GraphError",
    "Link",
    "MarkedAnswer",
    "Relation",
    "SchoolClass",
    "Store",
    "StoreError",
    "StoredItem",
    "Student",
]
