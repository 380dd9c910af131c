"""Store management through the service. Only a full key reaches these operations."""

import threading
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from earmark.audio.sources import Input
from earmark.database.api_keys import Key
from earmark.database.audit import Event
from earmark.database.connection import LOCK_TIMEOUT_SECONDS
from earmark.management import attributes, editing, erasure, listing, migration
from earmark.management.bulk_enrollment import enroll_many
from earmark.management.export import export_speakers
from earmark.management.health import Health, compute_health
from earmark.management.results import BulkEnrolment, Progress, Summary
from earmark.models.registry import DEFAULT_MODEL_NAME
from earmark.service.deferred_writes import DeferredWriter
from earmark.service.idempotency import Idempotency, run_idempotently
from earmark.store.speaker_store import SpeakerStore
from earmark.store.transaction import StoreTransaction, TransactionOpener
from earmark.store.validation import normalize_name
from earmark.utils.concurrency import CpuLimiter

MigrationStep = Literal["start", "finish", "cancel"]


@dataclass(frozen=True)
class StoreAdministration:
    store: SpeakerStore
    writer: DeferredWriter
    cpu_limiter: CpuLimiter
    job_count: int
    _batch_job_lock: threading.Lock = field(default_factory=threading.Lock)  # a job uses all CPUs

    def list_speakers(self, **filters: Any) -> list[Summary]:
        """Return one page of speakers. `filters` are those of `listing.list_speakers`."""
        return listing.list_speakers(self.store, **filters)

    def describe_speaker(self, name: str) -> dict[str, Any]:
        """Return the fields of the speaker's summary, with `threshold` and `history`."""
        return vars(listing.get_summary(self.store, name)) | {
            "threshold": self.store.resolve_threshold(),
            "history": listing.get_history(self.store, name),
        }

    def list_events(self, before_id: int | None, limit: int) -> list[Event]:
        return listing.list_audit_events(self.store, before_id, limit)

    def list_expired_speakers(self) -> list[str]:
        with self.store.open_snapshot() as snapshot:
            return snapshot.queries.list_expired()

    def compute_health(self) -> Health:
        with self._batch_job_lock:
            return compute_health(self.store)

    def enroll_in_bulk(
        self, key: Key, named_inputs: list[tuple[str, Input]], group: str | None
    ) -> BulkEnrolment:
        with self._batch_job_lock:
            return enroll_many(
                self.store,
                self._get_batch_opener(key),
                named_inputs,
                group=group,
                thread_count=self.job_count,
            )

    def update_speaker(self, key: Key, name: str, changes: dict[str, Any]) -> Summary:
        """Set `group`, `metadata` or `expires` to their values in `changes`."""
        with self.writer.open_transaction(key.name) as transaction:
            attributes.update_attributes(transaction, name, **changes)
        return listing.get_summary(self.store, name)

    def rename_speaker(self, key: Key, name: str, new_name: str) -> Summary:
        with self.writer.open_transaction(key.name) as transaction:
            editing.rename_speaker(transaction, name, new_name)
        return listing.get_summary(self.store, new_name)

    def merge_speakers(self, key: Key, name: str, target_name: str, *, force: bool) -> Summary:
        with self.writer.open_transaction(key.name) as transaction:
            editing.merge_speakers(transaction, name, target_name, force=force)
        return listing.get_summary(self.store, target_name)

    def undo_recording(
        self, key: Key, name: str, recording_id: int | None, idempotency_key: str | None
    ) -> dict[str, Any]:
        name = normalize_name(name)

        def remove_recording(transaction: StoreTransaction) -> dict[str, Any]:
            removed_entries = editing.undo_recording(transaction, name, recording_id)
            return {"removed": [entry.id for entry in removed_entries]}

        idempotency = Idempotency(idempotency_key, name, ("undo", recording_id))
        return run_idempotently(self.writer, key, idempotency, remove_recording)

    def export_speaker(self, key: Key, name: str) -> bytes:
        """Return an export file. Its audit event is never deferred, so it cannot be lost."""
        with self.cpu_limiter:
            content = export_speakers(self.store, [name])
        with self.writer.open_transaction(key.name) as transaction:
            transaction.audit.record_event("export", normalize_name(name), "exported")
        return content

    def delete_speaker(self, key: Key, name: str) -> None:
        with self.writer.open_transaction(key.name) as transaction:
            erasure.delete_speaker(transaction, name)

    def purge_expired_speakers(self, key: Key) -> list[str]:
        return erasure.purge_expired_speakers(self._get_batch_opener(key))

    def run_migration_step(self, key: Key, step: MigrationStep) -> Progress | None:
        """Start, finish or cancel a migration to the default model, and return its progress."""
        open_transaction = self._get_batch_opener(key)
        if step == "start":
            migration.start_migration(self.store, open_transaction, DEFAULT_MODEL_NAME)
        else:
            with open_transaction() as transaction:
                if step == "finish":
                    migration.ModelMigration(transaction).finish()
                else:
                    migration.ModelMigration(transaction).cancel()
        with self.store.open_snapshot() as snapshot:
            return migration.get_migration_progress(snapshot)

    def _get_batch_opener(self, key: Key) -> TransactionOpener:
        """Operations on the whole store wait up to LOCK_TIMEOUT_SECONDS for the lock."""
        return partial(self.writer.open_transaction, key.name, LOCK_TIMEOUT_SECONDS)
