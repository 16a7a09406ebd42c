import shutil
import zipfile
from datetime import date

import pytest

from kg_store import SchoolClass, Student
from slatewise.config import Settings
from slatewise.intake import oneroster
from slatewise.intake.folder import Folder
from slatewise.intake.roster import Roster, read_roster
from slatewise.records import InputError

V11 = {
    "manifest.csv": "propertyName,value\noneroster.version,1.1\nfile.users,bulk\nfile.roles,absent\n",
    "users.csv": """sourcedId,status,enabledUser,role,username,givenName,familyName,identifier,email,password
s1,,true,student,zash,Zoë,Ash,007,zoe@example.org,hunter2
s2,,false,student,bbirch,Bo,Birch,008,,
s3,tobedeleted,true,student,ccole,Cy,Cole,009,,
t1,,true,teacher,ddale,Di,Dale,100,,
t2,,true,teacher,eelm,Ed,Elm,101,,
t3,,false,teacher,ffir,Fay,Fir,102,,
g1,,true,guardian,gash,Guardian,Ash,200,home@example.org,
""",
    "academicSessions.csv": "sourcedId,startDate,endDate\npast,2001-01-01,2002-01-01\nnow,2002-01-01,2190-01-01\n",
    "classes.csv": """sourcedId,status,title,schoolSourcedId,termSourcedIds
c1,,Science,north,"past,now"
c2,,Art,north,past
c3,tobedeleted,Latin,north,now
""",
    "enrollments.csv": """classSourcedId,userSourcedId,role,status,primary,beginDate,endDate
c1,s1,student,,,2001-01-01,9999-12-31
c2,s1,student,,,2001-01-01,2002-01-01
c2,s1,student,,,2190-01-01,
c2,s1,student,tobedeleted,,,
c3,s1,student,,,,
c1,s2,student,,,,
c1,s3,student,,,,
c1,t1,teacher,,false,,
c1,t2,teacher,,true,,
c1,t3,teacher,,false,,
c2,t1,aide,,,,
""",
}
V12 = {
    **V11,
    "manifest.csv": "propertyName,value\noneroster.version,1.2\nfile.users,bulk\nfile.roles,bulk\n",
    "users.csv": V11["users.csv"].replace("role,", "other,").replace("s2,,false", "s2,,true"),
    "roles.csv": """userSourcedId,role,endDate
s1,student,2002-01-01
s1,student,
s2,student,2002-01-01
s3,student,
t1,teacher,
t2,teacher,
t2,guardian,
t3,teacher,
g1,guardian,
""",
}
ROSTER = "student_id,name,class_id\n007,Zoë Ash,4A\n"


def write(folder, files, inside=""):
    for name, text in files.items():
        (folder / inside / name).parent.mkdir(exist_ok=True)
        (folder / inside / name).write_text(text, encoding="utf-8")


