"""Calling functions in a child process that may crash or be killed without harm to its parent."""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from slatewise.records import InputError, SetupError

T = TypeVar("T")

START_SECONDS = 120


class IsolatedProcess:
    """Starts on first use, and again after a crash. For one thread at a time.

    `multiprocessing` would not do: its children import the user's main script again.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._connection: Connection | None = None

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Raises what the function raises, or InputError if it crashes or outlasts the time limit."""
        connection = self._connection or self._start()
        try:
            connection.send((function, arguments))
            if not connection.poll(START_SECONDS):
                raise SetupError("the decoder's process does not respond")
            connection.recv()  # The function is imported, so its time starts now.
            if not connection.poll(self._seconds):
                raise InputError(f"took over {self._seconds:g} s to decode (SLATEWISE_DECODE_SECONDS)")
            result, error = connection.recv()
        except BaseException as failure:
            self.close()
            if isinstance(failure, EOFError | ConnectionError):
                raise InputError("is corrupt: it crashed the decoder") from None
            raise
        if error:
            raise error
        value: T = result
        return value

    def close(self) -> None:
        if self._connection:
            self._connection = None
            self._stop()

    def _start(self) -> Connection:
        ours, theirs = Pipe()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # C decoders print what they find wrong.
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                "OPENBLAS_NUM_THREADS": "1",
            },
        )
        theirs.close()
        self._stop = weakref.finalize(self, _kill, process, ours)
        try:
            ours.recv()
        except EOFError:
            self._stop()
            raise SetupError(f"the decoder's process did not start: try `python -m {__name__}`") from None
        self._connection = ours
        return ours


def _kill(process: subprocess.Popen[bytes], connection: Connection) -> None:
    connection.close()
    process.kill()
    process.wait()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, and is no fault of the file.
    warnings.simplefilter("ignore")
    threading.Thread(target=_exit_when_orphaned, args=[os.getppid()], daemon=True).start()
    connection.send(None)
    while True:
        function, arguments = connection.recv()
        connection.send(None)
        try:
            connection.send((function(*arguments), None))
        except Exception as error:
            connection.send((None, error))


def _exit_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
