"""The protocol of a feature front end."""

from typing import ClassVar, Protocol

from earmark.frontend.preprocessing import Preprocessor
from earmark.utils.arrays import Array
from earmark.vad.base import Speech


class FrontEnd(Protocol):
    """Computes the frame-level features that an extractor takes."""

    # Whether a frame's features depend on the other speech in its chunk, as with feature warping.
    uses_chunk_statistics: ClassVar[bool]

    @property
    def rate(self) -> int:
        """The sample rate of the input, in Hz."""

    @property
    def preprocessor(self) -> Preprocessor: ...

    def compute_features(self, speech: Speech) -> Array:
        """Return the features of the speech frames, shape (speech_frame_count, dimension_count)."""
