"""The concept graph, students, their marked answers, and the mastery derived from those."""

from kg_store.database import StoreError
from kg_store.graph import Concept, ConceptGraph, Edge, GraphError, Relation
from kg_store.rows import MarkedAnswer, Mastery, StoredItem, Student
from kg_store.store import Store

__all__ = [
    "Concept",
    "ConceptGraph",
    "Edge",
    "GraphError",
    "MarkedAnswer",
    "Mastery",
    "Relation",
    "Store",
    "StoreError",
    "StoredItem",
    "Student",
]
