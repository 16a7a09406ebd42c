"""SIGKILL to the real command, halfway."""

import os
import subprocess
from contextlib import suppress
from random import Random

import psutil
import pytest

from benchmarks.commands import SLATEWISE
from kg_store import Store
from slatewise.demo.scans import printed_page
from slatewise.workflows.embed import embed_corpus
from slatewise.workflows.night import run_night
from tests.support.files import ANSWERS, picture, read_output, read_vectors, write_drop, write_pictures
from tests.support.servers import wait_until


@pytest.fixture
def kill_when(settings, variables_of):
    """Ray's workers outlive the command by up to a minute. They stay for the rerun, as they would for a user's."""
    orphans = []

    def kill(condition, *arguments):
        variables = os.environ | variables_of(settings)
        process = psutil.Popen(
            [SLATEWISE, *arguments], env=variables, stderr=subprocess.DEVNULL, start_new_session=True
        )
        try:
            wait_until(lambda: condition() or process.poll() is not None)
            orphans.extend(process.children(recursive=True))
        finally:
            process.kill()
        assert process.wait() == -9

    yield kill
    for orphan in orphans:
        with suppress(psutil.NoSuchProcess):
            orphan.kill()


@pytest.mark.slow
def test_embed(kill_when, settings, tmp_path):
    source, out = write_pictures(tmp_path / "source", range(5)), tmp_path / "out"
    embed_corpus(source, out, settings)
    before = read_vectors(out)
    picture(9, (2500, 3300)).save(tmp_path / "large.png")
    for n in range(120):
        (source / f"large-{n}.png").write_bytes((tmp_path / "large.png").read_bytes() + bytes(n))

    def has_begun():
        vectors = read_vectors(out)
        assert before.items() <= vectors.items()
        return len(vectors) > len(before)

    kill_when(has_begun, "embed", source, "--out", out)
    kept = len(read_vectors(out))
    summary = embed_corpus(source, out, settings)
    assert 5 < kept < 125
    assert (summary.skipped, summary.processed) == (kept, 125 - kept)
    embed_corpus(source, tmp_path / "unbroken", settings)
    assert read_vectors(out) == read_vectors(tmp_path / "unbroken")


def test_run(kill_when, settings, tmp_path):
    drop, out = write_drop(tmp_path / "drop"), tmp_path / "out"
    unbroken = settings.with_store_at(tmp_path / "unbroken.db")
    run_night(drop, out, settings)
    before = read_output(out)
    students = [f"s{n}" for n in range(20)]
    for student_id in students:
        printed_page(f"It melts, says {student_id}.", Random(0)).save(drop / f"{student_id}.png")
    write_drop(drop, answers=[[*ANSWERS[0], "image"], *ANSWERS[1:], *([s, "Q1", "", f"{s}.png"] for s in students)])

    with Store(settings.store_url) as store:
        kill_when(lambda: list(store.answers(students)), "run", drop, "--out", out)
        kept = len(list(store.answers(students)))
    assert read_output(out) == before
    summary = run_night(drop, out, settings)
    assert 0 < kept < 20
    assert (summary.skipped, summary.processed) == (4 + kept, 20 - kept)
    run_night(drop, tmp_path / "unbroken", unbroken)
    assert read_output(out) == read_output(tmp_path / "unbroken")
