"""Score the voices of a recording against one speaker, after the countermeasures."""

from collections.abc import Sequence
from dataclasses import dataclass

from earmark.calibration.compensation import LlrBreakdown
from earmark.countermeasures.base import ClaimContext
from earmark.countermeasures.registry import CheckedVoice, run_countermeasures
from earmark.database.records import StoredSpeaker
from earmark.diarization.types import Voice
from earmark.pipeline.analysis import HeardRecording
from earmark.scoring.adaptation import cap_adapted_llr
from earmark.store.snapshot import StoreSnapshot
from earmark.verification.decision import DecisionOutcome, make_decision
from earmark.verification.thresholds import compute_voice_log_priors


@dataclass(frozen=True, eq=False)
class Trial:
    """One voice of a recording against one speaker."""

    speaker: StoredSpeaker
    voice: Voice  # excludes the segments that countermeasures removed
    failed_checks: tuple[str, ...]
    llrs: LlrBreakdown  # scalars, with adaptation capped and the voice's log prior added
    supervised_llr: float

    @property
    def llr(self) -> float:
        return float(self.llrs.llr)

    def make_decision(self, threshold_llr: float) -> DecisionOutcome:
        return make_decision(self.llrs, self.failed_checks, threshold_llr, self.supervised_llr)


def score_best_voice(
    snapshot: StoreSnapshot,
    speaker: StoredSpeaker,
    recording: HeardRecording,
    threshold_llr: float,
    gallery_llrs: LlrBreakdown | None = None,
) -> Trial:
    """Return the trial of an accepted voice if there is one, else of the highest-scoring voice.

    `gallery_llrs`, shape (1, voice_count), is the speaker's row of a group's scores. It is reused
    where it is exact: without adaptation, and if the countermeasures changed nothing.
    """
    checked_voices = run_countermeasures(
        recording.features, recording.voices, ClaimContext(speaker.fingerprints)
    )
    is_unchanged = checked_voices == [CheckedVoice(voice) for voice in recording.voices]
    if gallery_llrs is not None and is_unchanged and not speaker.is_adapted:
        llrs = gallery_llrs
    else:
        llrs = score_voiceprints(snapshot, speaker, [checked.voice for checked in checked_voices])
    log_priors = compute_voice_log_priors(recording.voices)
    final_llrs = LlrBreakdown(
        *(cap_adapted_llr(rows[0], rows[-1]) + log_priors for rows in vars(llrs).values())
    )
    trials = [
        Trial(speaker, checked.voice, checked.failed_checks, final_llrs[index], llrs.llr[-1, index])
        for index, checked in enumerate(checked_voices)
    ]
    return max(
        trials, key=lambda trial: (trial.make_decision(threshold_llr).is_accepted, trial.llr)
    )


def score_voiceprints(
    snapshot: StoreSnapshot, speaker: StoredSpeaker, voices: Sequence[Voice]
) -> LlrBreakdown:
    """Return LLRs of shape (1 or 2, voice_count).

    The first row is against the current voiceprint, and the last against the supervised one.
    """
    voiceprints = [speaker.voiceprint, speaker.supervised_voiceprint][: 1 + speaker.is_adapted]
    gallery = snapshot.scorer.build_gallery(voiceprints, [speaker.name] * len(voiceprints))
    probe_set = snapshot.scorer.build_probe_set([voice.evidence for voice in voices])
    return snapshot.scorer.compute_llr_breakdown(gallery, probe_set)


def count_foreground_voices(recording: HeardRecording) -> int:
    return max(sum(voice.is_foreground for voice in recording.voices), 1)
