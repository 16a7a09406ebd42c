import io
import json
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path
from random import Random

import psycopg
import pyarrow.parquet as pq
import pytest
from pypdf import PdfReader
from typer.testing import CliRunner

from kg_store import Store
from slatewise import InputError, Slatewise
from slatewise.cli import app
from slatewise.demo.scans import printed_page
from slatewise.storage.ledger import Ledger
from slatewise.workflows.exports import Scope, export
from slatewise.workflows.privacy.copies import back_up, restore, student_record
from slatewise.workflows.privacy.erasure import erase_students
from slatewise.workflows.privacy.retention import purge
from slatewise.workflows.reporting import write_report
from tests.support.files import read_csv, read_summary, read_vectors, write_csv, write_drop
from tests.support.paper import Paper

ID, NAME, WORDS = "zq9xid", "Zqxplanted Name", "zqxwords"
PLANTED = [each.encode() for each in (ID, NAME, WORDS, "gorillas")]
ROSTER = [["008", "=1+1", "4A", "t1"], [ID, NAME, "4A", "t1"]]


def decoded(data):
    if data.startswith(b"PAR1"):
        return json.dumps(pq.read_table(io.BytesIO(data)).to_pylist()).encode()
    if data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        return b"".join(name.encode() + decoded(archive.read(name)) for name in archive.namelist())
    if data.startswith(b"%PDF"):
        return "".join(each.extract_text() for each in PdfReader(io.BytesIO(data)).pages).encode()
    return data


def holding(folder, words=PLANTED):
    """The files outside the drop that hold any of these."""
    paths = (each for each in folder.rglob("*") if each.is_file() and "drop" not in each.parts)
    found = (e for e in paths if any(word in str(e).encode() + decoded(e.read_bytes()) for word in words))
    return {each.relative_to(folder).parts[0] for each in found}


