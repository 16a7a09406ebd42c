"""A training run's folder: its checkpoint, its history and its TensorBoard curves."""

import io
import json
import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slatewise.storage import files

History = list[dict[str, float]]  # A row for each epoch, from 0, which is the model before training.


@dataclass(frozen=True)
class Run:
    uri: str

    @property
    def curves(self) -> str:
        return files.join(self.uri, "tensorboard")

    def start(self) -> History:
        """The epochs that an interrupted run has done. One that finished starts afresh."""
        if not files.list_files(files.join(self.uri, "checkpoint.pt")):
            files.delete(files.join(self.uri, "history.json"))
        return self.history()

    def checkpoint(self) -> dict[str, Any] | None:
        import torch

        try:
            data = files.read_bytes(files.join(self.uri, "checkpoint.pt"))
        except FileNotFoundError:
            return None
        state: dict[str, Any] = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        return state

    def history(self) -> History:
        try:
            history: History = json.loads(files.read_bytes(files.join(self.uri, "history.json")))
        except FileNotFoundError:
            return []
        return history

    def save(self, state: dict[str, Any]) -> None:
        import torch

        buffer = io.BytesIO()
        torch.save(state, buffer)
        files.write_bytes(files.join(self.uri, "checkpoint.pt"), buffer.getvalue())
        files.write_bytes(files.join(self.uri, "history.json"), json.dumps(state["history"]).encode())
        files.write_bytes(files.join(self.curves, "events.out.tfevents.0"), _events(state["history"]))

    def finish(self) -> None:
        files.delete(files.join(self.uri, "checkpoint.pt"))


def best_epoch(history: History) -> int:
    finite = [epoch for epoch, row in enumerate(history) if is_finite(row)]
    return max(finite, key=lambda epoch: history[epoch]["validation/score"], default=0)


def is_finite(row: Mapping[str, float]) -> bool:
    return all(map(math.isfinite, row.values()))


def _events(history: History) -> bytes:
    """Written afresh each epoch, so that a resumed run has no point twice and S3 needs no appending."""
    from tensorboardX.record_writer import RecordWriter
    from tensorboardX.summary import scalar
    from tensorboardX.writer import event_pb2

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events")
        writer = RecordWriter(str(path))
        for epoch, row in enumerate(history):
            for name, value in row.items():
                event = event_pb2.Event(step=epoch, wall_time=row["time"], summary=scalar(name, value))
                if name != "time":
                    writer.write(event.SerializeToString())
        writer.close()
        return path.read_bytes()
