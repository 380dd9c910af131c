"""Replicate Yin et al.: tables 2 to 4 and figures 1 to 3 on `calls`, and drift on real domains."""

import numpy as np
from harness.benchmark import Benchmark, build_distinct_chapter_mask, create_argument_parser
from harness.datasets import DEV_DOMAIN_DIRECTORY, group_by_speaker
from harness.error_rates import (
    format_eer,
    format_eer_and_min_dcf,
    format_error_rates,
    format_metrics,
)
from harness.tables import IMAGE_DIRECTORY, publish_table

import earmark
from earmark.scoring.normalization_methods import Norm
from earmark.utils.arrays import Array

NORMS: list[Norm] = ["t", "z", "at", "zt", "zat"]
# Enrollment recordings per speaker. The speaker's remaining recordings are tests.
ENROLLMENT_SIZES = {"english-crowd": 2, "malayalam": 3, "arabic-words": 5, "studio-phrases": 3}


def evaluate_supervised_adaptation(benchmark: Benchmark, model: earmark.Model) -> None:
    """Publish the accuracy and score drift of each normalization, at one to eight recordings."""
    run = benchmark.prepare_run(
        model, "calls_dev", benchmark.trials, benchmark.eight_recording_enrollments
    )
    drift = earmark.Drift.measure(run, NORMS)
    accuracy_rows = [
        [points[0].recordings, *map(format_metrics, points)]
        for points in zip(*drift.curves.values(), strict=True)
    ]
    publish_table("yin-supervised", ["Recordings", *NORMS], accuracy_rows)
    drift_rows = [
        [
            norm,
            f"{points[0].target_mean:.2f} to {points[-1].target_mean:.2f}",
            f"{points[0].impostor_mean:.2f} to {points[-1].impostor_mean:.2f}",
            f"{points[0].best_threshold:.2f} to {points[-1].best_threshold:.2f}",
        ]
        for norm, points in drift.curves.items()
    ]
    header = ["Normalisation", "Mean target score", "Mean impostor score", "Best threshold"]
    publish_table("yin-drift", header, drift_rows)
    earmark.save_charts(
        IMAGE_DIRECTORY / "yin.png",
        drift.scores_chart("t", "z"),
        drift.scores_chart("t", "at"),
        drift.thresholds_chart(*NORMS),
    )


def evaluate_unsupervised_adaptation(benchmark: Benchmark, model: earmark.Model) -> None:
    """Publish the accuracy on the `stream` list, with oracle updates and with the paper's rule."""
    run = benchmark.prepare_run(
        model, "calls_dev", benchmark.stream_trials, benchmark.one_recording_enrollments
    )
    target_mask = run.trials.key
    chapter_mask = build_distinct_chapter_mask(run.trials)

    def format_accuracy(scores: Array) -> str:
        chapter_eer = format_eer(scores[chapter_mask], target_mask[chapter_mask], decimals=1)
        return f"{format_eer_and_min_dcf(scores, target_mask)} ({chapter_eer})"

    def measure_adaptation(update_mask: Array, norm: Norm) -> str:
        return format_accuracy(earmark.adapt(run, update_mask, norm).scores)

    oracle_norms: list[Norm] = ["t", "at", "z"]
    oracle_rows = [
        [norm, format_accuracy(run.scores(norm)), measure_adaptation(target_mask, norm)]
        for norm in oracle_norms
    ]
    publish_table("yin-ideal", ["Normalisation", "No adaptation", "Ideal"], oracle_rows)
    rule_mask = earmark.adapt(run, earmark.Yin(), "z").taken
    update_masks = {
        "z-normed score of 3.5 or more": rule_mask,
        "The same without impostors": rule_mask & target_mask,
        "Ideal": target_mask,
    }
    rows = [
        [
            label,
            update_mask[target_mask].sum(),
            update_mask[~target_mask].sum(),
            measure_adaptation(update_mask, "z"),
            measure_adaptation(update_mask, "at"),
        ]
        for label, update_mask in update_masks.items()
    ]
    publish_table("yin-unsupervised", ["Updates", "Targets", "Impostors", "z", "at"], rows)


