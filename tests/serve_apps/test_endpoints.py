import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import httpx
import numpy as np
import openai
import pytest

from benchmarks.service import data_uri
from slatewise.demo.scans import printed_page
from slatewise.pipelines.serving import TOKEN_FILE
from slatewise.storage.bundles import Shelf
from tests.support.files import CONCEPTS, picture, read_csv, read_vectors, write_csv, write_drop, write_examples
from tests.support.servers import wait_until

pytestmark = pytest.mark.integration

ITEM = {"item_id": "Q1", "question": "What happens to ice?", "reference_answer": "It melts.", "concepts": ["red"]}


def vector(tenant, image, **more):
    return np.array(tenant.post("embeddings", input=image, **more)["data"][0]["embedding"])


def test_openais_client_gets_what_python_and_the_job_do(tenant, tmp_path):
    paths = [tmp_path / "source" / f"{n}.png" for n in range(6)]
    paths[0].parent.mkdir()
    for seed, path in enumerate(paths):
        picture(seed).save(path)
    tenant.python.embed(paths[0].parent, tmp_path / "corpus")
    by_job = read_vectors(tmp_path / "corpus")
    expected = [*(by_job[each.name, 1] for each in paths), *tenant.python.embed_texts(["a lever"])]
    client = openai.OpenAI(base_url=f"{tenant.url}/v1", api_key=tenant.http.secret)
    inputs = [*(data_uri(each.read_bytes(), "PNG") for each in paths), "a lever"]
    for form in ({}, {"encoding_format": "float"}):  # The client's own default is base64.
        answer = client.embeddings.create(model="default", input=inputs, **form)
        assert answer.model == tenant.python.embedding_version
        assert ((np.array([each.embedding for each in answer.data]) * expected).sum(axis=1) > 0.999).all()
    uploaded = tenant.http.post("embeddings", files={"input": paths[2].read_bytes()}).json()
    assert np.dot(uploaded["data"][0]["embedding"], expected[2]) > 0.999
    with pytest.raises(openai.NotFoundError, match="no model"):
        client.embeddings.create(model="text-embedding-3-small", input="a")

    tenant.store.set_corpus("default", str(tmp_path / "corpus"))
    hits = tenant.post("search", image=inputs[3], top=3)["hits"]
    assert [each["path"] for each in hits] == [
        e.path for e in tenant.python.search(tmp_path / "corpus", image=paths[3], top=3)
    ]


def test_answers_get_the_nights_marks_whatever_is_beside_them(tenant, tmp_path):
    texts = ["It melts into water.", "A red ball.", "It turns to H2O", "Two dogs run", "Nothing happens at all."]
    items = [
        ["item_id", "question", "reference_answer", "image"],
        ["Q", "What happens to ice?", "It melts into water.", ""],
        ["P", "What is it?", "A red ball.", "p.png"],
    ]
    rows = [[str(n), item, text, ""] for item in "QP" for n, text in enumerate(texts)] + [["9", "Q", "", "s.png"]]
    lexicon = [["term", "variants"], ["water", "H2O"]]
    drop = write_drop(tmp_path / "drop", items, [["student_id", "item_id", "answer", "image"], *rows], lexicon=lexicon)
    picture(0).save(drop / "p.png")
    printed_page("It melts into water.", Random(0)).save(drop / "s.png")
    tenant.python.run(drop, tmp_path / "out")
    (drop / "p.png").unlink()

    def mark(row):
        scan = {"image": data_uri((drop / row[3]).read_bytes())} if row[3] else {}
        return tenant.post({"Q": "feedback", "P": "diagnosis"}[row[1]], item_id=row[1], answer=row[2], **scan)

    with ThreadPoolExecutor(8) as pool:
        marks = list(pool.map(mark, rows))
    for ours, night in zip(marks, read_csv(tmp_path / "out/results.csv"), strict=True):
        assert ours["score"] == pytest.approx(float(night["score"]), abs=0.01)
        assert (ours["verdict"], ours["model_version"]) == (night["verdict"], night["model_version"])
        assert "".join(each["text"] for each in ours["highlights"]) == ours["text"]
    assert len(list(tenant.store.answers(tenant.store.student_ids()))) == len(rows)
    # The night's attempts, sent again, are the same attempts at the same version of the item.
    before = tenant.store.revisions(["2"])
    tenant.post("feedback", student_id="2", item_id="Q", answer=texts[2])
    assert tenant.store.revisions(["2"]) == before


