"""Reports on a secondary classifier: its component weights, and the paper's figures 2 and 3."""

import numpy as np

from earmark.backend.secondary_classifier import COUNT_GRID, ExampleComponent, SecondaryClassifier
from earmark.reporting.types import Chart, Series, Table

_CLASS_NAMES = ("target", "impostor")
_REPORTED_SOFT_COUNT = 3.0
_MAX_PLOTTED_SOFT_COUNT = 16
_MIN_FRAMES_PER_POINT = 30


def describe_classifier(classifier: SecondaryClassifier) -> list[Table | Chart]:
    """Rank the components by their scale in equation 4, and plot the example component."""
    soft_counts = np.full(classifier.coefficients.shape[1], _REPORTED_SOFT_COUNT)
    scales, _ = classifier.get_scale_and_shift(soft_counts)
    weights = scales / np.median(scales)
    order = np.argsort(-scales)
    rows = [
        [str(top_index), f"{weights[top_index]:.2f}", str(low_index), f"{weights[low_index]:.2f}"]
        for top_index, low_index in zip(order[:10], order[::-1], strict=False)
    ]
    title = f"Weights at a count of {_REPORTED_SOFT_COUNT:g}, against the median"
    sorted_weights = Series("weight", np.arange(len(order)), weights[order])
    report: list[Table | Chart] = [
        Table(title, ["turned up", "weight", "turned down", "weight"], rows),
        Chart(title, "rank of the component", "weight", [sorted_weights]),
    ]
    if example := classifier.example:
        report += [_plot_score_histograms(example), _plot_fitted_curves(classifier, example)]
    return report


def _plot_score_histograms(example: ExampleComponent) -> Chart:
    """Return figure 2: the distribution of frame scores in each class."""
    bin_centers = (example.bin_edges[1:] + example.bin_edges[:-1]) / 2
    series = [
        Series(class_name, bin_centers, bin_counts / max(bin_counts.sum(), 1), style="steps")
        for class_name, bin_counts in zip(_CLASS_NAMES, example.bin_counts, strict=True)
    ]
    return Chart(
        f"Frame scores of component {example.component_index}", "Λ", "share of frames", series
    )


def _plot_fitted_curves(classifier: SecondaryClassifier, example: ExampleComponent) -> Chart:
    """Return figure 3: the observed and fitted frame score moments against the soft count."""
    plot_mask = COUNT_GRID <= _MAX_PLOTTED_SOFT_COUNT
    soft_counts = COUNT_GRID[plot_mask]
    curves = classifier.compute_curves()[:, example.component_index][:, plot_mask]
    series = []
    for class_index, class_name in enumerate(_CLASS_NAMES):
        point_mask = plot_mask & (example.score_sums[class_index, :, 0] >= _MIN_FRAMES_PER_POINT)
        frame_counts, score_sums, square_sums = example.score_sums[class_index, point_mask].T
        means = score_sums / frame_counts
        stds = np.sqrt(np.maximum(square_sums / frame_counts - means**2, 0))
        series += [
            Series(class_name, COUNT_GRID[point_mask], means, stds, "points", class_index),
            Series(f"{class_name}, fitted", soft_counts, curves[class_index], colour=class_index),
        ]
        for sign in -1, 1:
            bound = curves[class_index] + sign * np.sqrt(curves[2])
            series.append(Series("", soft_counts, bound, style="dashed", colour=class_index))
    title = f"Component {example.component_index} over soft count: mean ± one deviation"
    return Chart(title, "soft count", "Λ", series)
