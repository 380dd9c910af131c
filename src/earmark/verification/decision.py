"""The one decision function, for verify, identify, compare and live sessions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.calibration.compensation import LlrBreakdown
from earmark.scoring.adaptation import Guarded
from earmark.verification.results import Reason


@dataclass(frozen=True)
class DecisionOutcome:
    reason: Reason
    allows_adaptation: bool = False
    is_vetoed: bool = False  # whether a failed check rejected the trial

    @property
    def is_accepted(self) -> bool:
        return self.reason == "match"


def make_decision(
    llrs: LlrBreakdown,
    failed_checks: Sequence[str],
    threshold_llr: float,
    supervised_llr: float = -math.inf,
) -> DecisionOutcome:
    """Accept a trial if it failed no check and its LLR reaches `threshold_llr`.

    Args:
        llrs: The trial's LLR with and without each penalty, as scalars.
        failed_checks: The countermeasures and call checks that vetoed it. The first is the reason.
        threshold_llr: The threshold, corrected for the candidate count; see `thresholds.py`.
        supervised_llr: The LLR against the enrolled recordings alone, which adaptation requires.
    """
    if failed_checks:
        return DecisionOutcome(failed_checks[0], is_vetoed=True)
    if llrs.llr >= threshold_llr:
        policy = Guarded.above(threshold_llr)
        return DecisionOutcome("match", policy.should_adapt(float(llrs.llr), supervised_llr))
    if llrs.llr_without_small_store_penalty >= threshold_llr:
        return DecisionOutcome("small store")
    return DecisionOutcome(
        "same words" if llrs.llr_without_penalties >= threshold_llr else "no match"
    )