def prepare_domain_run(
    benchmark: Benchmark, model: earmark.Model, domain_name: str, enrollment_size: int
) -> earmark.Run:
    """Return a run of all same-gender trials, with `enrollment_size` recordings per speaker."""
    corpus = earmark.read_corpus(DEV_DOMAIN_DIRECTORY / domain_name)
    enrollments: dict[str, list[str]] = {}
    test_ids = []
    test_speaker_indices = []
    for speaker, recordings in group_by_speaker(corpus.recordings).items():
        if len(recordings) > enrollment_size:
            recording_ids = [recording.id for recording in recordings]
            test_ids += recording_ids[enrollment_size:]
            test_speaker_indices += [len(enrollments)] * (len(recordings) - enrollment_size)
            enrollments[speaker] = recording_ids[:enrollment_size]
    genders = np.array([corpus.genders.get(speaker, "") for speaker in enrollments])
    model_indices, test_indices = np.nonzero(genders[:, None] == genders[test_speaker_indices])
    target_mask = model_indices == np.take(test_speaker_indices, test_indices)
    trials = earmark.Trials(list(enrollments), test_ids, model_indices, test_indices, target_mask)
    return benchmark.prepare_run(model, corpus, trials, enrollments)


def evaluate_domain_drift(benchmark: Benchmark, model: earmark.Model) -> None:
    """Publish the drift on each real domain, at a threshold set for 1% at one recording."""
    norms: list[Norm] = ["t", "at"]
    rows = []
    for name, enrollment_size in ENROLLMENT_SIZES.items():
        run = prepare_domain_run(benchmark, model, name, enrollment_size)
        target_mask = run.trials.key
        for norm in norms:
            score_arrays = [run.scores(norm, recordings=count) for count in (1, enrollment_size)]
            threshold = np.quantile(score_arrays[0][~target_mask], 0.99)
            impostor_means = [f"{scores[~target_mask].mean():.2f}" for scores in score_arrays]
            eers = [format_eer(scores, target_mask) for scores in score_arrays]
            error_rates = [
                format_error_rates(scores > threshold, target_mask) for scores in score_arrays
            ]
            cells = map(" to ".join, (impostor_means, eers, error_rates))
            rows.append([f"`{name}`, 1 to {enrollment_size}", norm, *cells])
    header = ["Domain, recordings", "Normalisation", "Mean impostor score", "EER %", "Errors %"]
    publish_table("yin-domains", header, rows)


def measure_system(benchmark: Benchmark, models: dict[str, earmark.Model]) -> list[str]:
    """Return the EER and minDCF with zat-norm, then as-norm, each at 1 and 8 recordings.

    Each key of `models` lists the genders whose trials that model scores: "f", "m" or "fm".
    """
    trials = benchmark.trials
    trial_genders = trials.per_trial(benchmark.model_genders, "gender")
    scores = np.empty((2, 2, len(trials)))  # [norm, enrollment size, trial]
    for genders, model in models.items():
        trial_indices = np.flatnonzero(np.isin(trial_genders, list(genders)))
        run = benchmark.prepare_run(
            model, "calls_dev", trials.select(trial_indices), benchmark.eight_recording_enrollments
        )
        for size_index, count in enumerate([1, 8]):
            scores[:, size_index, trial_indices] = run.scores_by_norm(
                ["zat", "as"], recordings=count
            )
    return [format_eer_and_min_dcf(column, trials.key) for column in scores.reshape(4, -1)]


def compare_systems(benchmark: Benchmark, pooled_model: earmark.Model) -> None:
    """Compare the preset with gender-dependent models, and with linear scoring."""
    gender_models = {
        gender: benchmark.load_or_train_model(f"yin-{gender}", "calls_train", "yin", gender=gender)
        for gender in "fm"
    }
    linear_model = benchmark.load_or_train_model(
        "yin-linear",
        "calls_train",
        "yin",
        likelihood="linear",
        features="telephone",
        components=256,
    )
    systems = {
        "`yin`, genders pooled": {"fm": pooled_model},
        "`yin`, one system per gender": gender_models,
        "`yin --likelihood linear --features telephone --components 256`": {"fm": linear_model},
    }
    rows = [[label, *measure_system(benchmark, models)] for label, models in systems.items()]
    publish_table("yin-systems", ["System", "zat, 1", "zat, 8", "as, 1", "as, 8"], rows)


def main() -> None:
    benchmark = Benchmark(create_argument_parser(__doc__).parse_args())
    model = benchmark.load_or_train_model("yin", "calls_train", "yin")
    evaluate_supervised_adaptation(benchmark, model)
    evaluate_unsupervised_adaptation(benchmark, model)
    evaluate_domain_drift(benchmark, model)
    compare_systems(benchmark, model)


if __name__ == "__main__":
    main()
