"""What a job did: counts that add up, and where its time went."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from slatewise.records import Rejection
from slatewise.reports.spreadsheets import to_csv
from slatewise.storage.publication import Publication

# Called with a stage's name, how much of it is done, and its total if that is known.
Progress = Callable[[str, int, int | None], None]


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass


@dataclass
class Summary:
    """`inputs` is counted before the work and the next three during it, and it equals their sum."""

    inputs: int = 0
    processed: int = 0
    skipped: int = 0
    rejected: int = 0
    device: str = "none: no model had to run"
    seconds: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] = round(time.perf_counter() - started, 3)

    def publish(self, publication: Publication, rejections: Sequence[Rejection], **manifest: Any) -> None:
        """Write rejected.csv and summary.json, and commit the output."""
        self.rejected = len(rejections)
        publication.write("rejected.csv", to_csv(["source", "reason"], [(r.source, r.reason) for r in rejections]))
        publication.write("summary.json", json.dumps(asdict(self), indent=2).encode() + b"\n")
        publication.commit(**manifest)
