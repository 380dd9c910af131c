"""Offline model migration: enroll every speaker into a new store from their original files."""

import os
from dataclasses import dataclass, replace

from earmark.audio.encodings import Encoding
from earmark.audio.sources import Input
from earmark.countermeasures.replay import detect_replays
from earmark.database.records import HistoryWithEvidence, StoredRecording
from earmark.embedding.base import Evidence
from earmark.errors import AudioError, UsageError
from earmark.jobs.job import Job
from earmark.management.attributes import save_attributes
from earmark.management.voiceprints import rebuild_voiceprints
from earmark.models.model import Model
from earmark.pipeline.analysis import analyze_audio
from earmark.store.speaker_store import SpeakerStore
from earmark.utils.concurrency import map_in_order


@dataclass(frozen=True)
class Move:
    """The result of `reenroll`.

    Attributes:
        moved: The speakers who are in the new store.
        left_behind: The speakers with no usable enrolled recording.
        missing: Each recording that was not moved, with the cause.
    """

    moved: list[str]
    left_behind: list[str]
    missing: list[str]


def reenroll_speakers(
    source: SpeakerStore,
    target: SpeakerStore,
    job: Job | None,
    encoding: Encoding | None,
    sample_rate: int | None,
) -> Move:
    """Fill the empty store `target` in one transaction. The arguments are those of `reenroll`."""
    with target.open_snapshot() as snapshot:
        if snapshot.speakers.count_speakers():
            raise UsageError(f"{target.location.name}: it already has speakers; use a new store")
    source_histories = {}
    attributes = {}
    with source.open_snapshot() as snapshot:
        for speaker in map(snapshot.speakers.get_speaker, snapshot.speakers.list_names()):
            source_histories[speaker.name] = speaker.history
            attributes[speaker.name] = speaker.attributes
    model = target.get_model()
    input_template = Input("", encoding=encoding, rate=sample_rate)
    arguments = (_reanalyze_history, list(source_histories.values()), model, input_template)
    analyses = job.map("Enrolling again", *arguments) if job else map_in_order(*arguments)
    result = Move([], [], [])
    histories = {}
    for (history, errors), name in zip(analyses, source_histories, strict=True):
        result.missing.extend(f"{name}: {error}" for error in errors)
        histories[name] = history
    with target.open_transaction() as transaction:
        transaction.begin_voiceprint_update(model)
        # Supervised recordings go first, so that the whole population rescores the adaptations.
        for name, history in histories.items():
            supervised = [(entry, evidence) for entry, evidence in history if entry.is_supervised]
            rebuild_voiceprints(transaction, name, supervised)
            (result.moved if supervised else result.left_behind).append(name)
        for name in result.moved:
            save_attributes(transaction, name, attributes[name])
            transaction.audit.record_event("enroll", name, "moved from another store")
            first_pass_entries = transaction.speakers.get_speaker(name).history
            rebuild_voiceprints(transaction, name, histories[name], rescore_after_id=-1)
            transaction.speakers.delete_recordings(first_pass_entries)
            retained_count = len(transaction.speakers.get_speaker(name).history)
            if dropped_count := len(histories[name]) - retained_count:
                result.missing.append(
                    f"{name}: {dropped_count} adapted recordings fail the new model's criteria"
                )
    return result


def _reanalyze_history(
    history: list[StoredRecording], model: Model, input_template: Input
) -> tuple[HistoryWithEvidence, list[str]]:
    """Return the entries that could be analyzed with `model`, and the error of each other one."""
    new_history = []
    errors = []
    for entry in history:
        try:
            new_history.append(_reanalyze_entry(entry, model, input_template))
        except AudioError as error:
            errors.append(str(error))
    return new_history, errors


def _reanalyze_entry(
    entry: StoredRecording, model: Model, input_template: Input
) -> tuple[StoredRecording, Evidence]:
    if not os.path.isabs(entry.origin):
        raise AudioError("it was not enrolled from a file", origin=entry.origin)
    recording = analyze_audio(model, replace(input_template, source=entry.origin), entry.channel)
    # The file may have other speakers too, or more than the span that was enrolled.
    replays = detect_replays(recording.fingerprint, recording.voices, [entry.fingerprint])
    voices = [
        replay.voice for replay in replays if not replay.passed and replay.voice.is_foreground
    ]
    if not voices:
        raise AudioError("it is not the recording that was enrolled", origin=entry.origin)
    if len(voices) > 1:
        raise AudioError(f"{len(voices)} voices were enrolled from it as one", origin=entry.origin)
    (voice,) = voices
    fingerprint = recording.encode_fingerprint(voice)
    return replace(entry, id=0, seconds=voice.seconds, fingerprint=fingerprint), voice.evidence
