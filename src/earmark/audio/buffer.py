"""Convert packets of live audio, of any length, to float32 steps of a fixed length."""

import io
from collections.abc import Iterator
from functools import cache

import numpy as np
import soundfile

from earmark.audio.encodings import DEFAULT_SAMPLE_RATES, LiveEncoding, validate_encoding
from earmark.audio.sndfile import SUBTYPE_BY_ENCODING
from earmark.audio.sources import validate_sample_rate
from earmark.errors import AudioError, UsageError
from earmark.utils.arrays import Array

type AudioPacket = bytes | bytearray | memoryview | Array

STEP_SECONDS = 0.5
_DTYPE_BY_ENCODING = {"mulaw": "u1", "alaw": "u1", "pcm16": "<i2", "float32": "<f4"}


class StreamBuffer:
    """Decodes mono packets, and returns their samples in steps of STEP_SECONDS.

    All later processing is done per step, so results do not depend on the packet boundaries.
    """

    def __init__(self, encoding: LiveEncoding, sample_rate: int | None) -> None:
        validate_encoding(encoding, LiveEncoding)
        sample_rate = DEFAULT_SAMPLE_RATES.get(encoding) if sample_rate is None else sample_rate
        if sample_rate is None:
            raise UsageError(f"headerless {encoding} audio needs a sample rate", about="rate")
        validate_sample_rate(sample_rate)
        self.sample_rate = sample_rate
        self._encoding = encoding
        self._dtype = np.dtype(_DTYPE_BY_ENCODING[encoding])
        self._step_sample_count = round(sample_rate * STEP_SECONDS)
        self._partial_sample = b""  # the leading bytes of a sample that spans two packets
        self._buffered_arrays: list[Array] = []
        self._buffered_sample_count = 0
        self._total_sample_count = 0

    @property
    def seconds(self) -> float:
        """The duration of all audio added so far."""
        return self._total_sample_count / self.sample_rate

    @property
    def has_step(self) -> bool:
        """Whether at least one complete step is buffered."""
        return self._buffered_sample_count >= self._step_sample_count

    def add_packet(self, packet: AudioPacket) -> None:
        """Append `packet`. If it is invalid, raise `AudioError` and leave the buffer unchanged."""
        if isinstance(packet, bytes | bytearray | memoryview):
            content = self._partial_sample + bytes(packet)
            byte_count = len(content) - len(content) % self._dtype.itemsize
            samples = self._decode_samples(np.frombuffer(content[:byte_count], self._dtype))
            self._partial_sample = content[byte_count:]
        else:
            samples = self._decode_samples(packet)
        self._buffered_arrays.append(samples)
        self._buffered_sample_count += len(samples)
        self._total_sample_count += len(samples)

    def pop_steps(self) -> Iterator[Array]:
        """Remove and yield each complete step."""
        while self.has_step:
            arrays = self._buffered_arrays
            samples = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
            self._buffered_arrays = [samples[self._step_sample_count :]]
            self._buffered_sample_count -= self._step_sample_count
            yield samples[: self._step_sample_count]

    def get_remainder(self) -> Array:
        """Return the samples that are still buffered, for the end of the stream."""
        return np.concatenate([np.empty(0, np.float32), *self._buffered_arrays])

    def _decode_samples(self, packet: object) -> Array:
        if not (
            isinstance(packet, np.ndarray)
            and packet.ndim > 0
            and packet.shape[1:] in ((), (1,))
            and packet.dtype.kind in "fiu"
        ):
            raise AudioError("a chunk must be bytes or a NumPy array of mono samples")
        if packet.dtype == self._dtype == np.uint8:
            return _build_g711_table(self._encoding)[packet.ravel()]
        samples = packet.astype(np.float32).ravel()
        if packet.dtype.kind != "f":
            return samples / np.float32(2 ** (8 * packet.itemsize - 1))
        if not np.isfinite(samples).all():
            raise AudioError("the samples contain NaN or infinity; check their encoding")
        return samples


@cache
def _build_g711_table(encoding: str) -> Array:
    """Return the float32 sample for each of the 256 µ-law or A-law codes."""
    return soundfile.read(
        io.BytesIO(bytes(range(256))),
        dtype="float32",
        format="RAW",
        subtype=SUBTYPE_BY_ENCODING[encoding],
        samplerate=8000,
        channels=1,
    )[0]
