"""Starting a server on loopback, and putting a bounded load on it."""

import asyncio
import base64
import io
import json
import os
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import numpy as np
import psutil
from PIL import Image

from benchmarks.commands import SLATEWISE


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Popen

    def replicas(self, deployment: str) -> list[psutil.Process]:
        found = []
        for each in self.process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if f"ServeReplica:slatewise:{deployment}" in " ".join(each.cmdline()):
                    found.append(each)
        return found


@dataclass(frozen=True)
class Reply:
    status: int
    seconds: float
    body: bytes


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command: list[str], ready: str, variables: Mapping[str, str], log: Path) -> Iterator[Server]:
    """`{port}` in the command is filled in. The server is used once the path `ready` answers."""
    port = free_port()
    with log.open("wb") as file:
        filled = [each.format(port=port) for each in command]
        process = psutil.Popen(filled, env={**os.environ, **variables}, stdout=file, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 600
        while not _answers(f"http://127.0.0.1:{port}{ready}"):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not start:\n{log.read_text()}")
            time.sleep(0.5)
        yield Server(f"http://127.0.0.1:{port}", process)
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait(120)


def slatewise_serve(variables: Mapping[str, str], log: Path, *options: str):
    return running([SLATEWISE, "serve", "--port", "{port}", *options], "/readyz", variables, log)


def _answers(url: str) -> bool:
    try:
        return urllib.request.urlopen(url, timeout=60).status == 200
    except OSError:
        return False


def data_uri(image: Image.Image | bytes, kind: str = "JPEG") -> str:
    if isinstance(image, Image.Image):
        image.save(buffer := io.BytesIO(), kind, quality=85)
        image = buffer.getvalue()
    return f"data:image/{kind.lower()};base64,{base64.b64encode(image).decode()}"


def load(url: str, key: str, bodies: Iterable[object], clients: int = 8, rate: float | None = None) -> list[Reply]:
    """A body is JSON, its bytes, or a query string for a GET. Replies come in the same order.

    Each of `clients` sends its next request when the last is answered. With `rate`, they are sent on time instead.
    """
    replies: dict[int, Reply] = {}
    numbered = enumerate(bodies)

    async def send(session: aiohttp.ClientSession, at: int, body: object) -> None:
        data = None if isinstance(body, str) else body if isinstance(body, bytes) else json.dumps(body).encode()
        started = time.perf_counter()
        request = session.get(f"{url}?{body}") if data is None else session.post(url, data=io.BytesIO(data))
        async with request as response:
            read = await response.read()
        replies[at] = Reply(response.status, time.perf_counter() - started, read)

    async def client(session: aiohttp.ClientSession) -> None:
        for at, body in numbered:
            await send(session, at, body)

    async def run() -> None:
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        async with (
            aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0)) as session,
            asyncio.TaskGroup() as tasks,
        ):
            started = time.perf_counter()
            for at, body in numbered if rate else ():
                await asyncio.sleep(started + at / rate - time.perf_counter())
                tasks.create_task(send(session, at, body))
            for _ in range(0 if rate else clients):
                tasks.create_task(client(session))

    asyncio.run(run())
    return [replies[at] for at in sorted(replies)]


def figures_of(replies: list[Reply], seconds: float) -> dict[str, float]:
    """Every request must have succeeded."""
    if failed := [each for each in replies if each.status != 200]:
        raise RuntimeError(f"{Counter(each.status for each in failed)}, such as {failed[0].body[:300]}")
    return {"a_second": round(len(replies) / seconds, 1), **percentiles(replies)}


def percentiles(replies: Iterable[Reply]) -> dict[str, float]:
    p50, p99 = np.percentile([1000 * each.seconds for each in replies], [50, 99]).round(1).tolist()
    return {"p50_ms": p50, "p99_ms": p99}
