"""Change a speaker's history, and keep the voiceprints consistent with it.

Each function runs after `StoreTransaction.begin_voiceprint_update`.
"""

import math
from dataclasses import replace

from earmark.backend.base import adapt_voiceprint, build_voiceprint
from earmark.database.records import (
    HistoryWithEvidence,
    StoredRecording,
    StoredSpeaker,
    get_timestamp,
)
from earmark.diarization.types import Voice
from earmark.embedding.base import Evidence
from earmark.pipeline.analysis import HeardRecording
from earmark.scoring.adaptation import (
    ADAPTATION_WINDOW_SIZE,
    Guarded,
    build_profile,
    cap_adapted_llr,
)
from earmark.store.transaction import StoreTransaction
from earmark.verification.trials import Trial

MIN_ENROLLMENT_SECONDS = 3.0
MISMATCH_LLR = -1.1  # an LLR below -ln 3 favors another speaker by more than 3 to 1
# Twice the window, so that earlier recordings re-enter it when later ones are undone.
_MAX_UNSUPERVISED_COUNT = 2 * ADAPTATION_WINDOW_SIZE


def add_unsupervised_recording(
    transaction: StoreTransaction, recording: HeardRecording, trial: Trial
) -> None:
    """Adapt the voiceprint to the voice of a trial whose decision allows adaptation."""
    speaker = trial.speaker
    evidence_list = [*load_adaptation_window(transaction, speaker), trial.voice.evidence]
    profile = build_profile(transaction.model.backend, speaker.supervised_voiceprint, evidence_list)
    entry = create_history_entry(recording, trial.voice, trial.llr, is_supervised=False)
    transaction.speakers.save_speaker(speaker.name, profile, [(entry, trial.voice.evidence)])
    earlier_entries = [entry for entry in speaker.history if not entry.is_supervised]
    transaction.speakers.delete_recordings(earlier_entries[: 1 - _MAX_UNSUPERVISED_COUNT])


def rebuild_voiceprints(
    transaction: StoreTransaction,
    name: str,
    history: HistoryWithEvidence,
    rescore_after_id: float = math.inf,
) -> set[int]:
    """Insert `history`, and build the speaker's voiceprints from it; return the inserted ids.

    Entries with an id above `rescore_after_id` are scored again, and the unsupervised ones among
    them are dropped unless they still meet the adaptation criteria.
    """
    backend = transaction.model.backend
    supervised = build_voiceprint(backend, [])
    adapted_evidence: list[Evidence] = []
    retained_history: HistoryWithEvidence = []
    for entry, evidence in history:
        llr = entry.llr
        if not (retained_history or entry.is_supervised):
            continue
        if entry.id > rescore_after_id:
            llr = (
                transaction.scorer.score_trial(supervised, evidence, name)
                if retained_history
                else None
            )
            if llr is not None and not entry.is_supervised:
                supervised_llr = llr
                current = build_profile(backend, supervised, adapted_evidence).current
                current_llr = transaction.scorer.score_trial(current, evidence, name)
                llr = float(cap_adapted_llr(current_llr, supervised_llr))
                if not Guarded.above(transaction.threshold_llr).should_adapt(llr, supervised_llr):
                    continue
        if entry.is_supervised:
            supervised = adapt_voiceprint(backend, supervised, [evidence])
        else:
            adapted_evidence.append(evidence)
        retained_history.append((replace(entry, llr=llr), evidence))
    if retained_history:
        profile = build_profile(backend, supervised, adapted_evidence)
        transaction.speakers.save_speaker(name, profile, retained_history)
    return {entry.id for entry, _ in retained_history}


def load_adaptation_window(transaction: StoreTransaction, speaker: StoredSpeaker) -> list[Evidence]:
    recording_ids = [entry.id for entry in speaker.adaptation_window]
    return transaction.speakers.load_evidence(recording_ids) if recording_ids else []


def create_history_entry(
    recording: HeardRecording, voice: Voice, llr: float | None, *, is_supervised: bool
) -> StoredRecording:
    return StoredRecording(
        id=0,
        added_at=get_timestamp(),
        is_supervised=is_supervised,
        origin=recording.origin,
        channel=recording.channel,
        llr=llr,
        seconds=voice.seconds,
        fingerprint=recording.encode_fingerprint(voice),
    )
