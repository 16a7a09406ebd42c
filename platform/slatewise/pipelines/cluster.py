"""The one place where Ray is started or joined. Import Ray only inside `ray_session`."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from slatewise.config import Settings
from slatewise.hardware import switch_off_telemetry, usable_cores
from slatewise.records import SetupError

EVERYWHERE = {
    "RAY_ENABLE_AUTO_CONNECT": "0",  # Or a stray call starts a second Ray, with all its defaults.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",  # One report is sent even when they are disabled.
}
LOCAL_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this is what keeps Ray on 127.0.0.1.
    "RAY_AUTH_MODE": "token",
}
# Only paths, small pictures and vectors pass through it. Ray's default is 30% of the machine.
LOCAL_OBJECT_STORE_BYTES = 1 << 30
# Ray keeps the first token that a process sees, so every private cluster of a process has the same.
_TOKEN = secrets.token_hex(32)


def cluster_address(settings: Settings) -> str | None:
    """The cluster to join, or None to start a private one. A Ray job has RAY_ADDRESS set."""
    address = settings.ray_address or os.environ.get("RAY_ADDRESS")
    return None if address in ("", "local") else address


@contextmanager
def ray_session(settings: Settings, metrics_port: int | None = None) -> Iterator[None]:
    """Use the Ray that this process is already connected to, join a cluster, or start a private one."""
    switch_off_telemetry()
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    address = cluster_address(settings)
    with _environment(EVERYWHERE), _joined(address) if address else _private(metrics_port):
        yield


def keep_replica_on_node_address() -> None:
    """For a Serve replica's constructor. After it, Ray 2.61 opens a gRPC port on every interface, with no setting."""
    import ray
    from ray._common.network_utils import build_address
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.serve._private import replica

    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, address)


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address.startswith(("http://", "https://", "ray://")):
        raise SetupError(f"{address} takes jobs: use `ray job submit`, or run on a node with the head's HOST:6379")
    import ray

    try:
        ray.init(address=address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise SetupError(f"could not join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _private(metrics_port: int | None) -> Iterator[None]:
    # At any lower level, every Ray Data job prints an error about actor restarts that does not apply to it.
    defaults = {"RAY_AUTH_TOKEN": _TOKEN, "RAY_BACKEND_LOG_LEVEL": "fatal"}
    switches = {name: os.environ.get(name) or value for name, value in defaults.items()} | LOCAL_ONLY
    with tempfile.TemporaryDirectory(prefix="slatewise-ray-") as home, _environment(switches):
        import ray

        # Ray reads this switch once, on import, which the caller's own code may have done already.
        ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
        try:
            with _environment(_private_home(Path(home))):
                ray.init(
                    address="local",
                    num_cpus=min(usable_cores(), int(ray._private.utils.get_num_cpus()) or 1),
                    include_dashboard=False,
                    object_store_memory=LOCAL_OBJECT_STORE_BYTES,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    _metrics_export_port=metrics_port,
                )
            yield
        finally:
            ray.shutdown()


def _private_home(home: Path) -> dict[str, str]:
    """A Ray head asks the cloud metadata addresses where it runs, unless its home holds this file.

    Workers inherit that home, so it must still lead them to the user's model cache, packages and AWS files.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    for name in (".aws", ".cache", ".local"):
        if (Path.home() / name).exists():
            (home / name).symlink_to(Path.home() / name)
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    return {"HOME": str(home), "XDG_CACHE_HOME": cache}


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
