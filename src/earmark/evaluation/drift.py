"""Measure how scores and the best threshold vary with enrollment size (Yin et al., section 4.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from earmark.evaluation.run import Run
from earmark.metrics.detection import Metrics
from earmark.reporting.types import Chart, Series, Table
from earmark.scoring.cohort import MAX_LEVEL_COUNT
from earmark.scoring.normalization_methods import Norm
from earmark.utils.arrays import Array

ALL_NORMS: tuple[Norm | None, ...] = (*get_args(Norm), None)
_CURVE_TITLES = {
    "llr": "calibrated llr",
    "none": "no normalisation",
    "near": "less the nearest of the cohort",
    "at": "adaptive t-norm",
    "zat": "z, then adaptive t",
}


@dataclass(frozen=True)
class Point:
    """Score statistics and error rates of one normalization at one enrollment size."""

    recordings: int
    target_mean: float
    target_deviation: float
    impostor_mean: float
    impostor_deviation: float
    eer: float
    min_dcf_unnormalized: float
    best_threshold: float

    @classmethod
    def from_metrics(cls, recording_count: int, metrics: Metrics) -> Point:
        return cls(
            recordings=recording_count,
            target_mean=float(metrics.targets.mean()),
            target_deviation=float(metrics.targets.std()),
            impostor_mean=float(metrics.nontargets.mean()),
            impostor_deviation=float(metrics.nontargets.std()),
            eer=metrics.eer,
            min_dcf_unnormalized=metrics.min_dcf_unnormalized,
            best_threshold=metrics.best_threshold,
        )


@dataclass(frozen=True)
class Drift:
    """Scores and error rates as a function of enrollment size. Create it with `measure`."""

    curves: dict[str, list[Point]]  # points by normalization; "llr" has the calibrated scores

    @classmethod
    def measure(cls, run: Run, norms: Sequence[Norm | None] = ALL_NORMS) -> Drift:
        """Score `run` with each model enrolled from its first 1, 2, ... up to 8 recordings."""
        is_target = run.trials.key
        curves: dict[str, list[Point]] = {norm or "llr": [] for norm in norms}
        max_recording_count = min(max(map(len, run.enrollment_utterances)), MAX_LEVEL_COUNT)
        for recording_count in range(1, max_recording_count + 1):
            scores_by_norm = run.scores_by_norm(norms, recordings=recording_count)
            for points, scores in zip(curves.values(), scores_by_norm, strict=True):
                metrics = Metrics(scores[is_target], scores[~is_target])
                points.append(Point.from_metrics(recording_count, metrics))
        return cls(curves)

    def table(self, name: str) -> Table:
        """Return the curve `name`, a normalization or `llr`, as a table."""
        header = ["recordings", "targets", "impostors", "EER %", "minDCF", "best threshold"]
        rows = [
            [
                str(point.recordings),
                f"{point.target_mean:.2f} ± {point.target_deviation:.2f}",
                f"{point.impostor_mean:.2f} ± {point.impostor_deviation:.2f}",
                f"{100 * point.eer:.2f}",
                f"{point.min_dcf_unnormalized:.4f}",
                f"{point.best_threshold:.2f}",
            ]
            for point in self.curves[name]
        ]
        return Table(_get_title(name), header, rows)

    def scores_chart(self, *names: str) -> Chart:
        """Return a chart of the mean target and impostor scores of the curves `names`."""
        series = [
            Series(
                f"{name}: {trial_class}s",
                self._get_column(name, "recordings"),
                self._get_column(name, f"{trial_class}_mean"),
                self._get_column(name, f"{trial_class}_deviation"),
                style="solid" if trial_class == "target" else "dashed",
                colour=color_index,
            )
            for color_index, name in enumerate(names)
            for trial_class in ("target", "impostor")
        ]
        title = " and ".join(map(_get_title, names))
        return Chart(title, "recordings", "mean score ± deviation", series)

    def thresholds_chart(self, *names: str) -> Chart:
        """Return a chart of the best thresholds of the curves `names`."""
        return self._build_chart("Best threshold", names, "best_threshold")

    def describe(self) -> list[Table | Chart]:
        """Return all tables and charts, for `write_report`."""
        names = tuple(self.curves)
        return [
            *(section for name in names for section in (self.table(name), self.scores_chart(name))),
            self._build_chart("EER %", names, "eer", scale=100),
            self._build_chart("minDCF", names, "min_dcf_unnormalized"),
            self.thresholds_chart(*names),
        ]

    def _build_chart(
        self, title: str, names: Sequence[str], field_name: str, scale: float = 1
    ) -> Chart:
        series = [
            Series(
                name,
                self._get_column(name, "recordings").astype(float),
                scale * self._get_column(name, field_name),
            )
            for name in names
        ]
        return Chart(title, "recordings", title, series)

    def _get_column(self, name: str, field_name: str) -> Array:
        return np.array([getattr(point, field_name) for point in self.curves[name]])


def _get_title(name: str) -> str:
    return _CURVE_TITLES.get(name, f"{name}-norm")
