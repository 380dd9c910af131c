"""Time each operation through Python, the command line and HTTP, on small and large inputs."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import shlex
import sys
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from harness import (
    COMMAND_HEADER,
    COMPARISON_HEADER,
    SAMPLE_RATE,
    encode_wav,
    format_command_row,
    format_comparison_row,
    format_duration,
    list_speaker_recordings,
    publish_rows,
    run_benchmarks,
    time_earmark_process,
    time_function,
    time_process,
)
from synthetic_speakers import add_synthetic_speakers

import earmark
from earmark.audio.decode import decode_audio
from support.servers import ServerProcess

LONG_FILE_MINUTES = {"six.wav": 6, "hour.wav": 60}
LONG_UPLOAD_SECONDS = 280
SMALL_STORE_SIZE = 100
LARGE_STORE_SIZES = {"telephone": 10_000, "neural": 100_000}

# (row label, command line, repeat count). Each command uses the stores of earlier commands.
STORE_COMMANDS = [
    ("`--help`", "--help", 3),
    ("`verify`", "verify first 1.wav", 5),
    ("`verify`, 6 minutes of 48 kHz stereo", "verify first six.wav", 1),
    ("`verify`, an hour of it", "verify first hour.wav", 1),
    ("`identify`", "identify 1.wav", 3),
    ("`compare`", "compare 0.wav 1.wav", 3),
    ("`diarize`", "diarize 1.wav", 3),
    ("`diarize`, 6 minutes", "diarize six.wav", 1),
    ("`enroll`, eight files", "enroll second 2.wav 3.wav 4.wav 5.wav 6.wav 7.wav 8.wav 9.wav", 1),
    ("`speakers list`", "speakers list", 3),
    ("`speakers export`", "speakers export -o all", 1),
    ("`speakers import`", "speakers import all --store copy.db", 1),
    ("`speakers reenroll`, nine files", "speakers reenroll --to reenrolled.db", 1),
    ("`speakers undo`", "speakers undo second", 1),
    ("`speakers merge`", "speakers merge second first", 1),
    ("`speakers set`", "speakers set first --group staff", 3),
    ("`speakers delete`", "speakers delete first --store copy.db", 1),
    ("`health`", "health", 1),
    ("`audit`", "audit", 1),
    ("`keys add`", "keys add client", 1),
    ("`inspect`", "inspect", 1),
    ("`demo`", "demo", 1),
]
_TRIAL_ARGUMENTS = "dev --enroll lists/enroll8 --trials lists/trials"
RESEARCH_COMMANDS = [
    ("`embed`: 7 hours", "embed dev -o dev.ark", 1),
    ("`score` on them: 72,134 trials", f"score {_TRIAL_ARGUMENTS} -o scores", 1),
    ("`score --norm cosine`", f"score {_TRIAL_ARGUMENTS} --norm cosine -o cosines", 1),
    ("`drift`", f"drift {_TRIAL_ARGUMENTS}", 1),
    ("`calibrate`", "calibrate dev -o model", 1),
    ("`evaluate`", "evaluate scores --key lists/trials", 3),
    ("`evaluate --baseline`", "evaluate scores --baseline cosines --key lists/trials", 1),
    ("`evaluate --report`", "evaluate scores --key lists/trials --report report.html", 1),
    ("`fuse`", "fuse scores cosines --key lists/trials -o fused", 1),
]


@publish_rows("commands", COMMAND_HEADER)
def benchmark_commands(arguments):
    write_command_inputs(list_speaker_recordings(arguments.data_directory)[:10])

    import_statement = "import numba, onnxruntime, scipy.fft, sqlalchemy"
    import_run = time_process(sys.executable, "-c", import_statement, repeat_count=5)
    label = "Python importing Numba, ONNX Runtime, SciPy and SQLAlchemy"
    yield label, format_duration(import_run.wall_seconds), ""

    preparation_run = time_earmark_process(
        "models", "add", arguments.encoder, environment={"EARMARK_MODELS": "models"}
    )
    yield format_command_row("The first command on a machine: `models add`", preparation_run)

    time_earmark_process("enroll", "first", "0.wav")
    compilation_run = time_earmark_process(
        "verify", "first", "1.wav", environment={"NUMBA_CACHE_DIR": "numba"}
    )
    yield format_command_row("The first `verify`, which compiles", compilation_run)

    yield from time_commands(STORE_COMMANDS)

    listen_command = f"{sys.executable} -m earmark listen first --rate {SAMPLE_RATE} < call.raw"
    yield format_command_row("`listen`, fed from a file", time_process("sh", "-c", listen_command))


@publish_rows("research-commands", COMMAND_HEADER)
def benchmark_research_commands(arguments):
    Path("dev").symlink_to(arguments.data_directory / "calls/dev")
    Path("lists").symlink_to(arguments.data_directory / "lists")
    yield from time_commands(RESEARCH_COMMANDS)


@publish_rows("calls", ["Call", "Python", "HTTP"])
def benchmark_python_and_http(arguments):
    paths = list_speaker_recordings(arguments.data_directory)
    enrolled_audio, test_audio, *other_audio = (path.read_bytes() for path in paths)
    unused_audio = iter(other_audio)  # a recording can be enrolled only once
    long_audio = encode_wav(paths[1], LONG_UPLOAD_SECONDS)
    with earmark.Verifier() as verifier, ServerProcess("voices.db") as server:
        verifier.enroll("ann", enrolled_audio)
        client = server.client

        def create_verify_calls(audio):
            return (
                partial(verifier.verify, "ann", audio),
                partial(server.post_audio, "speakers/ann/verify", audio),
            )

        compared_files = {"first": enrolled_audio, "second": test_audio}
        calls = {
            "`verify`, 3 s": create_verify_calls(encode_wav(paths[1], 3)),
            "`verify`": create_verify_calls(test_audio),
            "`verify`, 280 s": create_verify_calls(long_audio),
            "`identify`": (
                partial(verifier.identify, test_audio),
                partial(server.post_audio, "identify", test_audio),
            ),
            "`compare`": (
                partial(earmark.compare, enrolled_audio, test_audio),
                partial(client.post, "/v1/compare", files=compared_files),
            ),
            "`diarize`, 280 s": (
                partial(verifier.diarize, long_audio),
                partial(server.post_audio, "diarize", long_audio),
            ),
            "`enroll`": (
                lambda: verifier.enroll("ann", next(unused_audio)),
                lambda: server.post_audio("speakers/ann/enroll", next(unused_audio)),
            ),
            "`undo`": (
                partial(verifier.undo, "ann"),
                partial(server.post_audio, "speakers/ann/undo"),
            ),
            "`speakers`": (verifier.speakers, partial(client.get, "/v1/speakers")),
            "`update`": (
                partial(verifier.update, "ann", group="staff"),
                partial(client.patch, "/v1/speakers/ann", json={"group": "staff"}),
            ),
            "`export`": (verifier.export, partial(client.get, "/v1/speakers/ann/export")),
            "`health`": (verifier.health, partial(client.get, "/v1/store/health")),
            "`audit`": (verifier.audit, partial(client.get, "/v1/audit")),
        }
        for label, (call_python, send_request) in calls.items():
            python_seconds, _ = time_function(call_python, 3)
            yield label, format_duration(python_seconds), format_duration(time_http(send_request))


@publish_rows("large-stores", COMPARISON_HEADER)
def benchmark_store_size(arguments):
    enrolled_path, test_path, *_ = list_speaker_recordings(arguments.data_directory)
    for model_name, speaker_count in LARGE_STORE_SIZES.items():
        model = earmark.Model.load(model_name)
        with earmark.Verifier(f"{model_name}.db", model) as verifier:
            verifier.enroll("ann", enrolled_path)
            yield from time_verify_in_growing_store(verifier, model_name, speaker_count, test_path)
            yield from time_identify(verifier, model_name, speaker_count, test_path)


def write_command_inputs(paths):
    """Create the audio files that STORE_COMMANDS and `listen` read, in the working directory."""
    for index, path in enumerate(paths):
        Path(f"{index}.wav").symlink_to(path)
    samples = np.concatenate([decode_audio(path, SAMPLE_RATE)[0] for path in paths[2:]])
    for file_name, minutes in LONG_FILE_MINUTES.items():
        looped_samples = np.resize(samples, minutes * 60 * SAMPLE_RATE)
        resampled_samples = soxr.resample(looped_samples, SAMPLE_RATE, 48000, "QQ")
        soundfile.write(file_name, np.column_stack([resampled_samples, resampled_samples]), 48000)
    soundfile.write("call.raw", samples[: 20 * SAMPLE_RATE], SAMPLE_RATE, "PCM_16", format="RAW")


def time_commands(commands):
    for label, command_line, repeat_count in commands:
        measurement = time_earmark_process(*shlex.split(command_line), repeat_count=repeat_count)
        yield format_command_row(label, measurement)


def time_http(send_request):
    """Return the minimum latency in seconds of three requests, all of which must succeed."""
    return time_function(lambda: send_request().raise_for_status(), 3)[0]


def time_verify_in_growing_store(verifier, model_name, speaker_count, test_path):
    """Grow the store to SMALL_STORE_SIZE and then to `speaker_count`, and compare `verify`."""
    location = verifier.location.path
    rng = np.random.default_rng(0)

    def time_verify():
        python_seconds, _ = time_function(partial(verifier.verify, "ann", test_path), 20)
        run = time_earmark_process("verify", "ann", test_path, "--store", location, repeat_count=5)
        return {"Python": python_seconds, "command": run.wall_seconds}

    add_synthetic_speakers(location, "ann", map(str, range(1, SMALL_STORE_SIZE)), rng)
    small_store_seconds = time_verify()
    add_synthetic_speakers(location, "ann", map(str, range(SMALL_STORE_SIZE, speaker_count)), rng)
    for interface, seconds in time_verify().items():
        yield format_comparison_row(
            f"`verify` among {speaker_count:,}, {model_name}, {interface}",
            seconds,
            f"among {SMALL_STORE_SIZE}",
            small_store_seconds[interface],
        )


def time_identify(verifier, model_name, speaker_count, test_path):
    """Compare `identify` with its lower bound, and with its first call, which loads the gallery."""
    model = verifier.model
    identify = partial(verifier.identify, test_path)
    first_call_seconds, _ = time_function(identify, 1)

    dimension_count = len(earmark.hear(model, test_path).evidence.values)
    templates = np.ones((speaker_count, dimension_count), np.float32)
    lower_bound_seconds, _ = time_function(
        lambda: (earmark.hear(model, test_path), templates @ templates[0])
    )
    seconds, identification = time_function(identify)
    assert identification.candidates[0].speaker == "ann"
    yield format_comparison_row(
        f"`identify` among {speaker_count:,}, {model_name}",
        seconds,
        "evidence and one product",
        lower_bound_seconds,
    )
    yield format_comparison_row(
        f"Its first call, {model_name}", first_call_seconds, "a later one", seconds
    )


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        {
            "commands": benchmark_commands,
            "research-commands": benchmark_research_commands,
            "python-and-http": benchmark_python_and_http,
            "store-size": benchmark_store_size,
        },
    )
