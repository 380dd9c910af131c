"""Measure verification with several voices in a recording, false splits, and diarization error."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from harness.benchmark import Benchmark, create_argument_parser
from harness.datasets import (
    BENCHMARK_DOMAINS,
    DEV_DOMAIN_DIRECTORY,
    REAL_DOMAINS,
    SHARED_DIRECTORY,
    list_audio_paths,
)
from harness.error_rates import format_error_rates
from harness.tables import publish_table
from harness.verification import (
    MODEL_HELP,
    analyze_by_stem,
    analyze_in_parallel,
    load_labeled_model,
    open_temporary_verifier,
)

import earmark
from earmark.metrics.diarization import TurnLike
from earmark.utils.arrays import Array

BENCHMARK_RECORDING_STRIDE = 3
COLLAR_SECONDS = 0.5
FRAME_SECONDS = 0.01


def format_percentage(flags: Sequence[bool]) -> str:
    return f"{100 * np.mean(flags):.1f}"


def evaluate_scenes(benchmark: Benchmark, model: earmark.Model, model_label: str) -> None:
    """Measure error rates when all recordings contain the same music, prompt or agent."""
    cells = {}
    for scene in "music", "prompt", "agent":
        directory = benchmark.scene_directory / scene
        recordings = analyze_by_stem(model, list_audio_paths(directory / "audio"))
        trials = [line.split() for line in (directory / "trials").read_text().splitlines()]
        for ignored_path in [None, *directory.glob("not-callers/*")]:
            with open_temporary_verifier(model) as verifier:
                if ignored_path:
                    verifier.enroll("not a caller", ignored_path, group="ignored")
                column = f"`{scene}`, ignored" if ignored_path else f"`{scene}`"
                cells[column] = measure_scene_errors(verifier, recordings, trials)
    publish_table("scenes", ["Model", *cells], [[model_label, *cells.values()]])


def measure_scene_errors(
    verifier: earmark.Verifier,
    recordings: Mapping[str, earmark.HeardRecording | None],
    trials: list[list[str]],
) -> str:
    """Return the error rates of `trials`, and in parentheses any count of refused enrollments.

    Each trial is [speaker, test ID, label]. One speaker is enrolled at a time.
    """
    accepted_mask = np.zeros(len(trials), bool)
    rejected_count = 0
    for speaker in dict.fromkeys(claimed_speaker for claimed_speaker, *_ in trials):
        try:
            verifier.enroll(speaker, recordings[f"{speaker}-0"])
        except earmark.AudioError:
            rejected_count += 1
            continue
        for index, (claimed_speaker, test_id, _) in enumerate(trials):
            if claimed_speaker == speaker:
                with suppress(earmark.AudioError):
                    accepted_mask[index] = verifier.verify(speaker, recordings[test_id]).accepted
        verifier.delete(speaker)
    target_mask = np.array([label == "target" for *_, label in trials])
    error_rates = format_error_rates(accepted_mask, target_mask)
    return f"{error_rates} ({rejected_count})" if rejected_count else error_rates


def evaluate_splits(benchmark: Benchmark, model: earmark.Model, model_label: str) -> None:
    """Measure how often a single-speaker recording is refused for enrollment, or split at all."""
    paths_by_domain = {name: list_audio_paths(DEV_DOMAIN_DIRECTORY / name) for name in REAL_DOMAINS}
    for name in BENCHMARK_DOMAINS:
        paths = list_audio_paths(benchmark.directory / name / "dev")
        paths_by_domain[name] = paths[::BENCHMARK_RECORDING_STRIDE]
    cells = {}
    for name, paths in paths_by_domain.items():
        recordings = analyze_in_parallel(model, paths)
        voice_lists = [recording.voices if recording else () for recording in recordings]
        rejected_flags = [
            sum(voice.is_foreground for voice in voices) != 1 for voices in voice_lists
        ]
        split_flags = [len(voices) > 1 for voices in voice_lists]
        cells[f"`{name}`"] = (
            f"{format_percentage(rejected_flags)} ({format_percentage(split_flags)})"
        )
    publish_table("splits", ["Model", *cells], [[model_label, *cells.values()]])


def evaluate_meetings(benchmark: Benchmark, model: earmark.Model, model_label: str) -> None:
    """Measure the DER in an empty store, and speaker naming in a store of some participants."""
    enrollments = analyze_by_stem(model, sorted(benchmark.scene_directory.glob("members/*")))
    directories = [
        benchmark.scene_directory / "meetings",
        benchmark.scene_directory / "mono-calls",
        SHARED_DIRECTORY / "domains/ami",
    ]
    rows = []
    with (
        open_temporary_verifier(model) as empty_verifier,
        open_temporary_verifier(model) as verifier,
    ):
        for speaker, enrollment in enrollments.items():
            longest_voice = max(enrollment.voices, key=lambda voice: voice.seconds)
            verifier.enroll(speaker, enrollment, voice=longest_voice.number)
        for directory in directories:
            recordings = analyze_meetings(model, directory)
            references = earmark.read_rttm(directory)
            der_cells = measure_der(empty_verifier, recordings, references)
            naming_cells = measure_naming(verifier, recordings, references, set(enrollments))
            rows.append([model_label, f"`{directory.name}`", *der_cells, *naming_cells])
    header = ["Audio", "DER %", "Missed + false + confused", "Members named %", "Strangers named %"]
    publish_table("meetings", ["Model", *header], rows)


def analyze_meetings(model: earmark.Model, directory: Path) -> dict[str, earmark.HeardRecording]:
    """Return the recordings in `directory` that have speech, by file stem."""
    paths = sorted(path for path in directory.iterdir() if path.suffix != ".rttm")
    return {
        stem: recording for stem, recording in analyze_by_stem(model, paths).items() if recording
    }


def measure_der(
    verifier: earmark.Verifier,
    recordings: Mapping[str, earmark.HeardRecording],
    references: Mapping[str, Sequence[TurnLike]],
) -> list[str]:
    """Return the DER and its three components, in percent."""
    hypotheses = {name: verifier.diarize(recording).turns for name, recording in recordings.items()}
    errors = earmark.diarization_errors(references, hypotheses, COLLAR_SECONDS)
    component_seconds = errors.missed, errors.false_alarm, errors.confusion
    return [
        f"{100 * errors.der:.1f}",
        " + ".join(f"{100 * seconds / errors.speech:.1f}" for seconds in component_seconds),
    ]


def measure_naming(
    verifier: earmark.Verifier,
    recordings: Mapping[str, earmark.HeardRecording],
    references: Mapping[str, Sequence[TurnLike]],
    enrolled_speakers: set[str],
) -> list[str]:
    """Return the percentages of enrolled speech named correctly, and of other speech named."""
    correct_flags: list[bool] = []
    false_name_flags: list[bool] = []
    for name, recording in recordings.items():
        named_turns = [turn for turn in verifier.diarize(recording).turns if turn.llr is not None]
        enrolled_turns = [turn for turn in references[name] if turn.speaker in enrolled_speakers]
        for reference in references[name]:
            frame_times = np.arange(reference.start, reference.end, FRAME_SECONDS)
            if reference.speaker in enrolled_speakers:
                matching_turns = [turn for turn in named_turns if turn.speaker == reference.speaker]
                correct_flags.extend(build_activity_mask(frame_times, matching_turns))
            else:
                # A name is not an error where an enrolled speaker overlaps the reference turn.
                overlap_mask = build_activity_mask(frame_times, enrolled_turns)
                false_name_flags.extend(
                    build_activity_mask(frame_times, named_turns) & ~overlap_mask
                )
    return [
        format_percentage(correct_flags) if correct_flags else "",
        format_percentage(false_name_flags),
    ]


def build_activity_mask(frame_times: Array, turns: Sequence[TurnLike]) -> Array:
    """Return whether each of `frame_times`, in seconds, is within any of `turns`."""
    mask = np.zeros(len(frame_times), bool)
    for turn in turns:
        mask |= (frame_times >= turn.start) & (frame_times < turn.end)
    return mask


def main() -> None:
    evaluations = {
        "scenes": evaluate_scenes,
        "splits": evaluate_splits,
        "meetings": evaluate_meetings,
    }
    parser = create_argument_parser(__doc__)
    parser.add_argument("--model", default="neural", help=MODEL_HELP)
    parser.add_argument(
        "--only",
        default=",".join(evaluations),
        help="the tables to measure, comma-separated; default: %(default)s",
    )
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    model, model_label = load_labeled_model(arguments.model, benchmark.output_directory)
    for table_name in arguments.only.split(","):
        evaluations[table_name](benchmark, model, model_label)


if __name__ == "__main__":
    main()
