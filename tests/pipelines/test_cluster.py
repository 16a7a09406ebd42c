import os
import re
import subprocess
import sys
from ipaddress import ip_address
from pathlib import Path

import pytest

from benchmarks.commands import SLATEWISE
from slatewise.config import Settings
from slatewise.models.towers.weights import weights_folder
from slatewise.pipelines import cluster
from slatewise.storage.bundles import Shelf
from tests.support.files import read_summary, write_drop, write_pictures
from tests.support.servers import on_loopback_only, program

CHECKOUT = Path(__file__).parents[2]


def test_which_cluster(monkeypatch):
    assert cluster.cluster_address(Settings()) is None
    monkeypatch.setenv("RAY_ADDRESS", "head:6379")
    assert cluster.cluster_address(Settings()) == "head:6379"
    assert cluster.cluster_address(Settings(ray_address="local")) is None


@pytest.mark.integration
@pytest.mark.parametrize(
    "commands",
    [
        ["demo --out demo", "embed demo/drop/scans --out corpus", "search corpus ice"],
        pytest.param(["train --preset tiny --workers 2"], marks=pytest.mark.slow),
    ],
    ids=["demo", "train"],
)
def test_a_local_run_reaches_nothing_but_loopback(tmp_path, commands):
    """With none of the switches set from outside, and a new home, so that conversion is traced too."""
    settings = Settings()
    for source in (
        settings.image_model,
        settings.sentence_model,
        settings.entailment_model,
        settings.detector_model,
        settings.grading_model,
        settings.handwriting_model,
    ):
        weights_folder(source)
    kept = ("PATH", "HOME", "HF_HOME", "XDG_CACHE_HOME")
    variables = {name: os.environ[name] for name in kept if name in os.environ} | {"SLATEWISE_HOME": tmp_path / "home"}
    trace = [program("strace"), "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmsg,sendmmsg", "-s", "0"]
    script = " && ".join(f"{SLATEWISE} {each}" for each in commands)
    command = on_loopback_only(*trace, "-o", "trace", "sh", "-c", script)
    subprocess.run(command, env=variables, cwd=tmp_path, check=True, timeout=600)

    calls = re.findall(r'(\w+)\(.*(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text())
    reached = {ip_address(address.removeprefix("::ffff:")) for call, address in calls if call != "bind"}
    assert reached
    assert not re.search(r'bind\(.*htons\([1-9].*"(::|0\.0\.0\.0)"', (tmp_path / "trace").read_text())
    assert all(address.is_loopback for address in reached), reached
    assert len(commands) == 1 or read_summary(tmp_path / "demo/out")["statuses"]["ok"] > 600


@pytest.mark.integration
@pytest.mark.slow
def test_the_job_scripts_join_the_cluster_that_they_are_submitted_to(settings, variables_of, tmp_path):
    drop, source = write_drop(tmp_path / "drop"), write_pictures(tmp_path / "source", range(3))
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    script = f"""
        ray start --head --block --num-cpus 2 --object-store-memory 200000000 >/dev/null & head=$!
        trap 'kill $head; wait $head' EXIT
        for try in $(seq 60); do ray job list >/dev/null 2>&1 && break; sleep 1; done
        ray job submit -- jobs/diagnose.py {drop} --out {tmp_path}/night || exit
        ray job submit -- jobs/embed.py {source} --out {tmp_path}/corpus || exit
        ray job submit jobs/train.py || exit
        ray list actors --filter state=DEAD --format json
    """
    variables = {
        **os.environ,
        **cluster.EVERYWHERE,
        **cluster.LOCAL_ONLY,
        **variables_of(settings),
        "RAY_AUTH_TOKEN": "0" * 64,
        "HOME": tmp_path,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    command = on_loopback_only("bash", "-c", script)
    done = subprocess.run(command, env=variables, cwd=CHECKOUT, capture_output=True, text=True, timeout=900)
    assert done.stdout.count("' succeeded") == 3, done.stdout + done.stderr
    assert done.stdout.count('"class_name": "MapWorker') >= 3
    assert '"class_name": "RayTrainWorker"' in done.stdout
    assert [(len(each.all()), each.promoted()) for each in Shelf.every(settings)] == [(1, [])] * 4
    assert (read_summary(tmp_path / "night")["processed"], read_summary(tmp_path / "corpus")["processed"]) == (4, 3)
