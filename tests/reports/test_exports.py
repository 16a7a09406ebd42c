"""Each export is read back by a reader that holds its format's rules, stated here apart from the code that writes."""

import csv
import io
import json
import re
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from uuid import UUID

import hypothesis
import openpyxl
import pytest
from hypothesis import strategies as st

from kg_store import Concept, ConceptGraph, MarkedAnswer, SchoolClass, StoredItem, Student
from slatewise.records import InputError, Mastery
from slatewise.reports.exports import edfi, excel, oneroster
from slatewise.reports.exports.gradebook import Gradebook

DAY = datetime(2027, 3, 1, 9, 30, tzinfo=UTC)
STANDARD = "6b33a300-d7cc-11e8-824f-0242ac160002"
NAMESPACE = "uri://district.example/slatewise"


def item(item_id, concepts, question="Why?", version="v1"):
    return {(item_id, version): StoredItem(item_id, version, "task", question, ["Because."], [], concepts, "open")}


def answer(student_id, item_id, score, status="ok", attempt="1", day=0, version="v1", **more):
    time = DAY + timedelta(days=day)
    return MarkedAnswer(student_id, item_id, attempt, version, status, score, answered_at=time, **more)


BOOK = Gradebook(
    tenant="north",
    made_at=datetime(2027, 3, 10, 1, 2, 3, 456789, tzinfo=timezone(timedelta(hours=2))),
    students=[Student("007", "=1+1", ("7a",), "0042"), Student("s2", "<b>", ("7a",)), Student("s3", "Zed", ("7a",))],
    classes={"7a": SchoolClass("7a", "Year 7", ("t1",), "school-1", "term-1")},
    answers=[
        answer("007", "q2", 0.25, attempt="9", typed="#N/A"),
        answer("007", "q2", 0.75, attempt="10", typed="typed", transcript="written", feedback="Well argued."),
        answer("007", "q2", 0.125, "review", attempt="11", day=1, feedback="A guess.", review_reason="unsure"),
        answer("007", "q10", 0.0, "blank"),
        answer("s2", "q2", 0.125, "review", day=2),
        answer("s2", "q10", 0.0),
    ],
    items=item("q2", ["halves", STANDARD]) | item("q10", ["q10"]),
    mastery=[Mastery("007", "fractions", 0.625, 0.3, 0.9, True), Mastery("007", STANDARD, 0.5, 0.1, 0.9, False)],
    graph=ConceptGraph([Concept("halves", "Fractions"), Concept(STANDARD, "Ratios")]).with_identifier(
        "halves", "fractions"
    ),
)


def one_answer(student=BOOK.students[0], item_id="q", concepts=("c",), question="Why?", **more):
    return replace(
        BOOK,
        students=[student],
        answers=[answer(student.student_id, item_id, 1.0, **more)],
        items=item(item_id, list(concepts), question),
        mastery=[Mastery(student.student_id, each, 0.5, 0.1, 0.9, False) for each in concepts],
        graph=ConceptGraph(),
    )


def units(text):
    return len(text.encode("utf-16-le")) // 2


