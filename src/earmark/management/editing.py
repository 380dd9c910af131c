"""Correct a store: undo a recording, rename a speaker, or merge two speakers."""

from dataclasses import replace

from earmark.countermeasures.replay import is_duplicate_recording
from earmark.errors import MismatchError, NotFoundError, UsageError
from earmark.management.attributes import merge_attributes, save_attributes
from earmark.management.listing import describe_history
from earmark.management.migration import ModelMigration
from earmark.management.results import HistoryEntry
from earmark.management.voiceprints import MISMATCH_LLR, rebuild_voiceprints
from earmark.models.model import Model
from earmark.scoring.cohort import compute_name_digest
from earmark.store.transaction import StoreTransaction
from earmark.store.validation import check_new_name, normalize_name


def undo_recording(
    transaction: StoreTransaction, name: str, recording_id: int | None = None
) -> list[HistoryEntry]:
    """Remove a recording, by default the latest, and the adaptations that depended on it."""
    speaker = transaction.speakers.get_speaker(normalize_name(name))
    transaction.begin_voiceprint_update()
    recording_id = speaker.history[-1].id if recording_id is None else recording_id
    history = transaction.speakers.load_history(speaker)
    remaining_history = [
        (entry, evidence) for entry, evidence in history if entry.id != recording_id
    ]
    if len(remaining_history) == len(history):
        raise NotFoundError(f"{speaker.name} has no recording {recording_id}; see their history")
    if not any(entry.is_supervised for entry, _ in remaining_history):
        raise UsageError(
            f"recording {recording_id} is the only enrolled recording of {speaker.name}; enroll "
            "another first, or delete the speaker"
        )
    transaction.speakers.delete_recordings(speaker.history)
    retained_ids = rebuild_voiceprints(transaction, speaker.name, remaining_history, recording_id)
    removed_entries = [entry for entry in describe_history(speaker) if entry.id not in retained_ids]
    ModelMigration(transaction).on_delete(speaker.name)
    transaction.audit.record_event("undo", speaker.name, f"removed {len(removed_entries)}")
    transaction.request_wal_truncation()
    return removed_entries


def rename_speaker(transaction: StoreTransaction, name: str, new_name: str) -> None:
    name = normalize_name(name)
    new_name = normalize_name(new_name)
    speaker = transaction.speakers.get_speaker(name)
    check_new_name(new_name)
    if transaction.speakers.find_speaker(new_name):
        raise UsageError(f"a speaker named {new_name!r} already exists; merge them instead")
    _reassign_records(transaction, name, new_name, speaker.id)
    transaction.speakers.rename_speaker(name, new_name)
    ModelMigration(transaction).on_rename(name, new_name)
    transaction.audit.record_event("rename", new_name, "renamed")


def merge_speakers(
    transaction: StoreTransaction, name: str, target_name: str, *, force: bool
) -> None:
    """Move a speaker's recordings, except duplicates, to `target_name`, and delete the speaker."""
    speakers = transaction.speakers
    name = normalize_name(name)
    target_name = normalize_name(target_name)
    source = speakers.get_speaker(name)
    target = speakers.get_speaker(target_name)
    if name == target_name:
        raise UsageError(f"cannot merge {name!r} with itself: expected two different speakers")
    if source.attributes.group != target.attributes.group:
        raise UsageError(
            f"{name!r} and {target_name!r} are in different groups ({source.attributes.group!r} "
            f"and {target.attributes.group!r}); assign them to the same group first"
        )
    transaction.begin_voiceprint_update()
    new_history = [
        (entry, evidence)
        for entry, evidence in speakers.load_history(source)
        if not is_duplicate_recording(entry.fingerprint, target.fingerprints)
    ]
    llrs = [
        transaction.scorer.score_trial(target.supervised_voiceprint, evidence, target_name)
        for entry, evidence in new_history
        if entry.is_supervised
    ]
    if llrs and max(llrs) < MISMATCH_LLR and not force:
        raise MismatchError(
            f"{name} does not match {target_name} (LLR {max(llrs):.1f}, below {MISMATCH_LLR}), so "
            "nothing was merged; if they are one person, set `force`",
            about="force",
        )
    history = sorted(speakers.load_history(target) + new_history, key=lambda pair: pair[0].id)
    speakers.delete_recordings(source.history + target.history)
    rebuild_voiceprints(transaction, target_name, history, source.history[0].id - 1)
    save_attributes(
        transaction, target_name, merge_attributes(source.attributes, target.attributes)
    )
    _reassign_records(transaction, name, target_name, target.id)
    speakers.delete_speaker(name)
    ModelMigration(transaction).on_delete(name)
    transaction.audit.record_event("merge", target_name, "merged, forced" if force else "merged")


def _reassign_records(
    transaction: StoreTransaction, name: str, target_name: str, target_id: int
) -> None:
    """Move the cohort entries, rejections and audit events of `name` to `target_name`."""
    transaction.edit_models(lambda model, _: _rename_in_cohort(model, name, target_name))
    transaction.rejections.reassign_rejections(name, target_name)
    transaction.audit.reassign_events(name, target_id)
    transaction.idempotency.redact_responses(name)
    transaction.state.increment_change_counter()
    transaction.request_wal_truncation()


def _rename_in_cohort(model: Model, name: str, new_name: str) -> Model:
    """Erasure finds a cohort speaker by name. A named model's cohort has only public speakers."""
    digests = model.cohort.name_digests
    name_digest = compute_name_digest(name)
    if "name" in model.provenance or name_digest not in digests:
        return model
    new_digest = compute_name_digest(new_name)
    digests = tuple(new_digest if digest == name_digest else digest for digest in digests)
    return replace(model, cohort=replace(model.cohort, name_digests=digests))