def test_the_loop_is_live_and_a_retry_counts_once(tenant, tmp_path):
    tenant.python.import_graph(write_csv(tmp_path / "concepts.csv", CONCEPTS))
    image = data_uri(picture(1))
    tenant.post("evidence", student_id="007", item_id="T", score=1, concepts=["far"], attempt=1)
    before = vector(tenant, image, student_id="007")
    body = {"student_id": "007", "answer": "What happens to ice?", **ITEM}

    def send(body=body):
        return tenant.http.post("feedback", json=body, headers={"Idempotency-Key": "one"})

    with ThreadPoolExecutor(6) as pool:
        (mark,) = {each.raise_for_status().text for each in pool.map(lambda _: send(), range(6))}
    assert (json.loads(mark)["status"], json.loads(mark)["verdict"]) == ("ok", "incorrect")
    assert send(body | {"answer": "Another."}).status_code == 409
    mastery = {each["concept_id"]: each for each in tenant.get("mastery", student_id="007")["mastery"]}
    assert mastery["red"]["evidence_count"] == 1
    after = vector(tenant, image, student_id="007")
    assert np.abs(after - before).max() > 1e-5
    np.testing.assert_allclose(
        after, vector(tenant, image, mastery={k: e["p_mastery"] for k, e in mastery.items()}), atol=1e-6
    )
    assert tenant.post("recommendations", student_id="007")["recommendations"][0]["concept_id"] == "red"

    corrected = tenant.post("evidence", student_id="007", item_id="Q1", score=1, attempt="one")
    assert (corrected["text"], corrected["marked_by"]) == (body["answer"], "teacher")
    assert send().json()["score"] == 1
    assert tenant.http.post("evidence", json={"student_id": "007", "item_id": "T", "score": 0}).status_code == 422


def test_promoting_rolling_back_and_publishing_drop_no_request(tenant, tmp_path):
    data, python = write_examples(tmp_path / "data"), tenant.python
    python.import_graph(data / "concepts.csv")
    python.embed(data, tmp_path / "corpus")
    tenant.store.set_corpus("default", str(tmp_path / "corpus"))
    python.record("007", "T", 0, concepts=["red"])
    marked = [["item_id", "answer", "score"], *(["Q1", f"It {'melts' * (n % 2)} {n}", n % 2] for n in range(30))]
    brief = {"preset": "tiny", "config": {"loop.epochs": 1}}
    bundles = {
        "embedding": python.train("embedding", data, **brief).bundle_id,
        "feedback": python.train("feedback", write_drop(tmp_path / "marked", answers=marked), **brief).bundle_id,
    }
    seen, running = {}, True

    def ask(path, **body):
        while running:
            answer = tenant.post(path, **body)
            seen[path] = answer.get("model_version") or answer["model"], answer["graph_version"]

    def until(condition):
        wait_until(lambda: any(each.done() for each in asking) or (len(seen) == 3 and condition()))

    with ThreadPoolExecutor() as pool:
        asking = [
            pool.submit(ask, "embeddings", input=data_uri(picture(0)), student_id="007"),
            pool.submit(ask, "feedback", answer="It melts.", **ITEM),
            pool.submit(ask, "search", query="red"),
        ]
        try:
            until(lambda: True)
            first = dict(seen)
            for model, bundle in bundles.items():
                Shelf(python.settings, model).set_promoted([bundle])
            until(lambda: seen["embeddings"][0] == bundles["embedding"] and bundles["feedback"] in seen["feedback"][0])
            python.remove_concepts("far")
            for model in bundles:
                python.rollback(model)
            until(lambda: seen == {path: (version, 2) for path, (version, _) in first.items()})
        finally:
            running = False
    assert [each.exception() for each in asking] == [None] * 3


def test_prometheus_can_scrape_every_measure(service, tenant):
    tenant.post("feedback", student_id="planted-id", answer="planted words", **ITEM)
    tenant.post("embeddings", input=data_uri(picture(2)))
    tenant.http.get("mastery")
    url, token = f"http://127.0.0.1:{service.metrics_port}/metrics", (service.settings.home / TOKEN_FILE).read_text()
    wanted = [
        "request_seconds_bucket",
        "batch_size_bucket",
        "queue",
        "image_cache_total",
        "marks_total",
        "requests_total",
    ]

    def scraped():
        return httpx.get(url, headers={"Authorization": f"Bearer {token}"}).text

    wait_until(
        lambda: (
            (text := scraped())
            and all(f"\nray_slatewise_{each}{{" in text for each in wanted)
            and 'status="422"' in text
        ),
        40,
    )
    assert "planted" not in scraped()
    assert tenant.name not in scraped()


def test_a_page_of_a_pdf_must_be_chosen(tenant):
    picture(0).save(buffer := io.BytesIO(), "PDF", save_all=True, append_images=[picture(1)])
    pdf = data_uri(buffer.getvalue())
    assert "choose one" in tenant.http.post("embeddings", json={"input": pdf}).text
    assert vector(tenant, pdf, page=2) @ vector(tenant, data_uri(picture(1))) > 0.99


def test_rays_logs_hold_no_answer(service, tenant):
    body = {"student_id": "zqxid", "answer": "zqxwords", **ITEM}
    tenant.post("feedback", **body)
    for spoilt in ({"image": data_uri(b"zqxwords")}, {"rubric": {"zqxwords": 1}}):
        assert tenant.http.post("feedback", json=body | spoilt).status_code == 422
    tenant.get("mastery", student_id="zqxid")
    (gateway,) = service.server.replicas("gateway")
    logs = next(parent for each in gateway.open_files() for parent in Path(each.path).parents if parent.name == "logs")
    written = b"".join(each.read_bytes() for each in logs.rglob("*") if each.is_file())
    assert (b"gateway" in written, b"zqx" in written) == (True, False)
