"""Time training and scoring as the corpus, the trial list and the number of workers grow."""

import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from harness import (
    COMPARISON_HEADER,
    format_comparison_row,
    format_duration,
    run_benchmarks,
    time_earmark_process,
    time_function,
    time_process,
)
from manual import publish_table

import earmark
from earmark.audio.augmentation import change_speed

SPEED_FACTORS = np.linspace(0.91, 1.09, 10)
TRIAL_MODEL_COUNT = 2500
# Runs in a new process, and prints the seconds to read and to write a score file.
_SCORE_IO_SOURCE = """
import time
import earmark
read_scores = earmark.read_scores  # the lazy import is not timed
start_time = time.perf_counter()
trials = read_scores("scores")
read_end_time = time.perf_counter()
earmark.write_scores("scores-copy", trials, trials.scores)
print(read_end_time - start_time, time.perf_counter() - read_end_time)
"""


def benchmark_cores(arguments):
    lists_directory = arguments.data_directory / "lists"
    arguments_by_command = {
        "train": [arguments.data_directory / "calls/train", "-o", "model"],
        "score": [
            arguments.data_directory / "calls/dev",
            *("--enroll", lists_directory / "enroll8"),
            *("--trials", lists_directory / "trials"),
            *("--model2gender", lists_directory / "model2gender"),
            *("--gender", "f", "-o", "scores"),
        ],
    }
    for command, command_arguments in arguments_by_command.items():
        one_core_seconds, two_core_seconds = (
            time_with_empty_cache(command, *command_arguments, "--jobs", job_count).wall_seconds
            for job_count in (1, 2)
        )
        label = f"`{command}` on two cores"
        publish_comparison(label, two_core_seconds, "one core", one_core_seconds)


def benchmark_presets(arguments):
    data_directory = arguments.data_directory
    for preset in "pelecanos", "yin":
        measurement = time_with_empty_cache(
            "train", data_directory / "calls/train", "-o", preset, "--preset", preset
        )
        publish_measurement(f"`train --preset {preset}`", measurement)
    run = earmark.Run.prepare(
        earmark.Model.load(Path("yin")),
        earmark.read_corpus(data_directory / "calls/dev"),
        earmark.read_trials(data_directory / "lists/trials"),
        earmark.read_enrolment(data_directory / "lists/enroll8"),
    )
    adaptive_seconds, _ = time_function(partial(run.scores, "at"), 2)
    t_norm_seconds, _ = time_function(partial(run.scores, "t"), 2)
    label = "72,134 `yin` trials under adaptive t-norm"
    publish_comparison(label, adaptive_seconds, "t-norm", t_norm_seconds)


def benchmark_corpus_size(arguments):
    small_corpus = arguments.data_directory / "calls/train"
    large_corpus = Path("large").resolve()
    with ProcessPoolExecutor() as pool:
        write_copies = partial(write_speed_perturbed_copies, output_directory=large_corpus)
        list(pool.map(write_copies, small_corpus.glob("*/*/*"), chunksize=50))
    for hours, corpus_directory in (22, small_corpus), (220, large_corpus):
        measurement = time_with_empty_cache("train", corpus_directory, "-o", "model")
        publish_measurement(f"`train` on {hours} hours", measurement)


def benchmark_dask(arguments):
    from distributed import LocalCluster

    time_training = partial(
        time_with_empty_cache, "train", arguments.data_directory / "calls/train"
    )
    thread_seconds = time_training("-o", "threads").wall_seconds
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        dask_run = time_training("-o", "dask", "--scheduler", cluster.scheduler_address)
    first_path, second_path, *_ = sorted(arguments.data_directory.glob("calls/dev/*/*/*"))
    thread_llr = earmark.compare(first_path, second_path, model="threads").llr
    dask_llr = earmark.compare(first_path, second_path, model="dask").llr
    assert abs(thread_llr - dask_llr) < 0.01
    label = "`train` on two Dask workers"
    publish_comparison(label, dask_run.wall_seconds, "two threads", thread_seconds)


def benchmark_trial_list(arguments):
    """Score 10 million trials: 2,500 models of one recording against all 4,000 training calls."""
    corpus_directory = arguments.data_directory / "kaldi/calls_train"
    write_trial_list("trials", earmark.read_pairs(corpus_directory / "utt2spk"))
    replace(earmark.Model.load("telephone"), diarization=None).save("model")
    publish_measurement(
        "`score`, 10 million trials among 22 hours, with `telephone` on whole recordings",
        time_earmark_process(
            "score", corpus_directory, "--trials", "trials", "-o", "scores", "--model", "model"
        ),
    )
    publish_measurement(
        "`evaluate` on them", time_earmark_process("evaluate", "scores", "--key", "trials")
    )

    # Kaldi's input has only the score and the label of each trial.
    subprocess.run("paste -d ' ' scores trials | cut -d ' ' -f 3,6 > kaldi", shell=True, check=True)
    kaldi_seconds = time_process("compute-eer", "kaldi").wall_seconds
    io_seconds = map(float, time_process(sys.executable, "-c", _SCORE_IO_SOURCE).stdout.split())
    for operation, seconds in zip(("Reading", "Writing"), io_seconds, strict=True):
        publish_comparison(
            f"{operation} 10 million scores",
            seconds,
            "Kaldi's `compute-eer`, on scores without names",
            kaldi_seconds,
        )


def time_with_empty_cache(*arguments):
    shutil.rmtree("cache", ignore_errors=True)
    return time_earmark_process(*arguments)


def publish_measurement(label, measurement):
    row = [
        label,
        format_duration(measurement.wall_seconds),
        format_duration(measurement.cpu_seconds),
        f"{measurement.peak_megabytes:.0f} MB",
    ]
    publish_table("scale", ["Job", "Time", "CPU time", "Peak memory"], [row])


def publish_comparison(label, seconds, baseline_label, baseline_seconds):
    row = format_comparison_row(label, seconds, baseline_label, baseline_seconds)
    publish_table("scale-ratios", COMPARISON_HEADER, [row])


def write_speed_perturbed_copies(source_path, output_directory):
    """Write a recording at each of SPEED_FACTORS. Each speed counts as a different speaker."""
    samples, sample_rate = soundfile.read(source_path, dtype="float32")
    speaker, session, file_name = source_path.parts[-3:]
    for index, speed in enumerate(SPEED_FACTORS):
        session_directory = output_directory / f"{speaker}-{index}" / session
        session_directory.mkdir(parents=True, exist_ok=True)
        perturbed_samples = change_speed(samples, sample_rate, speed).clip(-1, 1)
        soundfile.write(
            session_directory / file_name, perturbed_samples, sample_rate, "ULAW", format="NIST"
        )


def write_trial_list(path, speaker_by_recording):
    """Pair each of the first TRIAL_MODEL_COUNT recordings with every recording."""
    with open(path, "w") as file:
        for model_id, model_speaker in list(speaker_by_recording.items())[:TRIAL_MODEL_COUNT]:
            file.writelines(
                f"{model_id} {test_id} {'target' if speaker == model_speaker else 'nontarget'}\n"
                for test_id, speaker in speaker_by_recording.items()
            )


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        {
            "cores": benchmark_cores,
            "presets": benchmark_presets,
            "corpus-size": benchmark_corpus_size,
            "dask": benchmark_dask,
            "trial-list": benchmark_trial_list,
        },
    )
