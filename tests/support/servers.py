"""Real servers on loopback, started and stopped by the tests."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest


def program(name, *more_folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, more_folders), os.environ["PATH"]]))
    return found or pytest.fail(f"{name} is not installed: see docs/development.md", pytrace=False)


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


@contextmanager
def postgresql():
    """Yields the server's URL, without a database."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            command = [program(name, *folders), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F")
        try:
            yield f"postgresql://test@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def seaweedfs():
    """Yields the AWS variables that lead to it. It has one bucket, `test`."""
    from pyarrow import fs

    names = [f"-{service}.port{kind}" for service in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
    }
    system = fs.S3FileSystem(
        access_key="test",
        secret_key="test",
        region="us-east-1",
        endpoint_override=variables["AWS_ENDPOINT_URL"],
        allow_bucket_creation=True,
    )

    def is_ready():
        assert server.poll() is None, "SeaweedFS has stopped"
        try:
            system.create_dir("test")
            with system.open_output_stream("test/ready") as stream:
                stream.write(b"yes")
        except OSError:
            return False
        return True

    with tempfile.TemporaryDirectory() as folder:
        command = [program("weed"), "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-s3.port.iceberg=0"]
        command += [f"{name}={port}" for name, port in ports.items()]
        server = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            wait_until(is_ready)
            yield variables
        finally:
            server.kill()
            server.wait()


def chromium():
    """It can look up no host but loopback."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    quiet = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    switches = [*quiet.split(), "disable-sync", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    for switch in [*switches, "window-size=1200,6000", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{switch}")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def on_loopback_only(*command):
    """The command, in a network namespace that has nothing but loopback."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    script = f'{program("ip", "/usr/sbin", "/sbin")} link set lo up && exec "$@"'
    return [program("unshare"), "--net", *as_root, "sh", "-c", script, "sh", *map(str, command)]
