"""Cached responses to requests that carried an idempotency key."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from earmark.database.audit_context import AuditContext
from earmark.database.schema import SPEAKER_ID, cached_responses

RETENTION_SECONDS = 24 * 3600
_REDACTED = ""  # replaces a response about a speaker who was deleted or renamed
_WARNED_SPEAKERS = "warned_speakers"  # a list parallel to `warnings`; never returned


@dataclass(frozen=True)
class CachedResponse:
    request_digest: str
    response: dict[str, Any] | None  # None once its speaker is deleted or renamed


@dataclass(frozen=True)
class IdempotencyStore:
    connection: sa.Connection
    context: AuditContext

    def find_response(self, key_digest: str) -> CachedResponse | None:
        """Return the response cached under `key_digest`, after deleting all expired ones."""
        is_expired = cached_responses.c.time < time.time() - RETENTION_SECONDS
        self.connection.execute(sa.delete(cached_responses).where(is_expired))
        query = sa.select(*cached_responses.c["request_digest", "response"])
        row = self.connection.execute(query.filter_by(key_digest=key_digest)).first()
        if row is None:
            return None
        request_digest, response_json = row
        if response_json == _REDACTED:
            return CachedResponse(request_digest, None)
        response = json.loads(response_json)
        response.pop(_WARNED_SPEAKERS, None)
        return CachedResponse(request_digest, response)

    def save_response(
        self,
        key_digest: str,
        request_digest: str,
        speaker_name: str,
        response: dict[str, Any],
        warned_speakers: Sequence[str | None] = (),
    ) -> None:
        """Cache a response about a speaker.

        `warned_speakers` has the other speaker whom each of the response's warnings names, or None.
        """
        if warned_speakers:
            response = response | {_WARNED_SPEAKERS: warned_speakers}
        row = {
            "key_digest": key_digest,
            "request_digest": request_digest,
            "speaker_name": speaker_name,
            "time": self.context.time,
            "response": json.dumps(response),
        }
        self.connection.execute(sa.insert(cached_responses).values(speaker_id=SPEAKER_ID), row)

    def redact_responses(self, speaker_name: str) -> None:
        """Redact the responses about a speaker, and remove the name from all others."""
        columns = cached_responses.c
        is_about_speaker = columns.speaker_id == SPEAKER_ID
        may_name_speaker = columns.response.contains(json.dumps(speaker_name), autoescape=True) | (
            columns.response.contains('"warnings": ["')
            & ~columns.response.contains(_WARNED_SPEAKERS)
        )
        query = sa.select(columns.key_digest, columns.response, is_about_speaker).where(
            is_about_speaker | may_name_speaker, columns.response != _REDACTED
        )
        rows = self.connection.execute(query, {"speaker_name": speaker_name}).all()
        for key_digest, response_json, is_about_name in rows:
            response = json.loads(response_json)
            if "removed" in response:  # the response to an undo holds only recording ids
                continue
            new_json = _REDACTED if is_about_name else _remove_name(response, speaker_name)
            statement = sa.update(cached_responses).filter_by(key_digest=key_digest)
            self.connection.execute(statement.values(response=new_json))


def _remove_name(response: dict[str, Any], name: str) -> str:
    """Return `response` as JSON, without the watchlist hit and the warnings that name a speaker."""
    if (response.get("watchlist") or {}).get("speaker") == name:
        response["watchlist"]["speaker"] = ""
    if response.get("warnings"):
        # A warning with no _WARNED_SPEAKERS entry could name any speaker, so `zip` drops it.
        pairs = zip(response["warnings"], response.get(_WARNED_SPEAKERS, ()), strict=False)
        other_pairs = [(warning, speaker) for warning, speaker in pairs if speaker != name]
        response["warnings"] = [warning for warning, _ in other_pairs]
        response[_WARNED_SPEAKERS] = [speaker for _, speaker in other_pairs]
    return json.dumps(response)
