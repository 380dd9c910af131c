"""The service's API keys. Only the digests of their secrets are stored."""

import hashlib
import re
import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from earmark.database.audit import AuditLog
from earmark.database.schema import api_keys
from earmark.errors import NotFoundError, UsageError

_SELECT_KEYS = sa.select(api_keys.c.name, api_keys.c.verify_only).order_by(api_keys.c.name)
_SELECT_KEY = _SELECT_KEYS.where(api_keys.c.digest == sa.bindparam("digest"))


@dataclass(frozen=True)
class Key:
    name: str
    verify_only: bool


@dataclass(frozen=True)
class ApiKeyRepository:
    connection: sa.Connection
    audit: AuditLog

    def create_key(self, name: str, *, verify_only: bool = False) -> str:
        """Create a key and return its secret, which cannot be read again."""
        if not re.fullmatch(r"[\w.-]{1,64}", name):
            raise UsageError("a key's name must be 1 to 64 letters, digits, dots and dashes")
        if any(key.name == name for key in self.list_keys()):
            raise UsageError(f"key {name!r} already exists; revoke it, or choose another name")
        self.audit.record_event("keys", None, f"added {name}")
        return self._insert_key(name, verify_only=verify_only)

    def create_initial_key(self) -> str | None:
        """Create an unrestricted key and return its secret, unless there is such a key."""
        keys = self.list_keys()
        if not all(key.verify_only for key in keys):
            return None
        is_name_taken = any(key.name == "first" for key in keys)
        name = f"first-{secrets.token_hex(2)}" if is_name_taken else "first"
        return self._insert_key(name, verify_only=False)

    def revoke_key(self, name: str) -> None:
        if not self.connection.execute(sa.delete(api_keys).where(api_keys.c.name == name)).rowcount:
            raise NotFoundError(f"no key is called {name!r}", about="keys")
        self.audit.record_event("keys", None, f"revoked {name}")

    def list_keys(self) -> list[Key]:
        return [Key(*row) for row in self.connection.execute(_SELECT_KEYS)]

    def find_key(self, secret: str) -> Key | None:
        row = self.connection.execute(_SELECT_KEY, {"digest": hash_secret(secret)}).first()
        return Key(*row) if row else None

    def _insert_key(self, name: str, *, verify_only: bool) -> str:
        secret = f"em_{secrets.token_urlsafe(32)}"
        row = {"name": name, "digest": hash_secret(secret), "verify_only": verify_only}
        self.connection.execute(sa.insert(api_keys), row)
        return secret


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogateescape")).hexdigest()
