"""Evaluate a claim to be one speaker. The writes are in `management/verify_and_adapt.py`."""

from dataclasses import dataclass

from earmark.pipeline.analysis import HeardRecording
from earmark.store.snapshot import StoreSnapshot
from earmark.verification.call_checks import CallChecks, LiveFindings, detect_takeover
from earmark.verification.identify import check_watchlist
from earmark.verification.ignored_voices import keep_caller_voices
from earmark.verification.results import Decision
from earmark.verification.trials import Trial, count_foreground_voices, score_best_voice


@dataclass(frozen=True)
class VerificationRequest:
    name: str
    recording: HeardRecording
    threshold_llr: float
    adapt: bool = False
    watchlist: str | None = None
    allows_migration: bool = True  # whether it may count toward a target model's voiceprint
    live_findings: LiveFindings | None = None


@dataclass(frozen=True)
class VerificationOutcome:
    decision: Decision
    recording: HeardRecording  # the request's recording without ignored voices
    trial: Trial  # before `checks` are applied
    checks: CallChecks
    allows_adaptation: bool  # does not depend on the request's `adapt`


def evaluate_claim(snapshot: StoreSnapshot, request: VerificationRequest) -> VerificationOutcome:
    """Decide whether the claimed speaker is one of the recording's voices."""
    threshold_llr = request.threshold_llr
    speaker = snapshot.speakers.get_claimable_speaker(request.name)
    recording = keep_caller_voices(snapshot, request.recording)
    trial = score_best_voice(snapshot, speaker, recording, threshold_llr)
    live_findings = request.live_findings or LiveFindings()
    watchlist_hit = None
    if request.watchlist:
        watchlist_hit = check_watchlist(snapshot, recording, request.watchlist, threshold_llr)
    checks = CallChecks(
        request.watchlist,
        watchlist_hit or live_findings.watchlist_hit,
        is_taken_over=live_findings.suspects_takeover
        and detect_takeover(snapshot, trial, recording, threshold_llr),
    )
    return build_outcome(trial, checks, recording, threshold_llr, snapshot.model.name)


def build_outcome(
    trial: Trial,
    checks: CallChecks,
    recording: HeardRecording,
    threshold_llr: float,
    model_name: str,
) -> VerificationOutcome:
    checked_trial, watchlist_hit = checks.veto_trial(trial, threshold_llr)
    outcome = checked_trial.make_decision(threshold_llr)
    decision = Decision(
        accepted=outcome.is_accepted,
        llr=trial.llr,
        threshold=threshold_llr,
        speech_seconds=trial.voice.seconds,
        reason=outcome.reason,
        model=model_name,
        recordings=trial.speaker.voiceprint_recording_count,
        adapted=False,
        voices=count_foreground_voices(recording),
        turns=trial.voice.turns,
        watchlist=watchlist_hit,
    )
    return VerificationOutcome(decision, recording, trial, checks, outcome.allows_adaptation)
