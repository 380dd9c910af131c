"""The secondary classifier, which maps a frame score Λ to an LLR (Pelecanos et al., sections 2, 3).

The least-squares fits need only the sums of 1, Λ and Λ² for each class (target, then impostor),
component, and soft count of the voiceprint. Soft counts are quantized to the G points of
COUNT_GRID, so these sums have the shape [2, C, G, 3] and can be added across trials.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.backend.options import ClassifierMethod
from earmark.serialization import stored_field
from earmark.utils.arrays import Array
from earmark.utils.jit import compile_kernel

_GRID_RESOLUTION = 20  # grid points per unit of √count
COUNT_GRID = (np.arange(8 * _GRID_RESOLUTION + 1) / _GRID_RESOLUTION) ** 2
PRIOR_FRAME_COUNT = 2000.0  # the weight of the pooled fit in each component's fit, for each class

_SPLINE_INTERVAL_COUNT = 6
_SPLINE_COUNT_RANGES = {"spline": (1.0, 10.0), "wide": (0.0, 64.0)}  # "spline" is the paper's
# Minimum fraction of frames within the spline's count range for the fit to ignore the other frames.
_MIN_IN_RANGE_FRACTION = 0.05
_VARIANCE_FLOOR_FRACTION = 0.25  # the variance floor divided by the pooled variance
_HISTOGRAM_BIN_COUNT = 60


@dataclass(frozen=True, eq=False)
class ExampleComponent:
    """The training data of the component with the largest weight, for figures 2 and 3."""

    component_index: int = stored_field("component")
    score_sums: Array = stored_field("sums")  # [2, G, 3]
    bin_edges: Array = stored_field("edges")
    bin_counts: Array = stored_field("histograms")  # [2, bins]


@dataclass(frozen=True, eq=False)
class SecondaryClassifier:
    """Three splines of the soft count for each component. For "gaussian" they are constants."""

    method: ClassifierMethod
    coefficients: Array  # target mean, impostor mean and tied variance, [3, C, basis functions]
    variance_floor: Array = stored_field("floor")  # [G]
    example: ExampleComponent | None = None

    def get_scale_and_shift(self, soft_counts: Array) -> Array:
        """Return a and b of the mapping Λ̂ = a Λ + b, [2, ..., C], for `soft_counts`, [..., C]."""
        component_indices = np.arange(soft_counts.shape[-1])
        return self._mapping_table[:, component_indices, find_grid_indices(soft_counts)]

    def compute_curves(self) -> Array:
        """Return μ_tar, μ_non and σ²_tied at each point of COUNT_GRID, [3, C, G]."""
        curves = self.coefficients @ _build_basis(self.method)[0].T
        curves[2] = np.maximum(curves[2], self.variance_floor)
        return curves

    @cached_property
    def _mapping_table(self) -> Array:
        """The scale and shift of equation 4, [2, C, G]."""
        target_mean, impostor_mean, tied_variance = self.compute_curves()
        scale = (target_mean - impostor_mean) / tied_variance
        shift = (impostor_mean**2 - target_mean**2) / (2 * tied_variance)
        return np.stack([scale, shift]).astype(np.float32)


def find_grid_indices(soft_counts: Array) -> Array:
    """Return the index of the nearest point of COUNT_GRID for each soft count."""
    indices = np.rint(np.sqrt(soft_counts) * _GRID_RESOLUTION)
    return np.minimum(indices, len(COUNT_GRID) - 1).astype(np.intp)


@compile_kernel
def compute_frame_scores(
    mean_offsets: Array, frames: Array, component_indices: Array, scores: Array
) -> None:
    """Write equation 1 to `scores`, for `frames` that are standardized by their top components."""
    for frame_index in range(len(frames)):
        offset = mean_offsets[component_indices[frame_index]]
        score = np.float32(0)
        for dimension in range(len(offset)):
            midpoint = np.float32(0.5) * offset[dimension]
            score += offset[dimension] * (frames[frame_index, dimension] - midpoint)
        scores[frame_index] = score


@compile_kernel
def accumulate_frame_scores(
    scores: Array, component_indices: Array, grid_indices: Array, sums: Array
) -> None:
    """Add 1, Λ and Λ² of each frame to `sums`, [C, G, 3]. `grid_indices` has the shape [C]."""
    for frame_index in range(len(scores)):
        component_index = component_indices[frame_index]
        cell = sums[component_index, grid_indices[component_index]]
        cell[0] += 1
        cell[1] += scores[frame_index]
        cell[2] += scores[frame_index] * scores[frame_index]


def fit_classifier(
    method: ClassifierMethod, sums: Array, prior_frame_count: float = PRIOR_FRAME_COUNT
) -> SecondaryClassifier:
    """Fit equations 2 and 3 to the sums of target and impostor frame scores, [2, C, G, 3]."""
    basis, fit_mask = _build_basis(method)
    if sums[:, :, fit_mask, 0].sum() < _MIN_IN_RANGE_FRACTION * sums[..., 0].sum():
        # With a small UBM, most counts exceed the range. A few outliers must not determine the fit.
        fit_mask = np.ones_like(fit_mask)
    frame_counts, score_sums, square_sums = np.moveaxis(sums * fit_mask[:, None], -1, 0)
    mean_coefficients = [
        _fit_splines(basis, class_counts, class_sums, prior_frame_count)[0]
        for class_counts, class_sums in zip(frame_counts, score_sums, strict=True)
    ]
    means = np.stack(mean_coefficients) @ basis.T
    squared_errors = square_sums - 2 * means * score_sums + frame_counts * means**2

    # Equation 3: within a component, both classes have the same total weight.
    class_totals = frame_counts.sum(axis=2, keepdims=True)
    class_weights = class_totals.min(axis=0) / np.maximum(class_totals, 1) / 2
    tied_counts = (frame_counts * class_weights).sum(axis=0)
    tied_errors = (squared_errors * class_weights).sum(axis=0)
    variance_coefficients, pooled_coefficients = _fit_splines(
        basis, tied_counts, tied_errors, prior_frame_count
    )
    mean_variance = max(tied_errors.sum() / max(tied_counts.sum(), 1), 1e-6)
    variance_floor = np.maximum(
        _VARIANCE_FLOOR_FRACTION * basis @ pooled_coefficients, 0.02 * mean_variance
    )
    return SecondaryClassifier(
        method, np.stack([*mean_coefficients, variance_coefficients]), variance_floor
    )


def build_example_component(
    component_index: int, sums: Array, target_scores: Array, impostor_scores: Array
) -> ExampleComponent:
    """Return one component's sums, with histograms of a sample of its frame scores."""
    min_score, max_score = np.percentile(np.r_[target_scores, impostor_scores, 0], [0.5, 99.5])
    edges = np.histogram_bin_edges([], _HISTOGRAM_BIN_COUNT, (min_score, max_score))
    bin_counts = [np.histogram(scores, edges)[0] for scores in (target_scores, impostor_scores)]
    return ExampleComponent(component_index, sums[:, component_index], edges, np.stack(bin_counts))


