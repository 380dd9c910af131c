"""Apply a request at most once for each value of its Idempotency-Key header."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from earmark.database.api_keys import Key
from earmark.serialization import compute_digest
from earmark.service.deferred_writes import DeferredWriter
from earmark.service.errors import ServiceError
from earmark.store.transaction import StoreTransaction


@dataclass(frozen=True)
class Idempotency:
    """The identity of a request about one speaker across retries. It is false without a key.

    Attributes:
        parameters: The operation's name and arguments. Their digest is stored, so a change to
            their form makes retries fail across an upgrade.
        warned_speakers: Maps each warning to the other speaker that it names, for erasure.
    """

    idempotency_key: str | None
    speaker_name: str
    parameters: tuple[object, ...]
    warned_speakers: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.idempotency_key)


def run_idempotently(
    writer: DeferredWriter,
    key: Key,
    idempotency: Idempotency | None,
    operation: Callable[[StoreTransaction], dict[str, Any]],
) -> dict[str, Any]:
    """Run `operation` and cache its response in one transaction, or return the cached response."""
    with writer.open_transaction(key.name) as transaction:
        if not idempotency:
            return operation(transaction)
        key_digest = compute_digest(key.name, key.verify_only, idempotency.idempotency_key)
        # The idempotency key is never stored, so it salts this digest against guessing the name.
        request_digest = compute_digest(
            idempotency.idempotency_key, idempotency.speaker_name, idempotency.parameters
        )
        cached = transaction.idempotency.find_response(key_digest)
        if not cached:
            response = operation(transaction)
            warned_speakers = [
                idempotency.warned_speakers.get(text) for text in response.get("warnings", ())
            ]
            transaction.idempotency.save_response(
                key_digest, request_digest, idempotency.speaker_name, response, warned_speakers
            )
            return response
    if cached.request_digest != request_digest:
        raise ServiceError(
            HTTPStatus.UNPROCESSABLE_ENTITY,
            "this Idempotency-Key was used for a different request; use a new one",
        )
    if cached.response is None:
        raise ServiceError(
            HTTPStatus.GONE,
            "this request was applied, but its speaker was since deleted or renamed",
        )
    return cached.response
