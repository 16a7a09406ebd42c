import io
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from PIL import Image

from benchmarks.service import data_uri
from kg_store import Student
from tests.support.files import CONCEPTS, picture, write_csv, write_pictures
from tests.support.servers import wait_until

pytestmark = pytest.mark.integration

ITEM = {"item_id": "Q1", "question": "What happens to ice?", "reference_answer": "It melts.", "concepts": ["red"]}
IMAGE = data_uri(picture(0))


def refusal(response):
    error = response.json()["error"]
    assert error.keys() == {"type", "code", "message", "param"}
    assert error["code"] == response.status_code
    return response.status_code, error["message"]


def about(client, student_id):
    """Every route that names a student and only reads."""
    return [
        client.get("mastery", params={"student_id": student_id}),
        client.post("recommendations", json={"student_id": student_id}),
        client.post("embeddings", json={"input": IMAGE, "student_id": student_id}),
        client.post("embeddings", json={"input": "a text", "student_id": student_id}),
        client.post("search", json={"query": "a", "student_id": student_id}),
    ]


def test_bad_input_fails_alone(tenant, tmp_path):
    tenant.python.import_graph(write_csv(tmp_path / "concepts.csv", CONCEPTS))
    picture(3, (900, 900)).save(whole := io.BytesIO(), "JPEG")
    truncated, huge = data_uri(whole.getvalue()[:3000]), data_uri(Image.new("1", (9000, 9000)), "PNG")
    cases = [
        (200, "embeddings", {"input": data_uri(picture(4).convert("L"))}),
        (200, "embeddings", {"input": data_uri(Image.new("RGB", (1, 1)), "PNG"), "mastery": {"red": 0}}),
        (200, "feedback", {"image": data_uri(Image.new("L", (1, 1)), "PNG"), **ITEM}),
        (200, "diagnosis", {"answer": "a\0b", "picture": data_uri(Image.new("L", (1, 1)), "PNG"), **ITEM}),
        (422, "embeddings", {"input": [IMAGE, truncated]}),
        (422, "feedback", {"image": truncated, **ITEM}),
        (422, "diagnosis", {"answer": "a", "picture": truncated, **ITEM}),
        (413, "embeddings", {"input": huge}),
        (413, "embeddings", {"input": ["a"] * 129}),
        (413, "embeddings", {"input": "a" * (7 << 20)}),
        (413, "feedback", {"answer": "a" * 20_001, **ITEM}),
        (422, "embeddings", {"input": "https://example.org/a.png"}),
        (422, "embeddings", {"input": [[1, 2]]}),
        *((422, "embeddings", {"input": IMAGE, "mastery": e}) for e in ({"red": 2}, {"mauve": 0}, [0.5], {"red": "x"})),
        (422, "feedback", {"anser": "a", **ITEM}),
        (404, "feedback", {"answer": "a", "item_id": "unknown"}),
        (404, "nowhere", {}),
        *((200, "embeddings", {"input": data_uri(picture(seed))}) for seed in range(10, 16)),
    ]
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda case: tenant.http.post(case[1], json=case[2]), cases))
    assert [200 if each.is_success else refusal(each)[0] for each in responses] == [case[0] for case in cases]
    assert refusal(tenant.http.post("embeddings", content=b"[" * 100_000))[0] == 422
    assert refusal(tenant.http.post("embeddings", content=iter([b" " * (1 << 20)] * 8)))[0] == 413
    assert tenant.get("limits")["body_bytes"] == 6 << 20


def test_a_full_queue_refuses_and_clients_that_hang_up_free_it(tenant):
    address, body = urlsplit(tenant.url), json.dumps({"student_id": "007", "answer": "a", **ITEM})
    head = f"POST /v1/feedback HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {tenant.http.secret}\r\n"

    def send(stack, sent):
        connection = stack.enter_context(socket.create_connection((address.hostname, address.port)))
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{sent}".encode())

    def status():
        return tenant.http.post("feedback", json={"answer": "a", **ITEM}).status_code

    with ExitStack() as stack:
        for _ in range(30):
            send(stack, body[:10])
        wait_until(lambda: status() == 429, 20)
        assert tenant.http.post("feedback", json={}).headers["Retry-After"] == "1"
        tenant.post("embeddings", input="another queue")
    wait_until(lambda: status() == 200, 20)
    with ExitStack() as stack:
        send(stack, body)
    tenant.post("feedback", **json.loads(body))
    assert len(list(tenant.store.answers(["007"]))) == 1