def _fit_splines(
    basis: Array, frame_counts: Array, value_sums: Array, prior_frame_count: float
) -> tuple[Array, Array]:
    """Return the least-squares coefficients of each component, and those of all components pooled.

    `frame_counts` and `value_sums` are [C, G]. Each component also gets `prior_frame_count`
    pseudo-frames on the pooled spline, uniform over the grid, so it follows that spline wherever it
    has no data. One pseudo-frame regularizes the pooled spline toward a constant in the same way.
    """
    uniform_gram = basis.T @ basis / len(basis)
    grams = np.einsum("cg,gi,gj->cij", frame_counts, basis, basis, optimize=True)
    projections = value_sums @ basis
    constant = np.full(len(uniform_gram), value_sums.sum() / max(frame_counts.sum(), 1))
    pooled_coefficients = np.linalg.solve(
        grams.sum(axis=0) + uniform_gram, projections.sum(axis=0) + uniform_gram @ constant
    )
    prior_gram = prior_frame_count * uniform_gram
    coefficients = np.linalg.solve(
        grams + prior_gram, (projections + prior_gram @ pooled_coefficients)[..., None]
    )
    return coefficients[..., 0], pooled_coefficients


def _build_basis(method: ClassifierMethod) -> tuple[Array, Array]:
    """Return the basis functions on COUNT_GRID, and a mask of the counts within their range."""
    if method == "gaussian":
        return np.ones((len(COUNT_GRID), 1)), np.ones(len(COUNT_GRID), bool)
    from scipy.interpolate import BSpline  # slow to import

    clipped_counts = np.clip(COUNT_GRID, *_SPLINE_COUNT_RANGES[method])
    positions = np.sqrt(clipped_counts) if method == "wide" else clipped_counts
    breakpoints = np.linspace(positions[0], positions[-1], _SPLINE_INTERVAL_COUNT + 1)
    basis = BSpline.design_matrix(positions, np.pad(breakpoints, 3, mode="edge"), 3).toarray()
    return basis, clipped_counts == COUNT_GRID
