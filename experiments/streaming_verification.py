"""Measure a live session's error rates over all of its windows, and its time to accept."""

from pathlib import Path

import numpy as np
from harness.benchmark import Benchmark, create_argument_parser
from harness.datasets import (
    BENCHMARK_DOMAINS,
    DEV_DOMAIN_DIRECTORY,
    list_paths_by_speaker,
    read_corpus_genders,
)
from harness.error_rates import format_error_rates
from harness.live_trials import analyze_stream, compute_seconds_to_accept
from harness.tables import publish_table
from harness.verification import analyze_in_parallel

import earmark
from earmark.backend.base import build_voiceprint
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.utils.concurrency import map_in_order

MAX_TEST_COUNT = 80  # per domain
FIXED_TEXT_DOMAINS = ["arabic-words", "studio-phrases"]  # they have the most false accepts


def sample_tests(
    paths_by_speaker: dict[str, list[Path]], rng: np.random.Generator, *, is_cross_session: bool
) -> list[tuple[str, Path]]:
    """Return random (speaker, path) pairs, without each speaker's first file or its session."""
    tests = [
        (speaker, path)
        for speaker, paths in paths_by_speaker.items()
        for path in paths[1:]
        if not is_cross_session or path.parent != paths[0].parent
    ]
    return [tests[index] for index in rng.permutation(len(tests))[:MAX_TEST_COUNT]]


def measure_trials(
    model: earmark.Model,
    enrollment_paths: dict[str, Path],
    tests: list[tuple[str, Path]],
    genders: dict[str, str],
) -> list[object]:
    """Score every test against every speaker of its gender, and return the table's cells."""
    scorer = model.create_llr_scorer()
    enrollments = analyze_in_parallel(model, enrollment_paths.values())
    gallery = scorer.build_gallery(
        [build_voiceprint(model.backend, [recording.evidence]) for recording in enrollments]
    )
    analyses = map_in_order(analyze_stream, [path for _, path in tests], model)
    results = []
    for (actual_speaker, _), (windows, file_evidence) in zip(tests, analyses, strict=True):
        if not (file_evidence and windows):
            continue
        window_evidence = [window.recording.voices[-1].evidence for window in windows]
        probe_set = scorer.build_probe_set([file_evidence, *window_evidence])
        llr_matrix = scorer.score_matrix(gallery, probe_set)
        for claimed_speaker, llrs in zip(enrollment_paths, llr_matrix, strict=True):
            if genders.get(claimed_speaker) == genders.get(actual_speaker):
                seconds = compute_seconds_to_accept(llrs[1:], windows)
                is_file_accepted = llrs[0] >= DEFAULT_THRESHOLD
                results.append((claimed_speaker == actual_speaker, is_file_accepted, seconds))
    target_mask, file_accepted_mask, seconds_to_accept = map(np.array, zip(*results, strict=True))
    return [
        (~target_mask).sum(),
        format_error_rates(file_accepted_mask, target_mask, decimals=2),
        format_error_rates(np.isfinite(seconds_to_accept), target_mask, decimals=2),
        f"{np.median(seconds_to_accept[target_mask]):.1f}",
    ]


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--split", default="dev", help="dev, or train for tuning")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    split = arguments.split
    model = earmark.Model.load("neural")
    directories = {
        name: DEV_DOMAIN_DIRECTORY / name for name in FIXED_TEXT_DOMAINS if split == "dev"
    }
    directories["calls"] = benchmark.directory / "calls" / split
    genders = read_corpus_genders()
    rng = np.random.default_rng(0)
    rows = []
    for name, directory in directories.items():
        if (directory / "spk2gender").exists():
            genders |= earmark.read_genders(directory / "spk2gender")
        paths_by_speaker = list_paths_by_speaker(directory)
        # Only the benchmark has several sessions per speaker.
        tests = sample_tests(paths_by_speaker, rng, is_cross_session=name in BENCHMARK_DOMAINS)
        tested_speakers = sorted({speaker for speaker, _ in tests})
        speakers = list(paths_by_speaker) if split == "dev" else tested_speakers
        enrollment_paths = {speaker: paths_by_speaker[speaker][0] for speaker in speakers}
        rows.append([f"`{name}`", *measure_trials(model, enrollment_paths, tests, genders)])
    header = ["Audio", "Impostor trials", "One look", "Any moment", "Median seconds to accept"]
    publish_table(f"looks-{split}", header, rows)


if __name__ == "__main__":
    main()
