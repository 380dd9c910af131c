"""List a store's speakers, their histories, and the audit trail."""

from earmark.database.audit import Event
from earmark.database.records import StoredSpeaker
from earmark.database.speaker_queries import SpeakerTotals
from earmark.database.speakers import create_unknown_speaker_error
from earmark.errors import UsageError
from earmark.management.results import HistoryEntry, Summary
from earmark.scoring.adaptation import ADAPTATION_WINDOW_SIZE, compute_adaptation_weight
from earmark.store.speaker_store import SpeakerStore
from earmark.store.validation import normalize_group, normalize_name, normalize_search_text

_MAX_SQL_INTEGER = 2**31 - 1


def list_speakers(
    store: SpeakerStore,
    *,
    limit: int | None = None,
    after: str | None = None,
    search: str | None = None,
    group: str | None = None,
) -> list[Summary]:
    _check_range("limit", limit)
    with store.open_snapshot() as snapshot:
        rows = snapshot.queries.list_totals(
            limit,
            after and normalize_search_text(after),
            search and normalize_search_text(search),
            group and normalize_group(group),
        )
    return [_build_summary(totals) for totals in rows]


def get_summary(store: SpeakerStore, name: str) -> Summary:
    name = normalize_name(name)
    with store.open_snapshot() as snapshot:
        if totals := snapshot.queries.find_totals(name):
            return _build_summary(totals)
    raise create_unknown_speaker_error(name)


def get_history(store: SpeakerStore, name: str) -> list[HistoryEntry]:
    with store.open_snapshot() as snapshot:
        return describe_history(snapshot.speakers.get_speaker(normalize_name(name)))


def list_audit_events(store: SpeakerStore, before: int | None, limit: int) -> list[Event]:
    _check_range("before", before)
    _check_range("limit", limit)
    with store.open_snapshot() as snapshot:
        return snapshot.audit.list_events(before, limit)


def describe_history(speaker: StoredSpeaker) -> list[HistoryEntry]:
    """Return the speaker's recordings, each with its current weight in the voiceprint."""
    window = speaker.adaptation_window
    adaptation_weights = {entry.id: compute_adaptation_weight(len(window)) for entry in window}
    return [
        HistoryEntry(
            id=entry.id,
            added=entry.added_at,
            origin=entry.origin,
            channel=entry.channel,
            supervised=entry.is_supervised,
            llr=entry.llr,
            speech_seconds=entry.seconds,
            weight=adaptation_weights.get(entry.id, float(entry.is_supervised)),
        )
        for entry in speaker.history
    ]


def _build_summary(totals: SpeakerTotals) -> Summary:
    adapted_count = min(totals.unsupervised_count, ADAPTATION_WINDOW_SIZE)
    recording_count = totals.supervised_count + adapted_count
    return Summary(
        totals.name, recording_count, adapted_count, totals.seconds, **vars(totals.attributes)
    )


def _check_range(parameter: str, value: int | None) -> None:
    if value is not None and not 1 <= value <= _MAX_SQL_INTEGER:
        raise UsageError(f"{parameter}={value} is out of range: expected 1 to {_MAX_SQL_INTEGER}")
