"""Decode with libsndfile: WAV, FLAC, Ogg, SPHERE and headerless audio."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import numpy as np
from soundfile import LibsndfileError, SoundFile

from earmark.audio.decoder_io import BLOCK_FRAMES, DecodedStream, FileView
from earmark.errors import AudioError
from earmark.utils.arrays import Array

SUBTYPE_BY_ENCODING = {"mulaw": "ULAW", "alaw": "ALAW", "pcm16": "PCM_16", "float32": "FLOAT"}
_UNKNOWN_FRAME_COUNT = 1 << 62
_WAV_HEADER_PATTERN = re.compile(rb"RIFF(....)WAVE", re.DOTALL)


def open_stream(file: BinaryIO, start_seconds: float, stack: ExitStack) -> DecodedStream | None:
    """Return a stream that starts no later than `start_seconds`, or None if FFmpeg is needed."""
    if second_wav_offset := _find_next_wav(file, 0):
        with SoundFile(FileView(file, 0, second_wav_offset)) as first_wav:
            sample_format = first_wav.samplerate, first_wav.channels
        return DecodedStream(*sample_format, 0, _read_concatenated_wavs(file, sample_format))
    file.seek(0)
    # Given a descriptor, libsndfile reads without the GIL. It closes it, except on Windows.
    use_descriptor = isinstance(file, io.FileIO) and os.name == "posix"
    try:
        sound_file = stack.enter_context(
            SoundFile(os.dup(file.fileno()) if use_descriptor else file)
        )
    except LibsndfileError:
        return None
    # libsndfile only estimates the length of an MP3, and streaming encoders do not write one.
    if sound_file.subtype.startswith("MPEG") or not 0 < sound_file.frames < _UNKNOWN_FRAME_COUNT:
        return None
    return _create_stream(sound_file, start_seconds)


def open_headerless_stream(
    file: BinaryIO, encoding: str, sample_rate: int, start_seconds: float, stack: ExitStack
) -> DecodedStream:
    """Return a stream of mono, little-endian samples that starts no later than `start_seconds`."""
    subtype = SUBTYPE_BY_ENCODING[encoding]
    sound_file = SoundFile(FileView(file), "r", sample_rate, 1, subtype, "LITTLE", "RAW")
    return _create_stream(stack.enter_context(sound_file), start_seconds)


def _create_stream(sound_file: SoundFile, start_seconds: float) -> DecodedStream:
    sample_rate = sound_file.samplerate
    start_frame = 0
    if start_seconds and sound_file.seekable():
        start_frame = sound_file.seek(min(round(start_seconds * sample_rate), sound_file.frames))
    return DecodedStream(
        sample_rate,
        sound_file.channels,
        declared_seconds=(sound_file.frames - start_frame) / sample_rate,
        blocks=_read_blocks(sound_file),
        start_seconds=start_frame / sample_rate,
    )


def _read_blocks(sound_file: SoundFile) -> Iterator[Array]:
    frame_count = min(4 * BLOCK_FRAMES // sound_file.channels, sound_file.frames)
    # To convert to float, libsndfile reads 8 kB at a time, and each read of a Python file object
    # acquires the GIL. 16-bit PCM avoids that: it is read as stored, and converted here.
    is_pcm16 = sound_file.subtype == "PCM_16"
    while len(
        block := sound_file.read(frame_count, "int16" if is_pcm16 else "float32", always_2d=True)
    ):
        yield block * np.float32(2**-15) if is_pcm16 else block


def _read_concatenated_wavs(file: BinaryIO, sample_format: tuple[int, int]) -> Iterator[Array]:
    """Yield the blocks of concatenated WAV files, which browser-based recorders produce.

    Every file must have the same `sample_format`, which is (sample rate, channel count).
    """
    offset: int | None = 0
    while offset is not None:
        next_offset = _find_next_wav(file, offset)
        with SoundFile(FileView(file, offset, next_offset)) as sound_file:
            if (sound_file.samplerate, sound_file.channels) != sample_format:
                raise AudioError(
                    "the file concatenates WAV files with different sample rates or channel "
                    f"counts ({sample_format[0]} Hz with {sample_format[1]} channels, then "
                    f"{sound_file.samplerate} Hz with {sound_file.channels}); "
                    "convert them to one format"
                )
            yield from _read_blocks(sound_file)
        offset = next_offset


def _find_next_wav(file: BinaryIO, offset: int) -> int | None:
    """Return the offset of the WAV file that directly follows the one at `offset`, if any."""
    file.seek(offset)
    if not (header := _WAV_HEADER_PATTERN.match(file.read(12))):
        return None
    end_offset = offset + 8 + int.from_bytes(header[1], "little")
    for next_offset in end_offset, end_offset + 1:  # a file of odd length may have a pad byte
        file.seek(next_offset)
        if _WAV_HEADER_PATTERN.match(file.read(12)):
            return next_offset
    return None
