"""The types of audio input, and their limits."""

import math
import os
from dataclasses import dataclass
from numbers import Real
from typing import Any, BinaryIO

from earmark.audio.encodings import Encoding, validate_encoding
from earmark.errors import AudioError, LimitError, UsageError
from earmark.utils.arrays import Array

MAX_BYTES = 4 << 30
MAX_SECONDS = 4 * 3600
MAX_CHANNELS = 8
MIN_SAMPLE_RATE = 8000
MAX_SAMPLE_RATE = 384_000
_MAX_TIMESTAMP_SECONDS = 1e9  # a span end above this limit is treated as unbounded


@dataclass(frozen=True, eq=False)
class Audio:
    """Samples in memory, of shape (frames,) or (frames, channels) and any scale, at `rate` Hz."""

    samples: Array
    rate: int


type AudioSource = str | os.PathLike[str] | bytes | BinaryIO | Audio
type TimeRange = tuple[float, float | None]  # (start, end) in seconds; None is the end of the audio
FULL_RANGE: TimeRange = (0.0, None)


@dataclass(frozen=True)
class Input:
    """An audio source, with its decoding options, the part of it to use, and its display name.

    Args:
        source: A path, bytes, a binary file or `Audio`.
        channel: A number from 1, or A, B, left or right. A file's tracks count as channels.
        span: The start and end in seconds. An end of None is the end of the recording.
        name: The name in messages and in the speaker's history.
        max_seconds: The maximum duration. Longer audio raises `LimitError`.
        encoding: The encoding of headerless mono audio. A file's header takes precedence.
        rate: The sample rate of headerless audio, in Hz. Telephone encodings have a default.
    """

    source: AudioSource
    channel: int | str | None = None
    span: TimeRange = FULL_RANGE
    name: str | None = None
    max_seconds: float = MAX_SECONDS
    encoding: Encoding | None = None
    rate: int | None = None

    def __post_init__(self) -> None:
        if not _is_time_range(self.span):
            raise UsageError(
                f"span={self.span!r} is invalid: expected (start, end) in seconds, "
                "with 0 <= start < end"
            )
        if not isinstance(self.max_seconds, Real):
            raise UsageError(f"max_seconds={self.max_seconds!r} is invalid: expected a number")
        if (self.span[1] or 0) > _MAX_TIMESTAMP_SECONDS:
            object.__setattr__(self, "span", (self.span[0], None))
        if self.encoding is not None:
            validate_encoding(self.encoding, Encoding)

    @property
    def label(self) -> str:
        """The name in messages: `name`, or else one derived from `source`."""
        if self.name:
            return self.name
        if isinstance(self.source, str | os.PathLike):
            return os.fspath(self.source)
        if isinstance(self.source, Audio):
            return "samples"
        return str(getattr(self.source, "name", "audio"))


def validate_sample_rate(sample_rate: object) -> None:
    """Raise `AudioError` if `sample_rate` is not a number, or `LimitError` if out of range."""
    if not isinstance(sample_rate, Real):
        raise AudioError(f"the sample rate must be a number in Hz, not {sample_rate!r}")
    if not MIN_SAMPLE_RATE <= float(sample_rate) <= MAX_SAMPLE_RATE:
        raise LimitError(
            f"sample rate {sample_rate} Hz is out of range: "
            f"expected {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
        )


def _is_time_range(value: Any) -> bool:
    match value:
        case (Real() as start, None | Real() as end):
            end_seconds = math.inf if end is None else float(end)
            return 0 <= float(start) < min(end_seconds, _MAX_TIMESTAMP_SECONDS)
    return False
