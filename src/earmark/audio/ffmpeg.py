"""Decode with FFmpeg: MP3, M4A, WebM and other containers. Only audio decoders are enabled."""

import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, BinaryIO

import av

from earmark.audio.decoder_io import BLOCK_FRAMES, DecodedStream, FileView
from earmark.audio.sources import MAX_CHANNELS
from earmark.errors import AudioError, LimitError
from earmark.utils.arrays import Array

_MAX_INVALID_PACKET_FRACTION = 0.1
# Self-contained formats only. Playlists are excluded, because they make FFmpeg open other files.
_ALLOWED_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,gsm,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,shn,w64,wav,wv"
)
# FFmpeg estimates the duration of these formats from the bit rate of the first packets.
_FORMATS_WITHOUT_DURATION = ("aac", "ac3", "amr", "eac3", "mp3")
# Format tag 0x0064 at 16 kHz is G.726 by the standard, but telephone systems use it for G.722.
_AMBIGUOUS_WAV_PATTERN = re.compile(rb"RIFF....WAVEfmt ....\x64\x00..\x80\x3e", re.DOTALL)


def open_streams(file: BinaryIO, raw_format: str | None, stack: ExitStack) -> list[DecodedStream]:
    """Return a stream for each audio track. `raw_format` is the format of a headerless file."""
    header = FileView(file).read(1024) or b""
    if b"law,embedded-shorten" in header:
        raise AudioError("µ-law SPHERE with Shorten is not supported; decompress it with sph2pipe")
    if _AMBIGUOUS_WAV_PATTERN.match(header):
        raise AudioError("WAV format tag 0x0064 may be G.722 or G.726; convert the file to PCM")
    container = _open_container(file, raw_format, stack)
    track_indices = [
        index for index, track in enumerate(container.streams.audio) if track.codec_context
    ]
    if not track_indices:
        raise AudioError(
            "the file has no audio track that can be decoded; convert it to WAV or FLAC"
        )
    if len(track_indices) > MAX_CHANNELS:
        raise LimitError(
            f"the file has {len(track_indices)} audio tracks; expected 1 to {MAX_CHANNELS}"
        )
    # Each track has its own demuxer, because tracks can be far apart in the file.
    containers = [container, *(_open_container(file, raw_format, stack) for _ in track_indices[1:])]
    return list(map(_create_stream, containers, track_indices, strict=True))


def _open_container(file: BinaryIO, raw_format: str | None, stack: ExitStack) -> Any:
    options = {
        "format_whitelist": raw_format or _ALLOWED_FORMATS,
        "protocol_whitelist": "none",
        "codec_whitelist": _list_audio_decoders(),  # excludes cover art and video from probing
    }
    try:
        return stack.enter_context(av.open(FileView(file), "r", raw_format, options=options))
    except (av.FFmpegError, OSError) as error:
        raise AudioError(
            "not audio in a known format; convert it to WAV or FLAC, or specify its encoding if it "
            "is headerless"
        ) from error


def _create_stream(container: Any, track_index: int) -> DecodedStream:
    track = container.streams.audio[track_index]
    sample_rate = track.codec_context.sample_rate
    layout = track.codec_context.layout
    duration = 0 if container.format.name in _FORMATS_WITHOUT_DURATION else container.duration or 0

    def get_frame_format(frame: Any) -> tuple[int, str, str]:
        if frame.layout.nb_channels > layout.nb_channels:  # downmixing could mix two speakers
            raise AudioError(
                f"the channel count increases from {layout.nb_channels} to "
                f"{frame.layout.nb_channels} mid-stream; convert the file to WAV"
            )
        return frame.rate, frame.layout.name, frame.format.name

    def read_blocks() -> Iterator[Array]:
        try:
            # A resampler accepts one input format, so each change of format needs a new one.
            for _, same_format_frames in itertools.groupby(
                _decode_packets(container.demux(track)), get_frame_format
            ):
                resampler = av.AudioResampler("flt", layout, sample_rate, BLOCK_FRAMES // 4)
                for frame in itertools.chain(same_format_frames, [None]):  # None flushes it
                    for resampled_frame in resampler.resample(frame):
                        yield resampled_frame.to_ndarray().reshape(-1, layout.nb_channels)
        except av.FFmpegError as error:
            raise AudioError(f"the audio is corrupt ({error.strerror})") from error

    return DecodedStream(sample_rate, layout.nb_channels, duration / av.time_base, read_blocks())


def _decode_packets(packets: Iterator[Any]) -> Iterator[Any]:
    """Yield frames, and skip invalid packets such as padding and tags, as media players do."""
    packet_count = 0
    invalid_count = 0
    for packet in packets:
        packet_count += 1
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            invalid_count += 1
    if invalid_count > _MAX_INVALID_PACKET_FRACTION * packet_count:
        raise AudioError(
            f"the audio is corrupt ({invalid_count} of {packet_count} packets cannot be decoded)"
        )


@cache
def _list_audio_decoders() -> str:
    """Return the names of FFmpeg's audio decoders, separated by commas."""
    names = []
    for name in av.codecs_available:
        with suppress(ValueError):  # the codec has no decoder
            if av.Codec(name).type == "audio":
                names.append(name)
    return ",".join(names)
