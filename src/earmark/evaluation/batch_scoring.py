"""Score a trial list in blocks of models and tests, so that memory use is bounded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earmark.backend.base import build_voiceprint, compute_prior_template
from earmark.corpus.trials import Trials
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.extraction.utterances import Utterance
from earmark.jobs.job import Job, split_into_batches
from earmark.scoring.pairs import PairIndices, group_indices
from earmark.scoring.scorer import Gallery, Scorer, TrialScorer
from earmark.utils.arrays import Array

_MAX_GALLERY_BYTES = 1 << 28
_MAX_BLOCK_BYTES = 1 << 24  # bounds a block's probes and its scores separately
_MIN_BLOCK_TEST_COUNT = 32
_MAX_BLOCK_TEST_COUNT = 256
_ENROLLMENT_BATCH_SIZE = 16

type Enrollment = tuple[str, list[Utterance]]  # a model's speaker and its utterances
type _Galleries = tuple[Any, list[Gallery]]  # (primary gallery, secondary galleries)


@dataclass(frozen=True, eq=False)
class BatchScorer:
    """Scores trials with several scorers, which share the templates, probes and raw scores."""

    extractor: EvidenceExtractor
    primary_scorer: TrialScorer
    secondary_scorers: list[Scorer]

    def score_trials(
        self, trials: Trials, enrollments: list[Enrollment], tests: list[Utterance], job: Job
    ) -> Iterator[tuple[Array, Array]]:
        """Yield each block's trial indices, and their scores, shape (scorer_count, trial_count).

        `enrollments` and `tests` are in the order of `trials.models` and `trials.tests`.
        """
        template_bytes = compute_prior_template(self.primary_scorer.backend).nbytes
        gallery_size = min(max(1, _MAX_GALLERY_BYTES // template_bytes), len(enrollments))
        bytes_per_test = max(template_bytes, 4 * gallery_size)  # a probe, or float32 scores
        block_size = int(
            np.clip(
                _MAX_BLOCK_BYTES // bytes_per_test, _MIN_BLOCK_TEST_COUNT, _MAX_BLOCK_TEST_COUNT
            )
        )
        for gallery_index, trial_indices in group_indices(trials.model_index // gallery_size):
            first_model = gallery_index * gallery_size
            galleries = self._enroll(enrollments[first_model : first_model + gallery_size], job)
            used_tests, columns = _compact_indices(trials.test_index[trial_indices], len(tests))
            test_batches = split_into_batches([tests[index] for index in used_tests], block_size)
            blocks = group_indices(columns // block_size)
            tasks = [
                (
                    test_batches[block_index],
                    (
                        trials.model_index[trial_indices[positions]] - first_model,
                        columns[positions] - block_index * block_size,
                    ),
                )
                for block_index, positions in blocks
            ]
            results = job.map("Scoring", _score_block, tasks, self, galleries)
            for scores, (_, positions) in zip(results, blocks, strict=True):
                yield trial_indices[positions], scores

    def _enroll(self, enrollments: list[Enrollment], job: Job) -> _Galleries:
        batches = split_into_batches(enrollments, _ENROLLMENT_BATCH_SIZE)
        galleries, moments = zip(*job.map("Enrolling", _enroll_batch, batches, self), strict=True)
        gallery = type(galleries[0]).concatenate(galleries)
        # The galleries of the scorers differ only in their moments, so they share the other arrays.
        return gallery, [
            replace(gallery.base, moments=np.concatenate(scorer_moments))
            for scorer_moments in zip(*moments, strict=True)
        ]


def _enroll_batch(
    enrollments: Sequence[Enrollment], batch_scorer: BatchScorer
) -> tuple[Any, list[Array]]:
    """Return the primary scorer's gallery, and its moments under each secondary scorer."""
    scorer = batch_scorer.primary_scorer
    voiceprints = [
        build_voiceprint(scorer.backend, batch_scorer.extractor.extract_all(utterances))
        for _, utterances in enrollments
    ]
    gallery = scorer.build_gallery(voiceprints, [speaker for speaker, _ in enrollments])
    return gallery, [
        secondary_scorer.renormalize_gallery(gallery.base).moments
        for secondary_scorer in batch_scorer.secondary_scorers
    ]


def _score_block(
    task: tuple[Sequence[Utterance], PairIndices], batch_scorer: BatchScorer, galleries: _Galleries
) -> Array:
    """Return each scorer's scores of the pairs in a block, shape (scorer_count, pair_count)."""
    tests, pairs = task
    primary_gallery, secondary_galleries = galleries
    primary_scorer = batch_scorer.primary_scorer
    probe_set = primary_scorer.build_probe_set(batch_scorer.extractor.extract_all(tests))
    raw_scores = primary_scorer.compute_raw_scores(primary_gallery, probe_set, pairs)
    primary_scores = primary_scorer.score_pairs(primary_gallery, probe_set, pairs, raw_scores)
    secondary_scores = [
        scorer.score_pairs(gallery, probe_set.base, pairs, raw_scores)
        for scorer, gallery in zip(batch_scorer.secondary_scorers, secondary_galleries, strict=True)
    ]
    return np.stack([primary_scores, *secondary_scores])


def _compact_indices(indices: Array, index_limit: int) -> tuple[Array, Array]:
    """Return `np.unique(indices, return_inverse=True)` in linear time."""
    used_mask = np.zeros(index_limit, bool)
    used_mask[indices] = True
    return np.flatnonzero(used_mask), (np.cumsum(used_mask, dtype=np.int32) - 1)[indices]
