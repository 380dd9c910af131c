"""Calibration with quality measures, fitted by prior-weighted logistic regression.

    LLR = exp(w · q) s + v · q

s is the normalized score, and q is a constant 1 followed by the values of QUALITY_TERMS. The
exponential keeps the slope positive, so the LLR increases with the score.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from earmark.errors import UsageError
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.scoring.quality_measures import DURATION_TERMS, QUALITY_TERMS, QualityMeasures
from earmark.serialization import stored_field
from earmark.utils.arrays import Array, Columns

_RIDGE_WEIGHTS = (1e-3, 1e-4)  # the L2 penalties on w and v, for terms with unit variance
_MAX_LOG_SLOPE = 8.0
_MAX_OFFSET = 1e3
_MIN_TERM_STD = 0.02  # minimum standard deviation for a quality term to be used
_FALSE_ACCEPT_RATES = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 5e-4, 2e-4, 1e-4)
# Minimum counts of false accepts, and of their speaker pairs, for measuring a rate's threshold.
_MIN_FALSE_ACCEPT_COUNT = 30
_MIN_SPEAKER_PAIR_COUNT = 10


@dataclass(frozen=True, eq=False)
class CalibrationTrials(Columns):
    """Labeled trials of held-out speakers, one in each row."""

    scores: Array
    is_target: Array
    enrollment_quality: QualityMeasures
    test_quality: QualityMeasures
    claimed_speakers: Array  # speaker indices
    actual_speakers: Array


@dataclass(frozen=True)
class QualityTerm:
    """The coefficients of one of QUALITY_TERMS, which is clipped to its range in training."""

    name: str
    log_slope: float
    offset: float
    min_value: float = stored_field("low")
    max_value: float = stored_field("high")


@dataclass(frozen=True)
class MeasuredThreshold:
    """The LLR threshold that gave a false-accept rate on the calibration trials."""

    false_accept_rate: float = stored_field("false_accepts")
    threshold: float = stored_field("threshold")


@dataclass(frozen=True)
class Calibration:
    """A map from normalized scores to LLRs. `log_slope` and `offset` are the constant terms."""

    log_slope: float
    offset: float
    terms: tuple[QualityTerm, ...]
    # The thresholds are sorted by decreasing false-accept rate.
    measured_thresholds: tuple[MeasuredThreshold, ...] = stored_field("rates", default=())
    # Some target trials are unlike any in the calibration data. A mixture component with prior
    # `outlier_prior` and relative slope `outlier_slope` models them. It compresses low LLRs and
    # barely changes high ones.
    outlier_prior: float = stored_field("surprise", default=0.05)
    outlier_slope: float = stored_field("surprise_slope", default=0.25)

    def compute_llrs(
        self, scores: Array, enrollment_quality: QualityMeasures, test_quality: QualityMeasures
    ) -> Array:
        """Return the LLRs of normalized `scores`. The arguments broadcast."""
        slope, offset = self.compute_coefficients(enrollment_quality, test_quality)
        return self.compress_low_llrs(slope * scores + offset)

    def calibrate_trials(self, trials: CalibrationTrials) -> Array:
        return self.compute_llrs(trials.scores, trials.enrollment_quality, trials.test_quality)

    def compute_coefficients(
        self, enrollment_quality: QualityMeasures, test_quality: QualityMeasures
    ) -> tuple[Array, Array]:
        """Return the slope and offset of each trial."""
        log_slope = np.array(self.log_slope)
        offset = np.array(self.offset)
        for term in self.terms:
            values = QUALITY_TERMS[term.name](enrollment_quality, test_quality)
            values = np.minimum(np.fmax(values, term.min_value), term.max_value)  # NaN: min_value
            log_slope = log_slope + term.log_slope * values
            offset = offset + term.offset * values
        return np.exp(log_slope), offset

    def compress_low_llrs(self, llrs: Array) -> Array:
        return np.logaddexp(
            llrs + math.log1p(-self.outlier_prior),
            self.outlier_slope * llrs + math.log(self.outlier_prior),
        )

    def interpolate_threshold(self, false_accept_rate: float) -> float:
        """Return the threshold that met `false_accept_rate` for all calibrated voiceprint sizes."""
        false_accept_rates = [
            point.false_accept_rate for point in reversed(self.measured_thresholds)
        ]
        thresholds = [point.threshold for point in reversed(self.measured_thresholds)]
        if not false_accept_rates or false_accept_rate < false_accept_rates[0]:
            limit_note = (
                f"; the lowest supported rate is {false_accept_rates[0]:g}"
                if false_accept_rates
                else ""
            )
            raise UsageError(
                f"this model's calibration data cannot support a false-accept rate of "
                f"{false_accept_rate:g}, which needs {_MIN_FALSE_ACCEPT_COUNT} false accepts from "
                f"{_MIN_SPEAKER_PAIR_COUNT} speaker pairs{limit_note}. Enroll or calibrate on more "
                "speakers"
            )
        return float(np.interp(math.log(false_accept_rate), np.log(false_accept_rates), thresholds))


def fit_calibration(trials: CalibrationTrials, *, use_quality_terms: bool = True) -> Calibration:
    """Fit a calibration at the effective prior of the default costs.

    Without `use_quality_terms`, the slope is constant and the offset depends only on durations.
    """
    term_names = list(QUALITY_TERMS if use_quality_terms else DURATION_TERMS)
    term_rows = (
        QUALITY_TERMS[name](trials.enrollment_quality, trials.test_quality) for name in term_names
    )
    q = np.nan_to_num(np.stack([np.ones(len(trials.scores)), *term_rows]))  # unknown values are 0

    # Standardize the scores, and the terms in place.
    score_std = float(trials.scores.std()) or 1.0
    term_values = q[1:]
    term_means = term_values.mean(axis=1)
    term_ranges = [term_values.min(axis=1), term_values.max(axis=1)]
    term_stds = term_values.std(axis=1)
    term_scales = np.where(term_stds > _MIN_TERM_STD, term_stds, np.inf)
    term_values -= term_means[:, None]
    term_values /= term_scales[:, None]
    coefficients = _minimize_loss(trials.scores / score_std, trials.is_target, q, use_quality_terms)

    # Express the coefficients in the original units.
    (log_slope, *log_slopes), (offset, *offsets) = coefficients / np.r_[1, term_scales]
    term_columns = np.array([log_slopes, offsets, *term_ranges]).tolist()
    calibration = Calibration(
        log_slope=float(log_slope - term_means @ log_slopes) - math.log(score_std),
        offset=float(offset - term_means @ offsets),
        terms=tuple(map(QualityTerm, term_names, *term_columns, strict=True)),
    )
    thresholds = _measure_thresholds(calibration, trials[~trials.is_target])
    return replace(calibration, measured_thresholds=thresholds)


def create_logistic_loss(
    is_target: Array, prior_log_odds: float
) -> Callable[[Array], tuple[float, Array]]:
    """Return a function from the trials' LLRs to the loss and its gradient with respect to them.

    Each class has the total weight of its prior. The labels are smoothed as in Platt scaling, which
    keeps the optimum finite when the classes are separable.
    """
    from scipy.special import expit  # slow to import, and not needed for scoring

    prior = 1 / (1 + math.exp(-prior_log_odds))
    class_sizes = np.where(is_target, is_target.sum(), (~is_target).sum())
    weights = np.where(is_target, prior, 1 - prior) / class_sizes
    smoothing = 1 / (class_sizes + 2)
    labels = np.where(is_target, 1 - smoothing, smoothing)

    def compute_loss(llrs: Array) -> tuple[float, Array]:
        logits = llrs + prior_log_odds
        loss = weights @ (np.logaddexp(0, logits) - labels * logits)
        return loss, weights * (expit(logits) - labels)

    return compute_loss


def _minimize_loss(scores: Array, is_target: Array, q: Array, has_variable_slope: bool) -> Array:
    """Return w and v, [2, len(q)], for `q` of shape [1 + terms, trials]."""
    from scipy import optimize  # slow to import, and not needed for scoring

    compute_loss = create_logistic_loss(is_target, -DEFAULT_THRESHOLD)
    term_mask = np.arange(len(q)) > 0
    ridge = np.outer(_RIDGE_WEIGHTS, term_mask).ravel()

    def compute_objective(parameters: Array) -> tuple[float, Array]:
        log_slope, offset = parameters.reshape(2, -1) @ q
        scaled_scores = np.exp(log_slope) * scores
        loss, llr_gradient = compute_loss(scaled_scores + offset)
        gradient = np.r_[q @ (llr_gradient * scaled_scores), q @ llr_gradient]
        return loss + ridge @ parameters**2, gradient + 2 * ridge * parameters

    log_slope_limits = np.where(~term_mask | has_variable_slope, _MAX_LOG_SLOPE, 0)
    limits = np.r_[log_slope_limits, np.full(len(q), _MAX_OFFSET)]
    return optimize.minimize(
        compute_objective,
        np.zeros(limits.size),
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([-limits, limits]),
        options={"ftol": 1e-11, "gtol": 1e-7},
    ).x.reshape(2, -1)


def _measure_thresholds(
    calibration: Calibration, impostor_trials: CalibrationTrials
) -> tuple[MeasuredThreshold, ...]:
    """Return the threshold of each measurable rate: the maximum over the voiceprint sizes."""
    llrs = calibration.calibrate_trials(impostor_trials)
    pairs = np.sort([impostor_trials.claimed_speakers, impostor_trials.actual_speakers], axis=0)
    total_weights = impostor_trials.enrollment_quality.total_weight
    llr_groups = [llrs[total_weights == total_weight] for total_weight in np.unique(total_weights)]
    thresholds = []
    for false_accept_rate in _FALSE_ACCEPT_RATES:
        accepted_pairs = np.unique(
            pairs[:, llrs >= np.quantile(llrs, 1 - false_accept_rate)], axis=1
        )
        group_thresholds = [
            float(np.quantile(group, 1 - false_accept_rate))
            for group in llr_groups
            if false_accept_rate * len(group) >= _MIN_FALSE_ACCEPT_COUNT
        ]
        if not group_thresholds or accepted_pairs.shape[1] < _MIN_SPEAKER_PAIR_COUNT:
            break
        thresholds.append(MeasuredThreshold(false_accept_rate, max(group_thresholds)))
    return tuple(thresholds)
