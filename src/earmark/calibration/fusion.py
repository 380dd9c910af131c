"""Linear fusion of the scores of one or more systems into LLRs, by logistic regression."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import optimize

from earmark.calibration.logistic import create_logistic_loss
from earmark.errors import DataError, describe_os_error
from earmark.metrics.costs import NIST_2005, Costs
from earmark.utils.arrays import Array
from earmark.utils.files import PathLike, write_atomically

_FOLD_COUNT = 5
_RIDGE = 1e-6  # makes the optimum unique even if two systems are identical


@dataclass(frozen=True)
class Fusion:
    """LLR = weights · scores + offset. `scores` always has the shape [systems, trials].

    Example:
        >>> import numpy as np
        >>> fusion = Fusion.fit(np.array([[0.9, 0.7, 0.6, 0.2, 0.1]]), np.arange(5) < 2)
        >>> fusion.weights[0] > 0
        True
    """

    weights: tuple[float, ...]
    offset: float

    @classmethod
    def fit(cls, scores: Array, is_target: Array, costs: Costs = NIST_2005) -> Fusion:
        """Fit at the effective prior of `costs`. Raise `DataError` if a class has no trials."""
        if is_target.all() or not is_target.any():
            raise DataError(
                "a fusion needs target and non-target trials in every fold; "
                f"got {np.count_nonzero(is_target)} target and "
                f"{len(is_target) - np.count_nonzero(is_target)} non-target trials"
            )
        _require_finite_scores(scores)
        means = scores.mean(axis=1)
        stds = scores.std(axis=1) + 1e-30
        features = np.vstack([(scores - means[:, None]) / stds[:, None], np.ones(len(is_target))])
        compute_loss = create_logistic_loss(is_target, -costs.threshold)

        def compute_objective(parameters: Array) -> tuple[float, Array]:
            loss, llr_gradient = compute_loss(parameters @ features)
            gradient = features @ llr_gradient + 2 * _RIDGE * parameters
            return float(loss + _RIDGE * parameters @ parameters), gradient

        result = optimize.minimize(compute_objective, np.zeros(len(features)), jac=True, tol=1e-9)
        weights = result.x[:-1] / stds
        return cls(tuple(weights.tolist()), float(result.x[-1] - weights @ means))

    @classmethod
    def cross_validated(
        cls, scores: Array, is_target: Array, speakers: Array, costs: Costs = NIST_2005
    ) -> Array:
        """Return each trial's LLR from a fit that excludes all trials of its claimed speaker."""
        names, speaker_indices = np.unique(speakers, return_inverse=True)
        if len(names) < 2:
            raise DataError(
                f"cross-validation needs the trials of at least 2 speakers, not {len(names)}"
            )
        fold_indices = speaker_indices % _FOLD_COUNT
        llrs = np.empty(len(is_target))
        for fold_index in np.unique(fold_indices):
            held_out_mask = fold_indices == fold_index
            fusion = cls.fit(scores[:, ~held_out_mask], is_target[~held_out_mask], costs)
            llrs[held_out_mask] = fusion.llrs(scores[:, held_out_mask])
        return llrs

    def llrs(self, scores: Array) -> Array:
        """Return the LLRs for `scores` from the systems of the fit, in the same order."""
        if len(scores) != len(self.weights):
            raise DataError(
                f"this fusion expects the scores of {len(self.weights)} systems, not {len(scores)}"
            )
        _require_finite_scores(scores)
        return self.weights @ scores + self.offset

    def save(self, path: PathLike) -> None:
        """Write the weights and the offset to a JSON file."""
        with write_atomically(path) as file:
            file.write(json.dumps(vars(self)).encode())

    @classmethod
    def load(cls, path: PathLike) -> Fusion:
        """Read a file that `save` wrote, or raise `DataError`."""
        try:
            data = json.loads(Path(path).read_bytes())
            return cls(tuple(map(float, data["weights"])), float(data["offset"]))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise DataError(
                f"cannot be read as a fusion ({describe_os_error(error)})", origin=str(path)
            ) from error


def _require_finite_scores(scores: Array) -> None:
    if not np.isfinite(scores).all():
        raise DataError(
            f"{np.count_nonzero(~np.isfinite(scores))} of {np.size(scores)} scores are NaN or "
            "infinite; a fusion needs finite scores"
        )
