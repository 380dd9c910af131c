"""The three ways to state a decision threshold, and their conversion to an LLR."""

import math
from dataclasses import dataclass

from earmark.errors import UsageError
from earmark.metrics.costs import Costs
from earmark.models.model import Model


@dataclass(frozen=True)
class FalseAcceptRate:
    """The threshold at which the fraction `rate` of impostor trials is accepted.

    It is measured on the store's speakers or, below the speaker count that `rate` requires, on the
    model's calibration.
    """

    rate: float

    def __post_init__(self) -> None:
        if not 0 < self.rate <= 0.5:
            raise UsageError(
                f"false-accept rate {self.rate} is out of range: expected a fraction above 0 and "
                "at most 0.5"
            )


type Threshold = float | Costs | FalseAcceptRate


def resolve_fixed_threshold(threshold: float | Costs) -> float:
    """Return the LLR of a threshold that depends on no model."""
    if isinstance(threshold, Costs):
        return threshold.threshold
    if not math.isfinite(threshold):
        raise UsageError(f"threshold={threshold} is invalid: expected a finite LLR")
    return float(threshold)


def resolve_model_threshold(threshold: Threshold, model: Model) -> float:
    """Return the LLR of a threshold. A false-accept rate is looked up in the calibration."""
    if isinstance(threshold, FalseAcceptRate):
        return model.calibration.interpolate_threshold(threshold.rate)
    return resolve_fixed_threshold(threshold)
