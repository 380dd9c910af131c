"""The voice activity detection (VAD) protocol and its results."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from earmark.errors import SpeechError
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.features.frames import FrameFeatures
from earmark.utils.arrays import Array

MIN_SPEECH_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class LocalSpeaker:
    """A speaker label that is valid only within one window of a segmentation network."""

    window_start_frame: int  # the window's offset in the chunk
    activity_mask: Array  # (frame_count,) over the whole chunk, including overlapped speech
    dominated_mask: Array | np.bool = np.False_  # the overlap that another speaker dominates


@dataclass(frozen=True, eq=False)
class VadResult:
    """The output of a VAD for one chunk."""

    speech_mask: Array  # (frame_count,): the frames from which evidence is extracted
    speech_level_db: float = 0.0  # the level of loud speech
    local_speakers: tuple[LocalSpeaker, ...] = ()  # empty if the VAD does not label speakers


class Vad(Protocol):
    """A voice activity detector: a frozen dataclass whose fields are stored in the model."""

    kind: ClassVar[str]

    def detect_speech(self, features: FrameFeatures) -> VadResult:
        """Classify each frame of one chunk as speech or non-speech."""


@dataclass(frozen=True, eq=False)
class Speech:
    """One chunk of one channel, with normalized gain, and its VAD result."""

    frame_features: FrameFeatures
    vad_result: VadResult
    start_frame: int = 0  # the offset of the chunk in the recording

    @property
    def samples(self) -> Array:
        return self.frame_features.samples

    @property
    def speech_mask(self) -> Array:
        return self.vad_result.speech_mask

    @property
    def seconds(self) -> float:
        """The duration of the speech frames."""
        return int(self.speech_mask.sum()) / FRAMES_PER_SECOND

    @cached_property
    def relative_levels_db(self) -> Array:
        """The level of each frame relative to loud speech."""
        return self.frame_features.levels_db - np.float32(self.vad_result.speech_level_db)

    @property
    def loudness_db(self) -> float:
        """The level of loud speech before any normalization."""
        peak_db = 20 * np.log10(self.frame_features.peak_amplitude)
        return float(self.vad_result.speech_level_db + peak_db)

    def restrict_to_mask(self, mask: Array) -> Speech:
        """Return a copy in which the frames outside `mask` are non-speech."""
        vad_result = replace(self.vad_result, speech_mask=self.speech_mask & mask)
        return replace(self, vad_result=vad_result)

    def require_min_duration(self) -> Speech:
        """Return `self`, or raise SpeechError if it has under MIN_SPEECH_SECONDS of speech."""
        if self.seconds < MIN_SPEECH_SECONDS:
            raise create_speech_error(self.seconds, len(self.speech_mask))
        return self


def create_speech_error(speech_seconds: float, frame_count: int) -> SpeechError:
    """Return the error for a recording of `frame_count` frames with under MIN_SPEECH_SECONDS."""
    if speech_seconds == 0 and frame_count >= MIN_SPEECH_SECONDS * FRAMES_PER_SECOND:
        return SpeechError("no speech found, only silence, music, tones or noise; record again")
    return SpeechError(
        f"too little speech: found {speech_seconds:.2f} s, need {MIN_SPEECH_SECONDS} s; record more"
    )
