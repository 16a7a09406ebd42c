"""results.csv, results.parquet and mastery.csv."""

import json
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from kg_store import MarkedAnswer, Mastery
from slatewise.reports.spreadsheets import to_csv
from slatewise.storage.publication import Publication

FINDING = pa.struct({"kind": pa.string(), "point": pa.string(), "confidence": pa.float64()})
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
    }
)


def write_results(publication: Publication, answers: Sequence[MarkedAnswer]) -> None:
    columns = {name: [getattr(answer, name) for answer in answers] for name in RESULTS.names}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, RESULTS), sink)
    publication.write("results.parquet", sink.getvalue().to_pybytes())
    columns["findings"] = [json.dumps(findings, ensure_ascii=False) for findings in columns["findings"]]
    publication.write("results.csv", to_csv(RESULTS.names, zip(*columns.values(), strict=True)))


def write_mastery(publication: Publication, mastery: Sequence[Mastery]) -> None:
    rows = ((each.student_id, each.concept_id, round(each.p_mastery, 4), each.evidence_count) for each in mastery)
    publication.write("mastery.csv", to_csv(["student_id", "concept_id", "p_mastery", "evidence_count"], rows))
