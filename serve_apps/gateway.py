"""The deployment that takes HTTP. It holds the keys, the store and all that is quick, and calls on the models."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio.to_thread
from cachetools import LRUCache
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from kg_store import StoreError
from kg_store.database import Database
from kg_store.keys import Keys
from serve_apps.admission import QUEUES, Admission
from serve_apps.edge import fetch_no_body_twice
from serve_apps.errors import ApiError, Error, response_for
from serve_apps.metrics import GatewayMetrics
from serve_apps.models import Models
from serve_apps.replicas import TENANTS_HELD
from serve_apps.routes import embedding, keys, marking, reading, recommendations, review, search
from serve_apps.tenants import Tenant
from slatewise import reports
from slatewise.config import Settings
from slatewise.hardware import switch_off_telemetry
from slatewise.intake.pages import Decoder
from slatewise.pipelines.cluster import keep_replica_on_node_address

DECODERS = 4
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
STATIC = Path(__file__).with_name("static")
PAGES = {
    "/": STATIC / "index.html",
    "/review": STATIC / "review.html",
    "/static/report.css": Path(reports.__file__).with_name("templates") / "report.css",
    **{f"/static/{each.name}": each for each in STATIC.iterdir() if each.suffix in (".js", ".css")},
}


class Gateway:
    async def __init__(self, settings: Settings, handles: Mapping[str, Any]) -> None:  # type: ignore[misc]
        switch_off_telemetry()
        keep_replica_on_node_address()
        fetch_no_body_twice()
        import slatewise.models.embedding.inference  # noqa: F401  Or the first student would wait for torch.

        anyio.to_thread.current_default_thread_limiter().total_tokens = settings.max_queue * len(QUEUES)
        database, decoder = Database(settings.store_url), Decoder(settings, DECODERS)
        self._app = new_app()
        state = self._app.state
        state.models, state.metrics, state.keys = Models(handles, settings), GatewayMetrics(), Keys(database)
        state.admission, state.tenants = Admission(settings, state.keys, state.metrics), LRUCache(TENANTS_HELD)
        state.open_tenant = lambda name: Tenant(
            settings.model_copy(update={"tenant": name}), database, decoder, state.models
        )

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app


def new_app() -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="Slatewise",
        version=version("slatewise"),
        summary="Embeddings, marks, feedback and next steps for students' work.",
        description="Get a key from `slatewise keys create`. Every POST takes JSON, or a form with files.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={HTTPException: _refuse},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},  # They hold inputs.
    )
    for routes in (
        embedding.routes,
        search.routes,
        recommendations.routes,
        marking.feedback_routes,
        marking.diagnosis_routes,
        marking.evidence_routes,
        reading.routes,
        review.routes,
        review.reading_routes,
        keys.routes,
    ):
        app.include_router(routes)
    app.get("/healthz", tags=["Health"])(healthz)
    app.get("/readyz", tags=["Health"], responses={503: {"model": Error}}, response_model=dict[str, bool])(readyz)
    for path, file in PAGES.items():
        app.get(path, include_in_schema=False)(_page(file))
    _describe_keys_and_forms(app.openapi())
    return app


async def healthz() -> dict[str, bool]:
    """Whether the gateway is up."""
    return {"gateway": True}


async def readyz(request: Request) -> Any:
    """Runs every model and reads the store."""
    parts = {**await request.app.state.models.ready(), "store": False}
    with suppress(StoreError):
        parts["store"] = await asyncio.to_thread(request.app.state.keys.find, "") is None
    if failed := [name for name, is_ready in parts.items() if not is_ready]:
        return response_for(ApiError(503, f"not ready: {', '.join(failed)}"))
    return parts


def _page(file: Path) -> Callable[[], Awaitable[Response]]:
    async def page() -> Response:
        return FileResponse(file, headers=PAGE_HEADERS)

    return page


async def _refuse(_: Request, error: Exception) -> Response:
    return response_for(error)


def _describe_keys_and_forms(document: dict[str, Any]) -> None:
    """`Admission` deals with both, so FastAPI knows of neither."""
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values() if path.startswith("/v1/") else ():
            operation["security"] = [{"key": []}]
            if content := operation.get("requestBody", {}).get("content"):
                content["multipart/form-data"] = {"schema": content["application/json"]["schema"]}
