"""Export and import speakers. An export contains the model, so it can always be used."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from earmark.database.records import HistoryWithEvidence, SpeakerAttributes, StoredRecording
from earmark.embedding.base import Evidence
from earmark.errors import UsageError
from earmark.management.attributes import save_attributes
from earmark.management.voiceprints import rebuild_voiceprints
from earmark.models.model import Model
from earmark.models.serializable_types import KINDS
from earmark.models.upgrades import EXPORT_UPGRADES
from earmark.serialization import decode_file, encode_file, stored_field
from earmark.store.speaker_store import SpeakerStore
from earmark.store.validation import normalize_name
from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class ExportedRecording:
    speaker_name: str = stored_field("speaker")
    added_at: str = stored_field("added")
    is_supervised: bool = stored_field("supervised")
    origin: str = stored_field("origin")
    channel: int | None = stored_field("channel")
    llr: float | None = stored_field("llr")
    fingerprint: Array = stored_field("contour")
    evidence: Evidence = stored_field("evidence")

    @classmethod
    def from_entry(cls, name: str, entry: StoredRecording, evidence: Evidence) -> ExportedRecording:
        return cls(
            speaker_name=name,
            added_at=entry.added_at,
            is_supervised=entry.is_supervised,
            origin=entry.origin,
            channel=entry.channel,
            llr=entry.llr,
            fingerprint=np.frombuffer(entry.fingerprint, np.int8),
            evidence=evidence,
        )

    def to_entry(self) -> StoredRecording:
        return StoredRecording(
            id=0,
            added_at=self.added_at,
            is_supervised=self.is_supervised,
            origin=self.origin,
            channel=self.channel,
            llr=self.llr,
            seconds=self.evidence.seconds,
            fingerprint=self.fingerprint.tobytes(),
        )


@dataclass(frozen=True)
class ExportedSpeaker:
    name: str
    attributes: SpeakerAttributes = stored_field("particulars")


@dataclass(frozen=True, eq=False)
class Export:
    model: Model
    recordings: tuple[ExportedRecording, ...]
    speakers: tuple[ExportedSpeaker, ...] = ()

    @classmethod
    def from_bytes(cls, content: bytes) -> Export:
        return decode_file(cls, content, KINDS, EXPORT_UPGRADES)


def export_speakers(store: SpeakerStore, names: Iterable[str] | None = None) -> bytes:
    """Return the content of an export file with the named speakers, or with all."""
    with store.open_snapshot() as snapshot:
        names = snapshot.speakers.list_names() if names is None else names
        unique_names = dict.fromkeys(
            map(normalize_name, [names] if isinstance(names, str) else names)
        )
        speakers = []
        recordings = []
        for speaker in map(snapshot.speakers.get_speaker, unique_names):
            speakers.append(ExportedSpeaker(speaker.name, speaker.attributes))
            recordings += [
                ExportedRecording.from_entry(speaker.name, entry, evidence)
                for entry, evidence in snapshot.speakers.load_history(speaker)
            ]
        model = snapshot.get_stored_model()
    return encode_file(Export(model or store.get_model(), tuple(recordings), tuple(speakers)))


def import_speakers(store: SpeakerStore, content: bytes) -> list[str]:
    """Add all of an export's speakers or none, and return their names."""
    export = Export.from_bytes(content)
    histories: dict[str, HistoryWithEvidence] = defaultdict(list)
    for recording in export.recordings:
        histories[recording.speaker_name].append((recording.to_entry(), recording.evidence))
    with store.open_transaction() as transaction:
        transaction.store_model_if_unset(export.model)
        transaction.begin_voiceprint_update(export.model)
        for name, history in histories.items():
            if transaction.speakers.find_speaker(normalize_name(name)):
                raise UsageError(f"{name!r} is already in the store; delete them first")
            rebuild_voiceprints(transaction, name, history)
            transaction.audit.record_event("import", name, f"added {len(history)}")
        for speaker in export.speakers:
            save_attributes(transaction, speaker.name, speaker.attributes)
    return list(histories)
