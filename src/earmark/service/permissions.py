"""Authorization and redaction for requests with no key, a verify-only key, or a full key."""

import re
from http import HTTPStatus
from typing import Any

from earmark.countermeasures.registry import COUNTERMEASURES
from earmark.database.api_keys import Key
from earmark.database.calls import StoredCall
from earmark.service.call_options import CallOptions
from earmark.service.errors import ServiceError
from earmark.streaming.decision import MAX_UNDECIDED_SPEECH_SECONDS

# These routes authenticate the key in a call's first message.
WEBSOCKET_PATHS = ("/v1/listen", "/v1/twilio")

_PUBLIC_PATHS = re.compile(r"/|/static/[\w.-]+|/openapi\.json|/metrics|/v1/health|/livez|/readyz")
_VERIFY_ONLY_PATHS = re.compile("/v1/speakers/[^/]+/verify|/v1/calls/[^/]+|/v1/key")
_VERIFY_ONLY_CALL_OPTIONS = {"key", "name", "encoding", "rate", "id", "watchlist", "reference"}
_VERIFY_ONLY_RESPONSE_FIELDS = ("accepted", "reason", "speech_seconds", "model")
_VERIFY_ONLY_UPDATE_FIELDS = ("status", "reason", "seconds", "speech_seconds")
# The durations are omitted, since they reveal the time of a status change that may be redacted.
_VERIFY_ONLY_STATUS_FIELDS = ("status", "reason", "ended", "error", "result")


def is_public_path(path: str) -> bool:
    """Return whether a request for `path` needs no key."""
    return bool(_PUBLIC_PATHS.fullmatch(path))


def check_path(key: Key, path: str) -> None:
    """Raise a 403 unless `key` may request `path`."""
    if key.verify_only and not _VERIFY_ONLY_PATHS.fullmatch(path):
        raise ServiceError(HTTPStatus.FORBIDDEN, "this route is not allowed for a verify-only key")


def check_request(key: Key, *, adapt: bool, threshold: float | None) -> None:
    """Raise a 403 unless `key` may verify with these options."""
    if key.verify_only and (adapt or threshold is not None):
        raise ServiceError(
            HTTPStatus.FORBIDDEN, "a verify-only key cannot set `adapt` or `threshold`"
        )


def check_call_options(key: Key, options: CallOptions) -> None:
    """Raise a 403 unless `key` may open a call with these options."""
    forbidden_options = options.model_dump(exclude=_VERIFY_ONLY_CALL_OPTIONS, exclude_defaults=True)
    if key.verify_only and (forbidden_options or not options.name):
        raise ServiceError(
            HTTPStatus.FORBIDDEN,
            "a verify-only key must give `name`, and cannot set `adapt`, `threshold`, `among`, "
            "`enroll`, `group` or `force`",
        )


def can_see_unknown_names(key: Key) -> bool:
    """Return whether a claim to an unknown name is an error for `key`, and not a rejection."""
    return not key.verify_only


def can_advance_migration(key: Key) -> bool:
    """Return whether the key's verifications may count toward a target model's voiceprints."""
    return not key.verify_only


def can_see_call(key: Key, call: StoredCall) -> bool:
    return not key.verify_only or call.actor == key.name


def redact_response(key: Key, response: dict[str, Any]) -> dict[str, Any]:
    """Return what `key` may see of a verification's result."""
    if not key.verify_only:
        return response
    return _redact_fields(response, _VERIFY_ONLY_RESPONSE_FIELDS)


def redact_update(key: Key, update: dict[str, Any]) -> dict[str, Any]:
    """Return what `key` may see of a live call's update."""
    if not key.verify_only:
        return update
    redacted = _redact_fields(update, _VERIFY_ONLY_UPDATE_FIELDS)
    # The timing of an early rejection would reveal that the LLR is low.
    if redacted["reason"] == "no match" and update["speech_seconds"] < MAX_UNDECIDED_SPEECH_SECONDS:
        redacted.update(status="undecided", reason=None)
    return redacted


def redact_call_status(key: Key, status: dict[str, Any]) -> dict[str, Any]:
    """Return what `key` may see of a call's stored status."""
    if not key.verify_only:
        return status
    if "result" in status:
        status = status | {"result": redact_response(key, status["result"])}
    else:
        status = status | redact_update(key, status)
    return _redact_fields(status, _VERIFY_ONLY_STATUS_FIELDS)


def _redact_fields(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Return only `names`, with a `reason` that a verify-only key may see."""
    redacted = {name: fields[name] for name in names if name in fields}
    # `watchlist` would warn a listed caller. A penalty's reason would reveal that the name exists,
    # and that the LLR was high.
    if fields["reason"] not in (None, "match", "speaker changed", *COUNTERMEASURES):
        redacted["reason"] = "no match"
    return redacted
