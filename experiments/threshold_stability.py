"""Measure error rates at the default threshold by test duration, enrollment and adaptation."""

from dataclasses import replace
from typing import cast

import numpy as np
from harness.benchmark import (
    Benchmark,
    build_distinct_chapter_mask,
    create_argument_parser,
    parse_chapter,
)
from harness.datasets import group_by_speaker
from harness.error_rates import compute_metrics, format_eer_and_min_dcf, format_error_rates
from harness.tables import publish_table
from harness.verification import keep_main_voice, open_temporary_verifier

import earmark
from earmark.metrics.costs import DEFAULT_THRESHOLD

CONDITIONS = ["calls", "clean"]
CROP_SECONDS = [3, 8]
ADDED_RECORDING_COUNT = 8
PAIR_ID_BASE = 1000  # must exceed the number of impostors
STORE_SIZES = (5, 40)
STORES_PER_SIZE = 10
MAX_ENROLLMENT_RECORDING_COUNT = 3
UNENROLLED_SPEAKER_COUNT = 20  # speakers tested against each store
SAMPLED_RECORDING_COUNT = 6  # per speaker, approximately


def prepare_cropped_run(
    benchmark: Benchmark, model: earmark.Model, corpus: earmark.Corpus, seconds: float
) -> earmark.Run:
    """Return a run on the first `seconds` of each test, skipping those with too little speech."""
    cropped_tests = []
    for recording in map(corpus.find, benchmark.trials.tests):
        assert isinstance(recording.content, earmark.Input)
        content = replace(recording.content, span=(0, seconds))
        cropped_tests.append(replace(recording, id=f"cut-{recording.id}", content=content))
    return earmark.Run.prepare(
        model,
        replace(corpus, recordings=[*corpus.recordings, *cropped_tests]),
        replace(benchmark.trials, tests=[recording.id for recording in cropped_tests]),
        benchmark.eight_recording_enrollments,
        benchmark.job,
        skip_unusable=True,
    )


def measure_enrollment_size(run: earmark.Run, recording_count: int) -> list[object]:
    """Return `recording_count`, the EER, the error rates, and the actual DCF over the minimum."""
    llrs = run.scores(recordings=recording_count)
    metrics = compute_metrics(llrs, run.trials.key)
    return [
        recording_count,
        f"{100 * metrics.eer:.2f}",
        format_error_rates(llrs >= DEFAULT_THRESHOLD, run.trials.key, decimals=2),
        f"{metrics.actual_dcf / metrics.min_dcf:.2f}",
    ]


def evaluate_durations(benchmark: Benchmark, model: earmark.Model) -> None:
    """Publish the error rates for each test duration and number of enrollment recordings."""
    rows = []
    for condition in CONDITIONS:
        corpus = benchmark.read_corpus(f"{condition}_dev")
        for seconds in CROP_SECONDS:
            run = prepare_cropped_run(benchmark, model, corpus, seconds)
            label = f"{seconds} s ({len(run.skipped)} refused)" if run.skipped else f"{seconds} s"
            for recording_count in 1, 8:
                rows.append(
                    [f"`{condition}`", label, *measure_enrollment_size(run, recording_count)]
                )
        run = benchmark.prepare_run(
            model, corpus, benchmark.trials, benchmark.eight_recording_enrollments
        )
        for recording_count in 1, 2, 4, 8:
            rows.append([f"`{condition}`", "whole", *measure_enrollment_size(run, recording_count)])
    header = ["Audio", "Test", "Recordings", "EER %", "Errors", "Actual / min DCF"]
    publish_table(f"growth-{model.name}", header, rows)


def measure_large_enrollments(
    benchmark: Benchmark, model: earmark.Model, corpus: earmark.Corpus
) -> dict[str, str]:
    """Compare 8 with 16 recordings, for the models that have 16 outside their test chapter."""
    recordings_by_speaker = group_by_speaker(corpus.recordings)
    enrollments = {}
    for name, enrolled_ids in benchmark.eight_recording_enrollments.items():
        test_chapter = tuple(name.split("_"))
        unused_ids = [
            recording.id
            for recording in recordings_by_speaker[benchmark.model_speakers[name]]
            if recording.id not in enrolled_ids and parse_chapter(recording.id) != test_chapter
        ]
        if len(unused_ids) >= ADDED_RECORDING_COUNT:
            enrollments[name] = enrolled_ids + unused_ids[:ADDED_RECORDING_COUNT]
    model_mask = np.array([name in enrollments for name in benchmark.trials.models])
    trials = benchmark.trials.select(model_mask[benchmark.trials.model_index])
    run = benchmark.prepare_run(model, corpus, trials, enrollments)
    accepted_masks = [run.scores(recordings=count) >= DEFAULT_THRESHOLD for count in (8, 16)]
    return {
        f"Errors at 8 and 16 recordings ({len(enrollments)} voiceprints)": " and ".join(
            format_error_rates(mask, run.trials.key, decimals=2) for mask in accepted_masks
        )
    }


