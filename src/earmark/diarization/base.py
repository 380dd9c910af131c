"""The protocol of a diarizer."""

from typing import Protocol

from earmark.diarization.types import Voice
from earmark.frontend.base import FrontEnd
from earmark.frontend.preprocessing import Preprocessor
from earmark.vad.base import Speech


class Diarizer(Protocol):
    """Converts a recording's chunks to voices. It is stateless: the caller holds the voices."""

    @property
    def front_end(self) -> FrontEnd: ...

    @property
    def preprocessor(self) -> Preprocessor:
        """The preprocessor for its input, which may differ from the front end's."""

    def diarize_chunk(self, speech: Speech, *, is_only_chunk: bool) -> list[Voice]:
        """Return the voices of one chunk. `is_only_chunk` means that it is the whole recording."""

    def append_chunk(self, voices: list[Voice], chunk_voices: list[Voice]) -> list[Voice]:
        """Combine the `voices` of earlier chunks with those of the next chunk."""

    def finalize_voices(
        self, voices: list[Voice], *, chunk_count: int, speaker_count: int | None
    ) -> list[Voice]:
        """Return the numbered voices of the recording. `speaker_count` is None if unknown."""
