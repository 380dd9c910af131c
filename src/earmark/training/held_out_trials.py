"""Score held-out speakers over a range of enrollment sizes and test durations."""

from dataclasses import dataclass, replace

import numpy as np

from earmark.backend.base import (
    Voiceprint,
    adapt_voiceprint,
    build_voiceprint,
    compute_prior_template,
)
from earmark.calibration.compensation import ScoreCompensation
from earmark.calibration.logistic import CalibrationTrials
from earmark.embedding.base import Evidence
from earmark.errors import AudioError
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.extraction.utterances import Utterance
from earmark.jobs.job import Job
from earmark.metrics.detection import Metrics
from earmark.scoring.scorer import Gallery, Scorer
from earmark.training.held_out import HeldOutSpeaker, build_impostor_mask, draw_utterance
from earmark.utils.arrays import Array

_ENROLLMENT_SIZES = (1, 2, 3, 4, 6, 8, 12, 16)  # recording counts
_MAX_CROPPED_ENROLLMENT_SIZE = 4
# The arguments `crop_seconds` and `is_clean` of `draw_utterance`, for each enrollment draw.
_ENROLLMENT_CONDITIONS = (
    (None, True),
    (None, False),
    (3.0, None),
    (None, False),
    (None, True),
    (8.0, None),
    (None, None),
    (None, True),
)
_TEST_CROP_SECONDS = (1.5, 3.0, 5.0, 9.0)
_MAX_TEST_RECORDING_COUNT = 24  # per speaker
_TEMPLATE_BUDGET_BYTES = 100 << 20  # per fold


@dataclass(frozen=True, eq=False)
class _FoldEnrollments:
    """All voiceprints of a fold. Each field has one entry per voiceprint."""

    gallery: Gallery
    speaker_indices: Array  # indices within the fold
    test_groups: list[set[int]]  # the speaker's groups that the voiceprint does not contain


def score_held_out_trials(
    scorer: Scorer, speakers: list[HeldOutSpeaker], impostor_fraction: float, job: Job
) -> CalibrationTrials:
    """Return normalized scores of the target trials and sampled impostor trials of one fold."""
    extractor = EvidenceExtractor(job.cache, scorer.backend.extractor)
    enrollments = _enroll_fold(speakers, extractor, scorer, job)
    impostor_probabilities = impostor_fraction * build_impostor_mask(speakers)
    tasks = list(zip(range(len(speakers)), speakers, impostor_probabilities, strict=True))
    speaker_trials = job.map(
        "Scoring held-out speakers", _score_speaker, tasks, extractor, scorer, enrollments
    )
    trials = CalibrationTrials.concatenate(list(speaker_trials))
    # Convert indices within the fold to indices within the calibration set.
    set_indices = np.array([speaker.index for speaker in speakers], np.int32)
    return replace(
        trials,
        claimed_speakers=set_indices[trials.claimed_speakers],
        actual_speakers=set_indices[trials.actual_speakers],
    )


def compute_metrics(scores: Array, trials: CalibrationTrials) -> Metrics:
    return Metrics(scores[trials.is_target], scores[~trials.is_target])


def fit_compensation(trials: CalibrationTrials) -> ScoreCompensation:
    """Return a compensation whose reference is the scores of one-recording voiceprints."""
    trials = trials[trials.enrollment_quality.total_weight == 1]
    impostor_scores = trials.scores[~trials.is_target]
    compensation = ScoreCompensation.from_impostor_moments(
        float(impostor_scores.mean()), float(impostor_scores.std())
    )
    # The decision boundary is midway between the impostors and the targets.
    target_level = float(np.median(trials.scores[trials.is_target]))
    return replace(compensation, usual_target_level=target_level, target_gain=0.5)


