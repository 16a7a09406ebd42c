"""An administrator's management of the tenant's own keys."""

from typing import Annotated

from pydantic import BaseModel, Field

from kg_store.keys import Key, Keys, Role
from serve_apps.callers import Caller, router
from serve_apps.fields import Body, Id, OneOrMore, examples
from slatewise.workflows.keys import create_key, revoke_key

routes = router("store", "Keys")


class KeyRequest(Body):
    model_config = examples({"role": "teacher", "class_ids": ["4A"], "label": "Room 12"})

    role: Role = "app"
    class_ids: Annotated[list[Id], OneOrMore, Field(max_length=1000)] = []
    label: Id | None = None


class NewKey(BaseModel):
    key: Key
    secret: str = Field(description="It is not shown again.")


class KeyList(BaseModel):
    keys: list[Key]


@routes.get("/keys")
def list_keys(caller: Caller) -> KeyList:
    return KeyList(keys=_keys(caller).of(caller.key.tenant_id))


@routes.post("/keys")
def new_key(body: KeyRequest, caller: Caller) -> NewKey:
    """It has the rate of the key that made it."""
    own = caller.key
    key, secret = create_key(
        _keys(caller), own.tenant_id, body.role, body.class_ids, body.label or "", own.requests_per_minute
    )
    return NewKey(key=key, secret=secret)


@routes.delete("/keys/{key_id}", status_code=204)
def revoke(key_id: Id, caller: Caller) -> None:
    revoke_key(_keys(caller), caller.key.tenant_id, key_id)


def _keys(caller: Caller) -> Keys:
    caller.must_be("admin", to="manage keys")
    return Keys(caller.tenant.store.database)
