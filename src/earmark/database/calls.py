"""The status of live calls, which any service process can report."""

import json
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from earmark.database.audit_context import AuditContext
from earmark.database.schema import SPEAKER_ID, calls, speakers


@dataclass(frozen=True)
class StoredCall:
    actor: str
    speaker_name: str | None
    state: dict[str, Any]


@dataclass(frozen=True)
class CallStatusStore:
    connection: sa.Connection
    context: AuditContext

    def find_call(self, call_id: str) -> StoredCall | None:
        """Return the call with this id, unless it has expired."""
        query = (
            sa.select(calls.c.actor, speakers.c.name, calls.c.state)
            .outerjoin_from(calls, speakers)
            .where(calls.c.id == call_id, calls.c.expires > self.context.time)
        )
        row = self.connection.execute(query).first()
        return StoredCall(row[0], row[1], json.loads(row[2])) if row else None

    def save_call(
        self, call_id: str, speaker_name: str | None, state: dict[str, Any], ttl_seconds: float
    ) -> None:
        """Insert or replace a call. `state` must contain no name, since erasure skips it."""
        self.delete_call(call_id)
        row = {
            "id": call_id,
            "actor": self.context.actor,
            "speaker_name": speaker_name,
            "expires": self.context.time + ttl_seconds,
            "state": json.dumps(state),
        }
        self.connection.execute(sa.insert(calls).values(speaker_id=SPEAKER_ID), row)

    def delete_call(self, call_id: str) -> None:
        """Delete a call, and all that have expired."""
        is_expired = calls.c.expires < self.context.time
        self.connection.execute(sa.delete(calls).where((calls.c.id == call_id) | is_expired))
