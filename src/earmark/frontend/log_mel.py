"""The log-mel front ends of neural speaker encoders."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earmark.features.fbank import FilterBank
from earmark.frontend.preprocessing import Preprocessor
from earmark.serialization import stored_field
from earmark.utils.arrays import Array
from earmark.vad.base import Speech


@dataclass(frozen=True)
class LogMelFrontEnd:
    """Kaldi-compatible log-mel energies. The encoder applies the mean normalization."""

    uses_chunk_statistics: ClassVar[bool] = False

    filter_bank: FilterBank = stored_field("bank")
    sample_scale: float = stored_field("scale")  # the full-scale amplitude that the encoder expects
    preprocessor: Preprocessor = stored_field("analyser", default_factory=Preprocessor)

    @property
    def rate(self) -> int:
        return self.filter_bank.sample_rate

    def compute_features(self, speech: Speech) -> Array:
        samples = speech.samples * np.float32(self.sample_scale)
        return self.filter_bank.compute_log_energies(samples)[np.flatnonzero(speech.speech_mask)]


FAMILIES: dict[str, LogMelFrontEnd] = {
    "wespeaker": LogMelFrontEnd(FilterBank(16000, 80, 20, 8000, "hamming"), sample_scale=32768.0),
    "3d-speaker": LogMelFrontEnd(FilterBank(16000, 80, 20, 8000, "povey"), sample_scale=1.0),
}
