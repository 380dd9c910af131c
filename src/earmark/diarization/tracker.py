"""Online speaker tracking across the short windows of a live call."""

from dataclasses import dataclass, replace

from earmark.diarization.clustering import AgglomerativeClusterer
from earmark.diarization.types import EmbeddedSegment, Voice

_MAX_VOICE_COUNT = 6
_MAX_SEGMENTS_PER_VOICE = 16
# The margin above which speech is assigned to the current speaker immediately.
_IMMEDIATE_ASSIGNMENT_MARGIN_LLR = 2.0
# Minimum duration of unassigned speech, in seconds, for a speaker change.
_MIN_SPEAKER_CHANGE_SECONDS = 2.0
# A speaker change requires a margin of at most
# -_SPEAKER_CHANGE_MARGIN_LLR * _MIN_SPEAKER_CHANGE_SECONDS / (unassigned speech in seconds).
_SPEAKER_CHANGE_MARGIN_LLR = 2.25


@dataclass(frozen=True, eq=False)
class SpeakerTracker:
    """The recent speakers of a call. It is immutable, so a partial window can be discarded."""

    clusterer: AgglomerativeClusterer
    voices: tuple[Voice, ...] = ()  # the current speaker is last
    unassigned_segments: tuple[EmbeddedSegment, ...] = ()  # the speech since the last assignment
    total_voice_count: int = 0  # the count includes voices that were evicted from `voices`

    def assign_window_voice(self, window_voice: Voice) -> SpeakerTracker:
        """Return the state after one voice of the next window.

        Its speech is assigned to the current, an earlier or a new speaker, or is left unassigned
        until its duration and margin reach their thresholds. Background speech is ignored.
        """
        if not self.voices:
            return self._assign_speech(window_voice)
        *previous_voices, current_voice = self.voices
        floor_db = current_voice.merged_segment.loudness_db - self.clusterer.config.background_db
        if window_voice.merged_segment.loudness_db < floor_db:
            return self

        unassigned_voice = window_voice.with_segments(
            self.unassigned_segments + window_voice.segments
        )
        window_margin, unassigned_margin = self.clusterer.compute_margins(
            [current_voice, window_voice, unassigned_voice]
        )[0, 1:]
        if max(window_margin, unassigned_margin) > _IMMEDIATE_ASSIGNMENT_MARGIN_LLR:
            matched_voice = unassigned_voice if unassigned_margin > 0 else window_voice
            return self._assign_speech(matched_voice, current_voice)
        confirmation_seconds = min(2 * _MIN_SPEAKER_CHANGE_SECONDS, current_voice.seconds)
        if unassigned_margin > 0 and unassigned_voice.seconds >= confirmation_seconds:
            return self._assign_speech(unassigned_voice, current_voice)
        if (
            unassigned_voice.seconds < min(_MIN_SPEAKER_CHANGE_SECONDS, current_voice.seconds)
            or unassigned_margin
            > -_SPEAKER_CHANGE_MARGIN_LLR * _MIN_SPEAKER_CHANGE_SECONDS / unassigned_voice.seconds
        ):
            segments = unassigned_voice.segments[-_MAX_SEGMENTS_PER_VOICE:]
            return replace(self, unassigned_segments=segments)

        if previous_voices:
            margins = self.clusterer.compute_margins([unassigned_voice, *previous_voices])[0, 1:]
            if margins.max() > 0:
                return self._assign_speech(unassigned_voice, previous_voices[margins.argmax()])
        return self._assign_speech(unassigned_voice)

    def _assign_speech(
        self, new_voice: Voice, tracked_voice: Voice | None = None
    ) -> SpeakerTracker:
        """Add `new_voice` to `tracked_voice` or to a new speaker, who becomes the current one."""
        voice_count = self.total_voice_count + (tracked_voice is None)
        if tracked_voice is None:
            current_voice = replace(new_voice, number=voice_count)
        else:
            segments = tracked_voice.segments + new_voice.segments
            current_voice = tracked_voice.with_segments(segments[-_MAX_SEGMENTS_PER_VOICE:])
        voices = (*(voice for voice in self.voices if voice is not tracked_voice), current_voice)
        return SpeakerTracker(self.clusterer, voices[-_MAX_VOICE_COUNT:], (), voice_count)
