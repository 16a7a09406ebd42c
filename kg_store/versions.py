"""Publishing and loading versions of a tenant's graph. A published version is never written again."""

from collections.abc import Callable
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from kg_store import schema
from kg_store.database import Database, upsert
from kg_store.graph import Concept, ConceptGraph, Edge, GraphError, Relation


class GraphVersions:
    def __init__(self, database: Database, tenant: str) -> None:
        self._database = database
        self._tenant = tenant
        self._last_loaded = ConceptGraph()

    def load(self, version: int | None = None) -> ConceptGraph:
        """That version, or the newest. Until one is published the newest is 0, the empty graph."""
        with self._database.reading() as connection:
            return self._load(connection, version)

    def publish(self, change: Callable[[ConceptGraph], ConceptGraph]) -> ConceptGraph:
        """Publish `change(newest)` as the next version, whole or not at all, unless it changes nothing."""
        with self._database.writing() as connection:
            # Publishers take turns, so that none builds on a version that another is replacing.
            tenant = select(schema.tenants).filter_by(tenant_id=self._tenant)
            connection.execute(tenant.with_for_update(key_share=True))
            old = self._load(connection, None)
            new = change(old)
            if (new.concepts, new.edges) == (old.concepts, old.edges):
                return old
            key = {"tenant_id": self._tenant, "version": old.version + 1}
            connection.execute(schema.graph_versions.insert(), {**key, "published_at": datetime.now(UTC)})
            concepts = [
                {**key, "concept_id": each.concept_id, "name": each.name, "description": each.description}
                for each in new.concepts.values()
            ]
            edges = [{**key, "source": e.source, "relation": e.relation.value, "target": e.target} for e in new.edges]
            upsert(connection, schema.concepts, concepts)
            upsert(connection, schema.edges, edges)
        return self.load(old.version + 1)

    def _load(self, connection: Connection, version: int | None) -> ConceptGraph:
        versions = schema.graph_versions.c
        newest = connection.scalar(select(func.max(versions.version)).where(versions.tenant_id == self._tenant)) or 0
        version = newest if version is None else version
        if not 0 <= version <= newest:
            raise GraphError(f"the graph has no version {version}; the newest is {newest}")
        graph = self._last_loaded
        if graph.version != version:
            key = {"tenant_id": self._tenant, "version": version}
            concepts = connection.execute(select(schema.concepts).filter_by(**key)).all()
            edges = connection.execute(select(schema.edges).filter_by(**key)).all()
            graph = self._last_loaded = ConceptGraph(
                [Concept(*row) for row in sorted((r.concept_id, r.name, r.description) for r in concepts)],
                [Edge(row.source, Relation(row.relation), row.target) for row in edges],
                version,
            )
        return graph
