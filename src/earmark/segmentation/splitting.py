"""Split a chunk's speech into short segments, each of which is assumed to have one speaker."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.features.frames import dilate_mask
from earmark.utils.arrays import Array
from earmark.vad.base import LocalSpeaker, Speech

_MIN_SEGMENT_FRAMES = 15  # shorter segments are discarded
_ACTIVITY_MARGIN_FRAMES = 5  # the padding of speech if the VAD gives no speaker activity


@dataclass(frozen=True)
class SegmentLabels:
    """The labels that the segmenter and the music detector gave a segment."""

    window_start_frame: int | None = None  # the offset in the recording; None without a segmenter
    local_speaker_index: int = 0  # comparable only within one window
    is_music: bool = False


@dataclass(frozen=True, eq=False)
class SegmentMasks:
    """One segment, as masks over the frames of its chunk."""

    speech_mask: Array  # the frames from which its evidence is extracted
    activity_mask: Array  # the frames in which its speaker is active, including overlap
    labels: SegmentLabels


def has_speaker_changes(speech: Speech) -> bool:
    """Return whether the VAD found more than one speaker in any window."""
    speakers = speech.vad_result.local_speakers
    return len({speaker.window_start_frame for speaker in speakers}) < len(speakers)


def split_speech(
    speech: Speech,
    music_mask: Array,
    *,
    min_seconds: float,
    max_seconds: float,
    max_dominant_seconds: float,
    pause_seconds: float,
) -> list[SegmentMasks]:
    """Split speech by local speaker, into music and non-music, and then at pauses.

    Args:
        speech: The chunk to split.
        music_mask: The frames that are classified as music.
        min_seconds: The minimum speech duration on each side of a split.
        max_seconds: The maximum speech duration of a segment.
        max_dominant_seconds: Replaces `max_seconds` for a speaker who dominates an overlap,
            because speech over another voice needs a longer segment for a good embedding.
        pause_seconds: The minimum pause duration that forces a split.
    """
    local_speakers = speech.vad_result.local_speakers
    speakers = local_speakers or (
        LocalSpeaker(0, dilate_mask(speech.speech_mask, _ACTIVITY_MARGIN_FRAMES)),
    )
    activity = np.array([speaker.activity_mask & ~speaker.dominated_mask for speaker in speakers])
    frame_speakers = activity.argmax(axis=0)[_find_nearest_indices(activity.any(axis=0))]
    overlap_mask = np.sum([speaker.activity_mask for speaker in speakers], axis=0) > 1
    segments = []
    for speaker_index, speaker in enumerate(speakers):
        speaker_mask = speech.speech_mask & (frame_speakers == speaker_index)
        is_dominant = (speaker_mask & overlap_mask).any()
        limits_seconds = (
            min_seconds,
            max_dominant_seconds if is_dominant else max_seconds,
            pause_seconds,
        )
        frame_limits = [round(seconds * FRAMES_PER_SECOND) for seconds in limits_seconds]
        frame_groups = [
            frame_indices
            for mask in (speaker_mask & ~music_mask, speaker_mask & music_mask)
            for frame_indices in _split_at_pauses(np.flatnonzero(mask), *frame_limits)
        ]
        frame_segments = np.full(len(music_mask), -1)
        for segment_index, frame_indices in enumerate(frame_groups):
            frame_segments[frame_indices] = segment_index
        nearest_segments = frame_segments[_find_nearest_indices(frame_segments >= 0)]
        window_start = speech.start_frame + speaker.window_start_frame if local_speakers else None
        for segment_index, frame_indices in enumerate(frame_groups):
            speech_mask = frame_segments == segment_index
            activity_mask = speaker.activity_mask & (nearest_segments == segment_index)
            labels = SegmentLabels(window_start, speaker_index, bool(music_mask[frame_indices[0]]))
            segments.append(SegmentMasks(speech_mask, speech_mask | activity_mask, labels))
    return segments


def _find_nearest_indices(mask: Array) -> Array:
    """Return, for each frame, the index of the nearest frame that is set in `mask`."""
    return ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)[0]


def _split_at_pauses(
    frame_indices: Array, min_frames: int, max_frames: int, pause_frames: int
) -> list[Array]:
    """Split recursively: at every long pause, and near the middle of an overlong segment."""
    frame_count = len(frame_indices)
    if frame_count < 2 * min_frames:
        return [frame_indices] if frame_count >= _MIN_SEGMENT_FRAMES else []
    split_points = np.arange(min_frames, frame_count - min_frames + 1)
    gaps = frame_indices[split_points] - frame_indices[split_points - 1]
    if frame_count > max_frames:
        gaps = gaps * np.sqrt(split_points * (frame_count - split_points))  # favors the middle
    elif gaps.max() < pause_frames:
        return [frame_indices]
    return [
        segment_indices
        for half_indices in np.split(frame_indices, [split_points[gaps.argmax()]])
        for segment_indices in _split_at_pauses(half_indices, min_frames, max_frames, pause_frames)
    ]
