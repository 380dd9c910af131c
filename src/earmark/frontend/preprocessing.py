"""Hum removal, VAD and gain normalization."""

from dataclasses import dataclass

from earmark.features.frames import FrameFeatures
from earmark.frontend.quality import QualityEstimator
from earmark.serialization import stored_field
from earmark.utils.arrays import Array
from earmark.vad.base import Speech, Vad
from earmark.vad.voicing import VoicingVad


@dataclass(frozen=True)
class Preprocessor:
    """The settings with which a model converts samples to `Speech`.

    Attributes:
        hum_power_fraction: The fraction of the total power above which content below the pitch
            range is removed as hum.
        target_level: The amplitude of loud speech after normalization. The default gives peaks of
            about a third of full scale.
        chunk_seconds: The maximum duration of a chunk, which bounds the memory of analysis.
        crosstalk_db: The minimum attenuation, relative to the loudest chunk, at which a chunk is
            classified as crosstalk from the other channel.
        min_reference_seconds: The minimum speech duration of a chunk whose level is the reference
            for crosstalk. A shorter sound may be a cough.
    """

    vad: Vad = stored_field("detector", default_factory=VoicingVad)
    quality_estimator: QualityEstimator = stored_field("gauge", default_factory=QualityEstimator)
    hum_power_fraction: float = stored_field("hum_share", default=0.25)
    target_level: float = stored_field("standard_level", default=2.0)
    chunk_seconds: float = stored_field("piece_seconds", default=150.0)
    crosstalk_db: float = stored_field("faint_db", default=30.0)
    min_reference_seconds: float = stored_field("telling_seconds", default=3.0)

    def detect_speech(self, samples: Array, rate: int, start_frame: int = 0) -> Speech:
        """Run the VAD on one chunk of mono float32 `samples`, which are normalized in place."""
        features = FrameFeatures.from_samples(samples, rate, self.hum_power_fraction)
        vad_result = self.vad.detect_speech(features)
        samples *= self.target_level * 10 ** (-vad_result.speech_level_db / 20)
        return Speech(features, vad_result, start_frame)
