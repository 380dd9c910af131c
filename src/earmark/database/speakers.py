"""Read and write one model's speakers and their recordings."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa

from earmark.backend.base import Voiceprint
from earmark.database.blobs import BlobCodec
from earmark.database.records import (
    IGNORED_GROUP,
    HistoryWithEvidence,
    SpeakerAttributes,
    StoredRecording,
    StoredSpeaker,
)
from earmark.database.schema import VoiceprintTables, state
from earmark.embedding.base import Evidence
from earmark.errors import NotFoundError
from earmark.scoring.adaptation import SpeakerProfile
from earmark.utils.hashing import hash_name

_BATCH_ROW_COUNT = 256


@dataclass(frozen=True)
class SpeakerRepository:
    connection: sa.Connection
    codec: BlobCodec
    tables: VoiceprintTables

    def count_speakers(self) -> int:
        query = sa.select(sa.func.count()).select_from(self.tables.speakers)
        return self.connection.execute(query).scalar_one()

    def count_members(self, group: str | None) -> int:
        query = sa.select(sa.func.count()).where(self._build_member_filter(group))
        return self.connection.execute(query).scalar_one()

    def list_names(self) -> list[str]:
        return sorted(self.connection.scalars(sa.select(self.tables.speakers.c.name)))

    def list_members(self, group: str | None) -> set[str]:
        query = sa.select(self.tables.speakers.c.name).where(self._build_member_filter(group))
        return set(self.connection.scalars(query))

    def find_speaker(self, name: str) -> StoredSpeaker | None:
        statements = _prepare_statements(self.tables)
        row = self.connection.execute(statements.select_speaker, {"speaker_name": name}).first()
        if row is None:
            return None
        voiceprint = supervised_voiceprint = self.codec.decode(Voiceprint, row.voiceprint)
        if row.supervised_voiceprint:
            supervised_voiceprint = self.codec.decode(Voiceprint, row.supervised_voiceprint)
        history_rows = self.connection.execute(statements.select_history, {"speaker_id": row.id})
        history = [
            StoredRecording(*columns, self.codec.decode(bytes, fingerprint))  # type: ignore[call-arg]
            for *columns, fingerprint in history_rows
        ]
        attributes = SpeakerAttributes.from_row(row)
        return StoredSpeaker(row.id, name, supervised_voiceprint, voiceprint, history, attributes)

    def find_unexpired_speaker(self, name: str) -> StoredSpeaker | None:
        speaker = self.find_speaker(name)
        return None if speaker and speaker.attributes.has_expired else speaker

    def get_speaker(self, name: str) -> StoredSpeaker:
        if speaker := self.find_speaker(name):
            return speaker
        raise create_unknown_speaker_error(name)

    def get_claimable_speaker(self, name: str) -> StoredSpeaker:
        """Return a speaker who is neither ignored nor expired, or raise `NotFoundError`."""
        speaker = self.get_speaker(name)
        if speaker.attributes.group == IGNORED_GROUP:
            raise NotFoundError(f"{name!r} is in the group `{IGNORED_GROUP}`, so cannot be claimed")
        if speaker.attributes.has_expired:
            raise NotFoundError(
                f"{name!r} expired at {speaker.attributes.expires}; renew or purge them"
            )
        return speaker

    def iterate_changed_voiceprints(
        self, change_counter: int, group: str | None
    ) -> Iterator[dict[str, Voiceprint]]:
        """Yield, in batches, the voiceprints of the members who changed after `change_counter`."""
        columns = self.tables.speakers.c
        query = (
            sa.select(columns.name, columns.voiceprint)
            .where(columns.change_counter > change_counter, self._build_member_filter(group))
            .execution_options(yield_per=_BATCH_ROW_COUNT)
        )
        for rows in self.connection.execute(query).partitions():
            yield {name: self.codec.decode(Voiceprint, blob) for name, blob in rows}

    def sample_speakers(self, count: int) -> dict[str, int]:
        """Return the id of the first recording of the `count` speakers with the lowest name hash.

        The sample is random, but does not depend on the order of enrollment.
        """
        statement = _prepare_statements(self.tables).select_sample
        rows = self.connection.execute(statement, {"count": count}).all()
        return {name: recording_id for name, recording_id in rows if recording_id}

    def sample_population(self, count: int) -> dict[str, tuple[int, int]]:
        """As `sample_speakers`, with the ids of the first and the latest supervised recording."""
        statement = _prepare_statements(self.tables).select_population
        rows = self.connection.execute(statement, {"count": count}).all()
        # A migration can build a voiceprint without any supervised recording.
        return {
            name: (first_id, latest_id or first_id)
            for name, first_id, latest_id in rows
            if first_id
        }

    def load_evidence(self, recording_ids: list[int]) -> list[Evidence]:
        """Return the evidence of each recording, in the order of `recording_ids`."""
        columns = self.tables.recordings.c
        query = sa.select(columns.id, columns.evidence).where(columns.id.in_(recording_ids))
        blobs = {row[0]: row[1] for row in self.connection.execute(query)}
        return [self.codec.decode(Evidence, blobs[recording_id]) for recording_id in recording_ids]

    def load_sample_evidence(self, recording_id_by_speaker: dict[str, int]) -> dict[str, Evidence]:
        """Return the evidence for each name in a result of `sample_speakers`."""
        evidence_list = self.load_evidence(list(recording_id_by_speaker.values()))
        return dict(zip(recording_id_by_speaker, evidence_list, strict=True))

    def load_history(self, speaker: StoredSpeaker) -> HistoryWithEvidence:
        evidence_list = self.load_evidence([recording.id for recording in speaker.history])
        return list(zip(speaker.history, evidence_list, strict=True))

    def save_speaker(
        self, name: str, profile: SpeakerProfile, new_recordings: HistoryWithEvidence
    ) -> None:
        """Insert or update a speaker's voiceprints, and append recordings to their history."""
        statements = _prepare_statements(self.tables)
        is_adapted = bool(profile.adapted_evidence)
        row = {
            "seconds": profile.current.seconds,
            "voiceprint": self.codec.encode(profile.current),
            "supervised_voiceprint": self.codec.encode(profile.supervised) if is_adapted else None,
        }
        # No RETURNING, which SQLite has only from 3.35.
        if not self._update_speaker(name, row):
            identity = {"name": name, "name_hash": hash_name(name)}
            self.connection.execute(statements.insert_speaker, row | identity)
        speaker_id = self.connection.scalar(statements.select_id, {"speaker_name": name})
        for recording, evidence in new_recordings:
            recording_row = vars(recording) | {
                "speaker_id": speaker_id,
                "fingerprint": self.codec.encode(recording.fingerprint),
                "evidence": self.codec.encode(evidence),
            }
            if not recording.id:
                del recording_row["id"]
            self.connection.execute(statements.insert_recording, recording_row)

    def save_attributes(self, name: str, attributes: SpeakerAttributes) -> None:
        self._update_speaker(name, vars(attributes) | {"metadata": json.dumps(attributes.metadata)})

    def rename_speaker(self, name: str, new_name: str) -> None:
        self._update_speaker(name, {"name": new_name, "name_hash": hash_name(new_name)})

    def delete_recordings(self, recordings: list[StoredRecording]) -> None:
        for recording in recordings:
            self.connection.execute(sa.delete(self.tables.recordings).filter_by(id=recording.id))

    def delete_speaker(self, name: str) -> None:
        self.connection.execute(sa.delete(self.tables.speakers).filter_by(name=name))

    def delete_all_speakers(self) -> None:
        self.connection.execute(sa.delete(self.tables.speakers))

    def _update_speaker(self, name: str, values: dict[str, object]) -> bool:
        """Return whether the speaker exists."""
        statement = _prepare_statements(self.tables).update_speaker
        return bool(self.connection.execute(statement, values | {"speaker_name": name}).rowcount)

    def _build_member_filter(self, group: str | None) -> sa.ColumnElement[bool]:
        """Select the members of `group` or, for None, all speakers who are not ignored."""
        column = self.tables.speakers.c.group
        return column == group if group else column.is_distinct_from(IGNORED_GROUP)


