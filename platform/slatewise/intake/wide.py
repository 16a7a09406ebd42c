"""The answers table to a row an answer, whether it is long, has a column a question, or is a Moodle quiz report."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from slatewise.config import Settings
from slatewise.intake import answers
from slatewise.intake.cells import date_order, fold, has_value, moment
from slatewise.intake.folder import Folder
from slatewise.intake.roster import STUDENT_ID_HEADERS
from slatewise.intake.tables import MAX_ROWS, Columns, Row, Table, header_key, parse_table, read_file
from slatewise.records import InputError

Holds = Literal["answer", "score", "max_score", "image"]

# A bare `ID` is left out: Microsoft Forms numbers its responses under that header.
_ABOUT_ROW = Columns(
    known={
        "student_id": STUDENT_ID_HEADERS,
        "email": ("email_address", "student_email"),
        "username": (),
        "attempt": (),
        "answered_at": ("timestamp", "completion_time", "date"),
        "max_score": (),
        "state": ("status",),
        "started": ("started_on",),
        "completed": (),
        "duration": ("time_taken",),
    },
    layouts=[("student_id",), ("email",), ("username",)],
)
_NOT_ANSWERS = re.compile(
    r"(student|pupil|first|last|full|given|family|sur|fore)?name|id|class(id)?|teacher(id)?|groups?|year|institution"
    r"|department|(start|lastmodified|gradeposted)time|(total|grade|score|marks?|points)(score|points|marks)?\d*"
    r"|(quiz)?feedback.*|.*feedback|notes?|comments?|regrade|(question|rightanswer)\d+"
)
_LIKE_AN_ANSWER = re.compile(r"(student)?(answer|response)\w*|q\d+")
_SUMMARY = re.compile(
    r"(overall|group|class)?(average|mean|median)|(grand|sub)?totals?|sum|max(imum)?(score|marks|points)|maximum"
    r"|outof|pointspossible"
)
_NOT_MARKED = {"notyetgraded", "requiresgrading"}
_SCORE = "score|marks?|points|grade"
_MAXIMUM = r"(?:/|out of)\s*(?P<most>\d+(?:[.,]\d+)?)"
_NUMBERED: dict[Holds, re.Pattern[str]] = {
    "answer": re.compile(r"response[ _-]?(?P<name>\d[\w.]*)"),
    "score": re.compile(rf"q\. ?(?P<name>\d[\w.]*) ?{_MAXIMUM}"),
}
_NAME_THEN = r"(?P<name>.+?)[ _:(\[-]*(?:{})[)\]]?"
_SUFFIXED: dict[Holds, re.Pattern[str]] = {
    "max_score": re.compile(_NAME_THEN.format(r"max(?:imum)?[ _-]?(?:score|marks?|points)?")),
    "score": re.compile(_NAME_THEN.format(rf"(?:{_SCORE})?[ _(]*{_MAXIMUM}|{_SCORE}")),
    "answer": re.compile(_NAME_THEN.format("answer|response")),
    "image": re.compile(_NAME_THEN.format("image|scan")),
}


@dataclass(frozen=True)
class AnswerRows:
    """`rows` have the columns of `answers.COLUMNS`. One that cannot be used has a `problem`."""

    rows: list[Row]
    warnings: list[str]


@dataclass(frozen=True)
class _Meaning:
    """What a header says of its column: the items that it could name, or else Moodle's number for the question."""

    holds: Holds
    item_ids: Sequence[str] = ()
    number: str = ""
    most: str = ""


@dataclass
class _Question:
    """An item's columns, as keys of a row's cells."""

    label: str
    numbered: bool
    columns: dict[Holds, str] = field(default_factory=dict)
    most: str = ""


def read_answer_rows(
    folder: Folder, item_ids: Sequence[str], questions: Mapping[str, str], settings: Settings
) -> AnswerRows | None:
    """None if the drop has no answers table. `item_ids` are in the order of the items table."""
    file = folder.table_file("answers")
    if file is None:
        return None
    layout = _AnyLayout(item_ids, questions)
    table = parse_table(file.name, read_file(file, settings), layout, settings)
    if not layout.is_long(table.header):
        return _Sheet(file.name, table, layout, settings).lengthen()
    used = {index for indices in answers.COLUMNS.locate(table.header).values() for index in indices}
    others = [cell for index, cell in enumerate(table.header) if index not in used]
    unread = [cell for cell in others if _LIKE_AN_ANSWER.fullmatch(header_key(cell)) or layout.meaning(cell)]
    return AnswerRows(table.rows, _unread(file.name, unread, "the table has a row an answer"))


