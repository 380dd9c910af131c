"""Fit a model's score compensation to dev-domain trials."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

import earmark
from earmark.calibration.compensation import ScoreCompensation, TrialFeatures
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.utils.arrays import Array
from harness.benchmark import Benchmark
from harness.compensation_trials import TrialSubset, collect_trial_subsets, load_all_domains
from harness.datasets import SINGLE_SESSION_DOMAINS, list_related_domains


class Parameter(NamedTuple):
    """A field of `ScoreCompensation`. A level is in impostor standard deviations."""

    initial_value: float
    min_value: float
    max_value: float
    unit: float = 1.0


PARAMETERS = {
    "min_level": Parameter(2, -2, 4),
    "gain": Parameter(1.2, 1, 1.5),
    "prior_offset": Parameter(0, -1, 1),
    "store_offset": Parameter(1, 0, 3),
    "snr_gain": Parameter(0, -4, 4, unit=0.1),
    "narrowband_snr_gain": Parameter(0, 0, 4, unit=0.1),
    "usual_target_level": Parameter(5, 0, 10),
    "target_gain": Parameter(0.3, 0, 0.5),
}
RIDGE_WEIGHT = 1e-3  # on the distance from the initial values
# The amount by which a target score from another day is lower, in impostor standard deviations.
SESSION_GAP_STDS = 0.8
# Most lists have only same-sex impostors, who are accepted twice as often as all impostors.
MISS_WEIGHT = 0.2
# The false-accept rate beyond which the loss rises steeply, for a store that shows little or much.
FALSE_ACCEPT_LIMITS = {"1": 0.009, "5": 0.02, "out-of-domain": 0.03}
DEFAULT_FALSE_ACCEPT_LIMIT = 0.012
WEAK_MODEL_LIMIT_FACTOR = 4.0  # lower limits would make the built-in model reject most targets
REAL_CALL_WEIGHT = 10.0  # the main use
NEGLIGIBLE_LLR = -4.0  # impostor trials below this do not affect the loss


def fit_compensation_constants(model: earmark.Model, subsets: list[TrialSubset]) -> earmark.Model:
    """Return `model` with the compensation that minimizes a smoothed detection cost."""
    std = model.compensation.impostor_std
    features = TrialFeatures.concatenate([_add_session_gap(subset, std) for subset in subsets])
    is_target = np.concatenate([subset.target_mask for subset in subsets])
    trial_counts = [len(subset.target_mask) for subset in subsets]
    class_indices = 2 * np.repeat(np.arange(len(subsets)), trial_counts) + is_target
    class_sizes = np.bincount(class_indices)
    is_relevant = is_target | (features.slope * features.scores + features.offset > NEGLIGIBLE_LLR)
    features = features[is_relevant]
    class_indices = class_indices[is_relevant]
    weights = np.array([_get_weight(subset) for subset in subsets])
    limits = np.array(
        [FALSE_ACCEPT_LIMITS.get(item.store_type, DEFAULT_FALSE_ACCEPT_LIMIT) for item in subsets]
    )
    if model.name == "telephone":
        limits *= WEAK_MODEL_LIMIT_FACTOR
    initial_values = np.array([parameter.initial_value for parameter in PARAMETERS.values()])

    def compute_loss(values: Array) -> float:
        llrs = _build_compensation(model.compensation, values).compute_llr_breakdown(
            features, model.calibration.compress_low_llrs
        )
        acceptances = special.expit(3 * (llrs.llr - DEFAULT_THRESHOLD))
        rates = np.bincount(class_indices, acceptances, len(class_sizes)) / class_sizes
        false_accept_rates, true_accept_rates = rates.reshape(-1, 2).T
        costs = MISS_WEIGHT * (1 - true_accept_rates) + false_accept_rates * (
            1 + (false_accept_rates / limits) ** 3 / 4
        )
        return np.log(weights @ costs) + RIDGE_WEIGHT * np.sum((values - initial_values) ** 2)

    solution = optimize.minimize(
        compute_loss,
        initial_values,
        method="L-BFGS-B",
        bounds=[(parameter.min_value, parameter.max_value) for parameter in PARAMETERS.values()],
        options={"eps": 1e-3, "ftol": 1e-6},
    )
    return replace(model, compensation=_build_compensation(model.compensation, solution.x))


def fit_without_domain(
    model: earmark.Model, subsets: list[TrialSubset], domain_name: str
) -> earmark.Model:
    """Return `model` with a compensation that is fitted without the speakers of one domain."""
    excluded_names = list_related_domains(domain_name)
    return fit_compensation_constants(
        model, [subset for subset in subsets if subset.domain_name not in excluded_names]
    )


def fit_without_real_calls(benchmark: Benchmark, model: earmark.Model) -> earmark.Model:
    subsets = collect_trial_subsets(model, load_all_domains(benchmark, model))
    return fit_without_domain(model, subsets, "bank-calls")


def _add_session_gap(subset: TrialSubset, impostor_std: float) -> TrialFeatures:
    """Return the features that the targets of `subset` would have on another day."""
    features = subset.features
    if subset.domain_name not in SINGLE_SESSION_DOMAINS:
        return features
    gap = SESSION_GAP_STDS * impostor_std
    return replace(
        features,
        scores=features.scores - gap * subset.target_mask,
        target_level=features.target_level - gap,
    )


def _get_weight(subset: TrialSubset) -> float:
    """Domains that share their speakers weigh less each."""
    weight = REAL_CALL_WEIGHT if subset.domain_name == "bank-calls" else 1.0
    return weight / len(list_related_domains(subset.domain_name)) ** 0.5


def _build_compensation(base: ScoreCompensation, values: Array) -> ScoreCompensation:
    fields = {
        name: value * (base.impostor_std if name.endswith("_level") else parameter.unit)
        for (name, parameter), value in zip(PARAMETERS.items(), values.tolist(), strict=True)
    }
    return replace(base, **fields)