def read_workbook(book):
    """Rows by sheet and heading. No cell is a formula or an error, and _xHHHH_ is a character, as it is to Excel."""

    def shown(cell):
        assert cell.data_type in "snd"
        if not isinstance(cell.value, str):
            return cell.value
        assert units(cell.value) <= 32_767
        assert cell.number_format == "@"
        return re.sub(r"_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), cell.value)

    sheets = {}
    for sheet in openpyxl.load_workbook(io.BytesIO(excel.workbook(book))):
        assert sheet.freeze_panes == "C2"
        header, *rows = ([shown(cell) for cell in row] for row in sheet)
        sheets[sheet.title] = [dict(zip(header, row, strict=True)) for row in rows]
    return sheets


# OneRoster CSV binding 1.2.1: the columns in order, with a star on those that need a value.
ONEROSTER = {
    "categories": "title* weight",
    "lineItems": "title* description assignDate* dueDate* classSourcedId* categorySourcedId* "
    "academicSessionSourcedId* resultValueMin resultValueMax schoolSourcedId*",
    "lineItemLearningObjectiveIds": "lineItemSourcedId* source* learningObjectiveId*",
    "results": "lineItemSourcedId* studentSourcedId* scoreStatus* score scoreDate* comment textScore classSourcedId "
    "inProgress incomplete late missing",
    "resultLearningObjectiveIds": "resultSourcedId* source* learningObjectiveId* score textScore",
}
OTHER_FILES = (
    "academicSessions classes classResources courses courseResources demographics enrollments lineItemScoreScales orgs "
    "resources resultScoreScales roles scoreScales userProfiles userResources users"
)
VOCABULARIES = {
    "status": {"active", "tobedeleted"},
    "source": {"case", "unknown"},
    "scoreStatus": {"exempt", "fully graded", "not submitted", "partially graded", "submitted"},
}
PARENTS = {"categorySourcedId": "categories", "lineItemSourcedId": "lineItems", "resultSourcedId": "results"}


def check_oneroster_field(column, value):
    assert "\r" not in value
    assert len(value) <= 255
    if column.endswith(("sourcedId", "SourcedId")):
        assert re.fullmatch(r"[0-9a-zA-Z.\-_/@]+", value)
    elif column == "dateLastModified":
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", value)
    elif column.endswith("Date"):
        assert date.fromisoformat(value).isoformat() == value
    elif column in ("score", "resultValueMin", "resultValueMax"):
        assert 0 <= float(value) <= 1
    else:
        assert value in VOCABULARIES.get(column, [value])
        assert value.lstrip()[0] not in "=+-@"


def read_package(book, **options):
    archive = zipfile.ZipFile(io.BytesIO(oneroster.package(book, **options)))
    assert {each.compress_type for each in archive.infolist()} == {zipfile.ZIP_DEFLATED}
    tables = {
        name.removesuffix(".csv"): list(csv.DictReader(io.StringIO(archive.read(name).decode(), ""), strict=True))
        for name in archive.namelist()
    }
    manifest = {row["propertyName"]: row["value"] for row in tables.pop("manifest")}
    assert (manifest["manifest.version"], manifest["oneroster.version"]) == ("1.0", "1.2")
    for name in [*ONEROSTER, *OTHER_FILES.split()]:
        assert manifest[f"file.{name}"] == ("delta" if name in tables else "absent")
    ids = {name: {row["sourcedId"] for row in rows} for name, rows in tables.items()}
    for name, rows in tables.items():
        columns = f"sourcedId* status* dateLastModified* {ONEROSTER[name]}".split()
        assert len(rows) == len(ids[name]) > 0
        for row in rows:
            assert list(row) == [each.rstrip("*") for each in columns]
            assert all(row[each[:-1]] for each in columns if each.endswith("*"))
            assert all(row[column] in ids[parent] for column, parent in PARENTS.items() if column in row)
            if row.get("source") == "case":
                assert UUID(row["learningObjectiveId"]).urn == row["learningObjectiveId"]
            for column in filter(row.get, row):
                check_oneroster_field(column, row[column])
    return tables


# Ed-Fi Resources API, Data Standard 5.0. A number is a string's greatest length, and a set is a descriptor's defaults.
METHOD = {"assessmentReportingMethodDescriptor*": {"Raw score", "Mastery level", "Other"}}
DATATYPES = {"Decimal", "Integer", "Level", "Percentage", "Percentile", "Range"}
SCALE = [METHOD | {"resultDatatypeTypeDescriptor": DATATYPES, "minimumScore": 35, "maximumScore": 35}]
RESULTS = [METHOD | {"resultDatatypeTypeDescriptor*": DATATYPES, "result*": 35}]
ASSESSMENT = {"assessmentIdentifier*": 60, "namespace*": 255}
EDFI = {
    "assessments": {
        **ASSESSMENT,
        "assessmentTitle*": 255,
        "academicSubjects*": [{"academicSubjectDescriptor*": {"Other"}}],
        "assessmentFamily": 60,
        "maxRawScore": float,
        "scores": SCALE,
    },
    "objectiveAssessments": {
        "assessmentReference*": ASSESSMENT,
        "identificationCode*": 60,
        "description": 1024,
        "scores": SCALE,
    },
    "studentAssessments": {
        "studentAssessmentIdentifier*": 60,
        "assessmentReference*": ASSESSMENT,
        "studentReference*": {"studentUniqueId*": 32},
        "administrationDate": datetime,
        "eventDescription": 1024,
        "scoreResults": RESULTS,
        "studentObjectiveAssessments": [
            {"objectiveAssessmentReference*": ASSESSMENT | {"identificationCode*": 60}, "scoreResults": RESULTS}
        ],
    },
}


def check_edfi(value, rule, name=""):
    if isinstance(rule, dict):
        assert {each[:-1] for each in rule if each.endswith("*")} <= value.keys()
        for key, inner in value.items():
            check_edfi(inner, rule.get(key) or rule[f"{key}*"], key)
    elif isinstance(rule, list):
        for each in value:
            check_edfi(each, rule[0])
    elif isinstance(rule, set):
        assert value in {f"uri://ed-fi.org/{name[0].upper()}{name[1:]}#{each}" for each in rule}
    elif rule is datetime:
        assert datetime.fromisoformat(value).tzinfo
    elif rule is float:
        assert isinstance(value, int | float)
    else:
        assert 1 <= units(value) <= rule


def read_resources(book):
    files = edfi.resources(book, namespace=NAMESPACE)
    assert files.keys() == {f"{name}.jsonl" for name in EDFI}
    found = {name: [json.loads(line) for line in files[f"{name}.jsonl"].decode().splitlines()] for name in EDFI}
    for name, records in found.items():
        check_edfi(records, [EDFI[name]])
    assessments = [{key: each[key] for key in ("assessmentIdentifier", "namespace")} for each in found["assessments"]]
    objectives = [
        each["assessmentReference"] | {"identificationCode": each["identificationCode"]}
        for each in found["objectiveAssessments"]
    ]
    for keys in (
        assessments,
        objectives,
        [each["studentAssessmentIdentifier"] for each in found["studentAssessments"]],
    ):
        assert len({json.dumps(each).lower() for each in keys}) == len(keys)
    assert all(each["assessmentReference"] in assessments for each in found["objectiveAssessments"])
    for each in found["studentAssessments"]:
        assert each["assessmentReference"] in assessments
        assert all(o["objectiveAssessmentReference"] in objectives for o in each.get("studentObjectiveAssessments", []))
    return found


def pick(rows, *columns):
    return [tuple(row[each] for each in columns) for row in rows]


def test_the_gradebook_sheet_has_each_students_latest_counted_score():
    rows = read_workbook(BOOK)["Gradebook"]
    assert list(rows[0]) == ["Student ID", "Name", "Number", "Classes", "Mean", "q2", "q10"]
    assert [list(row.values()) for row in rows] == [
        ["s2", "<b>", None, "Year 7", 0, "in review", 0],
        ["007", "=1+1", "0042", "Year 7", 0.75, 0.75, "blank"],
        ["s3", "Zed", None, "Year 7", None, None, None],
    ]


def test_the_workbook_has_mastery_and_every_attempt_but_no_suggested_mark():
    sheets = read_workbook(BOOK)
    mastery = pick(sheets["Mastery"], "Concept", "Mastery", "Enough evidence")
    assert mastery == [("Ratios", 0.5, "no"), ("Fractions", 0.625, "yes")]
    assert pick(sheets["Answers"][2:], "Attempt", "Status", "Score", "Answer", "Feedback", "Review reason") == [
        ("9", "marked", 0.25, "#N/A", None, None),
        ("10", "marked", 0.75, "typed\nwritten", "Well argued.", None),
        ("11", "in review", None, None, None, "unsure"),
        ("1", "blank", None, None, None, None),
    ]
    assert pick(sheets["Answers"], "Time (UTC)", "Concepts")[2] == (DAY.replace(tzinfo=None), "Ratios; Fractions")


@pytest.mark.parametrize("letter", ["a", "😀"])
def test_a_text_too_long_for_a_cell_says_that_it_was_cut(letter):
    fits = letter * (32_767 // units(letter))
    row = read_workbook(one_answer(typed=fits, feedback=fits + letter))["Answers"][0]
    assert row["Answer"] == fits
    assert row["Feedback"].endswith(letter + excel.CUT)


@pytest.mark.parametrize(("limit", "needed", "cause"), [("MAX_ROWS", 7, "7 rows"), ("MAX_COLUMNS", 13, "13 columns")])
def test_a_sheet_too_large_for_excel_is_refused(monkeypatch, limit, needed, cause):
    monkeypatch.setattr(excel, limit, needed)
    assert excel.workbook(BOOK)
    monkeypatch.setattr(excel, limit, needed - 1)
    with pytest.raises(InputError, match=f"{cause}.*--class"):
        excel.workbook(BOOK)


def test_oneroster_results_have_a_score_only_when_it_counts():
    tables = read_package(BOOK)
    titles = dict(pick(tables["lineItems"], "sourcedId", "title"))
    results = pick(tables["results"], "lineItemSourcedId", "studentSourcedId", "scoreStatus", "score")
    assert {(titles[line_item], *rest) for line_item, *rest in results} == {
        ("q2", "007", "fully graded", "0.7500"),
        ("q2", "s2", "submitted", ""),
        ("q10", "007", "not submitted", ""),
        ("q10", "s2", "fully graded", "0.0000"),
    }
    assert pick(tables["lineItems"], "assignDate", "dueDate")[1] == ("2027-03-01", "2027-03-03")
    assert tables["categories"][0]["dateLastModified"] == "2027-03-09T23:02:03.456Z"


def test_oneroster_gives_mastery_under_each_concepts_present_identifier():
    tables = read_package(BOOK)
    objectives = [("case", f"urn:uuid:{STANDARD}"), ("unknown", "fractions")]
    assert pick(tables["lineItemLearningObjectiveIds"], "source", "learningObjectiveId") == objectives
    assert pick(tables["resultLearningObjectiveIds"], "source", "learningObjectiveId") == objectives * 2
    scores = pick(tables["resultLearningObjectiveIds"], "score", "textScore")
    assert scores == [("0.5000", "too little evidence"), ("0.6250", ""), ("", ""), ("", "")]


def test_sourced_ids_outlast_a_retake_and_a_rename_and_differ_between_tenants():
    def ids(book):
        return {row["sourcedId"] for rows in read_package(book).values() for row in rows}

    answers, graph = [*BOOK.answers, answer("s2", "q2", 1.0, attempt="2", day=5)], BOOK.graph
    later = replace(BOOK, made_at=DAY, answers=answers, graph=graph.with_identifier("fractions", "1.NF"))
    assert ids(later) == ids(BOOK)
    assert not ids(replace(BOOK, tenant="south")) & ids(BOOK)


def test_options_fill_in_only_what_a_class_lacks():
    book = one_answer(Student("-x1", class_ids=("7a", "7b")))
    book = replace(book, classes={**BOOK.classes, "7b": SchoolClass("7b")})
    with pytest.raises(InputError, match=r"'7b' has no term or school.*--term ID and --school ID"):
        oneroster.package(book)
    with pytest.raises(InputError, match="term 'Spring 2027' is not a sourcedId"):
        oneroster.package(book, term_id="Spring 2027", school_id="s")
    tables = read_package(book, term_id="t", school_id="s")
    line_items = pick(tables["lineItems"], "classSourcedId", "academicSessionSourcedId", "schoolSourcedId")
    assert line_items == [("7a", "term-1", "school-1"), ("7b", "t", "s")]
    assert pick(tables["results"], "studentSourcedId", "classSourcedId") == [("-x1", "7a"), ("-x1", "7b")]


@pytest.mark.parametrize(
    ("read", "student", "cause"),
    [
        (read_package, Student("planted", "planted"), "needs a class"),
        (read_package, Student("planted name", "planted", ("7a",)), "not sourcedIds"),
        (read_resources, Student("planted".ljust(33, "x"), "planted"), "32 characters"),
    ],
)
def test_a_student_whom_a_format_cannot_hold_is_refused_and_not_named(read, student, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read(one_answer(student, typed="planted"))
    assert "planted" not in str(raised.value)
    read(replace(BOOK, students=[*BOOK.students, student]))  # With no work, they are in nobody's way.


def results_of(record):
    return [each["result"] for each in record.get("scoreResults", [])]


def test_edfi_has_every_attempt_and_a_score_only_when_it_counts():
    *attempts, _ = read_resources(BOOK)["studentAssessments"]
    assert [(each["studentReference"]["studentUniqueId"], results_of(each)) for each in attempts] == [
        *(("0042", []), ("0042", ["0.7500"]), ("0042", []), ("0042", ["0.2500"]), ("s2", ["0.0000"]), ("s2", [])),
    ]
    assert all(("eventDescription" in each) != ("studentObjectiveAssessments" in each) for each in attempts)
    assert [results_of(each) for each in attempts[1]["studentObjectiveAssessments"]] == [["0.7500"]] * 2


def test_edfi_has_mastery_by_concept():
    found = read_resources(BOOK)
    names = dict(pick(found["objectiveAssessments"], "identificationCode", "description"))
    assert {
        names[each["objectiveAssessmentReference"]["identificationCode"]]: results_of(each)
        for each in found["studentAssessments"][-1]["studentObjectiveAssessments"]
    } == {"Fractions": ["0.6250"], "Ratios": ["0.5000", "too little evidence"]}


def test_edfi_keys_outlast_a_new_mark():
    def keys(book):
        return pick(read_resources(book)["studentAssessments"], "studentAssessmentIdentifier", "assessmentReference")

    marked = [replace(each, status="ok", score=1.0) for each in BOOK.answers]
    assert keys(replace(BOOK, made_at=DAY, answers=marked)) == keys(BOOK)


def test_identifiers_that_differ_in_case_or_far_along_stay_apart():
    names = ["mastery", "Q1", "q1", "x" * 400 + "a", "x" * 400 + "b"]
    items = {key: value for name in names for key, value in item(name, names).items()}
    book = replace(BOOK, items=items, answers=[answer("007", name, 1.0) for name in names])
    assert len(read_resources(book)["assessments"]) == len(names) + 1
    assert len({row["learningObjectiveId"] for row in read_package(book)["resultLearningObjectiveIds"]}) == len(names)


def test_an_answer_keeps_the_concepts_of_the_version_that_was_answered():
    answers = [answer("007", "q", 1.0), answer("s2", "q", 1.0, version="v2", day=1)]
    book = replace(BOOK, answers=answers, items=item("q", ["old"]) | item("q", ["new"], "How?", "v2"), mastery=[])
    assert pick(read_resources(book)["objectiveAssessments"], "description") == [("new",), ("old",)]
    tables = read_package(book)
    assert pick(tables["resultLearningObjectiveIds"], "learningObjectiveId") == [("old",), ("new",)]
    assert pick(tables["lineItems"], "description") == [("How?",)]


def test_edfi_refuses_two_students_with_one_id():
    with pytest.raises(InputError, match="2 students share an ID"):
        read_resources(replace(BOOK, students=[Student("007", number="S2"), Student("s2")]))


@pytest.mark.parametrize("namespace", ["", "district", "uri://", "uri://a b", "uri://" + "x" * 250])
def test_edfi_refuses_a_namespace_that_is_not_a_uri(namespace):
    with pytest.raises(InputError, match="--namespace"):
        edfi.resources(BOOK, namespace=namespace)


def test_other_systems_get_no_name_answer_or_feedback():
    book = one_answer(Student("s1", "planted", ("7a",)), typed="planted", transcript="planted", feedback="planted")
    assert "planted" not in json.dumps([read_package(book), read_resources(book)])


def test_no_export_depends_on_the_order_of_its_input():
    turned = replace(BOOK, students=BOOK.students[::-1], answers=BOOK.answers[::-1], mastery=BOOK.mastery[::-1])
    assert oneroster.package(turned) == oneroster.package(BOOK)
    assert read_resources(turned) == read_resources(BOOK)
    assert read_workbook(turned) == read_workbook(BOOK)


def test_an_empty_gradebook_gives_valid_files():
    empty = replace(BOOK, students=[], answers=[], mastery=[])
    assert read_workbook(empty) == {"Gradebook": [], "Mastery": [], "Answers": []}
    assert read_package(empty) == {}
    assert not any(read_resources(empty).values())


PIECES = [
    *"=+-@'\",; \t\r\n\x00\x0b\x85\u2028\uffff",
    "=1+1",
    "<b>",
    "&amp;",
    "]]>",
    "#N/A",
    "007",
    "_x0041_",
    "😀" * 200,
]


@hypothesis.settings(max_examples=25, derandomize=True)
@hypothesis.example(text="=1+1")
@hypothesis.example(text="\n =HYPERLINK(A1)\r\n" + "😀" * 600)
@hypothesis.example(text="_x0041_x0042_\x00")
@hypothesis.given(text=st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), min_size=1).map("".join))
def test_hostile_text_stays_text_in_every_export(text):
    book = one_answer(Student("007", text, ("7a",)), text, [text, "c"], text, typed=text, feedback=text)
    xml_characters = r"[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]"
    kept = re.sub(xml_characters, "\ufffd", re.sub(r"\r\n?", "\n", text))
    sheets = read_workbook(book)
    assert pick(sheets["Answers"], "Name", "Item", "Question", "Answer", "Feedback") == [(kept,) * 5]
    assert sheets["Gradebook"][0][kept] == 1
    assert len(read_package(book)["results"]) == 1
    assert len(read_resources(book)["studentAssessments"]) == 2
