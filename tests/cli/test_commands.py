import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from slatewise.cli import app
from slatewise.workflows.night import run_night
from tests.support.files import ANSWERS, write_csv, write_drop


@pytest.fixture
def slatewise(settings, variables_of):
    return lambda *arguments, **more: CliRunner().invoke(
        app, list(map(str, arguments)), env=variables_of(settings) | more
    )


@pytest.mark.parametrize(
    "command", ["", "run", "embed", "demo", "graph", *(f"graph {c}" for c in ("import", "stats", "show", "path"))]
)
def test_help_has_an_example(slatewise, command):
    assert f"Example: slatewise {command}" in slatewise(*command.split(), "--help").output


@pytest.mark.parametrize("arguments", [["--help"], ["graph", "stats"]])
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
    assert stats == {"version": 1, "concepts": 2, "edges": 1, "relations": {"prerequisite": 1}}
    assert "Prerequisites: a" in slatewise("graph", "show", "b").stdout
    assert slatewise("graph", "path", "b", "a").stdout == "a prerequisite b\n"
    assert slatewise("graph", "import", "--replace", concepts).stdout == "Version 2: 2 concepts, 0 edges.\n"