def create_unknown_speaker_error(name: str) -> NotFoundError:
    return NotFoundError(f"no speaker is called {name!r}; enroll them first")


class _Statements:
    """Frequently executed statements, which are built once for each set of tables."""

    def __init__(self, tables: VoiceprintTables) -> None:
        speakers = tables.speakers
        recordings = tables.recordings
        has_name = speakers.c.name == sa.bindparam("speaker_name")
        current_counter = sa.select(state.c.change_counter).scalar_subquery()
        first_recording_id = (
            sa.select(sa.func.min(recordings.c.id))
            .where(recordings.c.speaker_id == speakers.c.id)
            .scalar_subquery()
        )
        self.select_speaker = sa.select(speakers).where(has_name)
        self.select_id = sa.select(speakers.c.id).where(has_name)
        self.select_history = (
            sa.select(*(recordings.c[key] for key in StoredRecording.__dataclass_fields__))
            .where(recordings.c.speaker_id == sa.bindparam("speaker_id"))
            .order_by(recordings.c.id)
        )
        self.select_sample = (
            sa.select(speakers.c.name, first_recording_id)
            .order_by(speakers.c.name_hash)
            .limit(sa.bindparam("count"))
        )
        self.select_population = self.select_sample.add_columns(
            sa.select(sa.func.max(recordings.c.id))
            .where(recordings.c.speaker_id == speakers.c.id, recordings.c.is_supervised)
            .scalar_subquery()
        )
        self.insert_speaker = sa.insert(speakers).values(change_counter=current_counter)
        self.update_speaker = (
            sa.update(speakers).where(has_name).values(change_counter=current_counter)
        )
        self.insert_recording = sa.insert(recordings)


_prepare_statements = cache(_Statements)
