"""Detection metrics, computed from the convex hull of the ROC, in which tied scores are pooled."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from earmark.errors import DataError
from earmark.metrics.costs import NIST_2005, Costs
from earmark.utils.arrays import Array
from earmark.utils.jit import compile_kernel

_MAX_CALIBRATION_LOSS_BITS = 0.25


class Metrics:
    """The detection metrics of one system. Rates are fractions, and tied scores are pooled.

    Args:
        targets: The scores of same-speaker trials.
        nontargets: The scores of different-speaker trials.
        costs: The parameters of the DCF.

    Raises:
        DataError: If `targets` or `nontargets` is empty, or a score is NaN.

    Example:
        >>> Metrics([3, 2, 0], [1, -1, -2]).eer
        0.16666666666666666
    """

    def __init__(self, targets: ArrayLike, nontargets: ArrayLike, costs: Costs = NIST_2005) -> None:
        self.targets = _sort_scores(targets, "target")
        self.nontargets = _sort_scores(nontargets, "non-target")
        self.costs = costs
        vertices = np.empty((len(self.targets) + 2, 2), np.int64)
        vertices = vertices[: _compute_roc_hull(self.targets, self.nontargets, vertices)]
        self.hull_miss_rates = vertices[:, 0] / len(self.targets)
        self.hull_false_accept_rates = vertices[:, 1] / len(self.nontargets)
        self._hull_miss_counts = vertices[:, 0].copy()

    @property
    def eer(self) -> float:
        """The equal error rate, interpolated on the convex hull."""
        rate_differences = self.hull_miss_rates - self.hull_false_accept_rates
        return float(np.interp(0, rate_differences, self.hull_miss_rates))

    @property
    def min_dcf_unnormalized(self) -> float:
        """The minimum detection cost over all thresholds, as the papers report it."""
        return float(self._hull_costs.min())

    @property
    def min_dcf(self) -> float:
        """The minimum detection cost, divided by the cost of the best constant decision."""
        return self.min_dcf_unnormalized / self.costs.default

    @property
    def best_threshold(self) -> float:
        """The threshold that gives the minimum DCF."""
        miss_count = self._hull_miss_counts[self._hull_costs.argmin()]
        return float(self.targets[miss_count]) if miss_count < len(self.targets) else math.inf

    @property
    def actual_dcf(self) -> float:
        """The normalized detection cost at the Bayes threshold, with the scores taken as LLRs."""
        return float(self.costs.of(*self.rates(self.costs.threshold))) / self.costs.default

    @property
    def cllr(self) -> float:
        """The log-likelihood-ratio cost, in bits."""
        loss = np.logaddexp(0, -self.targets).mean() + np.logaddexp(0, self.nontargets).mean()
        return float(loss / math.log(4))

    @property
    def min_cllr(self) -> float:
        """Cllr after optimal monotonic calibration, which gives each edge of the hull one LLR."""
        # The fractions of target and non-target trials on each edge, shape (2, edge_count).
        fractions = np.abs(np.diff([self.hull_miss_rates, self.hull_false_accept_rates]))
        fractions = fractions[:, fractions.all(axis=0)]  # an edge with one class has zero cost
        return float((fractions * np.log(fractions.sum(axis=0) / fractions)).sum() / math.log(4))

    @property
    def are_llrs(self) -> bool:
        """Whether Cllr - min Cllr is below 0.25 bits, so that actual DCF and Cllr are valid."""
        return self.cllr < self.min_cllr + _MAX_CALIBRATION_LOSS_BITS

    def rates(self, threshold: float | Array) -> tuple[Array, Array]:
        """Return the miss and false-accept rates if scores of at least `threshold` are accepted."""
        miss_counts = np.searchsorted(self.targets, threshold)
        false_accept_counts = len(self.nontargets) - np.searchsorted(self.nontargets, threshold)
        return (
            np.asarray(miss_counts / len(self.targets)),
            np.asarray(false_accept_counts / len(self.nontargets)),
        )

    def summary(self) -> dict[str, float]:
        """Return every metric by name, the error rates at the Bayes threshold, and trial counts."""
        metric_names = "eer", "min_dcf", "actual_dcf", "min_dcf_unnormalized", "cllr", "min_cllr"
        miss_rate, false_accept_rate = self.rates(self.costs.threshold)
        return {name: getattr(self, name) for name in metric_names} | {
            "miss_rate": float(miss_rate),
            "false_accept_rate": float(false_accept_rate),
            "targets": len(self.targets),
            "nontargets": len(self.nontargets),
        }

    @cached_property
    def _hull_costs(self) -> Array:
        return self.costs.of(self.hull_miss_rates, self.hull_false_accept_rates)


@dataclass(frozen=True)
class Interval:
    """A 95% confidence interval."""

    low: float
    high: float


def bootstrap(
    measure: Callable[[Array], list[float]], groups: Array, draws: int = 200, seed: int = 0
) -> list[Interval]:
    """Return a 95% confidence interval for each metric, by resampling whole groups of trials.

    Args:
        measure: Returns the metrics of the trials at the given indices.
        groups: Each trial's group, such as its speaker.
        draws: The number of resamples.
        seed: The seed of the random number generator.
    """
    order = np.argsort(groups, kind="stable")
    indices_by_group = np.split(order, np.unique(groups[order], return_index=True)[1][1:])
    rng = np.random.default_rng(seed)
    estimates = []
    for _ in range(draws):
        sampled_groups = rng.integers(len(indices_by_group), size=len(indices_by_group))
        trial_indices = np.concatenate([indices_by_group[group] for group in sampled_groups])
        with suppress(DataError):  # the resample has no target or no non-target trials
            estimates.append(measure(trial_indices))
    return [Interval(low, high) for low, high in np.percentile(estimates, [2.5, 97.5], axis=0).T]


def _sort_scores(scores: ArrayLike, trial_type: str) -> Array:
    """Return `scores` as a sorted float64 vector, which is not empty and has no NaN."""
    sorted_scores = np.sort(np.asarray(scores, np.float64), axis=None)
    if not len(sorted_scores):
        raise DataError(f"there are no {trial_type} trials; error rates need both types of trial")
    if np.isnan(sorted_scores[-1]):  # NaN sorts last
        raise DataError(f"a {trial_type} score is NaN; expected a number for every trial")
    return sorted_scores


@compile_kernel
def _compute_roc_hull(targets: Array, nontargets: Array, vertices: Array) -> int:
    """Write the hull's vertices as (miss count, false-accept count), and return their number.

    This is the monotone chain algorithm on sorted scores. A vertex can only occur at a threshold
    that equals a target score, so no other thresholds are tried.
    """
    vertices[0] = (0, len(nontargets))
    vertex_count = 1
    rejection_count = 0
    for miss_count in range(len(targets) + 1):
        previous_rejection_count = rejection_count
        while rejection_count < len(nontargets) and (
            miss_count == len(targets) or nontargets[rejection_count] < targets[miss_count]
        ):
            rejection_count += 1
        if rejection_count == previous_rejection_count and miss_count < len(targets):
            continue
        false_accept_count = len(nontargets) - rejection_count
        while vertex_count > 1:
            base_x = vertices[vertex_count - 2, 0]
            base_y = vertices[vertex_count - 2, 1]
            edge_x = vertices[vertex_count - 1, 0] - base_x
            edge_y = vertices[vertex_count - 1, 1] - base_y
            if edge_x * (false_accept_count - base_y) > edge_y * (miss_count - base_x):
                break  # a left turn, so the last vertex stays on the hull
            vertex_count -= 1
        vertices[vertex_count] = (miss_count, false_accept_count)
        vertex_count += 1
    return vertex_count
