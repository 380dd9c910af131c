"""Replicate Pelecanos et al.: table 1 on both benchmarks and on the real domains, and figure 5."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from harness.benchmark import Benchmark, create_argument_parser
from harness.datasets import REAL_DOMAINS, SHARED_DIRECTORY
from harness.domain_trials import load_domain
from harness.error_rates import compute_metrics, format_eer_and_min_dcf
from harness.tables import IMAGE_DIRECTORY, publish_table

import earmark
from earmark.backend.gmm_ubm import GmmUbmBackend
from earmark.backend.options import ClassifierMethod
from earmark.extraction.cached_extractor import FrameExtractor
from earmark.scoring.normalization_methods import Norm
from earmark.training.dataset import TrainingSpeaker, build_dataset
from earmark.training.held_out import CalibrationSet, HeldOutSpeaker
from earmark.training.recipes.cohort import build_training_cohort
from earmark.training.recipes.gmm_ubm import fit_secondary_classifier
from earmark.utils.arrays import Array

NORM_LABELS: dict[Norm, str] = {"none": "no t-norm", "t": "t-norm"}
BASELINE_LABEL = "Baseline"
SPLINE_LABEL = "Spline"
LARGER_SET_LABEL = "Spline, larger set"


def select_multi_recording_speakers(speakers: list[TrainingSpeaker]) -> list[HeldOutSpeaker]:
    """Return the speakers with two source recordings, even from one session.

    Calls that were simulated from the same source recording form one group.
    """
    held_out_speakers: list[HeldOutSpeaker] = []
    for speaker in speakers:
        groups = defaultdict(list)
        for recording in speaker.recordings:
            source_id = tuple(recording.utterances[0].recording.id.split("-")[:3])
            groups[source_id].append(recording)
        if len(groups) > 1:
            index = len(held_out_speakers)
            held_out_speakers.append(HeldOutSpeaker(speaker, list(groups.values()), index))
    return held_out_speakers


def train_systems(benchmark: Benchmark, condition: str) -> dict[str, earmark.Model]:
    """Return the baseline, and each secondary classifier on its UBM, by label.

    Only uncalibrated scores are evaluated, so all systems keep the baseline's calibration.
    """
    job = benchmark.job
    baseline = benchmark.load_or_train_model(
        f"pelecanos-{condition}", f"{condition}_train", "pelecanos", mapping="none"
    )
    assert isinstance(baseline.backend, GmmUbmBackend)
    extractor = FrameExtractor(job.cache, baseline.front_end)
    training_set = build_dataset(benchmark.read_corpus(f"{condition}_train"), extractor, job)
    dev_set = build_dataset(benchmark.read_corpus(f"{condition}_dev"), extractor, job)
    other_domain_speakers = [
        speaker
        for directory in sorted(SHARED_DIRECTORY.glob("domains/train/*/"))
        for speaker in build_dataset(earmark.read_corpus(directory), extractor, job).speakers
    ]
    default_speakers = CalibrationSet.from_speakers(training_set.speakers).speakers
    all_speakers = select_multi_recording_speakers(training_set.speakers + other_domain_speakers)
    classifiers: dict[str, tuple[ClassifierMethod, list[HeldOutSpeaker]]] = {
        "Gaussian": ("gaussian", default_speakers),
        SPLINE_LABEL: ("spline", default_speakers),
        "Wide spline": ("wide", default_speakers),
        LARGER_SET_LABEL: ("spline", all_speakers),
        "Spline, self test": ("spline", CalibrationSet.from_speakers(dev_set.speakers).speakers),
    }
    systems = {BASELINE_LABEL: baseline}
    for label, (method, speakers) in classifiers.items():
        backend = fit_secondary_classifier(baseline.backend, method, speakers, job)
        cohort = build_training_cohort(job, backend, training_set, "t")
        systems[label] = replace(baseline, backend=backend, cohort=cohort)
    return systems


def format_gains(
    scores: Array, baseline_scores: Array, target_mask: Array, trial_speakers: Array
) -> list[str]:
    """Return the relative reductions of the EER and minDCF in percent, with bootstrap intervals."""

    def compute_gains(indices: Array) -> list[float]:
        system = compute_metrics(scores[indices], target_mask[indices])
        baseline = compute_metrics(baseline_scores[indices], target_mask[indices])
        return [
            100 * (1 - system.eer / baseline.eer),
            100 * (1 - system.min_dcf / baseline.min_dcf),
        ]

    gains = compute_gains(np.arange(len(target_mask)))
    intervals = earmark.bootstrap(compute_gains, trial_speakers)
    return [
        f"{gain:.1f} ({interval.low:.1f} to {interval.high:.1f})"
        for gain, interval in zip(gains, intervals, strict=True)
    ]


def score_systems(
    benchmark: Benchmark, condition: str, systems: dict[str, earmark.Model]
) -> dict[tuple[str, Norm], Array]:
    """Return the scores of the benchmark's trials, by system label and normalization."""
    system_scores = {}
    for label, model in systems.items():
        run = benchmark.prepare_run(
            model, f"{condition}_dev", benchmark.trials, benchmark.one_recording_enrollments
        )
        for norm, scores in zip(NORM_LABELS, run.scores_by_norm(list(NORM_LABELS)), strict=True):
            system_scores[label, norm] = scores
    return system_scores