class _AnyLayout:
    """A table with an item_id column is long. In any other, a column's key is its position."""

    every_sheet = False

    def __init__(self, item_ids: Sequence[str], questions: Mapping[str, str]) -> None:
        self.item_ids = list(dict.fromkeys(filter(None, item_ids)))
        self._by_id, self._by_question = defaultdict(list), defaultdict(list)
        for item_id in self.item_ids:
            self._by_id[_as_id(item_id)].append(item_id)
            self._by_question[_as_question(questions.get(item_id, ""))].append(item_id)
        self._by_question.pop("", None)

    def is_long(self, header: Sequence[str]) -> bool:
        return "item_id" in answers.COLUMNS.locate(header)

    def locate(self, header: Sequence[str]) -> dict[str, list[int]]:
        if self.is_long(header):
            return answers.COLUMNS.locate(header)
        asked = {index for index, cell in enumerate(header) if self.meaning(cell)}
        found = _ABOUT_ROW.locate(["" if index in asked else cell for index, cell in enumerate(header)])
        if not asked:
            return found
        taken = {index for indices in found.values() for index in indices}
        return {**found, **{str(index): [index] for index in range(len(header)) if index not in taken}}

    def fault(self, found: Mapping[str, object]) -> str:
        if "item_id" in found or not found:
            return answers.COLUMNS.fault(found)
        if not any(map(str.isdigit, found)):
            return "has no column 'item_id', and none that is headed with an item's ID or question"
        if _ABOUT_ROW.missing(found):
            return "has no column 'student_id', 'ID number' or 'email': students are never matched by name"
        return ""

    def meaning(self, header: str) -> _Meaning | None:
        if item_ids := self.named(header):
            return _Meaning("answer", item_ids)
        text = " ".join(fold(header).split())
        for holds, pattern in _NUMBERED.items():
            if match := pattern.fullmatch(text):
                return _Meaning(holds, number=match["name"], most=match.groupdict().get("most", ""))
        start, end = text[:-60], text[-60:]  # The patterns are slow on long text.
        for holds, pattern in _SUFFIXED.items():
            if (match := pattern.fullmatch(end)) and (item_ids := self.named(start + match["name"])):
                return _Meaning(holds, item_ids, most=match.groupdict().get("most") or "")
        return None

    def named(self, text: str) -> list[str]:
        if item_ids := self._by_id.get(_as_id(text)):
            return [text] if text in item_ids else item_ids
        question = _as_question(text)
        return self._by_question.get(question) or self._by_question.get(re.sub(r"^q?\d+[.):] ", "", question), [])

    def by_number(self, numbers: Sequence[str]) -> dict[str, str]:
        """Question n is the item n or Qn. Failing that it is the nth, unless an item's ID says otherwise."""
        fitting = {n: [*self._by_id.get(_as_id(n), ()), *self._by_id.get(_as_id(f"q{n}"), ())] for n in numbers}
        for n, item_ids in fitting.items():
            if len(item_ids) > 1:
                raise InputError(f"question {n} could be item {' or '.join(map(repr, item_ids))}: rename one")
        if all(fitting.values()):
            return {n: item_ids[0] for n, item_ids in fitting.items()}
        in_order = {str(n): item_id for n, item_id in enumerate(self.item_ids, 1)}
        if len(in_order) != len(fitting):
            cause = f"the report has {len(fitting)} questions and the items table {len(in_order)}"
        elif in_order.keys() != fitting.keys():
            cause = f"the questions are not numbered 1 to {len(fitting)}"
        elif any(item_ids not in ([], [in_order[n]]) for n, item_ids in fitting.items()):
            cause = "the items that have a number are not in its place"
        else:
            return in_order
        n = next(n for n, item_ids in fitting.items() if not item_ids)
        raise InputError(f"question {n} has no item '{n}' or 'Q{n}', and cannot be matched by order: {cause}")


