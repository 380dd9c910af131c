"""The command line, timers and table formats that the benchmark scripts share.

Importing this module puts `scripts/` (for `manual`) and `tests/` (for `support`) on `sys.path`.
"""

import argparse
import compileall
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import numpy as np
import soundfile

import earmark
from earmark.audio.decode import decode_audio

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
SHARED_DIRECTORY = REPOSITORY_ROOT.parent / "shared"
sys.path[:0] = [str(REPOSITORY_ROOT / "scripts"), str(REPOSITORY_ROOT / "tests")]

from manual import publish_table  # noqa: E402

COMPARISON_HEADER = ["Work", "earmark", "Beside", "Its time", "Ratio"]
COMMAND_HEADER = ["Command", "Time", "Memory"]
RESULT_HEADER = ["Measure", "Result"]
SAMPLE_RATE = 16000

# A child's peak memory starts at its parent's, so this small process launches each command.
# Exit status 1 is a rejected verification, not an error.
_LAUNCHER_SOURCE = """
import resource, subprocess, sys, time
start_time = time.perf_counter()
exit_status = subprocess.run(sys.argv[1:]).returncode
wall_seconds = time.perf_counter() - start_time
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(exit_status > 1)
"""


@dataclass(frozen=True)
class ProcessMeasurement:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    stdout: str


def run_benchmarks(description, benchmarks):
    """Run the benchmarks that `--only` selects, or all, each in an empty temporary directory.

    `benchmarks` maps each name to a function of the parsed command line.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data_directory",
        metavar="benchmark",
        type=_resolve_path,
        help="the output of ../shared/tools/make_benchmark.py",
    )
    parser.add_argument("--scenes", type=_resolve_path, help="the output of make_scenes.py")
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    parser.add_argument(
        "--encoder",
        type=_resolve_path,
        default=SHARED_DIRECTORY / "models/campplus_test_only.onnx",
    )
    arguments = parser.parse_args()
    compileall.compile_dir(Path(earmark.__file__).parent, quiet=1)  # as an installer does
    for name, run_benchmark in benchmarks.items():
        if name in arguments.only:
            with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
                os.environ["EARMARK_CACHE"] = f"{directory}/cache"
                os.environ["EARMARK_STORE"] = f"{directory}/voices.db"
                run_benchmark(arguments)


def publish_rows(table_name, header):
    """Decorate a generator of rows, so that calling it writes them into a table of the manual."""

    def wrap_generator(generate_rows):
        @wraps(generate_rows)
        def run_benchmark(*arguments):
            publish_table(table_name, header, list(generate_rows(*arguments)))

        return run_benchmark

    return wrap_generator


def list_speaker_recordings(data_directory):
    """Return the paths of all clean recordings of one development speaker."""
    speaker_directory = sorted(data_directory.glob("clean/dev/*"))[1]
    return sorted(speaker_directory.glob("*/*"))


def encode_wav(path, seconds):
    """Return the first `seconds` of a recording as WAV bytes. A shorter one is looped."""
    samples = np.resize(decode_audio(path, SAMPLE_RATE)[0], seconds * SAMPLE_RATE)
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, SAMPLE_RATE, format="WAV")
    return buffer.getvalue()


def time_function(function, repeat_count=5):
    """Return the minimum wall time in seconds of `repeat_count` calls, and the last result."""
    durations_seconds = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        result = function()
        durations_seconds.append(time.perf_counter() - start_time)
    return min(durations_seconds), result


def time_process(*command, repeat_count=1, environment=None):
    """Run a command `repeat_count` times, and return the measurement of the fastest run."""
    measurements = []
    for _ in range(repeat_count):
        launcher = subprocess.run(
            [sys.executable, "-c", _LAUNCHER_SOURCE, *map(str, command)],
            env=os.environ | (environment or {}),
            capture_output=True,
            text=True,
            check=False,
        )
        if launcher.returncode:
            raise RuntimeError(f"command={command} failed: {launcher.stderr}")
        stdout, _, usage_line = launcher.stdout.rstrip().rpartition("\n")
        wall_seconds, cpu_seconds, peak_megabytes = map(float, usage_line.split())
        measurements.append(ProcessMeasurement(wall_seconds, cpu_seconds, peak_megabytes, stdout))
    return min(measurements, key=lambda measurement: measurement.wall_seconds)


def time_earmark_process(*arguments, **options):
    """Run `earmark` with `arguments`. The `options` are those of `time_process`."""
    return time_process(sys.executable, "-m", "earmark", *arguments, **options)


def format_duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    if seconds >= 1e-3:
        return f"{seconds / 1e-3:.3g} ms"
    return f"{seconds / 1e-6:.3g} µs"


def format_command_row(label, measurement):
    """Return a row for COMMAND_HEADER."""
    return label, format_duration(measurement.wall_seconds), f"{measurement.peak_megabytes:.0f} MB"


def format_comparison_row(label, seconds, baseline_label, baseline_seconds):
    """Return a row for COMPARISON_HEADER. Its ratio is `baseline_seconds / seconds`."""
    ratio = baseline_seconds / seconds
    return (
        label,
        format_duration(seconds),
        baseline_label,
        format_duration(baseline_seconds),
        f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.2f}x",
    )


def _resolve_path(text):
    return Path(text).resolve()
