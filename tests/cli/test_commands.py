import json
import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from kg_store import Student
from slatewise import Slatewise
from slatewise.cli import app
from slatewise.workflows.night import run_night
from tests.support.files import ANSWERS, read_csv, write_csv, write_drop, write_examples


@pytest.fixture
def slatewise(settings, variables_of):
    return lambda *arguments, **more: CliRunner().invoke(
        app, list(map(str, arguments)), env=variables_of(settings) | more
    )


def commands(group, *path):
    yield " ".join(path)
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, *path, name)


@pytest.mark.parametrize("command", list(commands(typer.main.get_command(app))))
def test_help_has_an_example(slatewise, command):
    assert f"Example: slatewise {command}" in slatewise(*command.split(), "--help").output


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["graph", "stats"],
        ["models", "list"],
        ["train", "learner"],
        ["keys", "create"],
        ["purge", "--older-than=9", "--yes"],
    ],
)
def test_light_commands_import_neither_torch_nor_ray(arguments, tmp_path):
    script = "import sys; from slatewise.cli import app; app(standalone_mode=False); "
    script += "print({'torch', 'ray'} & set(sys.modules))"
    variables = os.environ | {"SLATEWISE_HOME": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script, *arguments], env=variables).endswith(b"set()\n")


def test_exit_codes(slatewise, settings, tmp_path):
    drop = write_drop(tmp_path / "drop")
    run_night(drop, tmp_path / "out", settings)
    run = ("run", drop, "--out", tmp_path / "out")
    assert slatewise(*run).exit_code == 0
    assert slatewise(*run, SLATEWISE_DATABASE_URL="mysql://nowhere").exit_code == 1
    assert slatewise(*run, SLATEWISE_PRECISION="int3").exit_code == 2
    assert slatewise("embed", tmp_path / "absent", "--out", tmp_path / "corpus").exit_code == 2
    write_drop(drop, answers=[*ANSWERS, ["1", "Q9", "x"]])
    assert slatewise(*run).exit_code == 3
    write_drop(drop, answers=[row[:2] for row in ANSWERS])
    result = slatewise(*run)
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (2, "Error: answers.csv has no column 'answer'")


def test_graph_import_is_whole_or_nothing(slatewise, tmp_path):
    concepts = write_csv(tmp_path / "concepts.csv", [["Concept ID", "Name"], ["a", "A"], ["b", "B"]])
    edges = [["source", "relation", "target"], ["a", "Prerequisite", "b"]]
    assert slatewise("graph", "import", concepts, write_csv(tmp_path / "edges.csv", edges)).exit_code == 0
    more = write_csv(tmp_path / "more.csv", [["concept_id", "prerequisites"], ["c", "b"], ["a", "c"]])
    result = slatewise("graph", "import", more)
    assert result.exit_code == 2
    assert "c prerequisite a (more.csv row 3)" in result.stderr
    stats = json.loads(slatewise("graph", "stats", "--json").stdout)
    assert stats == {"version": 1, "concepts": 2, "edges": 1, "links": 0, "relations": {"prerequisite": 1}}
    assert "Prerequisites: A" in slatewise("graph", "show", "b").stdout
    assert slatewise("graph", "path", "b", "a").stdout == "a prerequisite b\n"
    assert slatewise("graph", "export", tmp_path / "graph.json").exit_code == 0
    assert slatewise("graph", "import", "--replace", concepts).stdout == "Version 2: 2 concepts, 0 edges.\n"
    assert slatewise("graph", "import", tmp_path / "graph.json").stdout == "Version 3: 2 concepts, 1 edges.\n"
    assert slatewise("graph", "rename", "a", "--id", "z").exit_code == slatewise("graph", "remove", "b").exit_code == 0
    assert [each["concept_id"] for each in json.loads(slatewise("graph", "search", "a", "--json").stdout)] == ["z"]
    assert (
        "Skipped: a prerequisite b (edges.csv row 2)"
        in slatewise("graph", "import", tmp_path / "edges.csv", "--skip-dangling").stderr
    )


