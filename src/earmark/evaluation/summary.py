"""Compare the scores of several systems on one key, as the tables and charts of a report."""

from dataclasses import dataclass

import numpy as np

from earmark.corpus.trials import Trials
from earmark.metrics.costs import NIST_2005, Costs
from earmark.metrics.detection import Interval, Metrics, bootstrap
from earmark.reporting.types import Chart, Series, Table
from earmark.utils.arrays import Array

UNCALIBRATED_NOTE = (
    "* These scores are not calibrated llrs, so this figure says little of the system"
)
_METRIC_COLUMNS = {  # key in `Metrics.summary()`: (title, scale, decimal count)
    "eer": ("EER %", 100, 2),
    "min_dcf": ("minDCF", 1, 3),
    "actual_dcf": ("actual DCF", 1, 3),
    "cllr": ("Cllr", 1, 3),
    "min_cllr": ("min Cllr", 1, 3),
    "miss_rate": ("misses %", 100, 1),
    "false_accept_rate": ("false accepts %", 100, 2),
}
_CALIBRATION_SENSITIVE_METRICS = ("actual_dcf", "cllr", "miss_rate", "false_accept_rate")
_BOOTSTRAP_TRIAL_BUDGET = 2e7  # total trials over all resamples; bounds the time for large lists


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The scores of several systems on one key."""

    key: Trials
    systems: dict[str, Array]  # scores by system name, in the key's order
    costs: Costs = NIST_2005

    def metrics(self, rows: Array | slice = slice(None)) -> dict[str, Metrics]:
        """Return each system's metrics on the trials at `rows`, by default all."""
        is_target = self.key.key[rows]
        return {
            name: Metrics(scores[rows][is_target], scores[rows][~is_target], self.costs)
            for name, scores in self.systems.items()
        }

    def intervals(
        self, speakers: dict[str, str] | None = None, baseline: str | None = None
    ) -> dict[str, tuple[Interval, Interval]]:
        """Return each system's 95% bootstrap intervals of EER and normalized minDCF.

        Args:
            speakers: The speaker of each model. Speakers are resampled if given, else models.
            baseline: A system's name. The intervals are then of the paired differences from it.
        """

        def compute_statistics(rows: Array) -> list[float]:
            statistics = {
                name: np.array([metrics.eer, metrics.min_dcf])
                for name, metrics in self.metrics(rows).items()
            }
            baseline_values = statistics.get(baseline or "", 0)
            return [value for values in statistics.values() for value in values - baseline_values]

        groups = self.key.per_trial(speakers, "speaker") if speakers else self.key.model_index
        resample_count = int(np.clip(_BOOTSTRAP_TRIAL_BUDGET // len(self.key), 40, 300))
        intervals = bootstrap(compute_statistics, groups, resample_count)
        if not baseline:
            # If no resample has an error, use the Clopper-Pearson bound for 0 errors in n groups.
            upper_bound = 1 - 0.025 ** (1 / len(np.unique(groups[self.key.key])))
            intervals = [
                interval if interval.high else Interval(0.0, upper_bound) for interval in intervals
            ]
        interval_pairs = zip(intervals[::2], intervals[1::2], strict=True)
        return dict(zip(self.systems, interval_pairs, strict=True))

    def describe(
        self, genders: dict[str, str] | None = None, speakers: dict[str, str] | None = None
    ) -> list[Table | Chart]:
        """Return the tables and charts of a report. `genders` and `speakers` are by model."""
        systems = self.metrics()
        tables = [
            build_metrics_table(f"All trials, deciding at {self.costs.threshold:.2f}", systems)
        ]
        if not all(metrics.are_llrs for metrics in systems.values()):
            tables.append(Table("", [], [[UNCALIBRATED_NOTE]]))
        return [
            *tables,
            self._build_intervals_table(speakers),
            *self._build_gender_tables(genders or self.key.genders),
            det_chart(systems),
            _build_calibration_chart(systems),
            *(_build_histogram_chart(name, metrics) for name, metrics in systems.items()),
        ]

    def _build_intervals_table(self, speakers: dict[str, str] | None) -> Table:
        return Table(
            f"95% intervals, by bootstrap over {'claimed speakers' if speakers else 'models'}",
            ["", "EER %", "minDCF"],
            [[name, *format_intervals(*pair)] for name, pair in self.intervals(speakers).items()],
        )

    def _build_gender_tables(self, genders: dict[str, str]) -> list[Table]:
        """Return a table for each gender that has both target and non-target trials."""
        if not genders:
            return []
        trial_genders = self.key.per_trial(genders, "gender")
        return [
            build_metrics_table(title, self.metrics(trial_genders == gender))
            for gender, title in (("f", "Female models"), ("m", "Male models"))
            if len(np.unique(self.key.key[trial_genders == gender])) == 2
        ]


def build_metrics_table(title: str, systems: dict[str, Metrics]) -> Table:
    """Return one row per system. A `*` marks metrics that need LLRs where scores are not LLRs."""
    rows = []
    for name, metrics in systems.items():
        summary = metrics.summary()
        marked_keys = () if metrics.are_llrs else _CALIBRATION_SENSITIVE_METRICS
        cells = [
            f"{summary[key] * scale:.{decimal_count}f}{'*' if key in marked_keys else ''}"
            for key, (_, scale, decimal_count) in _METRIC_COLUMNS.items()
        ]
        rows.append([name, *cells, str(summary["targets"]), str(summary["nontargets"])])
    column_titles = [column_title for column_title, _, _ in _METRIC_COLUMNS.values()]
    return Table(title, ["", *column_titles, "targets", "non-targets"], rows)


def format_intervals(eer: Interval, dcf: Interval) -> list[str]:
    """Return two table cells: the EER interval in percent, and the DCF interval."""
    return [f"{100 * eer.low:.2f} to {100 * eer.high:.2f}", f"{dcf.low:.3f} to {dcf.high:.3f}"]


def det_chart(systems: dict[str, Metrics], title: str = "DET") -> Chart:
    """Return a chart with the DET curve of each system, labeled by its name."""
    # The thresholds are densest at low error rates, where the probit axes are stretched.
    quantiles = np.r_[np.geomspace(1e-5, 0.5, 200), np.linspace(0.5, 1, 100)]
    series = []
    for name, metrics in systems.items():
        thresholds = [
            sorted_scores[(quantiles * (len(sorted_scores) - 1)).astype(int)]
            for sorted_scores in (metrics.targets, metrics.nontargets[::-1])
        ]
        miss_rates, false_accept_rates = metrics.rates(np.unique(thresholds))
        series.append(Series(name, false_accept_rates, miss_rates))
    return Chart(title, "false accepts %", "misses %", series, probit=True)


def _build_histogram_chart(name: str, metrics: Metrics) -> Chart:
    all_scores = np.r_[metrics.targets, metrics.nontargets]
    bin_edges = np.histogram_bin_edges(all_scores[np.isfinite(all_scores)], 70)
    bin_centers = (bin_edges[1:] + bin_edges[:-1]) / 2
    series = [
        Series(label, bin_centers, np.histogram(scores, bin_edges)[0] / len(scores), style="steps")
        for label, scores in (("targets", metrics.targets), ("non-targets", metrics.nontargets))
    ]
    return Chart(f"Scores of {name}", "score", "share of trials", series)


def _build_calibration_chart(systems: dict[str, Metrics]) -> Chart:
    """Plot the normalized Bayes error at each threshold. Calibrated LLRs attain its minimum."""
    thresholds = np.linspace(-3, 7, 101)
    # The weights of misses and of false accepts, shape (2, threshold_count).
    error_weights = np.exp(np.maximum([-thresholds, thresholds], 0))
    series = []
    for color_index, (name, metrics) in enumerate(systems.items()):
        actual_dcf = np.sum(error_weights * metrics.rates(thresholds), axis=0)
        hull_rates = [metrics.hull_miss_rates, metrics.hull_false_accept_rates]
        min_dcf = (np.ascontiguousarray(error_weights.T) @ hull_rates).min(axis=1)
        series += [
            Series(name, thresholds, np.minimum(actual_dcf, 1.5), colour=color_index),
            Series("", thresholds, min_dcf, style="dashed", colour=color_index),
        ]
    return Chart(
        "Calibration: actual cost, and the least possible (dashed)",
        "threshold",
        "normalised DCF",
        series,
    )
