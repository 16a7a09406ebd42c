"""Tables of answers that are already marked, as evidence."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache

from kg_store import ConceptGraph, Evidence
from slatewise.config import Settings
from slatewise.intake import answers, items
from slatewise.intake.cells import DateOrder, Spellings, date_order, has_value, identifier, moment, share_of_marks
from slatewise.intake.concepts import ConceptNames, named_in
from slatewise.intake.folder import Folder
from slatewise.intake.splits import VALIDATION_EVERY, answers_to_learn_from, parse_rows, parse_split
from slatewise.intake.tables import Columns, Row
from slatewise.records import InputError, Split, fingerprint

_UNDATED = datetime(1970, 1, 1, tzinfo=UTC)
_Answer = tuple[str, datetime, str, float]  # An item, a time, an attempt as written, and a score.

COLUMNS = Columns(
    known={
        **answers.COLUMNS.known,
        "student_id": ("pupil_id", "user_id", "student"),
        "item_id": ("question_id", "problem_id", "item"),
        "score": ("correct",),
        "concepts": ("concept", "concept_id", "skill_id", "skill_name"),
        "status": (),
        "split": (),
    },
    layouts=[("student_id", "item_id", "score")],
)
ITEM_COLUMNS = Columns(items.COLUMNS.known, [("item_id",)])


def is_marked(row: Row) -> bool:
    """False for a row of a night's results that is blank or in review."""
    return row["status"].lower() not in ("blank", "review")


@lru_cache(1024)
def _score(score: str, max_score: str) -> float | None:
    return share_of_marks(score, max_score) if has_value(score) else None


def read_marks(folder: Folder, graph: ConceptGraph, settings: Settings) -> dict[Split, list[Evidence]]:
    """Raises one InputError that names every row which cannot be used. A student is in one split only."""
    rows = answers_to_learn_from(folder, COLUMNS)
    described = {row["item_id"]: row["concepts"] for row in folder.table("items", ITEM_COLUMNS) or []}
    parser = _Parser(described, graph, settings.date_order or date_order(rows, "answered_at"))
    marks = [each for found in parse_rows(rows, parser.parse, folder.uri) for each in found]
    if not marks:
        raise InputError(f"no row of the answers table in {folder.uri} has a score")
    splits = _with_validation(parser.splits)
    found: dict[Split, list[Evidence]] = {}
    for each in marks:
        found.setdefault(splits[each.student_id], []).append(each)
    return found


class _Parser:
    def __init__(self, described: Mapping[str, str], graph: ConceptGraph, order: DateOrder) -> None:
        self._described, self._item_ids, self._order = described, Spellings(described), order
        names = ConceptNames(graph)
        self._concepts: Callable[[str], list[str]] = lru_cache(None)(
            lambda cell: [names.find(each) or each for each in named_in(cell)]
        )
        self._seen = Counter[object]()
        self._last: dict[str, tuple[_Answer, str, Sequence[str]]] = {}
        self.splits: dict[str, Split] = {}

    def parse(self, row: Row) -> Sequence[Evidence]:
        if (score := _score(row["score"], row.cells.get("max_score", "1"))) is None or not is_marked(row):
            return []
        student_id, item_id = identifier(row["student_id"], "student_id"), identifier(row["item_id"], "item_id")
        item_id = (self._described and self._item_ids.find(item_id)) or item_id
        if self.splits.setdefault(student_id, split := parse_split(row["split"])) != split:
            raise InputError(f"an earlier row puts this student in the {self.splits[student_id]} split")
        is_dated = bool(row["answered_at"]) and has_value(row["answered_at"])
        time = moment(row["answered_at"], self._order, "answered_at") if is_dated else _UNDATED
        concepts = self._concepts(row["concepts"] or self._described.get(item_id, "")) or [item_id]
        attempt = self._attempt(student_id, (item_id, time, row["attempt"], score), concepts, is_dated)
        return [Evidence(student_id, item_id, attempt, concept_id, score, time) for concept_id in concepts]

    def _attempt(self, student_id: str, answer: _Answer, concepts: Sequence[str], is_dated: bool) -> str:
        """Many logs write an answer once for each concept. As separate answers, each would foretell the next."""
        last, attempt, named = self._last.get(student_id, (None, "", []))
        if answer == last and set(named).isdisjoint(concepts):
            concepts = [*named, *concepts]
        else:
            # With no time, all of a student's rows are in order. With one, only those for the same item and time.
            self._seen[key := (student_id, *answer[:3]) if is_dated else student_id] += 1
            if is_dated and answer[2] and self._seen[key] > 1:
                raise InputError("an earlier row has the same student, item, time and attempt")
            attempt = (is_dated and answer[2]) or str(self._seen[key])
        self._last[student_id] = answer, attempt, concepts
        return attempt


def _with_validation(splits: Mapping[str, Split]) -> Mapping[str, Split]:
    """If no row says that it is for validation, the hash of a student's identifier decides."""
    if "validation" in splits.values():
        return splits
    held = (s for s, split in splits.items() if split == "train" and int(fingerprint(s), 16) % VALIDATION_EVERY == 0)
    return {**splits, **dict.fromkeys(held, "validation")}
