import secrets

import httpx
import pytest

from benchmarks.service import free_port, slatewise_serve
from kg_store.keys import Keys
from slatewise import Slatewise
from slatewise.config import Settings


class Tenant:
    """A new tenant of the running service, as Python and as HTTP."""

    def __init__(self, service):
        self.url, self.name = service.url, secrets.token_hex(4)
        self.python = Slatewise(**service.settings.model_dump() | {"tenant": self.name})
        self.store, self.keys = self.python.store, Keys(self.python.store.database)
        self.http = self.client("admin")

    def client(self, role="app", *class_ids, rate=None):
        _, secret = self.keys.create(self.name, role, class_ids, rate=rate)
        client = httpx.Client(base_url=f"{self.url}/v1", headers={"Authorization": f"Bearer {secret}"}, timeout=90)
        client.secret = secret
        return client

    def post(self, path, **body):
        response = self.http.post(path, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()


class Service:
    def __init__(self, server, settings, metrics_port):
        self.server, self.url, self.settings, self.metrics_port = server, server.url, settings, metrics_port


@pytest.fixture(scope="package")
def service(home, tiny_towers, variables_of, tmp_path_factory):
    folder, metrics_port = tmp_path_factory.mktemp("service"), free_port()
    limits = {"max_body_mb": 6, "max_megapixels": 20, "max_queue": 24, "max_replicas": 1}
    settings = Settings(home=home, storage=str(folder / "storage"), device="cpu", **limits, **tiny_towers)
    settings = settings.with_store_at(folder / "store.db")
    with slatewise_serve(variables_of(settings), folder / "log", "--metrics-port", str(metrics_port)) as server:
        yield Service(server, settings, metrics_port)
    assert server.process.returncode == 0


@pytest.fixture
def new_tenant(service):
    made = []
    yield lambda: made.append(Tenant(service)) or made[-1]
    for each in made:
        each.python.close()


@pytest.fixture
def tenant(new_tenant):
    return new_tenant()
