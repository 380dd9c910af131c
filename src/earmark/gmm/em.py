"""Maximum-likelihood training of a GMM by EM, starting from one component and splitting."""

from collections.abc import Callable, Iterable

import numpy as np

from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.statistics import DEFAULT_BEAM, BaumWelchStatistics

_MIN_OCCUPANCY = 3.0  # minimum soft count, in frames, for a component to be retained
_RELATIVE_VARIANCE_FLOOR = 0.01  # a fraction of the global variance
_ABSOLUTE_VARIANCE_FLOOR = 1e-4  # keeps the variance of a constant feature positive
_SPLIT_OFFSET_STDS = 0.2  # the displacement of each mean in a split, in standard deviations
# All constants that determine the trained GMM, for use in cache keys.
EM_SETTINGS = (
    _MIN_OCCUPANCY,
    _RELATIVE_VARIANCE_FLOOR,
    _ABSOLUTE_VARIANCE_FLOOR,
    _SPLIT_OFFSET_STDS,
    DEFAULT_BEAM,
)


def build_split_schedule(component_count: int, iteration_count: int) -> list[int]:
    """Return each iteration's component count: 3 per doubling, `iteration_count` at full size."""
    exponents = range(1, (component_count - 1).bit_length())
    intermediate_counts = [1 << exponent for exponent in exponents for _ in range(3)]
    return [1, *intermediate_counts] + [component_count] * iteration_count


def fit_gmm(
    accumulate_statistics: Callable[[DiagonalGmm], BaumWelchStatistics],
    dimension_count: int,
    schedule: Iterable[int],
    seed: int = 0,
) -> DiagonalGmm:
    """Run one EM iteration for each component count in `schedule`.

    `accumulate_statistics` is the E-step: it returns the statistics of all training data.
    """
    rng = np.random.default_rng(seed)
    gmm = DiagonalGmm(np.ones(1), np.zeros((1, dimension_count)), np.ones((1, dimension_count)))
    for component_count in schedule:
        gmm = run_m_step(accumulate_statistics(split_components(gmm, component_count, rng)))
        gmm = split_components(gmm, component_count, rng)  # replaces any dropped components
    return gmm


def run_m_step(statistics: BaumWelchStatistics) -> DiagonalGmm:
    """Return `estimate_gmm` of the components that reach _MIN_OCCUPANCY, or else the largest."""
    occupied_mask = statistics.counts >= min(_MIN_OCCUPANCY, statistics.counts.max())
    return estimate_gmm(
        BaumWelchStatistics(statistics.sums[occupied_mask], statistics.log_likelihood)
    )


def estimate_gmm(statistics: BaumWelchStatistics) -> DiagonalGmm:
    """Return the maximum-likelihood weights, means and floored variances of all components."""
    counts = np.maximum(statistics.counts, 1e-10)
    frame_count = counts.sum()
    global_mean = statistics.first_order.sum(axis=0) / frame_count
    global_variance = statistics.second_order.sum(axis=0) / frame_count - global_mean**2
    variance_floor = np.maximum(
        _RELATIVE_VARIANCE_FLOOR * global_variance, _ABSOLUTE_VARIANCE_FLOOR
    )
    means = statistics.first_order / counts[:, None]
    variances = statistics.second_order / counts[:, None] - means**2
    return DiagonalGmm(counts / frame_count, means, np.maximum(variances, variance_floor))


def split_components(
    gmm: DiagonalGmm, component_count: int, rng: np.random.Generator
) -> DiagonalGmm:
    """Split the components with the largest weights in two, until there are `component_count`."""
    while (missing_count := component_count - len(gmm.weights)) > 0:
        split_indices = np.argsort(-gmm.weights, kind="stable")[:missing_count]
        variances = gmm.variances[split_indices]
        offsets = _SPLIT_OFFSET_STDS * np.sqrt(variances) * rng.choice([-1, 1], variances.shape)
        weights = gmm.weights.copy()
        weights[split_indices] /= 2
        means = gmm.means.copy()
        means[split_indices] -= offsets
        gmm = DiagonalGmm(
            np.concatenate([weights, weights[split_indices]]),
            np.concatenate([means, means[split_indices] + 2 * offsets]),
            np.concatenate([gmm.variances, variances]),
        )
    return gmm
