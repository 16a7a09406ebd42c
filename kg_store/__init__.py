"""The concept graph, students, their marked answers, and the evidence that mastery is derived from."""

from kg_store.database import StoreError
from kg_store.graph import Concept, ConceptGraph, Edge, GraphError, Link, Relation
from kg_store.rows import Evidence, MarkedAnswer, Move, Output, Page, SchoolClass, Sheet, StoredItem, Student
from kg_store.store import Store

__all__ = [
    "Concept",
    "ConceptGraph",
    "Edge",
    "Evidence",
    "GraphError",
    "Link",
    "MarkedAnswer",
    "Move",
    "Output",
    "Page",
    "Relation",
    "SchoolClass",
    "Sheet",
    "Store",
    "StoreError",
    "StoredItem",
    "Student",
]
