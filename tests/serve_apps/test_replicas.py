"""Whole services with settings of their own."""

import os
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
import yaml

from benchmarks.service import data_uri, free_port, running, slatewise_serve
from kg_store import Store
from kg_store.keys import Keys
from slatewise.pipelines import cluster
from tests.support.files import picture

pytestmark = [pytest.mark.integration, pytest.mark.slow]

ITEM = {"item_id": "Q1", "question": "What happens to ice?", "reference_answer": "It melts.", "concepts": "ice"}


def headers_for(settings):
    with Store(settings.store_url) as store:
        return {"Authorization": f"Bearer {Keys(store.database).create('default', 'app')[1]}"}


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_every_replica_sees_a_write_and_keeps_the_deadline(settings, database_url, s3, variables_of, tmp_path):
    changes = {"database_url": database_url, "storage": s3, "min_replicas": 2, "request_seconds": 8}
    settings = settings.model_copy(update=changes)
    with slatewise_serve(variables_of(settings), tmp_path / "log") as server:
        client = httpx.Client(base_url=f"{server.url}/v1", headers=headers_for(settings), timeout=60)
        client.post(
            "feedback", json={"student_id": "a", "answer": "", **ITEM, "concepts": ["ice", "far"]}
        ).raise_for_status()
        assert len(server.replicas("gateway")) == 2
        seen = []
        for attempt in range(3):
            score = {"student_id": "a", "item_id": "T", "score": 0, "concepts": "ice", "attempt": attempt}
            client.post("evidence", json=score).raise_for_status()
            body = {"input": data_uri(picture(0)), "student_id": "a"}
            vectors = [client.post("embeddings", json=body).json()["data"][0]["embedding"] for _ in range(20)]
            assert np.ptp(vectors, axis=0).max() == 0
            seen.append(tuple(vectors[0]))
        assert len(set(seen)) == 3

        def stalled():
            yield b"{"
            time.sleep(10)

        lifted = {"x-request-timeout-seconds": "0"}
        assert client.post("feedback", content=stalled(), headers=lifted).json()["error"]["type"] == "deadline"


def test_serve_deploy_runs_the_config(settings, variables_of, tmp_path):
    config = yaml.safe_load((Path(__file__).parents[2] / "infra/serve.yaml").read_text())
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    config["http_options"] = {"host": "127.0.0.1", "port": "PORT"}
    (tmp_path / "written.yaml").write_text(yaml.safe_dump(config))
    dashboard = free_port()
    script = f"""
        cd {tmp_path} && sed s/PORT/{{port}}/ written.yaml > serve.yaml
        ray start --head --block --num-cpus 9 --port {free_port()} --dashboard-port {dashboard} & head=$!
        trap 'kill $head; wait $head' TERM
        for try in $(seq 60); do serve deploy serve.yaml -a http://127.0.0.1:{dashboard} && break; sleep 1; done
        wait $head
    """
    variables = cluster.EVERYWHERE | cluster.LOCAL_ONLY | variables_of(settings)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables |= {"RAY_AUTH_TOKEN": "0" * 64, "HOME": str(tmp_path), "PATH": path}
    with running(["bash", "-c", script], "/readyz", variables, tmp_path / "log") as server:
        body = {"student_id": "a", "answer": "It melts.", **ITEM}
        mark = httpx.post(f"{server.url}/v1/feedback", json=body, headers=headers_for(settings), timeout=60).json()
        assert (mark["text"], mark["graph_version"]) == ("It melts.", 1)
