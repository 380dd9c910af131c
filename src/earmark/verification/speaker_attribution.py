"""Diarize a recording, and name the voices of enrolled speakers."""

import math
from collections.abc import Callable, Iterable
from itertools import count, islice

from earmark.diarization.types import Voice
from earmark.frontend.channels import Channel
from earmark.pipeline.analysis import AudioLike, analyze_audio
from earmark.scoring.adaptation import cap_adapted_llr
from earmark.store.gallery import iterate_descending
from earmark.store.operating_point import Threshold
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.verification.ignored_voices import remove_ignored_voices
from earmark.verification.results import Diarization, Participant, Turn
from earmark.verification.thresholds import compute_naming_threshold
from earmark.verification.trials import score_voiceprints

_RESCORED_CANDIDATE_COUNT = 3


def diarize_recording(
    store: SpeakerStore,
    audio: AudioLike,
    *,
    speaker_count: int | None = None,
    group: str | None = None,
    threshold: Threshold | None = None,
    channel: Channel = None,
    on_progress: Callable[[float], object] | None = None,
) -> Diarization:
    """Return who spoke when. A name grants no access, so no countermeasure is applied."""
    group = store.require_group(group)
    threshold_llr = store.resolve_threshold(threshold)
    recording = analyze_audio(store.get_model(), audio, channel, speaker_count, on_progress)
    with store.open_snapshot(recording) as snapshot:
        voices = remove_ignored_voices(snapshot, recording.voices)
        if not voices:
            return Diarization([], [], threshold_llr, snapshot.model.name)
        return _name_voices(snapshot, voices, group, threshold_llr)


def _name_voices(
    snapshot: StoreSnapshot, voices: list[Voice], group: str | None, threshold_llr: float
) -> Diarization:
    scores = snapshot.score_group(group, voices)
    threshold_llr = compute_naming_threshold(threshold_llr, len(scores.names))
    labels = (f"unknown-{number}" for number in count(1))
    unused_labels = (label for label in labels if not snapshot.speakers.find_speaker(label))
    participants = []
    for voice, gallery_llrs in zip(voices, scores.llrs.llr.T, strict=True):
        indices = islice(iterate_descending(gallery_llrs), _RESCORED_CANDIDATE_COUNT)
        llr, name = _rescore_candidates(snapshot, voice, (scores.names[index] for index in indices))
        if llr >= threshold_llr:
            participants.append(Participant(name, llr, voice.number, voice.seconds))
        else:
            participants.append(Participant(next(unused_labels), None, voice.number, voice.seconds))
    turns = [
        Turn(span.start, span.end, participant.speaker, participant.llr, voice.number)
        for voice, participant in zip(voices, participants, strict=True)
        for span in voice.turns
    ]
    turns.sort(key=lambda turn: turn.start)
    return Diarization(turns, participants, threshold_llr, snapshot.model.name)


def _rescore_candidates(
    snapshot: StoreSnapshot, voice: Voice, names: Iterable[str]
) -> tuple[float, str]:
    """Return the highest LLR among the unexpired speakers, with adaptation capped, and its name."""
    candidates = [(-math.inf, "")]
    for speaker in filter(None, map(snapshot.speakers.find_unexpired_speaker, names)):
        llrs = score_voiceprints(snapshot, speaker, [voice]).llr[:, 0]
        candidates.append((float(cap_adapted_llr(llrs[0], llrs[-1])), speaker.name))
    return max(candidates)
