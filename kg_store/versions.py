"""Publishing and loading versions of a tenant's graph. A published version is never written again."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, func, select

from kg_store import schema
from kg_store.database import Database, sorted_chunks, upsert
from kg_store.graph import FORMERLY, Concept, ConceptGraph, Edge, GraphError, Link, Relation


class GraphVersions:
    def __init__(self, database: Database, tenant: str) -> None:
        self._database = database
        self._tenant = tenant
        self._last_loaded = ConceptGraph()
        self._newest_query = select(func.max(schema.graph_versions.c.version)).filter_by(tenant_id=tenant)

    def newest(self) -> int:
        with self._database.reading() as connection:
            return self._newest(connection)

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
            if new.is_same_as(old):
                return old
            key = {"tenant_id": self._tenant, "version": old.version + 1}
            connection.execute(schema.graph_versions.insert(), {**key, "published_at": datetime.now(UTC)})
            concepts = [
                {
                    **key,
                    "concept_id": each.concept_id,
                    "name": each.name,
                    "description": each.description,
                    "code": each.code,
                    "uri": each.uri,
                }
                for each in new.concepts.values()
            ]
            edges = [{**key, "source": e.source, "relation": e.relation.value, "target": e.target} for e in new.edges]
            upsert(connection, schema.concepts, concepts)
            upsert(connection, schema.edges, edges)
            links = [
                {**key, "concept_id": e.concept_id, "position": at, "kind": e.kind, "target": e.target, "uri": e.uri}
                for at, e in enumerate(new.links)
            ]
            upsert(connection, schema.links, links)
        return self.load(old.version + 1)

    def around(self, concept_ids: Iterable[str]) -> ConceptGraph:
        """These concepts of the newest version, by present or former identifier, and the prerequisites among them.

        Its cost does not grow with the graph.
        """
        with self._database.reading() as connection:
            key = {"tenant_id": self._tenant, "version": (version := self._newest(connection))}
            renames = connection.execute(select(schema.links).filter_by(**key, kind=FORMERLY))
            renamed = {row.target: row.concept_id for row in renames}
            concepts: dict[str, Concept] = {}
            edges: list[Row[Any]] = []
            for chunk in sorted_chunks(renamed.get(each, each) for each in concept_ids):
                query = select(schema.concepts).filter_by(**key).where(schema.concepts.c.concept_id.in_(chunk))
                concepts.update({row.concept_id: Concept(*row[2:]) for row in connection.execute(query)})
                query = select(schema.edges).filter_by(**key).where(schema.edges.c.source.in_(chunk))
                edges += connection.execute(query.filter_by(relation=Relation.PREREQUISITE.value)).all()
        return ConceptGraph(
            concepts.values(),
            (Edge(row.source, Relation.PREREQUISITE, row.target) for row in edges if row.target in concepts),
            (Link(now, FORMERLY, old) for old, now in renamed.items()),
            version,
        )

    def _newest(self, connection: Connection) -> int:
        return connection.scalar(self._newest_query) or 0

    def _load(self, connection: Connection, version: int | None) -> ConceptGraph:
        newest = self._newest(connection)
        version = newest if version is None else version
        if not 0 <= version <= newest:
            raise GraphError(f"the graph has no version {version}; the newest is {newest}")
        graph = self._last_loaded
        if graph.version != version:
            key = {"tenant_id": self._tenant, "version": version}
            concepts = connection.execute(select(schema.concepts).filter_by(**key)).all()
            edges = connection.execute(select(schema.edges).filter_by(**key)).all()
            links = connection.execute(select(schema.links).filter_by(**key)).all()
            graph = self._last_loaded = ConceptGraph(
                [
                    Concept(*row)
                    for row in sorted((r.concept_id, r.name, r.description, r.code, r.uri) for r in concepts)
                ],
                [Edge(row.source, Relation(row.relation), row.target) for row in edges],
                [Link(row.concept_id, row.kind, row.target, row.uri) for row in links],
                version,
            )
        return graph
