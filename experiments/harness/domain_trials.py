"""The trial list of each evaluation domain, and random assignments of its speakers to stores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

import earmark
from earmark.evaluation.run import EnrollmentList
from earmark.extraction.utterances import Utterance
from earmark.utils.arrays import Array
from harness.bank_calls import list_sides
from harness.benchmark import Benchmark
from harness.datasets import (
    BENCHMARK_DOMAINS,
    DEV_DOMAIN_DIRECTORY,
    DOMAIN_LIST_DIRECTORY,
    REAL_DOMAINS,
    SCENE_DOMAINS,
    SHARED_DIRECTORY,
)

type DomainLists = tuple[earmark.Corpus, earmark.Trials, EnrollmentList]


@dataclass(eq=False)
class Domain:
    """A trial list in which each speaker is enrolled from one recording."""

    name: str
    run: earmark.Run

    def list_speakers(self) -> list[DomainSpeaker]:
        return [DomainSpeaker(self, index) for index in range(len(self.run.enrollment_utterances))]


@dataclass(eq=False)
class DomainSpeaker:
    """One model of a domain's trial list. A speaker's several models share one `name`."""

    domain: Domain
    model_index: int

    @property
    def name(self) -> str:
        return f"{self.domain.name} {self.domain.run.speakers[self.model_index]}"

    @property
    def enrollment_utterance(self) -> Utterance:
        return self.domain.run.enrollment_utterances[self.model_index][0]

    @property
    def trial_indices(self) -> Array:
        return np.flatnonzero(self.domain.run.trials.model_index == self.model_index)


@dataclass
class StoreAssignment:
    """The speakers of one store. Only the trials of `claimed_speakers` are scored in it."""

    claimed_speakers: list[DomainSpeaker]
    members: list[DomainSpeaker]  # the claimed speakers first


def load_domain(
    name: str, benchmark: Benchmark, model: earmark.Model, benchmark_test_stride: int = 1
) -> Domain:
    """Read the lists of a domain in ALL_DOMAINS, and extract its recordings with `model`.

    Of the large BENCHMARK_DOMAINS, only every `benchmark_test_stride`th test is used.
    """
    if name in ("bank-calls", "digits"):
        lists = _build_bank_call_lists() if name == "bank-calls" else _build_digit_lists()
        return Domain(name, benchmark.prepare_run(model, *lists))
    if name in SCENE_DOMAINS:
        corpus_directory = benchmark.scene_directory / name / "audio"
        enrollment_path = benchmark.scene_directory / name / "enroll"
        trial_path = benchmark.scene_directory / name / "trials"
    elif name in BENCHMARK_DOMAINS:
        corpus_directory = benchmark.directory / "kaldi" / f"{name}_dev"
        enrollment_path = benchmark.directory / "lists/enroll1"
        trial_path = benchmark.directory / "lists/trials"
    else:
        corpus_directory = DEV_DOMAIN_DIRECTORY / name
        enrollment_path = DOMAIN_LIST_DIRECTORY / f"{name}.enroll"
        trial_path = DOMAIN_LIST_DIRECTORY / f"{name}.trials"
    corpus = earmark.read_corpus(corpus_directory)
    trials = earmark.read_trials(trial_path)
    if name in BENCHMARK_DOMAINS:
        is_used = np.isin(trials.tests, sorted(trials.tests)[::benchmark_test_stride])
        trials = trials.select(is_used[trials.test_index])
    enrollments = earmark.read_enrolment(enrollment_path)
    return Domain(name, benchmark.prepare_run(model, corpus, trials, enrollments))


def _build_bank_call_lists() -> DomainLists:
    """Enroll each speaker's first call of each day. A target is from another day."""
    recordings = [
        earmark.Recording(side.path.stem, side.speaker, side.day, earmark.Input(side.path))
        for side in list_sides()
    ]
    first_recordings = {(item.speaker, item.occasion): item for item in reversed(recordings)}
    return _pair_recordings(recordings, list(first_recordings.values())[::-1])


def _build_digit_lists() -> DomainLists:
    """Enroll each speaker's take 0, which has all ten digits."""
    recordings = [
        earmark.Recording(path.stem, *path.stem.split("-"), earmark.Input(path))
        for path in sorted(SHARED_DIRECTORY.glob("digits/audiomnist/*.opus"))
    ]
    return _pair_recordings(recordings, [item for item in recordings if item.occasion == "0"])


def _pair_recordings(
    recordings: list[earmark.Recording], enrollments: list[earmark.Recording]
) -> DomainLists:
    """Test every other recording against each enrollment, except those of its own session."""
    tests = [recording for recording in recordings if recording not in enrollments]
    rows = [
        (model_index, test_index, enrollment.speaker == test.speaker)
        for model_index, enrollment in enumerate(enrollments)
        for test_index, test in enumerate(tests)
        if (enrollment.speaker, enrollment.occasion) != (test.speaker, test.occasion)
    ]
    model_indices, test_indices, labels = np.transpose(rows)
    model_names = [enrollment.id for enrollment in enrollments]
    trials = earmark.Trials(
        model_names, [test.id for test in tests], model_indices, test_indices, labels.astype(bool)
    )
    return earmark.Corpus("dev", recordings), trials, {name: [name] for name in model_names}


def list_real_domain_speakers(domains: Iterable[Domain]) -> list[DomainSpeaker]:
    """Return the speakers of those `domains` that are in REAL_DOMAINS."""
    real_domains = (domain for domain in domains if domain.name in REAL_DOMAINS)
    return [speaker for domain in real_domains for speaker in domain.list_speakers()]


def assign_stores(
    speakers: list[DomainSpeaker],
    store_size: int,
    rng: np.random.Generator,
    background_speakers: list[DomainSpeaker] | None = None,
) -> Iterator[StoreAssignment]:
    """Yield random stores of up to `store_size` distinct names, until each speaker is claimed once.

    With `background_speakers`, a store has one claimed speaker and is filled from that list.
    """
    claimed_count = 1 if background_speakers else store_size
    candidates = background_speakers or speakers
    unclaimed_speakers = [speakers[index] for index in rng.permutation(len(speakers))]
    while unclaimed_speakers:
        claimed_speakers = _deduplicate_names(unclaimed_speakers)[:claimed_count]
        shuffled_candidates = [candidates[index] for index in rng.permutation(len(candidates))]
        members = _deduplicate_names(claimed_speakers + shuffled_candidates)[:store_size]
        yield StoreAssignment(claimed_speakers, members)
        unclaimed_speakers = [
            speaker for speaker in unclaimed_speakers if speaker not in claimed_speakers
        ]


def _deduplicate_names(speakers: list[DomainSpeaker]) -> list[DomainSpeaker]:
    """Return the first speaker of each name, in order."""
    speakers_by_name: dict[str, DomainSpeaker] = {}
    for speaker in speakers:
        speakers_by_name.setdefault(speaker.name, speaker)
    return list(speakers_by_name.values())