class _Sheet:
    """A row a student, or in Moodle a row an attempt."""

    def __init__(self, name: str, table: Table, layout: _AnyLayout, settings: Settings) -> None:
        self._name, self._rows, self._settings = name, table.rows, settings
        self._others = {key: table.header[int(key)] for key in layout.locate(table.header) if key.isdigit()}
        self._warnings: list[str] = []
        try:
            self._questions = self._find_questions(layout)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        self._moodle = any(question.numbered for question in self._questions.values())
        if self._moodle and "try" in map(header_key, self._others.values()):
            raise InputError(f"{name} has a row for each try: download the report with 'Which tries' at 'Last try'")
        if len(self._rows) * len(self._questions) > MAX_ROWS:
            raise InputError(f"{name} has more than {MAX_ROWS:,} answers: split it")

    def lengthen(self) -> AnswerRows:
        reasons = [self._why_skipped(row) for row in self._rows]
        rows = [row for row, reason in zip(self._rows, reasons, strict=True) if not reason]
        self._warnings += [f"{self._name}: {why} were left out: {n:,}" for why, n in Counter(reasons).items() if why]
        self._warn_of_columns(rows)
        attempts = _moodle_attempts(rows, self._settings) if self._moodle else {}
        return AnswerRows([each for row in rows for each in self._answers(row, attempts)], self._warnings)

    def _find_questions(self, layout: _AnyLayout) -> dict[str, _Question]:
        meanings = {key: meaning for key, header in self._others.items() if (meaning := layout.meaning(header))}
        headers = {key: self._others.pop(key) for key in meanings}
        by_number = layout.by_number([each.number for each in meanings.values() if each.number])
        questions: dict[str, _Question] = {}
        for key, meaning in meanings.items():
            item_id, *rivals = meaning.item_ids or [by_number[meaning.number]]
            if rivals:
                raise InputError(f"column {headers[key][:60]!r} could be item {item_id!r} or {rivals[0]!r}: use its ID")
            if meaning.most and not meaning.most.strip("0.,"):
                self._warnings += _unread(self._name, [headers[key]], "the question carries no marks")
                continue
            label = headers[key] if meaning.number else item_id
            question = questions.setdefault(item_id, _Question(label, bool(meaning.number)))
            if (first := question.columns.setdefault(meaning.holds, key)) != key:
                pair = f"{headers[first][:60]!r} and {headers[key][:60]!r}"
                raise InputError(f"columns {pair} both hold the {meaning.holds} of item {item_id!r}: keep one")
            question.most = meaning.most or question.most
        return questions

    def _why_skipped(self, row: Row) -> str:
        student = _student(row)
        labels = [student] if student else [row[key] for key in self._others]
        if any(_SUMMARY.fullmatch(header_key(label)) for label in labels):
            return "rows of averages or totals"
        if " " in student and sum(map(bool, row.cells.values())) == 1:
            return "rows that hold only a note"
        cells = (row[key] for question in self._questions.values() for key in question.columns.values())
        if self._moodle and "state" in row.cells and not any(map(has_value, (row["state"], row["started"], *cells))):
            return "students who made no attempt"
        return ""

    def _warn_of_columns(self, rows: Sequence[Row]) -> None:
        filled = [header for key, header in self._others.items() if any(has_value(row[key]) for row in rows)]
        points = [header for header in filled if fold(header).startswith("points - ")]
        unknown = [each for each in filled if each not in points and not _NOT_ANSWERS.fullmatch(header_key(each))]
        self._warnings += _unread(self._name, points, "Microsoft Forms does not say what points are out of")
        self._warnings += _unread(self._name, unknown, "no item has that ID or question")
        for key, header in self._others.items():
            # Moodle puts a question's choices, which it shuffles, after a colon.
            texts = {row[key].partition(":")[0] for row in rows if has_value(row[key])}
            if self._moodle and re.fullmatch(r"question\d+", header_key(header)) and len(texts) > 1:
                self._warnings.append(f"{self._name}: {header} differs between students, but is marked as one item")
        unscored = [each.columns["answer"] for each in self._questions.values() if each.columns.keys() == {"answer"}]
        cells = [row[key] for key in unscored for row in rows if has_value(row[key])]
        if cells and not self._moodle and all(re.fullmatch(r"(10|\d)([.,]\d+)?", cell) for cell in cells):
            self._warnings.append(
                f"{self._name}: every answer is a small number. If they are scores, head the columns as in 'Q1 /2'"
            )

    def _answers(self, row: Row, attempts: Mapping[str, str]) -> Iterator[Row]:
        if row.problem:
            yield row
        elif self._moodle and has_value(row["state"]) and header_key(row["state"]) != "finished":
            yield Row(row.source, {}, "the attempt's state is not 'Finished': it will be read once it is")
        elif not (student := _student(row)):
            yield Row(row.source, {}, "has no student ID or email address")
        else:
            attempt = row["attempt"] or attempts.get(row.source, "")
            time = row["answered_at"] or (row["completed"] if self._moodle else "")
            shared = {"student_id": student, "attempt": attempt, "answered_at": time}
            for item_id, question in self._questions.items():
                yield _answer(row, question, {**shared, "item_id": item_id})


