"""Remove agents and prompts from a recording: the voices of the group `ignored`.

A call with several voices very likely has an ignored one, so the question is which. Each voice is
compared with the reference: the participant who is least like the ignored speakers.
"""

import math
from collections.abc import Sequence

import numpy as np

from earmark.database.records import IGNORED_GROUP
from earmark.diarization.clustering import split_into_singletons
from earmark.diarization.types import Voice
from earmark.errors import SpeechError, VoicesError
from earmark.frontend.channels import Channel, create_channel_error
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.pipeline.analysis import AudioLike, HeardRecording, describe_voices, hear
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.utils.arrays import Array
from earmark.verification.thresholds import compute_identification_threshold

MIN_PARTICIPANT_SECONDS = 2.0  # a shorter voice is often a fragment of another
# Above these log odds a voice is ignored, below their negative it is not, and between is ambiguous.
_DECISIVE_LOG_ODDS = math.log(3)
_UNENROLLED_AGENT_ODDS = 0.1
# The minimum difference between two voices' LLRs against one speaker, for only one to be theirs.
_MIN_VOICE_GAP_LLR = 3.5
# The same for two halves of a voice. It is higher because the halves are selected by those LLRs.
_MIN_HALF_GAP_LLR = 6.0


def analyze_callers(
    store: SpeakerStore, audio: AudioLike, channel: Channel = None
) -> HeardRecording:
    """Analyze `audio`, and return it without its ignored voices."""
    recording = hear(store.get_model(), audio, channel)
    with store.open_snapshot(recording) as snapshot:
        return keep_caller_voices(snapshot, recording)


def keep_caller_voices(snapshot: StoreSnapshot, recording: HeardRecording) -> HeardRecording:
    """Return `recording`, or the caller's channel of it, without its ignored voices.

    Raises:
        ChannelError: If it has `channels`, and not exactly one keeps a foreground voice.
        SpeechError: If no voice remains.
    """
    caller_voices = remove_ignored_voices(snapshot, recording.all_voices)
    if recording.channels:
        caller_channels = [
            channel
            for channel in recording.channels
            if any(voice.is_foreground and voice in caller_voices for voice in channel.voices)
        ]
        if len(caller_channels) != 1:
            raise create_channel_error(recording.origin)
        (recording,) = caller_channels
    elif not caller_voices:
        raise SpeechError(
            f"all its speech is by speakers in the group `{IGNORED_GROUP}`; record the caller",
            origin=recording.origin,
        )
    return recording.keep_voices(voice for voice in recording.voices if voice in caller_voices)


def remove_ignored_voices(snapshot: StoreSnapshot, voices: Sequence[Voice]) -> list[Voice]:
    """Return the voices that are not of a speaker in the group `ignored`.

    A voice is ignored if it would be identified as one, or is decisively more like them than the
    reference is. A single voice is its own reference, so only the first can apply to it.
    """
    scores = snapshot.score_group(IGNORED_GROUP, voices)
    if not scores.names:
        return list(voices)
    threshold_llr = compute_identification_threshold(DEFAULT_THRESHOLD, len(scores.names))
    log_odds, gaps = _compare_with_reference(voices, scores.llrs.llr_without_penalties)
    ignored_mask = (scores.llrs.llr.max(axis=0) >= threshold_llr) | (
        (log_odds > _DECISIVE_LOG_ODDS) & (gaps > _MIN_VOICE_GAP_LLR)
    )
    return [voice for voice, is_ignored in zip(voices, ignored_mask, strict=True) if not is_ignored]


def require_unambiguous_caller(
    snapshot: StoreSnapshot, recording: HeardRecording, voice: Voice
) -> None:
    """Raise `VoicesError` if `voice`, one of `recording.voices`, may hold an ignored speaker."""
    llrs = _score_ignored(snapshot, recording.voices)
    if not len(llrs):
        return
    index = recording.voices.index(voice)
    log_odds, gaps = _compare_with_reference(recording.voices, llrs)
    if log_odds[index] > -_DECISIVE_LOG_ODDS and gaps[index] > _MIN_VOICE_GAP_LLR:
        problem = "may be"
    elif _is_partly_ignored(snapshot, voice, recording.excluded_voices):
        problem = "may be mixed with"
    else:
        return
    raise VoicesError(
        f"voice {voice.number} {problem} a speaker in the group `{IGNORED_GROUP}` "
        f"({describe_voices(recording.voices)}). Use another recording, or select a voice by its "
        "number",
        about="voice",
        origin=recording.origin,
    )


def _compare_with_reference(voices: Sequence[Voice], llrs: Array) -> tuple[Array, Array]:
    """Return each voice's log odds of being the ignored one, and its LLR gap to the reference.

    `llrs` has shape (ignored_speaker_count, voice_count). The odds are against two alternatives:
    that the reference is the ignored one, and that the agent is not enrolled. The latter has the
    prior of one ignored speaker, and more in a large group. The gap is measured on the
    best-matching speaker of the voice.
    """
    participant_mask = np.array([voice.seconds >= MIN_PARTICIPANT_SECONDS for voice in voices])
    foreground_mask = participant_mask & [voice.is_foreground for voice in voices]
    if foreground_mask.sum() > 1:  # a background voice may be a distorted part of the caller's
        participant_mask = foreground_mask
    if not participant_mask.any():
        return np.full(len(voices), -np.inf), np.zeros(len(voices))
    log_likelihoods = np.logaddexp.reduce(llrs, axis=0)
    reference_index = np.where(participant_mask, log_likelihoods, np.inf).argmin()
    unenrolled_log_prior = math.log(max(_UNENROLLED_AGENT_ODDS * len(llrs), 1))
    log_odds = log_likelihoods - np.logaddexp(
        log_likelihoods[reference_index], unenrolled_log_prior
    )
    return log_odds, llrs.max(axis=0) - llrs[llrs.argmax(axis=0), reference_index]


def _is_partly_ignored(
    snapshot: StoreSnapshot, voice: Voice, excluded_voices: Sequence[Voice]
) -> bool:
    """Detect a merged cluster: split `voice` in half by its segments' LLRs, and compare them.

    A speaker who matches one of `excluded_voices` better has a cluster of their own.
    """
    if len(voice.segments) < 2:
        return False
    llrs = _score_ignored(snapshot, [voice, *split_into_singletons([voice])])
    ranked_indices = np.argsort(-llrs[llrs[:, 0].argmax(), 1:])
    halves = [
        voice.with_segments(voice.segments[index] for index in indices)
        for indices in np.array_split(ranked_indices, 2)
    ]
    llrs = _score_ignored(snapshot, [*halves, *excluded_voices])
    log_odds, gaps = _compare_with_reference(halves, llrs[:, :2])
    is_best_match = llrs[llrs[:, 0].argmax()].argmax() == 0
    return bool(is_best_match and log_odds[0] > -_DECISIVE_LOG_ODDS and gaps[0] > _MIN_HALF_GAP_LLR)


def _score_ignored(snapshot: StoreSnapshot, voices: Sequence[Voice]) -> Array:
    return snapshot.score_group(IGNORED_GROUP, voices).llrs.llr_without_penalties
