from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, select, text

from kg_store import (
    Concept,
    Edge,
    GraphError,
    MarkedAnswer,
    Relation,
    Store,
    StoredItem,
    StoreError,
    Student,
    schema,
)
from kg_store.database import SCHEMA_REVISION

ITEM = StoredItem("Q1", "v1", "task", "Why?", ["Because."], [], ["cause"], "open")


def marked(score, attempt="1", student_id="007", status="ok"):
    return MarkedAnswer(student_id, "Q1", attempt, "v1", status, score)


def values(store, student_id="007"):
    return sorted((each.concept_id, each.attempt, each.value) for each in store.evidence([student_id]))


@pytest.fixture(autouse=True)
def _item(store):
    store.save_items([ITEM])


def test_migrations_build_the_declared_schema(store):
    with store.database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == SCHEMA_REVISION


def test_a_store_from_a_newer_release_is_refused(store, database_url):
    with store.database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer Slatewise"):
        Store(database_url)


def test_a_retake_adds_evidence_and_a_new_mark_replaces_it(store):
    store.save_answers([marked(1.0)])
    assert values(store) == [("cause", "1", 1)]
    store.save_answers([marked(1.0, attempt="2")])
    assert values(store) == [("cause", "1", 1), ("cause", "2", 1)]
    store.save_answers([marked(0.0)])
    assert values(store) == [("cause", "1", 0), ("cause", "2", 1)]


@pytest.mark.parametrize(("status", "score"), [("blank", None), ("review", 0.5)])
def test_blank_and_review_are_no_evidence(store, status, score):
    store.save_answers([marked(1.0)])
    store.save_answers([marked(score, status=status)])
    assert store.evidence(["007"]) == []


def test_evidence_follows_the_items_concepts(store):
    store.save_items([replace(ITEM, version="v2", concept_ids=["effect"])])
    store.save_answers([marked(1.0)])
    store.save_answers([replace(marked(1.0), item_version="v2")])
    assert [each.concept_id for each in store.evidence(["007"])] == ["effect"]


def test_evidence_is_dated_when_answered_or_else_when_first_seen(store):
    answered_at = datetime(2026, 3, 1, 9, tzinfo=timezone(timedelta(hours=-5)))
    answers = [replace(marked(1.0), answered_at=answered_at), marked(1.0, attempt="2")]

    def times():
        store.save_answers(answers)
        with store.database.reading() as connection:
            return connection.scalars(select(schema.evidence.c.occurred_at).order_by("attempt")).all()

    first = times()
    assert first[0] == answered_at
    assert timedelta(0) <= datetime.now(UTC) - first[1] < timedelta(days=1, minutes=1)
    assert times() == first


@pytest.mark.parametrize("score", [None, 1.5, float("nan")])
def test_a_bad_score_stores_nothing(store, score):
    with pytest.raises(ValueError, match="from 0 to 1"):
        store.save_answers([marked(1.0), marked(score, attempt="2")])
    assert list(store.answers(["007"])) == []


def test_tenants_see_nothing_of_each_other(store, database_url):
    store.save_answers([marked(1.0)])
    store.graph.publish(lambda graph: graph.merged([Concept("cause")]))
    with Store(database_url, "other") as other:
        assert not any([other.students(["007"]), other.items(["Q1"]), other.answers_to("Q1", "v1")])
        assert not any([other.evidence(["007"]), list(other.answers(["007"])), other.graph.load().concepts])
        other.save_items([ITEM])
        other.save_answers([marked(0.0)])
    assert values(store) == [("cause", "1", 1)]


def test_a_student_who_moves_class_keeps_name_and_history(store):
    store.save_students([Student("007", "O'Name; --", ("4A",))])
    store.save_answers([marked(1.0)])
    assert store.students(["007"]) == [Student("007", "O'Name; --", ("4A",))]
    store.save_students([Student("007", "O'Name; --", ("4B", "art"))])
    assert store.students(["007"])[0].class_ids == ("4B", "art")
    assert len(store.evidence(["007"])) == 1


def test_writers_at_once_lose_nothing(store, database_url):
    def write(writer):
        with Store(database_url) as own:
            own.graph.publish(lambda graph: graph.merged([Concept(str(writer))]))
            for n in range(5):
                order = ["a", "b"] if writer % 2 else ["b", "a"]
                own.save_answers(marked(1.0, f"{writer}-{n}", student_id) for student_id in order)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert [len(values(store, each)) for each in "ab"] == [30, 30]
    assert (store.graph.load().version, len(store.graph.load().concepts)) == (6, 6)


def test_published_versions_stay_as_they_were(store):
    first = store.graph.publish(lambda graph: graph.merged([Concept("a", "Old")]))
    second = store.graph.publish(
        lambda g: g.merged([Concept("a", "New"), Concept("b")], [Edge("a", Relation.IS_A, "b")])
    )
    assert (first.version, second.version) == (1, 2)
    assert (store.graph.load(1).name_of("a"), store.graph.load(1).edges) == ("Old", ())
    assert store.graph.load().parents("a") == ["b"]
    assert store.graph.publish(lambda graph: graph.merged([Concept("a")])).version == 2
    with pytest.raises(GraphError, match="no version 3"):
        store.graph.load(3)


def test_a_publication_that_dies_midway_leaves_nothing(store):
    @event.listens_for(store.database.engine, "before_cursor_execute")
    def die(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO edges"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.graph.publish(lambda g: g.merged([Concept("a"), Concept("b")], [Edge("a", Relation.IS_A, "b")]))
    with store.database.reading() as connection:
        assert connection.execute(select(schema.concepts)).all() == []
    assert store.graph.load().version == 0