def evaluate_on_benchmark(
    benchmark: Benchmark, condition: str, systems: dict[str, earmark.Model]
) -> None:
    """Publish table 1, and for `calls` the DET curves of figure 5."""
    target_mask = benchmark.trials.key
    trial_speakers = benchmark.trials.per_trial(benchmark.model_speakers, "speaker")
    system_scores = score_systems(benchmark, condition, systems)
    rows = []
    for norm, norm_label in NORM_LABELS.items():
        baseline_scores = system_scores[BASELINE_LABEL, norm]
        for label in systems:
            scores = system_scores[label, norm]
            gains = ["", ""]
            if label != BASELINE_LABEL:
                gains = format_gains(scores, baseline_scores, target_mask, trial_speakers)
            metrics = format_eer_and_min_dcf(scores, target_mask)
            rows.append([f"{label}, {norm_label}", metrics, *gains])
    header = ["System", "EER % / minDCF", "EER gain %", "minDCF gain %"]
    publish_table(f"pelecanos-{condition}", header, rows)
    if condition == "calls":
        curves = {
            f"{label}, {NORM_LABELS[norm]}": compute_metrics(scores, target_mask)
            for (label, norm), scores in system_scores.items()
            if label in (BASELINE_LABEL, SPLINE_LABEL)
        }
        chart = earmark.det_chart(curves, "Figure 5, on calls")
        earmark.save_charts(IMAGE_DIRECTORY / "pelecanos.png", chart)


def evaluate_on_domains(benchmark: Benchmark, systems: dict[str, earmark.Model]) -> None:
    """Compare two spline classifiers with the baseline on each real domain, with t-norm."""
    rows = []
    for name in REAL_DOMAINS:
        baseline_run = load_domain(name, benchmark, systems[BASELINE_LABEL]).run
        baseline_scores = baseline_run.scores("t")
        trials = baseline_run.trials
        row = [f"`{name}`", format_eer_and_min_dcf(baseline_scores, trials.key)]
        for label in SPLINE_LABEL, LARGER_SET_LABEL:
            scores = load_domain(name, benchmark, systems[label]).run.scores("t")
            eer_gain, _ = format_gains(scores, baseline_scores, trials.key, trials.model_index)
            row += [format_eer_and_min_dcf(scores, trials.key), eer_gain]
        rows.append(row)
    gain_column = "Its EER gain %"
    header = ["Domain", BASELINE_LABEL, SPLINE_LABEL, gain_column, LARGER_SET_LABEL, gain_column]
    publish_table("pelecanos-domains", header, rows)


def main() -> None:
    benchmark = Benchmark(create_argument_parser(__doc__).parse_args())
    for condition in "calls", "clean":
        systems = train_systems(benchmark, condition)
        evaluate_on_benchmark(benchmark, condition, systems)
        if condition == "calls":
            evaluate_on_domains(benchmark, systems)


if __name__ == "__main__":
    main()
