"""Making and revoking API keys."""

from collections.abc import Sequence

from kg_store.keys import Key, Keys, Role
from slatewise.intake.cells import identifier
from slatewise.records import InputError, NotFoundError


def create_key(
    keys: Keys, tenant: str, role: Role, class_ids: Sequence[str], label: str, rate: int | None
) -> tuple[Key, str]:
    if (role == "teacher") != bool(class_ids):
        raise InputError("a teacher's key needs one class or more, and no other key has classes")
    return keys.create(tenant, role, [identifier(each.strip(), "a class") for each in class_ids], label, rate)


def revoke_key(keys: Keys, tenant: str, named: str) -> None:
    """By its identifier or, for one that has leaked, by the key itself."""
    if not keys.revoke(tenant, found.key_id if (found := keys.find(named)) else named):
        raise NotFoundError("this tenant has no such key")
