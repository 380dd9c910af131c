"""The input and output types that the decoders share."""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from earmark.utils.arrays import Array

BLOCK_FRAMES = 1 << 16  # a frame is one sample of each channel


@dataclass(frozen=True)
class DecodedStream:
    """One audio track, which is decoded lazily, block by block."""

    sample_rate: int
    channel_count: int
    declared_seconds: float  # the duration according to the header, or 0 if unknown
    blocks: Iterator[Array]  # float32, shape (frame_count, channel_count)
    start_seconds: float = 0  # the time of the first frame, if the decoder skipped forward


class FileView(io.RawIOBase):
    """A byte range of a file with an independent position, so that decoders can share the file."""

    def __init__(self, file: BinaryIO, start: int = 0, end: int | None = None) -> None:
        self._file = file
        self._start = start
        self._length = (file.seek(0, os.SEEK_END) if end is None else end) - start
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._length)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + min(self._position, self._length))
        content = self._file.read(max(min(len(buffer), self._length - self._position), 0))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