def measure_adaptation(
    benchmark: Benchmark, model: earmark.Model, corpus: earmark.Corpus
) -> dict[str, str]:
    """Score the `stream` list without and with unsupervised adaptation."""
    run = benchmark.prepare_run(
        model, corpus, benchmark.stream_trials, benchmark.one_recording_enrollments
    )
    target_mask = run.trials.key
    chapter_mask = build_distinct_chapter_mask(run.trials)
    adaptation = earmark.adapt(run, earmark.Guarded())
    llr_arrays = run.scores(), adaptation.scores
    update_mask = adaptation.taken
    return {
        "`stream`, EER % / minDCF without and with `--adapt`": " and ".join(
            format_eer_and_min_dcf(llrs, target_mask) for llrs in llr_arrays
        ),
        "The same, first target of each chapter only": " and ".join(
            format_eer_and_min_dcf(llrs[chapter_mask], target_mask[chapter_mask])
            for llrs in llr_arrays
        ),
        "Updates from impostors": f"{update_mask[~target_mask].sum()} of {update_mask.sum()}",
    }


def measure_voiceprint_poisoning(
    benchmark: Benchmark, model: earmark.Model, corpus: earmark.Corpus
) -> dict[str, str]:
    """Adapt a copy of each voiceprint on all of one impostor's recordings, highest LLR first."""
    enrollments = benchmark.one_recording_enrollments
    impostor_trials = benchmark.trials.select(~benchmark.trials.key)
    run = benchmark.prepare_run(model, corpus, impostor_trials, enrollments)
    trials = run.trials
    llrs = run.scores()
    test_speakers = [test_id.partition("-")[0] for test_id in trials.tests]
    _, impostor_indices = np.unique(test_speakers, return_inverse=True)
    pair_ids = trials.model_index * PAIR_ID_BASE + impostor_indices[trials.test_index]
    # No other (model, impostor) pair can change a voiceprint.
    adapting_pair_ids = np.unique(pair_ids[llrs >= earmark.Guarded().threshold])
    trial_indices = np.flatnonzero(np.isin(pair_ids, adapting_pair_ids))
    trial_indices = trial_indices[np.lexsort((-llrs[trial_indices], pair_ids[trial_indices]))]
    pair_enrollments = {}
    for pair_id in adapting_pair_ids:
        model_name = trials.models[pair_id // PAIR_ID_BASE]
        pair_enrollments[f"{model_name} {pair_id}"] = enrollments[model_name]
    # The second pass scores the same recordings against the voiceprints that the first adapted.
    two_pass_trials = earmark.Trials(
        list(pair_enrollments),
        trials.tests,
        np.tile(np.searchsorted(adapting_pair_ids, pair_ids[trial_indices]), 2),
        np.tile(trials.test_index[trial_indices], 2),
    )
    two_pass_run = benchmark.prepare_run(model, corpus, two_pass_trials, pair_enrollments)
    two_pass_llrs = earmark.adapt(two_pass_run, earmark.Guarded()).scores
    adapted_llrs = llrs.copy()
    adapted_llrs[trial_indices] = two_pass_llrs[len(trial_indices) :]
    label = "Impostors accepted before and after trying all their recordings with `--adapt`"
    initial_rate = np.mean(llrs >= DEFAULT_THRESHOLD)
    final_rate = np.mean(adapted_llrs >= DEFAULT_THRESHOLD)
    return {label: f"{initial_rate:.2%} and {final_rate:.2%}"}


def measure_false_identifications(model: earmark.Model, corpus: earmark.Corpus) -> dict[str, str]:
    """Measure how often `identify` names an unenrolled speaker, in random stores of each size."""
    analyses = {}
    for speaker, recordings in group_by_speaker(corpus.recordings).items():
        stride = max(1, len(recordings) // SAMPLED_RECORDING_COUNT)
        audios = [cast(earmark.Input, recording.content) for recording in recordings[::stride]]
        analyses[speaker] = [earmark.hear(model, audio) for audio in audios]
    rng = np.random.default_rng(0)
    cells = {}
    for store_size in STORE_SIZES:
        identified_flags = []
        for _ in range(STORES_PER_SIZE):
            speakers = rng.permutation(sorted(analyses))
            with open_temporary_verifier(model) as verifier:
                for speaker in speakers[:store_size]:
                    recording_count = rng.integers(1, MAX_ENROLLMENT_RECORDING_COUNT + 1)
                    enrollment = map(keep_main_voice, analyses[speaker][:recording_count])
                    verifier.enroll(speaker, enrollment, force=True)
                identified_flags += [
                    bool(verifier.identify(recording))
                    for speaker in speakers[store_size:][:UNENROLLED_SPEAKER_COUNT]
                    for recording in analyses[speaker]
                ]
        label = f"Strangers given a name among {store_size} speakers"
        cells[label] = f"{np.mean(identified_flags):.1%} of {len(identified_flags)}"
    return cells


def evaluate_store_changes(benchmark: Benchmark, model: earmark.Model) -> None:
    """Publish the error rates under more recordings, adaptation, poisoning and more speakers."""
    columns = []
    for condition in CONDITIONS:
        corpus = benchmark.read_corpus(f"{condition}_dev")
        columns.append(
            measure_large_enrollments(benchmark, model, corpus)
            | measure_adaptation(benchmark, model, corpus)
            | measure_voiceprint_poisoning(benchmark, model, corpus)
            | measure_false_identifications(model, corpus)
        )
    header = ["Measure", *(f"`{condition}`" for condition in CONDITIONS)]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    publish_table(f"adapting-{model.name}", header, rows)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--model", default="neural", help="a name or a file; default: neural")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    model = earmark.Model.load(arguments.model)
    evaluate_durations(benchmark, model)
    evaluate_store_changes(benchmark, model)


if __name__ == "__main__":
    main()
