"""Time bulk enrollment against analysis alone, and `health` on a large store."""

from functools import partial

import numpy as np
import soundfile
from harness import (
    COMMAND_HEADER,
    COMPARISON_HEADER,
    SHARED_DIRECTORY,
    format_command_row,
    format_comparison_row,
    publish_rows,
    run_benchmarks,
    time_earmark_process,
    time_function,
)
from synthetic_speakers import add_synthetic_speakers

import earmark
from earmark.utils.concurrency import map_in_order

# The number of recordings to enroll, by the store's initial number of speakers.
BULK_RECORDING_COUNTS = {0: 100, 9_700: 300}
HEALTH_SPEAKER_COUNT = 100_000


@publish_rows("large-stores", COMPARISON_HEADER)
def benchmark_bulk_enrollment(_arguments):
    """Enroll real recordings of about 9 s, one for each new speaker."""
    source_paths = sorted(SHARED_DIRECTORY.glob("domains/train/world-crowd/*/*/*-0.opus"))
    wav_names = []
    for source_path in source_paths[: max(BULK_RECORDING_COUNTS.values())]:
        wav_names.append(f"{source_path.stem}.wav")
        soundfile.write(wav_names[-1], *soundfile.read(source_path))
    model = earmark.Model.load("neural")
    earmark.hear(model, wav_names[0])  # loads the networks before any timing
    for initial_count, recording_count in BULK_RECORDING_COUNTS.items():
        yield time_bulk_enrollment(model, initial_count, wav_names[:recording_count])


@publish_rows("commands", COMMAND_HEADER)
def benchmark_health(_arguments):
    with earmark.Verifier(model="neural") as verifier:
        fill_store(verifier, HEALTH_SPEAKER_COUNT)
    measurement = time_earmark_process("health")
    assert "searched" not in measurement.stdout, "`health` compared only a subset of the speakers"
    label = f"`health` among {HEALTH_SPEAKER_COUNT:,} made-up speakers"
    yield format_command_row(label, measurement)


def time_bulk_enrollment(model, initial_count, wav_names):
    with earmark.Verifier(f"{initial_count}.db", model) as verifier:
        if initial_count:
            fill_store(verifier, initial_count)
        analysis_seconds, _ = time_function(
            lambda: list(map_in_order(partial(earmark.hear, model), wav_names)), 1
        )
        enrollment_seconds, _ = time_function(
            lambda: verifier.enroll_many((name, name) for name in wav_names), 1
        )
    final_count = initial_count + len(wav_names)
    label = f"Enrolling speakers {initial_count + 1:,} to {final_count:,} in bulk"
    return format_comparison_row(label, enrollment_seconds, "analysis alone", analysis_seconds)


def fill_store(verifier, speaker_count):
    """Enroll one real speaker, and add synthetic ones up to `speaker_count`."""
    verifier.enroll("real", next(SHARED_DIRECTORY.glob("corpus/dev/*/*/00.opus")))
    names = (f"synthetic {index}" for index in range(speaker_count - 1))
    add_synthetic_speakers(verifier.location.path, "real", names, np.random.default_rng(0))


if __name__ == "__main__":
    run_benchmarks(
        __doc__, {"bulk-enrollment": benchmark_bulk_enrollment, "health": benchmark_health}
    )
