"""Validate and change a speaker's group, metadata and expiry time."""

import json
from collections.abc import Mapping
from datetime import UTC, date, datetime

from earmark.database.records import SpeakerAttributes
from earmark.errors import UsageError
from earmark.management.migration import ModelMigration
from earmark.store.transaction import StoreTransaction
from earmark.store.validation import normalize_group, normalize_name

MAX_METADATA_LENGTH = 2000  # maximum character count of the JSON encoding


def update_attributes(
    transaction: StoreTransaction,
    name: str,
    *,
    group: str | None = None,
    metadata: Mapping[str, str] | None = None,
    expires: str | date | None = None,
) -> None:
    """None leaves an attribute unchanged. An empty string clears it, or a key of the metadata."""
    speaker = transaction.speakers.get_speaker(normalize_name(name))
    previous = speaker.attributes
    merged_metadata = _merge_metadata(previous.metadata, metadata or {})
    group = previous.group if group is None else group and normalize_group(group)
    expiry_time = previous.expires if expires is None else expires and _parse_expiry(expires)
    updated = SpeakerAttributes(group or None, merged_metadata, expiry_time or None)
    transaction.state.increment_change_counter()
    save_attributes(transaction, speaker.name, updated)
    changed_keys = [key for key, value in vars(updated).items() if value != vars(previous)[key]]
    transaction.audit.record_event("update", speaker.name, ", ".join(changed_keys) or "nothing")


def save_attributes(
    transaction: StoreTransaction, name: str, attributes: SpeakerAttributes
) -> None:
    transaction.speakers.save_attributes(name, attributes)
    ModelMigration(transaction).on_update(name, attributes)


def merge_attributes(source: SpeakerAttributes, target: SpeakerAttributes) -> SpeakerAttributes:
    """The earlier expiry applies, since consent to one name's recordings ends with it."""
    expires = min(filter(None, [source.expires, target.expires]), default=None)
    return SpeakerAttributes(target.group, source.metadata | target.metadata, expires)


def _merge_metadata(metadata: dict[str, str], changes: Mapping[str, str]) -> dict[str, str]:
    merged = {key: value for key, value in (metadata | dict(changes)).items() if value != ""}
    if not all(
        isinstance(text, str) and text.isprintable() for text in (*merged, *merged.values())
    ):
        raise UsageError("metadata keys and values must be printable text")
    if (length := len(json.dumps(merged, ensure_ascii=False))) > MAX_METADATA_LENGTH:
        raise UsageError(
            f"metadata is {length} characters as JSON: expected at most {MAX_METADATA_LENGTH}"
        )
    return merged


def _parse_expiry(expires: str | date) -> str:
    """Return ISO 8601 in UTC. A date means its start, and a time without a zone means UTC."""
    try:
        timestamp = datetime.fromisoformat(str(expires))
        timestamp = timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
        return timestamp.astimezone(UTC).isoformat(timespec="seconds")
    except ValueError, OverflowError:
        raise UsageError(
            f"expires={expires!r:.40} is invalid: expected 2030-12-31 or 2030-12-31T18:00:00Z"
        ) from None
