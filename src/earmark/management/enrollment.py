"""Enroll a speaker: analyze and check the recordings first, then write them under the lock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from earmark.backend.base import adapt_voiceprint, build_voiceprint
from earmark.countermeasures.replay import detect_replays
from earmark.database.records import IGNORED_GROUP, HistoryWithEvidence
from earmark.errors import MismatchError, SpeechError, UsageError
from earmark.frontend.channels import Channel
from earmark.management.attributes import save_attributes
from earmark.management.duplicates import find_duplicate_enrollments
from earmark.management.migration import ModelMigration, analyze_for_store
from earmark.management.results import Enrolment
from earmark.management.voiceprints import (
    MIN_ENROLLMENT_SECONDS,
    MISMATCH_LLR,
    create_history_entry,
    load_adaptation_window,
)
from earmark.pipeline.analysis import AudioLike, HeardRecording
from earmark.scoring.adaptation import build_profile
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.store.transaction import StoreTransaction
from earmark.store.validation import check_new_name, normalize_group, normalize_name
from earmark.verification.ignored_voices import (
    MIN_PARTICIPANT_SECONDS,
    keep_caller_voices,
    require_unambiguous_caller,
)


@dataclass(frozen=True)
class EnrollmentRequest:
    name: str
    group: str | None
    recordings: list[HeardRecording]  # each has one voice after `select_enrollment_voices`
    warnings: list[str] = field(default_factory=list)
    warned_speakers: dict[str, str] = field(default_factory=dict)  # warning -> speaker name


def enroll_speaker(
    store: SpeakerStore,
    name: str,
    audio: AudioLike | Iterable[AudioLike],
    *,
    channel: Channel = None,
    group: str | None = None,
    voice: int | None = None,
    force: bool = False,
) -> Enrolment:
    """Add one recording or several to a speaker, atomically."""
    is_single = isinstance(audio, str | bytes | bytearray) or hasattr(audio, "read")
    audios: list[Any] = [audio] if is_single or not isinstance(audio, Iterable) else list(audio)
    request = prepare_enrollment(store, name, audios, channel=channel, group=group, voice=voice)
    with store.open_transaction() as transaction:
        return apply_enrollment(transaction, request, force=force)


def prepare_enrollment(
    store: SpeakerStore,
    name: str,
    audios: Sequence[AudioLike],
    *,
    channel: Channel = None,
    group: str | None = None,
    voice: int | None = None,
) -> EnrollmentRequest:
    """Do the part of an enrollment that needs no lock."""
    name = normalize_name(name)
    group = None if group is None else normalize_group(group)
    recordings = analyze_for_store(store, audios, channel)
    if not recordings:
        raise UsageError("audio is empty: expected at least one recording")
    with store.open_snapshot(recordings[0]) as snapshot:
        threshold_llr = snapshot.resolve_threshold(store.threshold)
        return select_enrollment_voices(
            snapshot, EnrollmentRequest(name, group, recordings), voice, threshold_llr
        )


def select_enrollment_voices(
    snapshot: StoreSnapshot,
    request: EnrollmentRequest,
    voice_number: int | None = None,
    duplicate_threshold_llr: float | None = None,
) -> EnrollmentRequest:
    """Reduce each recording to one voice. Given a threshold, warn of duplicate enrollments."""
    speaker = snapshot.speakers.find_speaker(request.name)
    group = request.group or (speaker and speaker.attributes.group)
    has_other_speakers = bool(snapshot.speakers.sample_speakers(2).keys() - {request.name})
    prepared_request = EnrollmentRequest(request.name, request.group, [])
    for recording in request.recordings:
        if group != IGNORED_GROUP and has_other_speakers:
            recording = _keep_enrollable_voices(snapshot, recording, voice_number)
        selected_recording = recording.alone(voice_number)
        prepared_request.recordings.append(selected_recording)
        prepared_request.warnings.extend(
            f"{recording.origin}: left out voice {voice.number}, with {voice.seconds:.0f} s of "
            f"speech from {voice.turns[0].start:.1f} s, which may be another speaker"
            for voice in recording.voices
            if voice_number is None
            and voice not in selected_recording.voices
            and voice.seconds >= MIN_PARTICIPANT_SECONDS
        )
        if has_other_speakers and duplicate_threshold_llr is not None:
            duplicate_warnings = find_duplicate_enrollments(
                snapshot, selected_recording, request.name, duplicate_threshold_llr
            )
            prepared_request.warnings.extend(duplicate_warnings)
            prepared_request.warned_speakers.update(duplicate_warnings)
    return prepared_request


def _keep_enrollable_voices(
    snapshot: StoreSnapshot, recording: HeardRecording, voice_number: int | None
) -> HeardRecording:
    """Remove the ignored voices. Without `voice_number`, refuse if the caller's is uncertain."""
    if voice_number is not None:
        if not recording.channels:  # a voice that is scored alone overrules the comparison
            recording = recording.alone(voice_number)
        return keep_caller_voices(snapshot, recording)
    caller_recording = keep_caller_voices(snapshot, recording)
    (voice,) = caller_recording.alone().voices
    has_ignored_voice = len(caller_recording.voices) < len(recording.all_voices)
    if has_ignored_voice and voice.seconds < MIN_PARTICIPANT_SECONDS:
        raise SpeechError(
            f"too little speech outside the group `{IGNORED_GROUP}`: found {voice.seconds:.1f} s, "
            f"need {MIN_PARTICIPANT_SECONDS:g} s; record more of the caller",
            origin=recording.origin,
        )
    require_unambiguous_caller(snapshot, caller_recording, voice)
    return caller_recording


