"""The diarizer for recordings that are assumed to have one speaker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from earmark.diarization.types import EmbeddedSegment, Voice
from earmark.frontend.base import FrontEnd
from earmark.frontend.preprocessing import Preprocessor
from earmark.segmentation.splitting import SegmentLabels, SegmentMasks
from earmark.utils.arrays import Array
from earmark.vad.base import Speech


@dataclass(frozen=True, eq=False)
class SingleSpeakerDiarizer:
    """A `Diarizer` that pools all speech into one voice of one segment."""

    front_end: FrontEnd
    accumulate_statistics: Callable[[Array], Any]  # from features to a value that supports `+`
    finalize_statistics: Callable[[Any], Array]  # from their sum to the values of `Evidence`

    @property
    def preprocessor(self) -> Preprocessor:
        return self.front_end.preprocessor

    def diarize_chunk(self, speech: Speech, *, is_only_chunk: bool) -> list[Voice]:
        segment = EmbeddedSegment.from_masks(
            speech,
            SegmentMasks(speech.speech_mask, speech.speech_mask, SegmentLabels()),
            self.accumulate_statistics(self.front_end.compute_features(speech)),
            self.preprocessor.quality_estimator.estimate_conditions(speech),
        )
        return [Voice((segment,), self.finalize_statistics)]

    def append_chunk(self, voices: list[Voice], chunk_voices: list[Voice]) -> list[Voice]:
        if not voices:
            return chunk_voices
        return [
            voices[0].with_segments([voices[0].merged_segment + chunk_voices[0].merged_segment])
        ]

    def finalize_voices(
        self, voices: list[Voice], *, chunk_count: int, speaker_count: int | None
    ) -> list[Voice]:
        return voices