def pack(path, files, inside=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(inside + name, text)


def read(folder, **settings):
    return read_roster(Folder(str(folder), Settings(**settings)), Settings(**settings))


def test_a_table_with_teachers_and_emails(tmp_path):
    text = """Student ID,First name,Surname,Class,Teacher ID,Email
007,Zoë,Ash,4A,t2; t1,Zoe@example.org
007,Zoë,Ash,Art,,
008,Bo,Birch,4a,t1,
008,Cy,Cole,4B,t3,
Printed on Monday
"""
    write(tmp_path, {"roster.csv": text})
    roster = read(tmp_path)
    assert roster.students == [Student("007", "Zoë Ash", ("4A", "Art")), Student("008", "Bo Birch", ("4A",))]
    assert roster.classes == [SchoolClass("4A", teacher_ids=("t1", "t2")), SchoolClass("Art")]
    assert [each.source for each in roster.rejected] == ["roster.csv row 5", "roster.csv row 6"]
    assert [roster.find(each) for each in ("ZOE@example.org", "Zoë Ash", "7", "")] == ["007", None, None, None]


@pytest.mark.parametrize("name", ["Zoë", "Zoë Ash"])
def test_a_name_beside_a_surname(tmp_path, name):
    write(tmp_path, {"roster.csv": f"student_id,name,surname,class_id\n007,{name},Ash,4A\n"})
    assert read(tmp_path).students[0].name == "Zoë Ash"


def test_an_id_wins_and_a_shared_alias_finds_nobody():
    students = [Student("a", number="b"), Student("b", number="12.0"), Student("ab"), Student("AB")]
    roster = Roster(students, aliases={"a": ["home@example.org", "Ab"], "b": ["HOME@example.org"]})
    assert [roster.find(each) for each in ("B", "12", "AB", "Ab", "home@example.org")] == ["b", "b", "AB", None, None]
    assert len(roster.clashes()) == 2


@pytest.mark.parametrize("files", [V11, V12], ids=["1.1", "1.2"])
@pytest.mark.parametrize("form", ["zip", "folder in a zip", "folder"])
def test_oneroster(tmp_path, files, form):
    if form == "folder":
        write(tmp_path, files, "sis")
    else:
        hidden = {"__MACOSX/._users.csv": ""}
        pack(tmp_path / "roster.zip", files | hidden, "" if form == "zip" else "export/")
    roster = read(tmp_path)
    assert roster.students == [
        Student("s1", "Zoë Ash", ("c1",), "007"),
        Student("s2", "Bo Birch", (), "008"),
        Student("s3", "Cy Cole", (), "009"),
    ]
    assert roster.classes == [
        SchoolClass("c1", "Science", ("t2", "t1"), "north", "now"),
        SchoolClass("c2", "Art", (), "north", "past"),
    ]
    assert not roster.rejected
    assert [each[-3:] for each in roster.warnings] == [": 2", ": 2"]
    assert {roster.find(each) for each in ("S1", "007", "ZAsh", "zoe@example.org")} == {"s1"}
    assert {roster.find(each) for each in ("t1", "100", "g1", "home@example.org")} == {None}
    assert not any(text in repr((roster, roster.aliases)) for text in ("hunter2", "Guardian", "home@"))


@pytest.mark.parametrize(("today", "classes"), [(date(2001, 1, 1), ("c1", "c2")), (date(2002, 1, 1), ("c1",))])
def test_an_enrolment_includes_its_first_day_and_not_its_end_date(tmp_path, today, classes):
    write(tmp_path, V11, "sis")
    (export,) = oneroster.find_exports(Folder(str(tmp_path), Settings()), Settings())
    assert oneroster.Reader(export, Settings(), today).students()[0].class_ids == classes


def test_a_bad_row_costs_that_row(tmp_path):
    users = V11["users.csv"] + "s4,,true,student,,Gil,Gum,1.2E+11,,\ns5,,perhaps,student,,Hal,Haw,,,\n"
    enrolments = V11["enrollments.csv"] + "c9,s1,student\nc1,s9,student\nc2,s1,student,,,soon\n"
    pack(tmp_path / "sis.zip", {**V11, "users.csv": users, "enrollments.csv": enrolments})
    roster = read(tmp_path)
    assert roster.students[-1] == Student("s4", "Gil Gum")
    causes = ["rounded", "enabledUser", "classSourcedId", "userSourcedId", "beginDate"]
    assert all(cause in each.reason for cause, each in zip(causes, roster.rejected, strict=True))
    assert roster.rejected[0].source == "sis.zip/users.csv row 9"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({**V11, "manifest.csv": "propertyName,value\nfile.enrollments,delta\n"}, "delta export.*ask for a bulk"),
        ({**V11, "manifest.csv": V12["manifest.csv"]}, r"has no roles\.csv"),
        ({"users.csv": V11["users.csv"]}, r"has no classes\.csv"),
        ({**V11, "users.csv": V12["users.csv"]}, "has no students"),
        ({**V11, "users.csv": " " * (2 << 20)}, "unpacks to more than 1 MB"),
        ({"notes.txt": ""}, "not a OneRoster export"),
    ],
)
def test_an_export_that_cannot_be_used_says_why(tmp_path, files, cause):
    pack(tmp_path / "roster.zip", files)
    with pytest.raises(InputError, match=rf"roster\.zip.*{cause}"):
        read(tmp_path, max_file_mb=1)


def test_a_zip_that_was_cut_short_is_not_taken_for_no_roster(tmp_path):
    pack(tmp_path / "sis.zip", V11)
    (tmp_path / "sis.zip").write_bytes((tmp_path / "sis.zip").read_bytes()[:300])
    with pytest.raises(InputError, match="not a readable zip"):
        read(tmp_path)


def test_none_one_or_two_rosters(tmp_path):
    pack(tmp_path / "photos.zip", {"1.png": ""})
    write(tmp_path, {"manifest.csv": "path,student_id\n"}, "scans")
    assert read(tmp_path) is None
    write(tmp_path, {"roster.csv": ROSTER})
    assert read(tmp_path).source == "roster.csv"
    pack(tmp_path / "sis.zip", V11)
    with pytest.raises(InputError, match=r"roster\.csv and sis\.zip"):
        read(tmp_path)


@pytest.mark.integration
def test_another_projects_export(tmp_path, evaluation_data):
    shutil.make_archive(tmp_path / "sis", "zip", evaluation_data / "lms_oneroster")
    roster = read(tmp_path)
    classes = {student.student_id: student.class_ids for student in roster.students}
    assert classes == {"u1": ("c1",), "u2": ("c1", "c2"), "u3": (), "b1": ("c3",)}
    assert (roster.classes[0].teacher_ids, roster.find("1002"), roster.rejected) == (("t1",), "u2", [])
