"""Reading, writing and listing by URI: a local path or `s3://bucket/key`."""

import io
import os
import posixpath
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout
from pyarrow import fs

from slatewise.records import InputError, SetupError

S3 = "s3://"
PARTIAL = ".partial"

Location = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class File:
    """`name` is relative to the folder that was listed. `stamp` changes when the file is written."""

    uri: str
    name: str
    size: int
    stamp: str

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(int(self.stamp.split(":")[1]) / 1e9, UTC)


def to_uri(location: Location) -> str:
    """The form that means the same in every process: absolute, with no slash at the end."""
    text = os.fspath(location)
    if text.startswith(S3):
        return text.rstrip("/")
    if "://" in text:
        raise InputError(f"{text}: only local paths and s3:// are supported")
    return str(Path(text).expanduser().resolve())


def join(uri: str, *names: str) -> str:
    return posixpath.join(uri, *names)


def list_files(uri: str) -> list[File]:
    """Every file below a folder, by name; a file lists as itself, and nothing as no files."""
    found = _list_s3(uri) if uri.startswith(S3) else _list_local(Path(uri))
    return sorted(found, key=lambda file: file.name)


def find_file(uri: str) -> File:
    found = [] if Path(uri).is_dir() else list_files(uri)
    if [file.uri for file in found] != [uri]:
        raise InputError(f"{uri} is not a file")
    return found[0]


def open_file(uri: str) -> BinaryIO:
    """A seekable reader. On S3 it fetches only the ranges that are read."""
    if not uri.startswith(S3):
        return Path(uri).open("rb")
    with _s3(uri) as (system, path):
        return io.BufferedReader(_S3Reader(uri, system.open_input_file(path)), buffer_size=1 << 20)


def read_bytes(uri: str) -> bytes:
    with open_file(uri) as file:
        return file.read()


def write_bytes(uri: str, data: bytes, private: bool = False) -> None:
    """A reader sees the old file or the whole new one, whenever the writer dies. A private one is its owner's alone."""
    if uri.startswith(S3):
        with _s3(uri) as (system, path), system.open_output_stream(path, compression=None) as stream:
            stream.write(data)
    else:
        with writing(uri, private) as file:
            file.write(data)


@contextmanager
def writing(uri: str, private: bool = True) -> Iterator[BinaryIO]:
    """The same for a file that may not fit in memory."""
    if uri.startswith(S3):
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            with _s3(uri) as (system, path), system.open_output_stream(path, compression=None) as stream:
                shutil.copyfileobj(file, stream)
        return
    target = Path(uri)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(8)}{PARTIAL}")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT, 0o600 if private else 0o666), "wb") as output:
            yield output
            output.flush()
            os.fsync(output.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def delete(uri: str) -> None:
    if not uri.startswith(S3):
        Path(uri).unlink(missing_ok=True)
        return
    with suppress(FileNotFoundError), _s3(uri) as (system, path):
        system.delete_file(path)


def filesystem_of(uri: str) -> tuple[fs.FileSystem, str]:
    """For libraries that take a pyarrow filesystem and a path in it."""
    if not uri.startswith(S3):
        return fs.LocalFileSystem(), uri
    with _s3(uri) as found:
        return found


@contextmanager
def sole_writer(uri: str) -> Iterator[None]:
    """Claim an output folder, and fail now if it cannot be written. S3 has no such lock."""
    if uri.startswith(S3):
        write_bytes(join(uri, ".lock"), b"")
        yield
        return
    folder = Path(uri)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise SetupError(f"another run is writing to {uri}") from None
    except OSError as error:
        raise InputError(f"{uri} cannot be written to: {error.strerror}") from None
    try:
        for leftover in folder.rglob(f".{'?' * 16}{PARTIAL}"):
            leftover.unlink()
        yield
    finally:
        lock.release()


def _list_local(root: Path) -> Iterator[File]:
    def describe(path: Path, name: str) -> File:
        # A name need not be UTF-8 on disk, but must be in a table.
        name = os.fsencode(name).decode(errors="backslashreplace")
        try:
            status = path.stat()
        except OSError:  # A broken link. It is listed, so that whoever opens it reports it.
            return File(str(path), name, 0, "")
        return File(str(path), name, status.st_size, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}")

    if not root.is_dir():
        yield from [describe(root, root.name)] if root.exists() else []
        return
    visited = set()
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        visited.add(Path(folder).resolve())
        folders[:] = sorted(each for each in folders if Path(folder, each).resolve() not in visited)
        prefix = Path(folder).relative_to(root)
        yield from (describe(Path(folder, name), (prefix / name).as_posix()) for name in names)


def _list_s3(uri: str) -> Iterator[File]:
    with _s3(uri) as (system, path):
        found = [system.get_file_info(path)]
        base = posixpath.dirname(path)
        if not found[0].is_file:
            found, base = (system.get_file_info(fs.FileSelector(path, recursive=True, allow_not_found=True)), path)
    for each in found:
        if each.is_file:
            yield File(S3 + each.path, each.path[len(base) + 1 :], each.size, f"{each.size}:{each.mtime_ns}")


@contextmanager
def _s3(uri: str) -> Iterator[tuple[fs.S3FileSystem, str]]:
    """S3's failures become SetupError, so that an outage stops a job and is never taken for a corrupt file."""
    path = uri.removeprefix(S3)
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    try:
        yield _s3_system(path.partition("/")[0], endpoint), path
    except FileNotFoundError:
        raise
    except OSError as error:
        raise SetupError(f"S3 failed on {uri}: {error}") from None


@cache
def _s3_system(bucket: str, endpoint: str | None) -> fs.S3FileSystem:
    # Left without a region, the AWS client asks the instance metadata address for one.
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    region = region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket))
    return fs.S3FileSystem(region=region, endpoint_override=endpoint, connect_timeout=10, request_timeout=60)


class _S3Reader(io.RawIOBase):
    def __init__(self, uri: str, file: BinaryIO) -> None:
        self._uri, self._file = uri, file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._read(None)

    def _read(self, size: int | None) -> bytes:
        with _s3(self._uri):
            return self._file.read() if size is None else self._file.read(size)
