"""Detect the format of audio from its content, and decode it in blocks of resampled float32."""

import io
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import numpy as np
import soundfile
import soxr

from earmark.audio import sndfile
from earmark.audio.decoder_io import BLOCK_FRAMES, DecodedStream
from earmark.audio.encodings import DEFAULT_SAMPLE_RATES
from earmark.audio.sources import (
    FULL_RANGE,
    MAX_BYTES,
    MAX_CHANNELS,
    Audio,
    AudioSource,
    Input,
    TimeRange,
    validate_sample_rate,
)
from earmark.errors import AudioError, LimitError, describe_os_error
from earmark.utils.arrays import Array

# The encoding and, if it implies one, the sample rate of each extension of headerless audio.
_FORMAT_BY_EXTENSION: dict[str, tuple[str, int | None]] = {
    **dict.fromkeys([".ulaw", ".mulaw", ".ul", ".pcmu"], ("mulaw", None)),
    **dict.fromkeys([".alaw", ".al", ".pcma"], ("alaw", None)),
    **dict.fromkeys([".pcm", ".s16le"], ("pcm16", None)),
    ".g722": ("g722", None),
    ".sln": ("pcm16", 8000),
    ".sln16": ("pcm16", 16000),
}
_MAGIC_NUMBER_PATTERN = re.compile(
    rb"RIFF|RF64|NIST_1A|OggS|fLaC|FORM|caff|\.snd|ID3[\2-\4]|\x1aE\xdf\xa3|....ftyp", re.DOTALL
)


def decode_audio(source: AudioSource, sample_rate: int, *, span: TimeRange = FULL_RANGE) -> Array:
    """Return a whole short recording at `sample_rate`, shape (channel_count, frame_count)."""
    return np.concatenate(list(decode_blocks(Input(source, span=span), sample_rate))).T


def decode_blocks(audio: Input, sample_rate: int) -> Iterator[Array]:
    """Yield at least one block at `sample_rate`, shape (frame_count, channel_count).

    The channels of all tracks are stacked, and shorter tracks are padded with zeros.
    """
    with _open_tracks(audio) as tracks:
        channel_count = sum(track.channel_count for track in tracks)
        if not 1 <= channel_count <= MAX_CHANNELS:
            raise LimitError(
                f"the audio has {channel_count} channels; expected 1 to {MAX_CHANNELS}"
            )
        resampled_tracks = [
            _resample_track(track, sample_rate, audio.max_seconds) for track in tracks
        ]
        if len(tracks) == 1:
            yield from resampled_tracks[0]
            return
        channel_offsets = [0, *itertools.accumulate(track.channel_count for track in tracks)]
        for track_blocks in itertools.zip_longest(
            *map(_equalize_block_sizes, resampled_tracks), fillvalue=np.empty((0, 1), np.float32)
        ):
            stacked_block = np.zeros((max(map(len, track_blocks)), channel_count), np.float32)
            for block, offset in zip(track_blocks, channel_offsets, strict=False):
                stacked_block[: len(block), offset : offset + block.shape[1]] = block
            yield stacked_block


def get_declared_format(audio: Input) -> tuple[str | None, int | None]:
    """Return the encoding and sample rate given in `audio`, or else implied by its extension."""
    name = os.fspath(audio.source) if isinstance(audio.source, str | os.PathLike) else audio.label
    encoding, implied_sample_rate = _FORMAT_BY_EXTENSION.get(
        os.path.splitext(name)[1].lower(), (None, None)
    )
    if audio.encoding and audio.encoding != encoding:
        return audio.encoding, audio.rate or DEFAULT_SAMPLE_RATES.get(audio.encoding)
    return encoding, audio.rate or implied_sample_rate or DEFAULT_SAMPLE_RATES.get(encoding or "")


def _resample_track(track: DecodedStream, sample_rate: int, max_seconds: float) -> Iterator[Array]:
    """Yield the track's blocks at `sample_rate`, and validate its duration and samples."""
    validate_sample_rate(track.sample_rate)
    _validate_duration(track.declared_seconds, max_seconds)
    resampler = (
        soxr.ResampleStream(track.sample_rate, sample_rate, track.channel_count)
        if track.sample_rate != sample_rate
        else None
    )
    frame_count = 0
    for block in track.blocks:
        frame_count += len(block)
        _validate_duration(frame_count / track.sample_rate, max_seconds)
        if not np.isfinite(block).all():
            raise AudioError("the samples contain NaN or infinity; export the audio again")
        yield resampler.resample_chunk(block) if resampler else block
    empty_block = np.empty((0, track.channel_count), np.float32)
    yield resampler.resample_chunk(empty_block, last=True) if resampler else empty_block


def _equalize_block_sizes(blocks: Iterator[Array]) -> Iterator[Array]:
    """Yield the same frames in blocks of BLOCK_FRAMES, followed by the remainder."""
    buffer = next(blocks)
    for block in blocks:
        buffer = np.concatenate([buffer, block])
        while len(buffer) >= BLOCK_FRAMES:
            yield buffer[:BLOCK_FRAMES]
            buffer = buffer[BLOCK_FRAMES:]
    yield buffer


