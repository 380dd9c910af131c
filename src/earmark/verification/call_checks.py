"""The checks that veto a trial because of the call's other voices: watchlists and takeovers."""

from dataclasses import dataclass, replace

from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.pipeline.analysis import HeardRecording
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.verification.ignored_voices import keep_caller_voices
from earmark.verification.results import Candidate, Identification
from earmark.verification.trials import Trial, score_best_voice

_MIN_TAKEOVER_SECONDS = 2.0


@dataclass(frozen=True)
class LiveFindings:
    """What a live session passes to its final decision."""

    watchlist_hit: Candidate | None = None
    suspects_takeover: bool = False  # the latest update does not accept the first accepted speaker


@dataclass(frozen=True)
class CallChecks:
    """The results of the checks. They apply to a trial of any model."""

    watchlist: str | None = None
    watchlist_hit: Candidate | None = None
    is_taken_over: bool = False

    def veto_trial(self, trial: Trial, threshold_llr: float) -> tuple[Trial, Candidate | None]:
        """Return `trial` with these checks added to `failed_checks`, and the watchlist hit."""
        is_accepted = trial.make_decision(threshold_llr).is_accepted
        hit = self.watchlist_hit
        # A search of the watchlist has a higher threshold, so it can miss a listed claimed speaker.
        if is_accepted and self.watchlist and trial.speaker.attributes.group == self.watchlist:
            hit = hit or Candidate(trial.speaker.name, trial.llr)
        # Countermeasures come first, or a hit would change a reason that verify-only keys see.
        failed_checks = trial.failed_checks
        if hit:
            failed_checks += ("watchlist",)
        if is_accepted and self.is_taken_over:
            failed_checks += ("speaker changed",)
        return replace(trial, failed_checks=failed_checks), hit


def detect_takeover(
    snapshot: StoreSnapshot, trial: Trial, recording: HeardRecording, threshold_llr: float
) -> bool:
    """Return whether someone other than the speaker of `trial` spoke last in `recording`.

    Counting back from the end, whoever first has _MIN_TAKEOVER_SECONDS spoke last, so one short
    segment in the wrong cluster changes nothing. `recording` must have no ignored voices.
    """
    runs = []
    for voice in recording.voices:
        # Diarization can split one speaker into several voices, so each is scored.
        voice_trial = score_best_voice(
            snapshot, trial.speaker, recording.keep_voices([voice]), threshold_llr
        )
        is_speaker = (
            voice.number == trial.voice.number
            or voice_trial.make_decision(threshold_llr).is_accepted
        )
        # A voice too short for the foreground is often not accepted even if it is the speaker's.
        is_distinct = voice.seconds >= _MIN_TAKEOVER_SECONDS and voice_trial.llr < 0
        if is_speaker or voice.is_foreground or is_distinct:
            runs += [(end, start, is_speaker) for start, end in voice.merged_segment.frame_runs]
    frame_counts = {True: 0, False: 0}
    for end, start, is_speaker in sorted(runs, reverse=True):
        frame_counts[is_speaker] += end - start
        if frame_counts[is_speaker] >= _MIN_TAKEOVER_SECONDS * FRAMES_PER_SECOND:
            return not is_speaker
    return False


def veto_identification(
    store: SpeakerStore,
    recording: HeardRecording,
    identification: Identification,
    live_findings: LiveFindings | None,
) -> Identification:
    """Reject `identification` if someone took over from any candidate who is accepted."""
    if not (live_findings and live_findings.suspects_takeover):
        return identification
    threshold_llr = identification.threshold
    with store.open_snapshot(recording) as snapshot:
        recording = keep_caller_voices(snapshot, recording)
        for candidate in identification.candidates:
            speaker = snapshot.speakers.find_unexpired_speaker(candidate.speaker)
            trial = speaker and score_best_voice(snapshot, speaker, recording, threshold_llr)
            if (
                trial
                and trial.make_decision(threshold_llr).is_accepted
                and detect_takeover(snapshot, trial, recording, threshold_llr)
            ):
                trial, _ = CallChecks(is_taken_over=True).veto_trial(trial, threshold_llr)
                reason = trial.make_decision(threshold_llr).reason
                return replace(identification, speaker=None, reason=reason)
    return identification
