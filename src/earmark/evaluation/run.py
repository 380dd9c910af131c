"""The `Run` class, which resolves a trial list against a corpus and scores it."""

import heapq
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.calibration.llr_scorer import LlrScorer
from earmark.corpus.corpus import Corpus, Recording
from earmark.corpus.trials import Trials
from earmark.errors import AudioError, DataError
from earmark.evaluation.batch_scoring import BatchScorer
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.extraction.utterances import UnusableRecording, Utterance, map_recordings
from earmark.jobs.job import Job
from earmark.models.model import Model
from earmark.scoring.cohort import compute_name_digest
from earmark.scoring.normalization_methods import Norm
from earmark.scoring.pairs import group_indices
from earmark.scoring.scorer import TrialScorer
from earmark.utils.arrays import Array, l2_normalize
from earmark.utils.hashing import hash_name

logger = logging.getLogger(__name__)

EnrollmentList = Mapping[str, Sequence[str]]  # recording IDs by model


@dataclass(frozen=True, eq=False)
class Run:
    """A trial list whose recordings have been located and extracted. Create it with `prepare`."""

    model: Model
    trials: Trials
    enrollment_utterances: list[list[Utterance]]  # in the order of `trials.models`
    test_utterances: list[Utterance]  # in the order of `trials.tests`
    extractor: EvidenceExtractor
    job: Job
    population: bool = False
    skipped: tuple[str, ...] = ()  # the error message of each skipped recording

    @classmethod
    def prepare(
        cls,
        model: Model,
        corpus: Corpus,
        trials: Trials,
        enrolment: EnrollmentList | None = None,
        job: Job | None = None,
        *,
        population: bool = False,
        skip_unusable: bool = False,
    ) -> Run:
        """Locate every recording of a trial list, and cache its evidence.

        Args:
            model: The model to score with.
            corpus: The corpus that contains the recordings.
            trials: The trials to score.
            enrolment: The recording IDs of each model. If None, each model is a recording ID.
            job: The workers and the cache to use.
            population: If true, LLRs are those of a store of all the enrolled speakers; otherwise
                they are those of a store of one speaker.
            skip_unusable: Whether to skip missing and unusable recordings, and their trials.

        Raises:
            DataError: If a model or a recording is not found.
            AudioError: If recordings cannot be used. The message lists all of them.
        """
        job = job or Job()
        enrollments = _resolve_enrollments(corpus, trials.models, enrolment)
        enrollment_names = [
            name for model_name in trials.models for name in enrollments[model_name]
        ]
        recordings, errors = _find_recordings(corpus, trials.tests + enrollment_names)
        if errors and not skip_unusable:
            raise DataError(_format_errors(errors))

        extractor = EvidenceExtractor.from_model(job.cache, model)
        utterances, audio_errors = _extract_recordings(recordings, extractor, job)
        errors += audio_errors
        if errors:
            trials = _select_usable_trials(trials, enrollments, utterances)
            if not (skip_unusable and len(trials)):
                raise AudioError(_format_errors(errors))

        enrollment_utterances = [
            _remove_duplicates(
                utterances[name] for name in enrollments[model_name] if name in utterances
            )
            for model_name in trials.models
        ]
        _warn_about_cohort_overlap(model, enrollment_utterances)
        return cls(
            model=model,
            trials=trials,
            enrollment_utterances=enrollment_utterances,
            test_utterances=[utterances[name] for name in trials.tests],
            extractor=extractor,
            job=job,
            population=population,
            skipped=tuple(errors),
        )

    @cached_property
    def speakers(self) -> list[str]:
        """Each model's speaker, or its own name if the corpus labels are missing or all equal."""
        speaker_labels = [
            utterances[0].recording.speaker for utterances in self.enrollment_utterances
        ]
        if None in speaker_labels or len(set(speaker_labels)) == 1:
            return list(self.trials.models)
        return [str(label) for label in speaker_labels]

    @cached_property
    def llr_scorer(self) -> LlrScorer:
        # Reversed, so that the dict retains each speaker's first model.
        utterances_by_speaker = dict(
            zip(reversed(self.speakers), reversed(self.enrollment_utterances), strict=True)
        )
        population_size = self.model.compensation.max_population_size if self.population else 0
        members = {}
        later_recordings = {}
        for speaker in heapq.nsmallest(population_size, utterances_by_speaker, key=hash_name):
            first_utterance, *later_utterances = utterances_by_speaker[speaker]
            members[speaker] = self.extractor.extract(first_utterance)
            if later_utterances:
                later_recordings[speaker] = self.extractor.extract(later_utterances[-1])
        return self.model.create_llr_scorer().with_population(members, later_recordings)

    def get_scorer(self, norm: Norm | None) -> TrialScorer:
        return self.model.create_scorer(norm) if norm else self.llr_scorer

    def scores(self, norm: Norm | None = None, *, recordings: int | None = None) -> Array:
        """Return the LLR of each trial or, with `norm`, its uncalibrated score.

        If `recordings` is given, each model is enrolled from at most that many of its recordings,
        in list order.
        """
        return self.scores_by_norm([norm], recordings=recordings)[0]

    def scores_by_norm(
        self, norms: Sequence[Norm | None], *, recordings: int | None = None
    ) -> Array:
        """Return `scores` for each of `norms`, shape (norm_count, trial_count), in one pass."""
        # The LLR scorer must be the primary one, because its galleries have additional columns.
        scorer_norms = sorted(dict.fromkeys(norms), key=lambda norm: norm is not None)
        scorer_indices = [scorer_norms.index(norm) for norm in norms]
        batch_scorer = BatchScorer(
            self.extractor,
            self.get_scorer(scorer_norms[0]),
            [self.model.create_scorer(norm) for norm in scorer_norms[1:] if norm],
        )
        enrollments = [
            (speaker, utterances[:recordings])
            for speaker, utterances in zip(self.speakers, self.enrollment_utterances, strict=True)
        ]
        scores = np.empty((len(norms), len(self.trials)))
        for trial_indices, block_scores in batch_scorer.score_trials(
            self.trials, enrollments, self.test_utterances, self.job
        ):
            scores[:, trial_indices] = block_scores[scorer_indices]
        return scores

    def cosines(self) -> Array:
        """Return each trial's cosine similarity to the enrollment centroid, with no back end."""
        extract_vector = self.extractor.extract_vector
        mean_vectors = [
            l2_normalize(np.array(list(map(extract_vector, utterances)))).mean(axis=0)
            for utterances in self.enrollment_utterances
        ]
        centroids = l2_normalize(np.array(mean_vectors))
        scores = np.empty(len(self.trials))
        for test_index, rows in group_indices(self.trials.test_index):
            test_vector = l2_normalize(extract_vector(self.test_utterances[test_index]))
            scores[rows] = centroids[self.trials.model_index[rows]] @ test_vector
        return scores