def postgresql_holds(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        query = "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
        folder, number = connection.execute(query).fetchone()
    return holding(Path(folder, "base", str(number)))


@pytest.fixture
def slatewise(settings, database_url):
    with Slatewise(**settings.model_dump() | {"database_url": database_url}) as slatewise:
        yield slatewise


def test_after_erasure_nothing_holds_the_student_and_nothing_brings_them_back(slatewise, tmp_path, tmp_path_factory):
    store, settings = slatewise.store, slatewise.settings
    paper = Paper(tmp_path, ROSTER, store, settings)
    paper.scan("stack.pdf", paper.filled("008", "It melts into water."), paper.filled(ID, "It turns into gorillas."))
    printed_page("Roots eat gorillas.", Random(0)).save(paper.drop / f"scans/{ID}_Q2.png")
    (paper.drop / f"scans/{ID} broken.png").write_text("not a picture")
    sums = [[each, "Q1", f"{words} 2 + 2 = 5"] for each, words in (("008", "<b>"), (ID, WORDS))]
    write_csv(paper.drop / "answers.csv", [["student_id", "item_id", "answer"], *sums, [ID, "Q9", WORDS]])

    def work():
        slatewise.run(paper.drop, tmp_path / "out")
        slatewise.embed(paper.drop / "scans", tmp_path / "corpus")

    work()
    slatewise.search(tmp_path / "corpus", "ice", student="008")
    write_report(tmp_path / "teacher", Scope(teacher_id="t1"), store, settings)
    export("excel", tmp_path / "book.xlsx", Scope(), store, settings)
    export("oneroster", tmp_path / "results.zip", Scope(), store, settings, term_id="t", school_id="s")
    export("edfi", tmp_path / "edfi", Scope(), store, settings, namespace="uri://a.example")
    back_up(backup := tmp_path_factory.mktemp("elsewhere") / "backup.zip", store, settings)
    outputs = {"out", "corpus", "teacher", "book.xlsx", "results.zip", "edfi", "sheets.pdf"}
    assert holding(tmp_path) >= outputs
    assert (
        holding(tmp_path) & {"store.db", "store.db-wal"}
        if store.database.is_sqlite
        else postgresql_holds(settings.store_url)
    )
    assert WORDS in json.dumps(student_record(ID, store, settings), default=str)
    theirs = {each.scan_sha256[:24] for each in store.answers([ID]) if each.scan_sha256 and each.status != "blank"}
    others = student_record("008", store, settings)

    def check():
        assert holding(tmp_path, [*PLANTED, *(each.encode() for each in theirs)]) == set()
        assert store.database.is_sqlite or not postgresql_holds(settings.store_url)
        assert list(read_vectors(tmp_path / "corpus")) == [("stack.pdf", 1)]
        assert len(list(Path(settings.storage).glob("tenants/*/features/page-*/*"))) == 1
        assert student_record("008", store, settings) == others
        assert holding(tmp_path, [b"008", b"=1+1"]) >= outputs - {"corpus"}

    receipt = erase_students([ID], store, settings)
    check()
    assert (receipt.students, receipt.answers, receipt.outputs.failed) == (1, 4, {})
    assert {Path(each).name for each in receipt.outputs.rewritten} == outputs
    assert str(paper.drop) in receipt.inputs_not_reached
    assert list(receipt.outputs.not_reached) == [str(backup)]

    work()
    check()
    assert read_summary(tmp_path / "out")["of_erased_students"] == 3
    write_csv(paper.drop / "roster.csv", [["student_id", "name", "class_id"], ROSTER[0][:3]])
    work()
    check()
    restore(backup, store, settings, replace=True)
    check()
    with pytest.raises(InputError, match="erased"):
        slatewise.record(ID.upper(), "Q1", 1)


def test_a_backup_restores_whole_into_either_database(slatewise, settings, tmp_path):
    printed_page("It melts.", Random(0)).save(write_drop(tmp_path / "drop") / "a.png")
    write_csv(
        tmp_path / "drop/answers.csv",
        [["student_id", "item_id", "answer", "image"], ["007", "Q1", "", "a.png"], ["008", "Q2", "No", ""]],
    )
    slatewise.run(tmp_path / "drop", tmp_path / "out")
    erase_students(["008"], slatewise.store, slatewise.settings)
    back_up(tmp_path / "backup.zip", slatewise.store, slatewise.settings)
    new = settings.model_copy(update={"storage": str(tmp_path / "new")}).with_store_at(tmp_path / "new.db")
    with Store(new.store_url) as store:
        restore(tmp_path / "backup.zip", store, new)
        assert student_record("007", store, new) == student_record("007", slatewise.store, settings)
        assert store.graph.load().is_same_as(slatewise.graph())
        assert len(list(Path(new.storage).glob("tenants/*/scans/*"))) == 1
        assert Ledger(new).gone().has_student("008")
        with pytest.raises(InputError, match="has data already"):
            restore(tmp_path / "backup.zip", store, new)
        (tmp_path / "cut.zip").write_bytes((tmp_path / "backup.zip").read_bytes()[:-200])
        with pytest.raises(InputError, match="damaged"):
            restore(tmp_path / "cut.zip", store, new, replace=True)


def test_a_purge_takes_old_work_alone_and_a_dry_run_nothing(settings, tmp_path):
    rows = [["007", "Q1", WORDS, "2020-01-01"], ["007", "Q2", "recent", "2026-01-01"], [ID, "Q1", "old", "2020-01-01"]]
    with Slatewise(**settings.model_dump()) as slatewise:
        store = slatewise.store
        slatewise.run(
            write_drop(tmp_path / "drop", answers=[["student_id", "item_id", "answer", "answered_at"], *rows]),
            tmp_path / "out",
        )
        export("excel", tmp_path / "book.xlsx", Scope(), store, settings)
        planned = purge(date(2025, 1, 1), store, settings, dry_run=True)
        assert holding(tmp_path) >= {"out", "book.xlsx"}
        done = purge(date(2025, 1, 1), store, settings)
        assert (planned.answers, planned.students) == (done.answers, done.students) == (2, 1)
        assert holding(tmp_path) == set()
        assert (tmp_path / "book.xlsx").stat().st_mode & 0o077 == 0
        assert holding(tmp_path, [b"recent"]) >= {"out", "book.xlsx"}
        assert [each.item_id for each in store.answers(["007", ID])] == ["Q2"]
        (tmp_path / "out/notes.txt").write_text("mine")
        purge(date(datetime.now(UTC).year + 1, 1, 1), store, settings)
        assert holding(tmp_path, [b"recent", b"007"]) == set()
        assert (tmp_path / "out/notes.txt").exists()


def test_the_commands_ask_first_and_name_a_bundle_that_learnt_from_the_student(settings, variables_of, tmp_path):
    def command(*arguments, **more):
        return CliRunner().invoke(app, list(map(str, arguments)), env=variables_of(settings), **more)

    marks = [[f"s{n}", f"Q{m}", (n + m) % 2] for n in range(30) for m in range(4)]
    data = write_csv(tmp_path / "data/answers.csv", [["student_id", "item_id", "score"], *marks]).parent
    with Slatewise(**settings.model_dump()) as slatewise:
        bundle = slatewise.train("learner", data).bundle_id
        for student_id in ("s1", "other"):
            slatewise.record(student_id, "Q1", 1)
        assert command("evidence", "--out", tmp_path / "evidence.csv").exit_code == 0
        assert command("export", "training", tmp_path / "corrected").exit_code == 2
        assert command("student", "erase", "s1", input="n\n").exit_code == 1
        assert json.loads(command("student", "export", "s1").stdout)["answers"][0]["score"] == 1
        assert [command("student", "erase", "nobody", "--yes", *e).exit_code for e in ([], ["--unknown"])] == [2, 0]
        assert bundle not in command("student", "erase", "other", input="y\n").stdout
        assert [row["student_id"] for row in read_csv(tmp_path / "evidence.csv")] == ["s1"]
        assert bundle in command("student", "erase", "s1", "--yes").stdout
        assert slatewise.train("learner", data).bundle_id != bundle
        assert command("student", "readmit", "s1").exit_code == 0
        slatewise.record("s1", "Q1", 1)