def test_from_marks_to_a_students_next_steps(slatewise, settings, tmp_path):
    answers = [["student_id", "item_id", "score", "max_score", "answered_at"], ["007", "Q1", 0, 4, "2026-09-20"]]
    run_night(write_drop(tmp_path / "drop", answers=answers), tmp_path / "out", settings)
    assert "1, too little to be sure" in slatewise("mastery", "007").stdout
    assert json.loads(slatewise("mastery", "007", "--json", "--as-of", "2026-09-19").stdout) == []
    assert slatewise("mastery", "007", "--as-of", "soon").exit_code == slatewise("mastery", "7").exit_code == 2
    assert slatewise("recommend", "007").stdout.startswith("Check: states")
    assert json.loads(slatewise("recommend", "007", "--json").stdout)[0]["items"][0]["name"] == "Q1"
    assert slatewise("graph", "draw", "states", "--student", "007", "--out", tmp_path / "a.svg").exit_code == 0
    assert slatewise("evidence", "--out", tmp_path / "answers.csv").exit_code == 0
    assert read_csv(tmp_path / "answers.csv")[0]["concepts"] == "states"
    assert "Bundle: learner-" in slatewise("train", "learner").stdout


def test_a_dry_run_checks_the_data_and_trains_nothing(slatewise, tmp_path):
    data = write_examples(tmp_path / "data")
    result = slatewise("train", "--data", data, "--dry-run", "--set", "loop.epochs=2")
    assert json.loads(result.stdout)["embedding"]["config"]["loop"]["epochs"] == 2
    assert not (tmp_path / "storage").exists()
    (data / "3.png").unlink()
    result = slatewise("train", "embedding", "--data", data)
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (2, "examples.csv row 5: 3.png is not in the folder")
    assert slatewise("train", "weather", "--data", data).exit_code == 2
    assert slatewise("train", "--promote").exit_code == 2


def test_from_a_bundle_to_a_students_vectors(slatewise, settings, tmp_path):
    data, corpus = write_examples(tmp_path / "data"), tmp_path / "corpus"
    with Slatewise(**settings.model_dump()) as api:
        bundle = api.train("embedding", data, preset="tiny", config={"loop.learning_rate": 0.01}).bundle_id
        api.store.save_students([Student("007", "", ("4A",)), Student("008", "", ("4A",))])
        api.evaluate("embedding", data)
        assert f"In use: {bundle}" in slatewise("models", "promote", bundle).stdout
    with Slatewise(**settings.model_dump()) as api:
        api.embed(data, corpus)
    assert [(e["bundle"], e["in_use"]) for e in json.loads(slatewise("models", "list", "--json").stdout)] == [
        (bundle, True)
    ]
    assert slatewise("evaluate", "embedding", "--data", data).stdout.split()[2:5] == ["tower", "pretrained", bundle]

    page = data / "4.png"
    assert json.loads(slatewise("search", corpus, "--image", page, "--json").stdout)[0]["path"] == "4.png"
    assert len(slatewise("search", corpus, "red", "--student", "007", "--top", 3).stdout.splitlines()) == 4
    assert slatewise("search", corpus, "red", "--bundle", "pretrained").exit_code == 2
    assert len(json.loads(slatewise("tags", page, "--top", 2, "--json").stdout)) == 2
    assert slatewise("clusters", corpus, "--out", tmp_path / "clusters.csv").exit_code == 0
    assert len(read_csv(tmp_path / "clusters.csv")) == 48
    assert slatewise("personalise", page, "--class", "4A", "--out", tmp_path / "class.parquet").exit_code == 0
    rows = pq.read_table(tmp_path / "class.parquet").to_pylist()
    assert [(row["student_id"], row["model"]) for row in rows] == [("007", bundle), ("008", bundle)]
    assert slatewise("heatmap", page, "--student", "007", "--out", tmp_path / "heat.png").exit_code == 0
    assert Image.open(tmp_path / "heat.png").height > 160
    assert slatewise("models", "rollback", "embedding").stdout == "In use: pretrained\n"
