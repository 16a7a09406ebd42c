import os
import secrets
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from kg_store import Store
from slatewise.config import Settings
from slatewise.models.towers import tiny
from tests.support import servers

# No test may reach the developer's own store, cluster or cloud account.
for variable in [name for name in os.environ if name.startswith(("SLATEWISE_", "RAY_", "AWS_"))]:
    del os.environ[variable]
os.environ.update(RAY_ENABLE_AUTO_CONNECT="0", AWS_EC2_METADATA_DISABLED="true")

hypothesis_settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a Ray or a service go to one worker: those of a file, and all of the service's."""
    for each in items:
        each.add_marker(pytest.mark.xdist_group("service" if "service" in each.fixturenames else each.path.name))


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """Shared, so that each tower is converted once."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def tiny_towers(home):
    return tiny.tiny_towers(home / "tiny")


@pytest.fixture
def settings(home, tiny_towers, tmp_path):
    return Settings(home=home, storage=str(tmp_path / "storage"), device="cpu", **tiny_towers).with_store_at(
        tmp_path / "store.db"
    )


@pytest.fixture
def real_settings(home, tmp_path):
    return Settings(home=home, storage=str(tmp_path / "storage"), device="cpu").with_store_at(tmp_path / "store.db")


@pytest.fixture(scope="session")
def variables_of():
    """The environment in which a command gets these settings."""
    return lambda settings: {
        f"SLATEWISE_{name.upper()}": str(value) for name, value in settings.model_dump(exclude_defaults=True).items()
    }


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.integration)])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    import psycopg

    server, name = request.getfixturevalue("postgresql"), f"test_{secrets.token_hex(4)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@pytest.fixture
def store(database_url):
    with Store(database_url) as store:
        yield store


@pytest.fixture(scope="session")
def seaweedfs():
    with servers.seaweedfs() as variables:
        yield variables


@pytest.fixture
def s3(seaweedfs, monkeypatch):
    """An empty folder on an S3 server."""
    for name, value in seaweedfs.items():
        monkeypatch.setenv(name, value)
    return f"s3://test/{secrets.token_hex(4)}"


@pytest.fixture
def browser():
    with servers.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def evaluation_data():
    folder = Path(os.environ.get("EVALUATION_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("EVALUATION_DATA does not name a folder: see docs/development.md")
    return folder
