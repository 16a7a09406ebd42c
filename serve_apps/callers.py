"""Who is asking, and which students they may reach."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request

from kg_store.keys import Key
from serve_apps.admission import admitted
from serve_apps.errors import ApiError, Error
from serve_apps.metrics import GatewayMetrics
from serve_apps.tenants import Tenant
from slatewise.records import NotFoundError
from slatewise.workflows.mastery import no_student, require_students

ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": words}
    for status, words in {
        401: "There is no key, or it is revoked.",
        403: "The key's role may not do this.",
        404: "There is no such student, item, corpus or model within the key's reach.",
        409: "The idempotency key was used for something else.",
        413: "The body, an image, a text or a list is past its limit: see /v1/limits.",
        422: "The request cannot be used.",
        429: "The key's rate is used up, or the queue is full: wait for Retry-After seconds.",
        503: "A model or the store is out of service.",
        504: "The deadline passed.",
    }.items()
}


@dataclass(frozen=True)
class _Caller:
    key: Key
    tenant: Tenant
    metrics: GatewayMetrics

    def writes_to(self, written: str) -> str:
        """The student's identifier as a roster spells it."""
        student_id = self.tenant.answering.student_id(written)
        try:
            self.may_reach(student_id)
        except NotFoundError:
            raise no_student(written) from None
        return student_id

    def may_reach(self, student_id: str) -> None:
        """To a teacher, a student in another class is the same as one who does not exist."""
        if self.key.role == "teacher":
            classes = [each for student in self.tenant.store.students([student_id]) for each in student.class_ids]
            if set(classes).isdisjoint(self.key.class_ids):
                raise no_student(student_id)

    def require(self, student_id: str) -> None:
        self.may_reach(student_id)
        require_students(self.tenant.store, [student_id])

    def must_be(self, *roles: str, to: str) -> None:
        if self.key.role not in roles:
            raise ApiError(403, f"only a key with the role {' or '.join(roles)} may {to}")


async def _caller(request: Request) -> _Caller:
    key, gateway = request.state.key, request.app.state
    tenant = gateway.tenants.get(key.tenant_id) or await asyncio.to_thread(gateway.open_tenant, key.tenant_id)
    return _Caller(key, gateway.tenants.setdefault(key.tenant_id, tenant), gateway.metrics)


Caller = Annotated[_Caller, Depends(_caller)]


def router(queue: str, tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", route_class=admitted(queue), tags=[tag], responses=ERRORS)