def _answer(row: Row, question: _Question, shared: Mapping[str, str]) -> Row:
    source = f"{row.source} column {question.label}"
    cells: dict[str, str] = {holds: row[key] for holds, key in question.columns.items()}
    if question.numbered and cells.get("answer") == "-":
        cells["answer"] = ""
    if "score" in cells:
        cells["max_score"] = cells.get("max_score") or question.most or row["max_score"]
        if _awaits_marking(cells["score"]):
            if not cells.keys() & {"answer", "image"}:
                return Row(source, {}, "has not been marked yet, and the table does not hold the answer")
            cells["score"] = ""
    return Row(source, {**shared, **cells})


def _awaits_marking(score: str) -> bool:
    """In Moodle's words, or as Google Forms writes it: `-- / 2`, and `0 / 0` if the question carries no marks."""
    return header_key(score) in _NOT_MARKED or bool(re.fullmatch(r"-+ ?/.*|0[.,]?0* ?/ ?0", score))


def _student(row: Row) -> str:
    if has_value(row["student_id"]):
        return row["student_id"]
    # Microsoft Forms writes `anonymous` for whoever was not signed in.
    logins = (row[column].lower() for column in ("email", "username"))
    return next((login for login in logins if has_value(login) and login != "anonymous"), "")


def _moodle_attempts(rows: Sequence[Row], settings: Settings) -> dict[str, str]:
    """By source. An attempt is known by its start, which no later download, sorting or regrading changes.

    Moodle gives that to the minute, so attempts that share one are numbered in the order that they ended.
    """
    order = settings.date_order or date_order(rows, "started", "completed")

    def time(row: Row, column: str) -> str:
        with suppress(InputError):
            return moment(row[column], order, column).isoformat()
        return ""

    together = defaultdict(list)
    for row in rows:
        if started := time(row, "started"):
            ended = time(row, "completed")
            cells = (cell for key, cell in row.cells.items() if key.isdigit())
            rank = (not ended, ended, header_key(row["duration"]), *cells)
            together[_student(row), started].append((rank, row.source))
    attempts = {}
    for (_, started), group in together.items():
        places = {rank: place for place, rank in enumerate(sorted({rank for rank, _ in group}), 1)}
        for rank, source in group:
            attempts[source] = started if places[rank] == 1 else f"{started} #{places[rank]}"
    return attempts


def _unread(name: str, headers: Iterable[str], why: str) -> list[str]:
    listed = [repr(header[:60]) for header in headers]
    more = f" and {len(listed) - 10} more" if len(listed) > 10 else ""
    return [f"{name}: columns not read, as {why}: {', '.join(listed[:10])}{more}"] if listed else []


def _as_id(text: str) -> str:
    return re.sub(r"[\s_]", "", fold(text))


def _as_question(text: str) -> str:
    """Signs inside it are kept, since `3 + 2` and `3 - 2` are different questions."""
    straight = re.sub('[\u2018\u2019\u201c\u201d"]', "'", fold(text))
    return " ".join(straight.split()).rstrip(" ?.:*")
