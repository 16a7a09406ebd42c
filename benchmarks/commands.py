"""Running a command as its user would, and measuring it."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SLATEWISE = str(Path(sys.executable).with_name("slatewise"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gigabytes: float


def measure(*command: str | Path, watch_memory: bool = False) -> Cost:
    """Memory is the proportional set size of the command and all its descendants. Watching it costs time."""
    with tempfile.TemporaryFile() as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        while watch_memory and process.poll() is None:
            peak = max(peak, memory_of(process))
            time.sleep(0.5)
        if process.wait() not in (0, 3):
            log.seek(0)
            raise SystemExit(log.read().decode())
        return Cost(time.perf_counter() - started, peak / 1e9)


def memory_of(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += each.memory_full_info().pss
    return total
