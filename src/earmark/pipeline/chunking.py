"""Analyze audio chunk by chunk, in bounded memory."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.audio.decode import decode_blocks
from earmark.audio.sources import Input
from earmark.countermeasures.registry import FeatureCollector
from earmark.diarization.base import Diarizer
from earmark.diarization.types import Voice
from earmark.errors import AudioError
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.frontend.channels import Channel, ChannelSelector, create_channel_error
from earmark.utils.arrays import Array
from earmark.vad.base import MIN_SPEECH_SECONDS, Speech, create_speech_error


@dataclass(frozen=True, eq=False)
class ChannelAnalysis:
    """The voices of one channel, and its features for the countermeasures."""

    voices: tuple[Voice, ...]
    features: dict[str, Any]
    channel_number: int | None  # None if all channels were analyzed as one


class _ChannelAccumulator:
    """Diarizes the successive chunks of one channel."""

    def __init__(self, diarizer: Diarizer) -> None:
        self.feature_collector = FeatureCollector()
        self._diarizer = diarizer
        self._voices: list[Voice] = []
        self._diarized_chunk_count = 0
        self._reference_loudness_db = -math.inf  # the maximum loudness of a reference chunk
        self._max_skipped_speech_seconds = 0.0  # chunks below MIN_SPEECH_SECONDS are skipped

    @property
    def max_short_speech_seconds(self) -> float:
        """The duration of the longest chunk or voice that is below MIN_SPEECH_SECONDS."""
        seconds = [voice.seconds for voice in self._voices if voice.seconds < MIN_SPEECH_SECONDS]
        return max([self._max_skipped_speech_seconds, *seconds])

    def add_speech(self, speech: Speech, *, is_only_chunk: bool) -> None:
        if speech.seconds < MIN_SPEECH_SECONDS:
            self._max_skipped_speech_seconds = max(self._max_skipped_speech_seconds, speech.seconds)
            return
        self.feature_collector.add_speech(speech)
        preprocessor = self._diarizer.preprocessor
        reference_db = self._reference_loudness_db
        if speech.loudness_db < reference_db - preprocessor.crosstalk_db:
            return  # this chunk is crosstalk
        if speech.seconds >= preprocessor.min_reference_seconds:
            if -math.inf < reference_db + preprocessor.crosstalk_db < speech.loudness_db:
                self._voices = []  # all earlier chunks were crosstalk
            self._reference_loudness_db = max(reference_db, speech.loudness_db)
        chunk_voices = self._diarizer.diarize_chunk(speech, is_only_chunk=is_only_chunk)
        self._voices = self._diarizer.append_chunk(self._voices, chunk_voices)
        self._diarized_chunk_count += 1

    def finalize_voices(self, speaker_count: int | None) -> list[Voice]:
        return self._diarizer.finalize_voices(
            self._voices, chunk_count=self._diarized_chunk_count, speaker_count=speaker_count
        )


class ChunkedAnalyzer:
    """Buffers at most one chunk of audio. Chunk boundaries do not depend on the block sizes.

    The channels are analyzed as one until a chunk shows different speakers on them. That raises
    `ChannelError`, unless `separates_channels` is set.
    """

    def __init__(
        self, diarizer: Diarizer, channel: Channel = None, *, separates_channels: bool = False
    ) -> None:
        self._diarizer = diarizer
        self._channel_selector = ChannelSelector(channel)
        self._separates_channels = separates_channels
        self._accumulators = [_ChannelAccumulator(diarizer)]  # one per channel once they differ
        self._rate = diarizer.front_end.rate
        self._blocks: list[Array] = []
        self._buffered_sample_count = 0
        self._chunk_start_frame = 0
        self._analyzed_frame_count = 0

    @property
    def analyzed_seconds(self) -> float:
        return self._analyzed_frame_count / FRAMES_PER_SECOND

    def add_samples(self, block: Array) -> None:
        """Append float32 samples at the front end's rate, shape (sample_count, channel_count)."""
        self._blocks.append(block)
        self._buffered_sample_count += len(block)
        max_sample_count = round(self._diarizer.preprocessor.chunk_seconds * self._rate)
        if self._buffered_sample_count <= max_sample_count:
            return
        samples = self._pop_samples()
        while samples.shape[1] > max_sample_count:
            chunk_seconds = _find_chunk_boundary(samples[:, :max_sample_count], self._rate)
            chunk, samples = np.split(samples, [chunk_seconds * self._rate], axis=1)
            self._analyze_chunk(chunk, is_only_chunk=False)
            self._chunk_start_frame += chunk_seconds * FRAMES_PER_SECOND
        self.add_samples(samples.T.copy())

    def finish(self, speaker_count: int | None = None) -> list[ChannelAnalysis]:
        """Analyze the buffered samples, and return each separate channel that has a voice.

        Raises:
            SpeechError: If no voice has the minimum speech duration.
        """
        if self._blocks:
            self._analyze_chunk(self._pop_samples(), is_only_chunk=self._chunk_start_frame == 0)
        is_separated = len(self._accumulators) > 1
        analyses = [
            ChannelAnalysis(
                tuple(voices),
                accumulator.feature_collector.build(),
                channel_number if is_separated else None,
            )
            for channel_number, accumulator in enumerate(self._accumulators, 1)
            if (voices := accumulator.finalize_voices(speaker_count))
        ]
        if analyses:
            return analyses
        seconds = max(accumulator.max_short_speech_seconds for accumulator in self._accumulators)
        raise create_speech_error(seconds, self._analyzed_frame_count)

    def analyze_input(
        self,
        audio: Input,
        speaker_count: int | None = None,
        on_progress: Callable[[float], object] | None = None,
    ) -> list[ChannelAnalysis]:
        """Decode and analyze a whole recording. `on_progress` receives `analyzed_seconds`."""
        with set_error_origin(audio):
            for block in decode_blocks(audio, self._rate):
                self.add_samples(block)
                if on_progress:
                    on_progress(self.analyzed_seconds)
            return self.finish(speaker_count)

    def _pop_samples(self) -> Array:
        """Empty the buffer into a contiguous array of shape (channel_count, sample_count)."""
        samples = np.empty((self._blocks[0].shape[1], self._buffered_sample_count), np.float32)
        np.concatenate(self._blocks, out=samples.T)
        self._blocks.clear()
        self._buffered_sample_count = 0
        return samples

    def _analyze_chunk(self, samples: Array, *, is_only_chunk: bool) -> None:
        preprocessor = self._diarizer.preprocessor
        channels = [
            preprocessor.detect_speech(channel_samples, self._rate, self._chunk_start_frame)
            for channel_samples in self._channel_selector.select_channels(samples)
        ]
        self._analyzed_frame_count += len(channels[0].speech_mask)
        if len(self._accumulators) == 1:
            if speech := self._channel_selector.select_speech(channels):
                channels = [speech]
            else:
                self._separate_channels(len(channels))
        for accumulator, speech in zip(self._accumulators, channels, strict=True):
            accumulator.add_speech(speech, is_only_chunk=is_only_chunk)

    def _separate_channels(self, channel_count: int) -> None:
        """Assign the earlier chunks to the loudest channel that had them; a copy is an echo."""
        if not self._separates_channels:
            raise create_channel_error()
        (shared_accumulator,) = self._accumulators
        self._accumulators = [_ChannelAccumulator(self._diarizer) for _ in range(channel_count)]
        if indices := self._channel_selector.candidate_indices:
            self._accumulators[indices[0]] = shared_accumulator


@contextmanager
def set_error_origin(audio: Input) -> Iterator[None]:
    """Re-raise any AudioError with the label of `audio` as its origin."""
    try:
        yield
    except AudioError as error:
        raise type(error)(error.detail, about=error.about, origin=audio.label) from error.__cause__


def _find_chunk_boundary(samples: Array, rate: int) -> int:
    """Return the index of the lowest-energy second in the second half of `samples`."""
    second_count = samples.shape[1] // rate
    windows = samples[:, : second_count * rate].reshape(len(samples), -1, rate)
    energies = np.einsum("csn,csn->s", windows, windows)
    return second_count - 1 - int(energies[: second_count // 2 : -1].argmin())
