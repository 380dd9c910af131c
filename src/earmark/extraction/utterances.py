"""Utterances: the recordings of a corpus, identified by content, and their augmented copies.

Digests and keys name cache entries and seed the augmentation, so changing how they are computed
changes trained models.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from earmark.audio.augmentation import change_speed, simulate_channel, simulate_fault
from earmark.audio.decode import decode_audio, get_declared_format
from earmark.audio.sources import Input
from earmark.corpus.corpus import Recording
from earmark.diarization.types import Span
from earmark.errors import AudioError, describe_os_error
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.frontend.channels import parse_channel_number
from earmark.jobs.job import Job, split_into_batches
from earmark.serialization import compute_digest
from earmark.utils.arrays import Array
from earmark.vad.base import Speech

# Probability that a simulated channel is one fault on an otherwise clean channel.
_CHANNEL_FAULT_PROBABILITY = 0.25
_RECORDED_NOISE_PROBABILITY = 1 / 3  # probability that a simulated channel adds recorded noise
_MAX_NOISE_SECONDS = 60
_SPEED_FACTORS = (0.9, 1.1)
_TYPICAL_SPEECH_FRAMES_PER_SECOND = 70
_RECORDINGS_PER_BATCH = 16


@dataclass(frozen=True, eq=False)
class EmbeddingUtterance:
    """A recording whose content is a precomputed embedding. It cannot be augmented or cropped."""

    speed: ClassVar[float] = 1.0
    crop_seconds: ClassVar[None] = None

    recording: Recording
    digest: str  # the embedding's hash

    @property
    def key(self) -> str:
        return self.digest


@dataclass(frozen=True, eq=False)
class AudioUtterance:
    """A recording's audio, optionally cropped, speed-perturbed or sent through a simulated channel.

    Attributes:
        digest: Identifies the unmodified audio: its content, channel, span and declared format.
        turns: The turns of the dominant speaker. If empty, the whole recording is used.
        crop_seconds: The duration of a random crop, or None for no crop.
        channel_seed: Selects the simulated channel; 0 means none.
        noise: The background of the simulated channel.
    """

    recording: Recording
    digest: str
    audio: Input
    turns: tuple[Span, ...] = ()
    crop_seconds: float | None = None
    speed: float = 1.0
    channel_seed: int = 0
    noise: AudioUtterance | None = None

    @classmethod
    def from_audio(cls, recording: Recording, audio: Input) -> AudioUtterance:
        path = str(audio.source)
        try:
            file_status = os.stat(path)
            file_hash = _hash_file(
                path, file_status.st_size, file_status.st_mtime_ns, file_status.st_ctime_ns
            )
        except (OSError, ValueError) as error:
            raise AudioError(
                f"cannot be read ({describe_os_error(error)})", origin=audio.label
            ) from error
        digest = compute_digest(
            file_hash, parse_channel_number(audio.channel), audio.span, get_declared_format(audio)
        )
        return cls(recording, digest, audio)

    @property
    def key(self) -> str:
        """Identifies the audio together with all of its modifications."""
        turns_suffix = f"+{compute_digest(self.turns)[:8]}" if self.turns else ""
        noise_suffix = f"+{self.noise.digest[:8]}" if self.noise else ""
        return (
            f"{self.digest[:40]}{turns_suffix}-{self.speed:g}-{self.channel_seed}{noise_suffix}"
            f"-{self.crop_seconds or 0:g}"
        )

    @property
    def is_modified(self) -> bool:
        return bool(self.turns or self.crop_seconds or self.channel_seed or self.speed != 1)

    def draw_augmentations(
        self, channel_count: int, noises: list[AudioUtterance]
    ) -> list[AudioUtterance]:
        """Return `channel_count` simulated channels, then as many speed-perturbed ones."""
        rng = np.random.default_rng(int(self.digest[:16], 16))
        augmentations = []
        for is_perturbed in False, True:
            for seed in range(1, channel_count + 1):
                speed = _SPEED_FACTORS[seed % 2] if is_perturbed else 1.0
                has_noise = noises and rng.random() < _RECORDED_NOISE_PROBABILITY
                noise = noises[rng.integers(len(noises))] if has_noise else None
                augmentations.append(replace(self, channel_seed=seed, speed=speed, noise=noise))
        return augmentations

    def render_samples(self, source: Speech) -> Array:
        """Return the samples of `source` after the crop, the speed change and the channel."""
        rng = np.random.default_rng(list(hashlib.sha256(self.key.encode()).digest()[:16]))
        samples = source.samples
        sample_rate = source.frame_features.sample_rate
        if self.crop_seconds:
            # Start on a speech frame that leaves `reserved_frame_count` speech frames for the crop.
            speech_frames = np.flatnonzero(source.speech_mask)
            reserved_frame_count = int(self.crop_seconds * _TYPICAL_SPEECH_FRAMES_PER_SECOND)
            start_frame = rng.choice(
                speech_frames[: max(1, len(speech_frames) - reserved_frame_count)]
            )
            start = start_frame * sample_rate // FRAMES_PER_SECOND
            samples = samples[start : start + int(self.crop_seconds * sample_rate)]
        samples = change_speed(samples, sample_rate, self.speed) if self.speed != 1 else samples
        if not self.channel_seed:
            return samples
        if rng.random() < _CHANNEL_FAULT_PROBABILITY:
            return simulate_fault(samples, sample_rate, rng)
        background = _load_noise(self.noise.audio, sample_rate) if self.noise else None
        return simulate_channel(samples, sample_rate, rng, background)


type Utterance = AudioUtterance | EmbeddingUtterance


def create_utterance(recording: Recording) -> Utterance:
    """Return the unmodified utterance of `recording`. This reads and hashes its content."""
    if isinstance(recording.content, Input):
        return AudioUtterance.from_audio(recording, recording.content)
    return EmbeddingUtterance(recording, compute_digest(recording.content))


@dataclass(frozen=True)
class UnusableRecording:
    message: str  # the text of the recording's `AudioError`


def map_recordings[Result](
    job: Job, function: Callable[..., Result], recordings: Sequence[Recording], *shared: Any
) -> list[Result | UnusableRecording]:
    """Return `function(utterance, *shared)` for each recording's utterance, in parallel.

    A recording that raises `AudioError` gives an `UnusableRecording`, and the others continue.
    """
    batches = split_into_batches(recordings, _RECORDINGS_PER_BATCH)
    batch_results = job.map("Reading", _map_batch, batches, function, *shared)
    return [result for results in batch_results for result in results]


def _map_batch[Result](
    recordings: Sequence[Recording], function: Callable[..., Result], *shared: Any
) -> list[Result | UnusableRecording]:
    results: list[Result | UnusableRecording] = []
    for recording in recordings:
        try:
            results.append(function(create_utterance(recording), *shared))
        except AudioError as error:
            results.append(UnusableRecording(str(error)))
    return results


@lru_cache(maxsize=32)
def _load_noise(audio: Input, sample_rate: int) -> Array:
    return decode_audio(audio.source, sample_rate, span=(0, _MAX_NOISE_SECONDS))[0]


@lru_cache(maxsize=64)
def _hash_file(path: str, *_file_status: int) -> str:
    """Return the SHA-256 of a file. Its segments share the result until `_file_status` changes."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