def _validate_duration(seconds: float, max_seconds: float) -> None:
    if seconds > max_seconds:
        raise LimitError(
            f"the audio is longer than the limit of {max_seconds:g} s; use a shorter part of it"
        )


@contextmanager
def _open_tracks(audio: Input) -> Iterator[list[DecodedStream]]:
    """Yield the tracks, trimmed to `audio.span`. Read errors in the block become `AudioError`."""
    if isinstance(audio.source, Audio):
        yield [_trim_track(_open_array(audio.source), audio.span)]
        return
    with ExitStack() as stack:
        try:
            tracks = _open_file_tracks(_open_seekable_file(audio.source, stack), audio, stack)
            yield [_trim_track(track, audio.span) for track in tracks]
        except OSError as error:
            raise AudioError(f"cannot be read ({describe_os_error(error)})") from error
        except soundfile.LibsndfileError as error:
            raise AudioError(f"the audio is corrupt ({error.error_string})") from error


def _open_file_tracks(file: BinaryIO, audio: Input, stack: ExitStack) -> list[DecodedStream]:
    """Open `file` with libsndfile if it supports the format, and otherwise with FFmpeg."""
    has_header = _MAGIC_NUMBER_PATTERN.match(file.read(12))
    encoding, sample_rate = (None, None) if has_header else get_declared_format(audio)
    start_seconds = audio.span[0]
    if encoding is None and (track := sndfile.open_stream(file, start_seconds, stack)):
        return [track]
    if encoding in sndfile.SUBTYPE_BY_ENCODING:
        if sample_rate is None:
            raise AudioError(f"headerless {encoding} audio needs a sample rate")
        validate_sample_rate(sample_rate)
        return [
            sndfile.open_headerless_stream(file, encoding, int(sample_rate), start_seconds, stack)
        ]
    from earmark.audio import ffmpeg  # PyAV is slow to import

    return ffmpeg.open_streams(file, encoding, stack)


def _open_seekable_file(
    source: str | os.PathLike[str] | bytes | BinaryIO, stack: ExitStack
) -> BinaryIO:
    """Return `source` as a seekable file of at most MAX_BYTES, positioned at its start."""
    try:
        if isinstance(source, str | os.PathLike):
            file: BinaryIO = stack.enter_context(open(source, "rb", buffering=0))  # noqa: SIM115
        elif isinstance(source, bytes | bytearray | memoryview):
            file = io.BytesIO(source)
        elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            file = _copy_to_memory(source)
        else:
            raise AudioError(
                f"unsupported source type {type(source).__name__}: "
                "expected a path, bytes, a binary file or earmark.Audio(samples, rate)"
            )
    except ValueError as error:  # a NUL character in the path, or a closed file
        raise AudioError(f"cannot be read ({error})") from error
    if not file.seekable():
        file = _copy_to_memory(file)
    if file.seek(0, os.SEEK_END) > MAX_BYTES:
        raise LimitError(
            f"the file is larger than the limit of {MAX_BYTES >> 30} GiB; use a smaller part of it"
        )
    file.seek(0)
    return file


def _copy_to_memory(file: BinaryIO) -> BinaryIO:
    """Copy `file` until its end, or until the copy exceeds MAX_BYTES."""
    buffer = io.BytesIO()
    while buffer.tell() <= MAX_BYTES and buffer.write(file.read(1 << 20)):
        pass
    return buffer


def _open_array(audio: Audio) -> DecodedStream:
    """Return a stream of copies of the samples, which later stages may modify in place."""
    validate_sample_rate(audio.rate)
    shape_error = AudioError(
        "samples must be real numbers of shape (frames,) or (frames, channels)"
    )
    try:
        samples = np.asarray(audio.samples)
    except ValueError:  # a ragged sequence
        raise shape_error from None
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise shape_error
    if samples.ndim == 1:
        samples = samples[:, None]
    elif 0 < len(samples) <= MAX_CHANNELS < samples.shape[1]:  # channels first
        samples = samples.T
    blocks = (
        np.array(samples[start : start + BLOCK_FRAMES], np.float32, order="C")
        for start in range(0, len(samples), BLOCK_FRAMES)
    )
    return DecodedStream(audio.rate, samples.shape[1], len(samples) / audio.rate, blocks)


def _trim_track(track: DecodedStream, span: TimeRange) -> DecodedStream:
    """Return the part of `track` within `span`, which is relative to the start of the file."""
    start = span[0] - track.start_seconds
    end = None if span[1] is None else span[1] - track.start_seconds
    if (start, end) == FULL_RANGE:
        return track
    start_frame = max(round(start * track.sample_rate), 0)
    end_frame = None if end is None else round(end * track.sample_rate)

    def trim_blocks() -> Iterator[Array]:
        position = 0
        for block in track.blocks:
            end_index = None if end_frame is None else end_frame - position
            yield block[max(start_frame - position, 0) : end_index]
            position += len(block)
            if end_frame is not None and position >= end_frame:
                break
        if position <= start_frame:
            raise AudioError(f"span starts after the end of the audio (start={span[0]} s)")

    seconds = min(track.declared_seconds, end or track.declared_seconds) - start
    return DecodedStream(track.sample_rate, track.channel_count, seconds, trim_blocks())
