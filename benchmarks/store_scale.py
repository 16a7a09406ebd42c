"""Reading one student's mastery and adding one answer, in a large store and in one of a hundredth of its size.

Give two empty databases, or none for SQLite. Each student has 100 answers, to items that are each about one concept.
"""

import argparse
import random
import tempfile
import time
from datetime import UTC, datetime
from statistics import median

from sqlalchemy import text

from kg_store import Concept, Edge, Relation, StoredItem, Student
from slatewise import Slatewise

ANSWERS, CONCEPTS_EACH, REPEATS = 100, 20, 300

# Written in SQL, since ten million answers through the product would take half an hour.
FILL = f"""
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < {ANSWERS - 1})
    INSERT INTO answers (
        tenant_id, student_id, item_id, attempt, item_version, typed, transcript_doubt, reader_version, status,
        feedback, review_reason, marked_by, model_version, score, findings, graph_version, first_seen_at
    )
    SELECT tenant_id, student_id, CAST((CAST(student_id AS INTEGER) + n % {CONCEPTS_EACH}) % :size AS TEXT),
        CAST(n AS TEXT), '1', '', '', '', 'ok', '', '', 'teacher', '', n % 3 / 2.0, '[]', 1, '{{now}}'
    FROM students CROSS JOIN numbers
"""
DERIVE = """
    INSERT INTO evidence SELECT tenant_id, student_id, item_id, attempt, item_id, score, first_seen_at FROM answers
"""


def fill(slatewise: Slatewise, size: int) -> None:
    ids, store = list(map(str, range(size))), slatewise.store
    edges = [Edge(ids[n - back], Relation.PREREQUISITE, ids[n]) for n in range(2, size) for back in (1, 2)]
    store.graph.publish(lambda graph: graph.merged(map(Concept, ids), edges))
    store.save_students(map(Student, ids))
    store.save_items(StoredItem(each, "1", "", "?", ["!"], [], [each], "open") for each in ids)
    with store.database.writing() as connection:
        connection.execute(text(FILL.format(now=f"{datetime.now(UTC):%Y-%m-%d} 00\\:00\\:00.000000")), {"size": size})
        connection.execute(text(DERIVE))
        connection.execute(text("ANALYZE"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", metavar="URL")
    parser.add_argument("--size", type=int, default=100_000, help="concepts, items and students in the large store")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sizes = arguments.size // 100, arguments.size
        urls = dict(zip(sizes, arguments.databases or [f"sqlite:///{folder}/{n}.db" for n in sizes], strict=True))
        for size, url in urls.items():
            with Slatewise(database_url=url) as slatewise:
                fill(slatewise, size)
        opened = {size: Slatewise(database_url=url) for size, url in urls.items()}  # Afresh, with no graph in memory.
        work = {
            "read": lambda slatewise, n: slatewise.mastery(n),
            "add": lambda slatewise, n: slatewise.record(n, n, 1, attempt=f"new {time.time()}"),
        }
        for name, do in work.items():
            times: dict[int, list[float]] = {size: [] for size in sizes}
            for _ in range(REPEATS):
                for size, slatewise in opened.items():
                    chosen, started = str(random.randrange(size)), time.perf_counter()
                    do(slatewise, chosen)
                    times[size].append(time.perf_counter() - started)
            small, large = (median(times[size]) * 1000 for size in sizes)
            print(f"{name}: {small:.2f} ms in the small store, {large:.2f} ms in the large, {large / small:.2f}x")


if __name__ == "__main__":
    main()
