"""Running the HTTP service until it is told to stop."""

import os
import signal
import socket
import threading
from collections.abc import Callable
from pkgutil import resolve_name

from slatewise.config import Settings
from slatewise.pipelines.cluster import cluster_address, ray_session
from slatewise.records import SetupError

APP, NAME = "serve_apps.app:build", "slatewise"
# Read by Serve's processes as they start. infra/serve.yaml says where to set them on a cluster.
VARIABLES = {
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "serve_apps.edge.middleware",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",  # Nothing blocks a replica's event loop.
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
}
TOKEN_FILE = "metrics-token"


def serve_until_stopped(
    settings: Settings, host: str, port: int, metrics_port: int | None, on_ready: Callable[[], None]
) -> None:
    """On Ctrl-C or SIGTERM, requests that have begun are finished first."""
    if not cluster_address(settings):
        for address in [(host, port), *([("127.0.0.1", metrics_port)] if metrics_port else [])]:
            _require_free(*address)
    os.environ.update(VARIABLES | dict(os.environ))
    with ray_session(settings, metrics_port):
        from ray import serve

        if metrics_port and (token := os.environ.get("RAY_AUTH_TOKEN")):
            (settings.home / TOKEN_FILE).touch(mode=0o600)
            (settings.home / TOKEN_FILE).write_text(token)
        quiet = {"log_level": "WARNING", "enable_access_log": False}
        try:
            serve.start(http_options={"host": host, "port": port}, logging_config=quiet)
            serve.run(resolve_name(APP)(settings.model_dump()), name=NAME, logging_config=quiet)
        except RuntimeError as error:
            raise SetupError(f"the service did not start: {error}") from None
        stopped = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.set())
        on_ready()
        stopped.wait()
        serve.delete(NAME)


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise SetupError(f"cannot listen on {host} port {port}: {error.strerror}") from None
