"""The benchmark that `../shared/tools/make_benchmark.py` writes, and the arguments that name it."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import earmark
from earmark.evaluation.run import EnrollmentList
from earmark.utils.arrays import Array

MAX_UNLOGGED_ITEM_COUNT = 50


def create_argument_parser(description: str) -> ArgumentParser:
    """Return a parser of the arguments that `Benchmark` reads."""
    parser = ArgumentParser(description=description)
    parser.add_argument("benchmark", type=Path, help="the output directory of make_benchmark.py")
    parser.add_argument("--scenes", type=Path, help="the output directory of make_scenes.py")
    parser.add_argument(
        "--out", type=Path, default=Path("out"), help="the directory for trained models"
    )
    return parser


class Benchmark:
    """The benchmark's lists and corpora, and the job and output directory of an experiment."""

    def __init__(self, arguments: Namespace) -> None:
        self.directory: Path = arguments.benchmark
        self.scene_directory: Path = arguments.scenes
        self.output_directory: Path = arguments.out
        self.output_directory.mkdir(parents=True, exist_ok=True)
        self.job = earmark.Job(progress=_log_stage)
        list_directory = self.directory / "lists"
        self.trials = earmark.read_trials(list_directory / "trials")
        self.stream_trials = earmark.read_trials(list_directory / "stream")  # for adaptation
        self.one_recording_enrollments = earmark.read_enrolment(list_directory / "enroll1")
        self.eight_recording_enrollments = earmark.read_enrolment(list_directory / "enroll8")
        self.model_genders = earmark.read_genders(list_directory / "model2gender")
        # A model's name is SPEAKER_CHAPTER, after the chapter that its target trials come from.
        self.model_speakers = {name: name.partition("_")[0] for name in self.model_genders}

    def read_corpus(self, name: str) -> earmark.Corpus:
        """Read the Kaldi directory CONDITION_SPLIT, such as `calls_dev`."""
        return earmark.read_corpus(self.directory / "kaldi" / name)

    def load_or_train_model(
        self, name: str, corpus_name: str, preset: str, **options: Any
    ) -> earmark.Model:
        """Load a model from the output directory, after training it if it is not there."""
        path = self.output_directory / f"{name}.safetensors"
        if not path.exists():
            earmark.train(self.read_corpus(corpus_name), preset, job=self.job, **options).save(path)
        return earmark.Model.load(path)

    def prepare_run(
        self,
        model: earmark.Model,
        corpus: earmark.Corpus | str,
        trials: earmark.Trials,
        enrollments: EnrollmentList,
    ) -> earmark.Run:
        """Call `Run.prepare` with this benchmark's job. A string `corpus` is a corpus name."""
        corpus = self.read_corpus(corpus) if isinstance(corpus, str) else corpus
        run = earmark.Run.prepare(model, corpus, trials, enrollments, self.job, skip_unusable=True)
        for message in run.skipped:
            print(f"Skipped {message}", file=sys.stderr)
        return run


def parse_chapter(recording_id: str) -> tuple[str, ...]:
    """Return (speaker, chapter) from a benchmark recording's ID, SPEAKER-CHAPTER-NUMBER."""
    return tuple(recording_id.split("-")[:2])


def build_distinct_chapter_mask(trials: earmark.Trials) -> Array:
    """Select all impostor trials, and each model's first target trial from each chapter.

    Later target trials share a session with an earlier one, so they overstate adaptation's gain.
    """
    mask = ~trials.key
    seen_pairs = set()
    for trial_index in trials.key.nonzero()[0]:
        test_id = trials.tests[trials.test_index[trial_index]]
        pair = trials.model_index[trial_index], parse_chapter(test_id)
        mask[trial_index] = pair not in seen_pairs
        seen_pairs.add(pair)
    return mask


@contextmanager
def _log_stage(stage: str, item_count: int) -> Iterator[Callable[[], None]]:
    if item_count > MAX_UNLOGGED_ITEM_COUNT:
        print(f"{stage}...", file=sys.stderr)
    yield lambda: None
