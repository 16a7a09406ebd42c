"""Put `slatewise serve`, with the real models, through overload, scaling, a killed replica and a long mixed load.

It prints what it measured, and fails if a write was lost, the service did not recover, or memory grew.
"""

import argparse
import io
import json
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice, takewhile
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.commands import memory_of
from benchmarks.pages import draw_page
from benchmarks.serve_speed import STUDENTS, answers, district
from benchmarks.service import Server, data_uri, load, percentiles, slatewise_serve
from kg_store import Store
from slatewise.demo.scans import printed_page

MOST_GROWTH = 0.03  # From the middle third of the soak to the last.
QUICK_MS = 500


def unique_images(start: int) -> Iterator[dict[str, str]]:
    """One page with other bytes after its end, which is as new to the server as another page."""
    draw_page(0, 60).save(buffer := io.BytesIO(), "JPEG")
    for n, student_id in zip(count(start), cycle(STUDENTS)):
        yield {"input": data_uri(buffer.getvalue() + str(n).encode()), "student_id": student_id}


def for_seconds(seconds: float, bodies: Iterable) -> Iterator:
    end = time.monotonic() + seconds
    return takewhile(lambda _: time.monotonic() < end, bodies)


def seconds_until(condition: Callable[[], bool], most: float = 240) -> float:
    started = time.monotonic()
    while not condition():
        assert time.monotonic() - started < most, "gave up waiting"
        time.sleep(0.5)
    return round(time.monotonic() - started, 1)


def overload(server: Server, key: str) -> dict:
    url, images = f"{server.url}/v1/embeddings", unique_images(0)
    load(url, key, islice(images, 16))
    capacity = len(load(url, key, for_seconds(6, images))) / 6
    replies = load(url, key, list(islice(images, int(5 * capacity * 8))), rate=5 * capacity)
    found = {
        status: {"count": len(some), **percentiles(some)}
        for status in {each.status for each in replies}
        for some in [[each for each in replies if each.status == status]]
    }
    assert found.keys() == {200, 429}, found
    assert found[429]["p99_ms"] < QUICK_MS, found
    return {"capacity": round(capacity, 1), "by_status": found}


def scaling(server: Server, key: str) -> dict:
    seconds_until(lambda: len(server.replicas("embedding")) == 1)
    stop = threading.Event()
    bodies = takewhile(lambda _: not stop.is_set(), unique_images(10**6))
    with ThreadPoolExecutor() as pool:
        replies = pool.submit(load, f"{server.url}/v1/embeddings", key, bodies, 32)
        try:
            up = seconds_until(lambda: len(server.replicas("embedding")) == 2)
            time.sleep(30)
            others = [len(server.replicas(each)) for each in ("feedback", "diagnosis", "reader")]
        finally:
            stop.set()
    statuses = Counter(each.status for each in replies.result())
    down = seconds_until(lambda: len(server.replicas("embedding")) == 1)
    assert statuses.keys() == {200}, statuses
    assert others == [1, 1, 1]
    return {"up_after_seconds": up, "down_after_seconds": down, "statuses": statuses}


def killing(server: Server, key: str, store: Store, deployment: str) -> dict:
    attempts = (each | {"attempt": f"{deployment}-{n}"} for n, each in enumerate(answers("open", len(deployment))))
    sent: list[dict] = []
    threading.Timer(5, server.replicas(deployment)[0].kill).start()
    replies = load(f"{server.url}/v1/feedback", key, (sent.append(each) or each for each in for_seconds(60, attempts)))
    marks = [json.loads(each.body) for each in replies if each.status == 200]
    stored = store.answers_by_key((each["student_id"], each["item_id"], each["attempt"]) for each in sent)
    evidence = {(each.student_id, each.item_id, each.attempt): each.value for each in store.evidence(STUDENTS)}
    for mark in marks:
        attempt = mark["student_id"], mark["item_id"], mark["attempt"]
        assert stored[attempt].score == mark["score"]
        assert evidence.get(attempt) == (mark["score"] if mark["status"] == "ok" else None)
    assert all(each.status == 200 for each in replies[-16:]), "it did not recover"
    return {
        "statuses": Counter(e.status for e in replies),
        "longest_seconds": round(max(e.seconds for e in replies), 1),
    }


def soak(server: Server, key: str, minutes: float) -> dict:
    random = Random(0)
    loads = [
        ("embeddings", unique_images(2 * 10**6), 2),
        ("feedback", answers("open", 5), 1),
        ("diagnosis", answers("picture", 6), 1),
        ("feedback", (e | {"image": data_uri(printed_page(e["answer"], random))} for e in answers("open", 7)), 1),
        ("search", ({"query": each["answer"]} for each in answers("open", 8)), 1),
        ("recommendations", ({"student_id": each} for each in cycle(STUDENTS)), 1),
    ]
    with ThreadPoolExecutor(len(loads)) as pool:
        running = [
            pool.submit(load, f"{server.url}/v1/{path}", key, for_seconds(60 * minutes, bodies), clients)
            for path, bodies, clients in loads
        ]
        gigabytes = []
        while not any(each.done() for each in running):
            gigabytes.append(memory_of(server.process) / 1e9)
            time.sleep(10)
    statuses = Counter(reply.status for each in running for reply in each.result())
    thirds = [round(float(each.mean()), 2) for each in np.array_split(np.array(gigabytes), 3)]
    found = {"statuses": statuses, "gigabytes_by_third": thirds, "by_minute": np.round(gigabytes[::6], 2).tolist()}
    assert statuses.keys() == {200}, found
    assert thirds[2] < thirds[1] * (1 + MOST_GROWTH), found
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as name:
        variables, key = district(folder := Path(name))
        with (
            slatewise_serve(variables | {"SLATEWISE_SCALE_DOWN_SECONDS": "20"}, folder / "log") as server,
            Store(variables["SLATEWISE_DATABASE_URL"]) as store,
        ):
            print("overload", json.dumps(overload(server, key)), flush=True)
            print("scaling", json.dumps(scaling(server, key)), flush=True)
            for deployment in ("feedback", "gateway"):
                print("killed", deployment, json.dumps(killing(server, key, store, deployment)), flush=True)
            if minutes:
                print("soak", json.dumps(soak(server, key, minutes)), flush=True)


if __name__ == "__main__":
    main()
