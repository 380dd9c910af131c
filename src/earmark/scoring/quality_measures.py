"""The quality measures of each side of a trial, and the calibration terms derived from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.backend.base import Voiceprint
from earmark.embedding.base import Evidence
from earmark.utils.arrays import Array, Columns

_MIN_SNR_DB = 22.0  # a noisy telephone channel
_MAX_SNR_DB = 36.0  # a quiet room


@dataclass(frozen=True, eq=False)
class QualityMeasures(Columns):
    """One row for each voiceprint or test recording. The last three fields are its `Conditions`."""

    total_weight: Array  # the effective number of recordings
    seconds: Array
    snr_db: Array
    wideband_score: Array
    phrase_seconds: Array

    @classmethod
    def from_sides(
        cls, sides: Sequence[Voiceprint | Evidence], total_weights: Sequence[float]
    ) -> QualityMeasures:
        return cls(
            total_weight=np.array(total_weights, np.float32),
            seconds=np.array([side.seconds for side in sides], np.float32),
            snr_db=np.array([side.conditions.snr_db for side in sides], np.float32),
            wideband_score=np.array([side.conditions.wideband_score for side in sides], np.float32),
            phrase_seconds=np.array([side.conditions.phrase_seconds for side in sides], np.float32),
        )

    def get_mean_recording(self) -> QualityMeasures:
        """Return the measures of voiceprints that have only one of their average recordings."""
        return replace(
            self,
            total_weight=np.ones_like(self.total_weight),
            seconds=self.seconds / self.total_weight,
        )


# Model files store these keys.
QUALITY_TERMS: dict[str, Callable[[QualityMeasures, QualityMeasures], Array]] = {
    "short enrolment": lambda enrollment, _: np.sqrt(enrollment.total_weight / enrollment.seconds),
    "short test": lambda _, test: 1 / np.sqrt(test.seconds),
    "1 / size": lambda enrollment, _: 1 / enrollment.total_weight,
    "ln size": lambda enrollment, _: np.log(enrollment.total_weight),
    # The side of lower quality limits the discrimination, and a mismatch lowers every score.
    "clarity": lambda enrollment, test: np.clip(
        np.minimum(enrollment.snr_db, test.snr_db), _MIN_SNR_DB, _MAX_SNR_DB
    ),
    "clarity gap": lambda enrollment, test: abs(
        enrollment.snr_db.clip(max=_MAX_SNR_DB) - test.snr_db.clip(max=_MAX_SNR_DB)
    ),
    "wideband": lambda enrollment, test: np.fmax(
        np.minimum(enrollment.wideband_score, test.wideband_score), 0
    ),
    "band gap": lambda enrollment, test: np.fmax(
        abs(enrollment.wideband_score - test.wideband_score), 0
    ),
}
DURATION_TERMS = ("short enrolment", "short test")
