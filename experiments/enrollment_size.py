"""Compare the neural model with plain cosine scoring, at one to eight enrollment recordings."""

from dataclasses import replace

import numpy as np
from harness.benchmark import Benchmark, create_argument_parser
from harness.cosine_baseline import compute_baseline_scores
from harness.error_rates import format_eer_and_min_dcf
from harness.tables import IMAGE_DIRECTORY, publish_table

import earmark
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.utils.arrays import Array

RECORDING_COUNTS = range(1, 9)


def publish_error_rates(cosines: Array, llrs: Array, target_mask: Array) -> None:
    """Chart and tabulate error rates at fixed thresholds. Scores are [RECORDING_COUNTS, trials]."""
    cosine_threshold = np.quantile(cosines[0, ~target_mask], 0.99)
    accepted_masks = {
        "plain cosine, set for 1% at one recording": cosines >= cosine_threshold,
        "earmark, default threshold": llrs >= DEFAULT_THRESHOLD,
    }
    charts = []
    rows = []
    for title, is_target in ("Impostors accepted", False), ("True speakers rejected", True):
        series = []
        for label, accepted_mask in accepted_masks.items():
            error_mask = (accepted_mask != target_mask)[:, target_mask == is_target]
            percentages = 100 * error_mask.mean(axis=1)
            series.append(earmark.Series(label, np.array(RECORDING_COUNTS), percentages))
            rows.append([f"{title}: {label}", *(f"{percent:.2f}" for percent in percentages)])
        charts.append(earmark.Chart(title, "enrolled recordings", "%", series))
    earmark.save_charts(IMAGE_DIRECTORY / "drift.png", *charts)
    publish_table("cosine-drift", ["Recordings", *RECORDING_COUNTS], rows)


def publish_metrics(run: earmark.Run, cosines: Array, llrs: Array) -> None:
    """Tabulate the EER and minDCF at one and at eight recordings."""
    population_run = replace(run, population=True)
    system_scores = {
        "Plain cosine": [cosines[0], cosines[-1]],
        "`neural`, one speaker in the store": [llrs[0], llrs[-1]],
        "`neural`, all 52": [population_run.scores(recordings=count) for count in (1, 8)],
    }
    rows = [
        [label, *(format_eer_and_min_dcf(scores, run.trials.key) for scores in score_arrays)]
        for label, score_arrays in system_scores.items()
    ]
    publish_table("cosine-calls", ["System", "1 recording", "8 recordings"], rows)


def main() -> None:
    benchmark = Benchmark(create_argument_parser(__doc__).parse_args())
    model = earmark.Model.load("neural")
    run = benchmark.prepare_run(
        model, "calls_dev", benchmark.trials, benchmark.eight_recording_enrollments
    )
    cosines = np.array([compute_baseline_scores(run, count) for count in RECORDING_COUNTS])
    llrs = np.array([run.scores(recordings=count) for count in RECORDING_COUNTS])
    publish_error_rates(cosines, llrs, run.trials.key)
    publish_metrics(run, cosines, llrs)


if __name__ == "__main__":
    main()
