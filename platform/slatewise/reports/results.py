"""results.csv, results.parquet, mastery.csv, abilities.csv and recommendations.csv."""

import json
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from kg_store import MarkedAnswer
from slatewise.records import ABILITIES, Mastery, Standing
from slatewise.reports.spreadsheets import to_csv
from slatewise.storage.publication import Publication

BOX = pa.struct(dict.fromkeys(("left", "top", "right", "bottom", "width", "height", "page"), pa.int64()))
FINDING = pa.struct(
    {
        "kind": pa.string(),
        "point": pa.string(),
        "confidence": pa.float64(),
        "quote": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
        "region": BOX,
        "practice": pa.string(),
        "concept": pa.string(),
        "box": BOX,
    }
)
RESULTS = pa.schema(
    {
        "student_id": pa.string(),
        "item_id": pa.string(),
        "attempt": pa.string(),
        "status": pa.string(),
        "score": pa.float64(),
        "verdict": pa.string(),
        "feedback": pa.string(),
        "findings": pa.list_(FINDING),
        "review_reason": pa.string(),
        "marked_by": pa.string(),
        "transcript": pa.string(),
        "model_version": pa.string(),
        "graph_version": pa.int64(),
        "abilities": pa.struct(dict.fromkeys(ABILITIES, pa.float64())),
        "supported": pa.float64(),
        **dict.fromkeys(("strengths", "issues", "suggestions"), pa.list_(pa.string())),
        "summary": pa.string(),
        "written_by": pa.string(),
    }
)


def write_results(publication: Publication, answers: Sequence[MarkedAnswer]) -> None:
    columns = {name: [getattr(answer, name) for answer in answers] for name in RESULTS.names}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, RESULTS), sink)
    publication.write("results.parquet", sink.getvalue().to_pybytes())
    for name in (each.name for each in RESULTS if pa.types.is_nested(each.type)):
        columns[name] = [json.dumps(each, ensure_ascii=False) for each in columns[name]]
    publication.write("results.csv", to_csv(RESULTS.names, zip(*columns.values(), strict=True)))


class StandingTables:
    """mastery.csv, abilities.csv and recommendations.csv, gathered some students at a time."""

    def __init__(self) -> None:
        self._mastery: list[Sequence[object]] = []
        self._abilities: list[Sequence[object]] = []
        self._recommendations: list[Sequence[object]] = []

    def add(self, standings: Sequence[Standing]) -> None:
        for standing in standings:
            self._mastery += map(_estimate, standing.mastery)
            self._abilities += map(_estimate, standing.abilities)
            for rank, r in enumerate(standing.recommendations, 1):
                names = (";".join(each.name for each in found) for found in (r.items, r.figures))
                self._recommendations.append((standing.student_id, rank, r.concept_id, r.action, r.reason, *names))

    def write(self, publication: Publication) -> None:
        header = ["student_id", "concept_id", "p_mastery", "evidence_count", "low", "high", "enough_evidence"]
        publication.write("mastery.csv", to_csv(header, self._mastery))
        publication.write("abilities.csv", to_csv([header[0], "ability", *header[2:]], self._abilities))
        header = ["student_id", "rank", "concept_id", "action", "reason", "items", "figures"]
        publication.write("recommendations.csv", to_csv(header, self._recommendations))


def _estimate(each: Mastery) -> Sequence[object]:
    p, low, high = (round(value, 4) for value in (each.p_mastery, each.low, each.high))
    return each.student_id, each.concept_id, p, each.evidence_count, low, high, each.enough_evidence