def _enroll_fold(
    speakers: list[HeldOutSpeaker], extractor: EvidenceExtractor, scorer: Scorer, job: Job
) -> _FoldEnrollments:
    template_bytes = compute_prior_template(scorer.backend).nbytes
    draw_bytes = template_bytes * len(speakers) * len(_ENROLLMENT_SIZES)
    draw_count = int(np.clip(_TEMPLATE_BUDGET_BYTES // draw_bytes, 3, len(_ENROLLMENT_CONDITIONS)))
    results = job.map(
        "Enrolling held-out speakers", _enroll_speaker, speakers, extractor, scorer, draw_count
    )
    galleries, test_groups_by_speaker = zip(*results, strict=True)
    return _FoldEnrollments(
        Gallery.concatenate(galleries),
        np.repeat(np.arange(len(speakers)), [len(gallery) for gallery in galleries]),
        [groups for test_groups in test_groups_by_speaker for groups in test_groups],
    )


def _enroll_speaker(
    held_out: HeldOutSpeaker, extractor: EvidenceExtractor, scorer: Scorer, draw_count: int
) -> tuple[Gallery, list[set[int]]]:
    """Return a speaker's voiceprints of each draw and size, and the test groups of each."""
    rng = held_out.speaker.create_rng("enrol")
    voiceprints: list[Voiceprint] = []
    test_groups = []
    for (crop_seconds, is_clean), (groups, recordings) in zip(
        _ENROLLMENT_CONDITIONS, held_out.draw_enrollments(draw_count, rng), strict=False
    ):
        voiceprint = build_voiceprint(scorer.backend, [])
        max_size = _MAX_CROPPED_ENROLLMENT_SIZE if crop_seconds else _ENROLLMENT_SIZES[-1]
        for recording in recordings[:max_size]:
            utterance = draw_utterance(recording, rng, crop_seconds, is_clean=is_clean)
            evidence = _try_extract(extractor, utterance) or extractor.extract(
                recording.utterances[0]
            )
            voiceprint = adapt_voiceprint(scorer.backend, voiceprint, [evidence])
            if voiceprint.total_weight in _ENROLLMENT_SIZES:
                voiceprints.append(voiceprint)
                test_groups.append(groups)
    return scorer.build_gallery(voiceprints), test_groups


def _score_speaker(
    task: tuple[int, HeldOutSpeaker, Array],
    extractor: EvidenceExtractor,
    scorer: Scorer,
    enrollments: _FoldEnrollments,
) -> CalibrationTrials:
    """Score one speaker's tests, each whole and cropped, against the voiceprints of the fold.

    `task` has the speaker's index in the fold, the speaker, and the probability of sampling an
    impostor trial against each speaker of the fold.
    """
    speaker_index, held_out, impostor_probabilities = task
    rng = held_out.speaker.create_rng("test")
    group_indices = []
    test_evidence = []
    tests = held_out.draw_tests(_MAX_TEST_RECORDING_COUNT, rng)
    for test_index, (group_index, recording) in enumerate(tests):
        for crop_seconds in None, _TEST_CROP_SECONDS[test_index % len(_TEST_CROP_SECONDS)]:
            utterance = draw_utterance(recording, rng, crop_seconds)
            if utterance.crop_seconds == crop_seconds and (
                evidence := _try_extract(extractor, utterance)
            ):
                group_indices.append(group_index)
                test_evidence.append(evidence)
    probe_set = scorer.build_probe_set(test_evidence)

    claimed_speakers = enrollments.speaker_indices
    test_group_mask = np.array(
        [[index in groups for index in group_indices] for groups in enrollments.test_groups]
    )
    target_mask = (claimed_speakers == speaker_index)[:, None] & test_group_mask
    impostor_mask = rng.random(target_mask.shape) < impostor_probabilities[claimed_speakers, None]
    rows, columns = np.nonzero(target_mask | impostor_mask)
    return CalibrationTrials(
        scores=scorer.score_pairs(enrollments.gallery, probe_set, (rows, columns)),
        is_target=claimed_speakers[rows] == speaker_index,
        enrollment_quality=enrollments.gallery.quality[rows],
        test_quality=probe_set.quality[columns],
        claimed_speakers=claimed_speakers[rows],
        actual_speakers=np.full(len(rows), speaker_index),
    )


def _try_extract(extractor: EvidenceExtractor, utterance: Utterance) -> Evidence | None:
    """Return the evidence of `utterance`, or None if its crop contains too little speech."""
    try:
        return extractor.extract(utterance)
    except AudioError:
        return None