def _resolve_enrollments(
    corpus: Corpus, model_names: list[str], enrollments: EnrollmentList | None
) -> EnrollmentList:
    """Return an enrollment list that covers `model_names`, or raise `DataError`."""
    if enrollments is None:
        if unknown_models := [name for name in model_names if name not in corpus]:
            raise DataError(
                f"model {unknown_models[0]!r} is not a recording; provide an enrollment list",
                about="enroll",
            )
        return {name: [name] for name in model_names}
    if unknown_models := [name for name in model_names if not enrollments.get(name)]:
        raise DataError(f"model {unknown_models[0]!r} has trials but is not in the enrollment list")
    return enrollments


def _find_recordings(corpus: Corpus, names: list[str]) -> tuple[dict[str, Recording], list[str]]:
    """Return the recordings by name, and an error message for each name that does not resolve."""
    recordings = {}
    errors = []
    for name in dict.fromkeys(names):
        try:
            recordings[name] = corpus.find(name)
        except DataError as error:
            errors.append(str(error))
    return recordings, errors


def _extract_recordings(
    recordings: dict[str, Recording], extractor: EvidenceExtractor, job: Job
) -> tuple[dict[str, Utterance], list[str]]:
    """Cache the evidence. Return the usable utterances by name, and the others' error messages."""
    recordings_by_id = {recording.id: recording for recording in recordings.values()}
    results = map_recordings(job, _cache_evidence, list(recordings_by_id.values()), extractor)
    utterances_by_id = {
        result.recording.id: result
        for result in results
        if not isinstance(result, UnusableRecording)
    }
    utterances = {
        name: utterances_by_id[recording.id]
        for name, recording in recordings.items()
        if recording.id in utterances_by_id
    }
    errors = [result.message for result in results if isinstance(result, UnusableRecording)]
    return utterances, errors


def _cache_evidence(utterance: Utterance, extractor: EvidenceExtractor) -> Utterance:
    extractor.extract(utterance)
    return utterance


def _select_usable_trials(
    trials: Trials, enrollments: EnrollmentList, utterances: Mapping[str, Utterance]
) -> Trials:
    """Return the trials whose test, and at least one enrollment recording, is in `utterances`."""
    model_mask = np.array(
        [any(name in utterances for name in enrollments[model]) for model in trials.models]
    )
    test_mask = np.array([name in utterances for name in trials.tests])
    return trials.select(model_mask[trials.model_index] & test_mask[trials.test_index])


def _remove_duplicates(utterances: Iterable[Utterance]) -> list[Utterance]:
    return list({utterance.digest: utterance for utterance in utterances}.values())


def _format_errors(errors: list[str]) -> str:
    summary = f"no scores were computed, because {len(errors)} recordings cannot be used:"
    return errors[0] if len(errors) == 1 else "\n  ".join([summary, *errors])


def _warn_about_cohort_overlap(model: Model, enrollments: list[list[Utterance]]) -> None:
    speakers = {
        utterance.recording.speaker for utterances in enrollments for utterance in utterances
    }
    cohort_digests = set(model.cohort.name_digests)
    overlapping_speakers = [
        name for name in speakers if name and compute_name_digest(name) in cohort_digests
    ]
    if overlapping_speakers:
        logger.warning(
            "%d enrolled speakers, such as %s, have the name of a speaker in the model's cohort. "
            "If they are the same people, these scores do not predict accuracy on unseen speakers.",
            len(overlapping_speakers),
            min(overlapping_speakers),
        )
