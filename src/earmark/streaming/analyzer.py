"""Sliding-window analysis of a live stream, which tracks the current speaker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from earmark.countermeasures.registry import FeatureCollector
from earmark.diarization.config import DiarizationConfig
from earmark.diarization.tracker import SpeakerTracker
from earmark.diarization.types import Voice
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.pipeline.analysis import HeardRecording
from earmark.pipeline.diarizer_factory import create_clustering_diarizer
from earmark.pipeline.stream_recorder import LIVE_ORIGIN, StreamRecorder
from earmark.utils.arrays import Array
from earmark.vad.base import MIN_SPEECH_SECONDS

_STEPS_PER_WINDOW = 5
_CONTEXT_FRAMES = 100  # VAD context that precedes each window
_HISTORY_FRAMES = 60 * FRAMES_PER_SECOND


@dataclass(frozen=True, eq=False)
class WindowResult:
    recording: HeardRecording  # the voices within _HISTORY_FRAMES; the current speaker is last
    total_voice_count: int  # all voices since the start of the stream


class StreamingAnalyzer:
    """Analyzes each full window, and on request a partial one. `recorder` gets the whole stream."""

    def __init__(self, recorder: StreamRecorder) -> None:
        self.recorder = recorder
        self._model = recorder.model
        config = self._model.diarization or DiarizationConfig()
        self._diarizer = create_clustering_diarizer(self._model, config)
        self._tracker = SpeakerTracker(self._diarizer.clusterer)
        self._feature_collector = FeatureCollector()
        self._samples = np.empty(0, "f")  # the context, then the window
        self._start_frame = 0  # the stream frame index at which `_samples` starts
        self._context_frame_count = 0
        self._step_count = 0

    def add_step(self, samples: Array, *, is_urgent: bool) -> bool:
        """Add the next step, and return whether `analyze_window` is due."""
        self._samples = np.concatenate([self._samples, self.recorder.add_samples(samples)])
        self._step_count += 1
        if self._step_count % _STEPS_PER_WINDOW == 1:
            self.recorder.analyze_pending()  # chunk analysis is slow, so this step skips the window
            return False
        return is_urgent or self._is_window_full

    def analyze_window(self) -> WindowResult | None:
        """Return None if the window adds to no voice. A partial window changes no state."""
        history_start_frame = self._start_frame - _HISTORY_FRAMES
        speech = self._diarizer.preprocessor.detect_speech(
            self._samples.copy(), self._model.rate, self._start_frame
        )
        frame_count = len(speech.speech_mask)
        speech = speech.restrict_to_mask(np.arange(frame_count) >= self._context_frame_count)
        tracker = self._tracker
        feature_collector = self._feature_collector.copy_from(history_start_frame)
        if speech.seconds >= MIN_SPEECH_SECONDS:
            feature_collector.add_speech(speech)
            voices = self._diarizer.diarize_chunk(speech, is_only_chunk=True)
            voices = self._diarizer.select_speech_voices(voices, tracker.voices)
            for voice in sorted(voices, key=lambda voice: voice.turns[-1].end):
                tracker = tracker.assign_window_voice(voice)
        has_new_speech = tracker.voices is not self._tracker.voices
        if self._is_window_full:
            self._tracker = tracker
            self._feature_collector = feature_collector
            self._advance_window(frame_count)
        recent_voices = tuple(_trim_voices(tracker.voices, history_start_frame))
        if not (has_new_speech and recent_voices):
            return None
        recording = HeardRecording(
            recent_voices, feature_collector.build(), LIVE_ORIGIN, None, self._model
        )
        return WindowResult(recording, tracker.total_voice_count)

    @property
    def _is_window_full(self) -> bool:
        return self._step_count % _STEPS_PER_WINDOW == 0

    def _advance_window(self, frame_count: int) -> None:
        """Keep the end of the `frame_count` analyzed frames as the next window's context."""
        self._context_frame_count = min(_CONTEXT_FRAMES, frame_count)
        dropped_frame_count = frame_count - self._context_frame_count
        self._start_frame += dropped_frame_count
        self._samples = self._samples[
            dropped_frame_count * (self._model.rate // FRAMES_PER_SECOND) :
        ]


def _trim_voices(voices: tuple[Voice, ...], start_frame: int) -> Iterator[Voice]:
    """Drop the segments before `start_frame`, which countermeasures can no longer check."""
    for voice in voices:
        segments = [
            segment for segment in voice.segments if segment.frame_runs[0, 0] >= start_frame
        ]
        if segments:
            yield voice if len(segments) == len(voice.segments) else voice.with_segments(segments)
