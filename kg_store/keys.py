"""API keys. The store keeps a key's hash, so the key itself is seen once, when it is made."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import bindparam, select

from kg_store.database import Database, upsert
from kg_store.schema import api_keys, tenants

Role = Literal["app", "teacher", "admin"]


@dataclass(frozen=True, slots=True)
class Key:
    """A teacher's reaches the students in `class_ids`, and any other its whole tenant."""

    key_id: str
    tenant_id: str
    role: Role
    class_ids: list[str]
    label: str
    requests_per_minute: int | None
    created_at: datetime
    revoked_at: datetime | None = None


_KEYS = select(*(api_keys.c[each.name] for each in fields(Key)))
_BY_HASH = _KEYS.where(api_keys.c.sha256 == bindparam("sha256"), api_keys.c.revoked_at.is_(None))


class Keys:
    def __init__(self, database: Database) -> None:
        self.database = database

    def create(
        self, tenant: str, role: Role, class_ids: Sequence[str] = (), label: str = "", rate: int | None = None
    ) -> tuple[Key, str]:
        """What is stored, and the secret. It has 256 random bits, so a fast hash is enough."""
        key = Key(secrets.token_hex(6), tenant, role, sorted(set(class_ids)), label, rate, datetime.now(UTC))
        secret = f"sw_{secrets.token_hex(32)}"
        with self.database.writing() as connection:
            upsert(connection, tenants, [{"tenant_id": tenant}])
            connection.execute(api_keys.insert(), {**asdict(key), "sha256": _hash(secret)})
        return key, secret

    def find(self, secret: str) -> Key | None:
        """None if there is no such key, or it is revoked."""
        with self.database.reading() as connection:
            row = connection.execute(_BY_HASH, {"sha256": _hash(secret)}).first()
        return Key(*row) if row else None

    def of(self, tenant: str) -> list[Key]:
        """Oldest first."""
        with self.database.reading() as connection:
            return [Key(*row) for row in connection.execute(_KEYS.filter_by(tenant_id=tenant).order_by("created_at"))]

    def revoke(self, tenant: str, key_id: str) -> bool:
        """False if this tenant has no such key."""
        named = api_keys.update().filter_by(tenant_id=tenant, key_id=key_id, revoked_at=None)
        with self.database.writing() as connection:
            connection.execute(named.values(revoked_at=datetime.now(UTC)))
        return any(each.key_id == key_id for each in self.of(tenant))


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
