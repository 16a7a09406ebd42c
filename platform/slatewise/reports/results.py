"""results.csv, results.parquet, pages.csv, mastery.csv, abilities.csv and recommendations.csv."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kg_store import MarkedAnswer, Page, Sheet
from slatewise.records import ABILITIES, Box, Mastery, Origin, Standing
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
        "scan_file": pa.string(),
    }
)


def write_results(publication: Publication, answers: Sequence[MarkedAnswer]) -> None:
    columns = {name: [getattr(answer, name) for answer in answers] for name in RESULTS.names[:-1]}
    columns["findings"] = list(map(findings_on_page, answers))
    columns["scan_file"] = [each.origin.get("file") for each in answers]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, RESULTS), sink)
    publication.write("results.parquet", sink.getvalue().to_pybytes())
    for name in (each.name for each in RESULTS if pa.types.is_nested(each.type)):
        columns[name] = [json.dumps(each, ensure_ascii=False) for each in columns[name]]
    publication.write("results.csv", to_csv(RESULTS.names, zip(*columns.values(), strict=True)))


def findings_on_page(answer: MarkedAnswer) -> list[dict[str, Any]]:
    """With boxes on the page of the user's own file, in place of the cut that was read."""
    if not (origin := Origin.of(answer.origin)):
        return answer.findings
    return [each | {"box": each["box"] and asdict(origin.on_page(Box(**each["box"])))} for each in answer.findings]


def write_pages(publication: Publication, pages: Sequence[Page], missing: Sequence[Sheet]) -> None:
    rows: list[Sequence[object]] = [
        (e.file, e.page, e.status, e.student_id, ";".join(cut["item_id"] for cut in e.cuts), e.reason) for e in pages
    ]
    rows += [
        (
            "",
            "",
            "missing",
            e.student_id,
            ";".join(box[0] for box in e.boxes),
            f"Page {e.page} of their worksheet is in no scan.",
        )
        for e in missing
    ]
    publication.write("pages.csv", to_csv(["file", "page", "status", "student_id", "items", "reason"], rows))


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