def apply_enrollment(
    transaction: StoreTransaction, request: EnrollmentRequest, *, force: bool
) -> Enrolment:
    """Write a prepared enrollment. Its checks raise before the speaker is changed."""
    transaction.begin_voiceprint_update(request.recordings[0].model)
    added_count, warnings = _add_supervised_recordings(transaction, request, force=force)
    speaker = transaction.speakers.get_speaker(request.name)
    if request.group:
        save_attributes(transaction, speaker.name, replace(speaker.attributes, group=request.group))
    ModelMigration(transaction).on_enroll(speaker.name, request.recordings)
    outcome = f"added {added_count}" + (", forced" if force else "")
    transaction.audit.record_event("enroll", speaker.name, outcome)
    model_name = transaction.model.name
    transaction.invalidate_caches()  # the speaker may have joined the population
    return Enrolment(
        speaker=speaker.name,
        added=added_count,
        recordings=speaker.voiceprint_recording_count,
        speech_seconds=speaker.voiceprint.seconds,
        warnings=warnings + request.warnings,
        model=model_name,
    )


def _add_supervised_recordings(
    transaction: StoreTransaction, request: EnrollmentRequest, *, force: bool
) -> tuple[int, list[str]]:
    """Add the recordings that are not replays; return their count, and any warnings."""
    name = request.name
    backend = transaction.model.backend
    speaker = transaction.speakers.find_speaker(name)
    if not speaker:
        check_new_name(name)
    history = list(speaker.history) if speaker else []
    voiceprint = speaker.supervised_voiceprint if speaker else build_voiceprint(backend, [])
    new_entries: HistoryWithEvidence = []
    warnings = []
    for recording in request.recordings:
        fingerprints = [entry.fingerprint for entry in history]
        (replay,) = detect_replays(recording.fingerprint, recording.voices, fingerprints)
        if replay.source_index is not None:
            source = history[replay.source_index]
            warnings.append(
                f"{recording.origin}: already {'enrolled' if source.is_supervised else 'adapted'} "
                f"as {source.origin}, so not counted twice; to replace that one, undo it first"
            )
            continue
        evidence = replay.voice.evidence
        llr = transaction.scorer.score_trial(voiceprint, evidence, name) if history else None
        if llr is not None:
            warnings += _check_match(transaction, name, recording.origin, llr, force=force)
        voiceprint = adapt_voiceprint(backend, voiceprint, [evidence])
        history.append(create_history_entry(recording, replay.voice, llr, is_supervised=True))
        new_entries.append((history[-1], evidence))
    if not speaker and voiceprint.seconds < MIN_ENROLLMENT_SECONDS:
        warnings.append(
            f"{name} has only {voiceprint.seconds:.1f} s of speech, and will often be rejected; "
            f"enroll at least {MIN_ENROLLMENT_SECONDS:g} s"
        )
    if new_entries:
        adapted_evidence = load_adaptation_window(transaction, speaker) if speaker else []
        profile = build_profile(backend, voiceprint, adapted_evidence)
        transaction.speakers.save_speaker(name, profile, new_entries)
    return len(new_entries), warnings


def _check_match(
    transaction: StoreTransaction, name: str, origin: str, llr: float, *, force: bool
) -> list[str]:
    """Raise if `llr` is below MISMATCH_LLR; return a warning if it is below the threshold."""
    if llr < MISMATCH_LLR and not force:
        raise MismatchError(
            f"does not match {name} (LLR {llr:.1f}, below {MISMATCH_LLR}), so nothing was added; "
            "if the name is right, set `force`",
            about="force",
            origin=origin,
        )
    if llr >= transaction.threshold_llr:
        return []
    problem = "does not match" if llr < MISMATCH_LLR else "would not be accepted as"
    return [f"{origin}: {problem} {name} (LLR {llr:.1f}); if the name is wrong, undo it"]
