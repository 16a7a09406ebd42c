import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slatewise.config import Settings
from slatewise.intake.answers import COLUMNS
from slatewise.intake.grids import cell_text
from slatewise.intake.tables import read_table
from slatewise.records import InputError
from slatewise.storage.files import find_file
from tests.support.files import write_csv

HEADER = ["student_id", "item_id", "answer"]
CLEAN = [{"student_id": "007", "item_id": "Q1", "answer": "Café, yes; no"}]


def read(path, **settings):
    return read_table(find_file(str(path)), COLUMNS, Settings(**settings))


def read_text(tmp_path, text, name="answers.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return read(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        'student_id,item_id,answer\n007,Q1,"Café, yes; no"',
        '\ufeffstudent_id;item_id;answer\r\n007;Q1;"Café, yes; no"\r\n',
        "Student ID\tItem-Id\t ANSWER \r007\tQ1\tCafé, yes; no\r",
        'sep=,\nMonday, year 4\n\nstudent_id,item_id,answer,\n,,,\n007, Q1, "Café, yes; no" \n\n',
        'note,answer,,item_id,student_id\nx,"Café, yes; no",,Q1,007\nnote,answer,,item_id,student_id\n',
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    assert [row.cells for row in read_text(tmp_path, text)] == CLEAN


def test_json_lines_and_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist(CLEAN), tmp_path / "answers.parquet")
    assert [row.cells for row in read(tmp_path / "answers.parquet")] == CLEAN
    rows = read_text(tmp_path, f"[1]\n\n{json.dumps(CLEAN[0])}\n", "answers.jsonl")
    assert [(row.source, row.cells) for row in rows] == [("answers.jsonl row 1", {}), ("answers.jsonl row 3", CLEAN[0])]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Marks")
    for row in (["Monday"], [None, *HEADER], [None, 7, 1.0, 0.75]):
        sheet.append(row)
    sheet["B3"].number_format, sheet["D3"].number_format = "000", "0%"
    book.save(tmp_path / "answers.xlsx")
    assert read(tmp_path / "answers.xlsx")[0].cells == {"student_id": "007", "item_id": "1", "answer": "75%"}
    book.copy_worksheet(sheet)
    book.save(tmp_path / "answers.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read(tmp_path / "answers.xlsx")


@given(st.lists(st.lists(st.text(max_size=12), min_size=3, max_size=3), max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(tmp_path, rows, separator):
    rows = [[cell_text(cell).replace(" \n", "\n") for cell in row] for row in rows]
    path = write_csv(tmp_path / "answers.csv", [HEADER, *rows], delimiter=separator)
    assert [list(row.cells.values()) for row in read(path)] == [row for row in rows if any(row)]


@given(st.binary(max_size=80), st.sampled_from(["csv", "jsonl", "xlsx", "parquet"]))
def test_any_bytes_give_rows_or_a_message(tmp_path, data, suffix):
    path = tmp_path / f"answers.{suffix}"
    path.write_bytes(b"student_id,item_id,answer\n" + data)
    try:
        sources = [row.source for row in read(path)]
    except InputError as error:
        sources = [str(error)]
    assert all(source.startswith(path.name) for source in sources)


def test_a_stray_quote_or_comma_costs_one_row(tmp_path):
    rows = read_text(tmp_path, 'student_id,item_id,answer\n1,Q1,"oops\n2,Q1,fine\n3,Q1,a, b\n4,Q1,"also fine"\n')
    assert [(row.source[-1], row["answer"], bool(row.problem)) for row in rows] == [
        ("2", "", True),
        ("3", "fine", False),
        ("4", "", True),
        ("5", "also fine", False),
    ]


def test_a_missing_column_is_named_with_its_file(tmp_path):
    with pytest.raises(InputError, match=r"^answers\.csv has no column 'item_id'$"):
        read_text(tmp_path, "student_id;answer\n1;x\n")


def test_another_encoding_is_never_guessed(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_bytes('student_id,item_id,answer\n007,Q1,"Café, yes; no"'.encode("cp1252"))
    with pytest.raises(InputError, match="SLATEWISE_ENCODING"):
        read(path)
    assert [row.cells for row in read(path, encoding="cp1252")] == CLEAN


def test_a_table_pasted_with_its_fence(tmp_path):
    text = '```csv\nstudent_id,item_id,answer\n007,Q1,"Café, yes; no"\n```\n'
    assert [row.cells for row in read_text(tmp_path, text)] == CLEAN


@pytest.mark.parametrize(("text", "cause"), [("", "is empty"), (json.dumps(CLEAN), "one object on each line")])
def test_a_file_with_no_table_says_why(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text, "answers.jsonl")
