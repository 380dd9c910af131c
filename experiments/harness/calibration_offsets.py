"""Refit a newly trained calibration's offsets on dev audio, which its simulated channels lack."""

from dataclasses import replace

import numpy as np
from scipy import optimize

import earmark
from earmark.calibration.logistic import QualityTerm, create_logistic_loss
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.utils.arrays import Array
from harness.compensation_trials import REFITTED_TERMS, TrialSubset

TERM_CLIP_QUANTILES = [0.02, 0.98]
RIDGE_WEIGHT = 1e-4


def fit_calibration_offsets(model: earmark.Model, subsets: list[TrialSubset]) -> earmark.Model:
    """Add a constant and REFITTED_TERMS to the LLR, by logistic regression in stores of one."""
    subsets = [subset for subset in subsets if subset.store_type == "1"]
    values = np.concatenate([subset.term_values for subset in subsets])
    minima, maxima = np.quantile(values, TERM_CLIP_QUANTILES, axis=0)
    values = values.clip(minima, maxima)
    means = values.mean(axis=0)
    stds = values.std(axis=0)
    regressors = np.column_stack([np.ones(len(values)), (values - means) / stds])
    llrs = np.concatenate(
        [item.features.slope * item.features.scores + item.features.offset for item in subsets]
    )
    compute_loss = create_logistic_loss(
        np.concatenate([subset.target_mask for subset in subsets]), -DEFAULT_THRESHOLD
    )

    def compute_objective(weights: Array) -> tuple[float, Array]:
        loss, gradient = compute_loss(llrs + regressors @ weights)
        penalty = RIDGE_WEIGHT * weights @ weights
        return loss + penalty, gradient @ regressors + 2 * RIDGE_WEIGHT * weights

    shift, *weights = optimize.minimize(compute_objective, np.zeros(1 + len(means)), jac=True).x
    offsets = weights / stds
    columns = np.array([np.zeros_like(offsets), offsets, minima, maxima]).tolist()
    calibration = model.calibration
    return replace(
        model,
        calibration=replace(
            calibration,
            offset=float(calibration.offset + shift - means @ offsets),
            terms=calibration.terms
            + tuple(map(QualityTerm, REFITTED_TERMS, *columns, strict=True)),
            measured_thresholds=tuple(
                replace(measured, threshold=float(measured.threshold + shift))
                for measured in calibration.measured_thresholds
            ),
        ),
    )
