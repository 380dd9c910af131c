"""Search a group of speakers: identification and watchlists."""

from earmark.diarization.types import get_main_voice
from earmark.errors import UsageError
from earmark.frontend.channels import Channel
from earmark.pipeline.analysis import AudioLike, HeardRecording, hear
from earmark.store.gallery import GalleryScores, iterate_descending
from earmark.store.operating_point import Threshold
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.verification.ignored_voices import keep_caller_voices
from earmark.verification.results import Candidate, Identification
from earmark.verification.thresholds import (
    compute_identification_threshold,
    compute_voice_log_priors,
    compute_watchlist_threshold,
)
from earmark.verification.trials import Trial, count_foreground_voices, score_best_voice


def identify_speaker(
    store: SpeakerStore,
    audio: AudioLike,
    *,
    top: int = 3,
    group: str | None = None,
    threshold: Threshold | None = None,
    channel: Channel = None,
) -> Identification:
    """Identify the highest-scoring accepted speaker of `group`, if any."""
    if top < 1:
        raise UsageError(f"top={top} is out of range: expected 1 or more")
    group = store.require_group(group)
    recording = hear(store.get_model(), audio, channel)
    threshold_llr = store.resolve_threshold(threshold)
    with store.open_snapshot(recording) as snapshot:
        recording = keep_caller_voices(snapshot, recording)
        trials, scores = rank_candidates(snapshot, recording, group, threshold_llr, top)
        model_name = snapshot.model.name
    threshold_llr = compute_identification_threshold(threshold_llr, len(scores.names))
    accepted_trials = [trial for trial in trials if trial.make_decision(threshold_llr).is_accepted]
    best_trial = next(iter(accepted_trials or trials), None)
    voice = best_trial.voice if best_trial else get_main_voice(recording.voices)
    return Identification(
        speaker=accepted_trials[0].speaker.name if accepted_trials else None,
        candidates=[Candidate(trial.speaker.name, trial.llr) for trial in trials],
        threshold=threshold_llr,
        speech_seconds=voice.seconds,
        reason=best_trial.make_decision(threshold_llr).reason if best_trial else "no match",
        model=model_name,
        voices=count_foreground_voices(recording),
        turns=voice.turns,
    )


def check_watchlist(
    snapshot: StoreSnapshot, recording: HeardRecording, group: str, threshold_llr: float
) -> Candidate | None:
    """Return the member of `group` who speaks in `recording`, or is replayed in it, if any."""
    trials, scores = rank_candidates(snapshot, recording, group, threshold_llr)
    if not trials:
        return None
    (trial,) = trials
    # A replay has the lexical content of its source, so the lexical penalty is not applied.
    llr = float(trial.llrs.llr_without_penalties) if trial.failed_checks else trial.llr
    is_hit = llr >= compute_watchlist_threshold(threshold_llr, scores.llrs.llr.max(axis=1))
    return Candidate(trial.speaker.name, llr) if is_hit else None


def rank_candidates(
    snapshot: StoreSnapshot,
    recording: HeardRecording,
    group: str | None,
    threshold_llr: float,
    top: int = 1,
) -> tuple[list[Trial], GalleryScores]:
    """Return the `top` best trials among `group`, the best first, and the group's scores.

    The gallery's LLRs are upper bounds, so speakers are rescored in their order until the next
    bound cannot enter the list.
    """
    scores = snapshot.score_group(group, recording.voices)
    threshold_llr = compute_identification_threshold(threshold_llr, len(scores.names))
    upper_bound_llrs = (scores.llrs.llr + compute_voice_log_priors(recording.voices)).max(axis=1)
    trials: list[Trial] = []
    for index in iterate_descending(upper_bound_llrs):
        if len(trials) == top and trials[-1].llr >= upper_bound_llrs[index]:
            break
        if speaker := snapshot.speakers.find_unexpired_speaker(scores.names[index]):
            # The first candidate is always rescored, so that it is rounded as in `verify`.
            gallery_llrs = scores.llrs[index : index + 1] if trials else None
            trial = score_best_voice(snapshot, speaker, recording, threshold_llr, gallery_llrs)
            trials = sorted([*trials, trial], key=lambda trial: -trial.llr)[:top]
    return trials, scores