def test_keys_are_needed_revocable_and_limited(service, tenant):
    operations = httpx.get(f"{tenant.url}/openapi.json").json()["paths"]
    for path, methods in operations.items():
        for method in methods:
            response = httpx.request(method, tenant.url + path, headers={"Authorization": "Bearer sw_0"}, timeout=60)
            assert response.status_code == (200 if path in ("/healthz", "/readyz") else 401), path
    made = tenant.post("keys", label="Room 12")
    app = httpx.Client(base_url=f"{tenant.url}/v1", headers={"Authorization": f"Bearer {made['secret']}"})
    assert refusal(app.get("keys"))[0] == 403
    assert tenant.http.delete(f"keys/{made['key']['key_id']}").status_code == 204
    assert refusal(app.get("limits"))[0] == 401
    stored = b"".join(each.read_bytes() for each in Path(service.settings.storage).parent.glob("store.db*"))
    assert b"Room 12" in stored
    assert made["secret"].encode() not in stored
    slow = tenant.client(rate=2)
    responses = [slow.get("limits") for _ in range(3)]
    assert [(e.status_code, e.headers["X-RateLimit-Remaining"]) for e in responses] == [
        (200, "1"),
        (200, "0"),
        (429, "0"),
    ]


def test_another_tenant_is_the_same_as_none(new_tenant, tmp_path):
    ours, theirs = new_tenant(), new_tenant()

    def all_that_we_see():
        responses = [
            *about(ours.http, "007"),
            *(
                ours.http.get(path)
                for path in ("students", "items", "graph", "graph?version=1", "students?class_id=4A")
            ),
            ours.http.get("items/picture?item_id=Q1"),
            ours.http.post("feedback", json={"item_id": "Q1", "answer": "a"}),
            ours.http.post("embeddings", json={"input": IMAGE, "mastery": {"red": 0}}),
            ours.http.delete(f"keys/{theirs.keys.of(theirs.name)[0].key_id}"),
            ours.http.get("keys"),
            *(ours.http.get(f"review{path}") for path in ("", "?student_id=007", "/sheets?student_id=007")),
            ours.http.get("review/scan?student_id=007&item_id=Q1&attempt=one"),
            ours.http.post("review/answer", json={"student_id": "007", "item_id": "Q1", "attempt": "one", "score": 0}),
        ]
        return [(each.status_code, each.text) for each in responses]

    before = all_that_we_see()
    theirs.store.save_students([Student("007", "A Name", ("4A",))])
    theirs.python.embed(write_pictures(tmp_path / "source", range(2)), tmp_path / "corpus")
    theirs.store.set_corpus("default", str(tmp_path / "corpus"))
    headers, body = {"Idempotency-Key": "one"}, {"student_id": "007", "picture": IMAGE, **ITEM}
    theirs.http.post("diagnosis", json=body | {"answer": "theirs"}, headers=headers).raise_for_status()
    assert all(each.is_success for each in about(theirs.http, "007"))
    assert all_that_we_see() == before
    assert ours.http.post("diagnosis", json=body | {"answer": "ours"}, headers=headers).json()["text"] == "ours"
    assert [each.typed for each in theirs.store.answers(["007"])] == ["theirs"]


def test_a_teacher_reaches_their_own_classes_alone(tenant, tmp_path):
    tenant.store.save_students([Student("in", "Ours", ("4A", "choir")), Student("out", "Theirs", ("4B",))])
    tenant.python.embed(write_pictures(tmp_path / "source", range(2)), tmp_path / "corpus")
    tenant.store.set_corpus("default", str(tmp_path / "corpus"))
    tenant.post("diagnosis", student_id="out", answer="a", picture=IMAGE, **ITEM)
    teacher = tenant.client("teacher", "4A")

    def every_route(student_id):
        body = {"student_id": student_id, "item_id": "Q1", "attempt": "1"}
        writes = [teacher.post(path, json=body | {"answer": "b"}) for path in ("feedback", "diagnosis")]
        return [*writes, teacher.post("evidence", json=body | {"score": 1}), *about(teacher, student_id)]

    assert [each.status_code for each in every_route("in")] == [200] * 8
    for student_id in ("out", "nobody"):
        assert set(map(refusal, every_route(student_id))) == {(404, f"there is no student '{student_id}'")}
    assert teacher.get("students").json()["students"] == [{"student_id": "in", "name": "Ours", "class_ids": ["4A"]}]
    assert teacher.get("students?class_id=4B").json()["students"] == []
    assert refusal(teacher.post("feedback", json={"student_id": "in", "answer": "a", **ITEM}))[0] == 403
    assert "Ours" not in tenant.client("app").get("students").text


def test_it_listens_on_loopback_alone(service):
    processes = [service.server.process, *service.server.process.children(recursive=True)]
    addresses = [e.laddr.ip for p in processes if p.is_running() for e in p.net_connections() if e.status == "LISTEN"]
    assert len(addresses) > 10
    assert {each.removeprefix("::ffff:") for each in addresses} == {"127.0.0.1"}


@pytest.mark.parametrize("examples", [5, pytest.param(150, marks=pytest.mark.slow)])
def test_schemathesis_finds_no_server_error(tenant, tmp_path, examples):
    tenant.post("feedback", student_id="007", answer="a", **ITEM)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{tenant.url}/openapi.json", "--seed=0"]
    command += ["--checks=not_a_server_error,response_schema_conformance", f"--max-examples={examples}"]
    command += [f"--phases=examples,fuzzing{',coverage' * (examples > 5)}", "--exclude-method=DELETE"]
    command += [f"--header=Authorization: Bearer {tenant.http.secret}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
