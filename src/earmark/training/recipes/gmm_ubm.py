"""Train the GMM-UBM back end and its secondary classifier."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from earmark.backend import secondary_classifier
from earmark.backend.base import adapt_voiceprint, build_voiceprint
from earmark.backend.gmm_ubm import GmmUbmBackend
from earmark.backend.options import ClassifierMethod
from earmark.corpus.corpus import Corpus
from earmark.embedding.ubm import SoftAndTop1Extractor
from earmark.extraction.cached_extractor import EvidenceExtractor, FrameExtractor
from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.statistics import find_top_components
from earmark.jobs.job import Job
from earmark.scoring.normalization_methods import Norm
from earmark.training.context import TrainingContext
from earmark.training.dataset import Dataset, build_dataset
from earmark.training.held_out import (
    CalibrationSet,
    HeldOutSpeaker,
    build_impostor_mask,
    draw_utterance,
)
from earmark.training.recipes.base import BackendCandidate
from earmark.training.recipes.ubm import UbmRecipe, subsample_frames
from earmark.utils.arrays import Additive, Array

_ENROLLMENT_SIZES = (1, 2, 4, 8)  # the recording counts at which a voiceprint is scored
_MAX_TEST_RECORDINGS_PER_SPEAKER = 48
_MAX_FRAMES_PER_TEST_RECORDING = 4000
_TARGET_ENROLLMENT_COUNT = 12
_IMPOSTOR_ENROLLMENT_COUNT = 12


@dataclass(frozen=True)
class GmmUbmRecipe(UbmRecipe):
    """The `pelecanos` preset."""

    mapping: ClassifierMethod | Literal["none"] = "spline"
    dev: Corpus | None = None  # the secondary classifier's corpus; None: the training corpus
    relevance: float = 16.0
    norm: Norm = "at"

    def get_settings(self) -> dict[str, Any]:
        dev_summary = self.dev and f"{len(self.dev.recordings)} recordings"
        return super().get_settings() | {"dev": dev_summary}

    def prepare_candidates(
        self, context: TrainingContext, dataset: Dataset
    ) -> list[BackendCandidate]:
        ubm, _ = self.train_ubm(context, dataset)
        backend = GmmUbmBackend(SoftAndTop1Extractor(self.front_end, ubm), self.relevance)
        method = self.mapping
        if method == "none":
            return [BackendCandidate(lambda _: backend, self.norm)]
        if self.dev is not None:
            dev_dataset = build_dataset(self.dev, context.extractor, context.job)
            dev_dataset.log_skipped_recordings()
            dev_speakers = CalibrationSet.from_speakers(dev_dataset.speakers).speakers
            dev_backend = fit_secondary_classifier(backend, method, dev_speakers, context.job)
            return [BackendCandidate(lambda _: dev_backend, self.norm)]
        speakers = CalibrationSet.from_speakers(dataset.speakers).speakers

        def fit_backend(fold_dataset: Dataset) -> GmmUbmBackend:
            fold_speakers = [
                held_out for held_out in speakers if held_out.speaker in fold_dataset.speakers
            ]
            return fit_secondary_classifier(backend, method, fold_speakers, context.job)

        return [BackendCandidate(fit_backend, self.norm)]


@dataclass(frozen=True, eq=False)
class _FrameScoreStatistics(Additive):
    """Statistics of frame scores. Addition concatenates the lists."""

    sums: Array  # target and impostor sums, shape (2, components, len(COUNT_GRID), 3)
    # All frame scores of the example component, for the report
    target_scores: list[Array]
    impostor_scores: list[Array]


def fit_secondary_classifier(
    backend: GmmUbmBackend,
    method: ClassifierMethod,
    held_out_speakers: list[HeldOutSpeaker],
    job: Job,
) -> GmmUbmBackend:
    """Return `backend` with a secondary classifier, fitted on trials among `held_out_speakers`."""
    impostor_mask = build_impostor_mask(held_out_speakers)
    tasks = [
        (speaker, [held_out_speakers[index] for index in np.flatnonzero(mask_row)])
        for speaker, mask_row in zip(held_out_speakers, impostor_mask, strict=True)
    ]
    extractors = (
        FrameExtractor(job.cache, backend.extractor.front_end),
        EvidenceExtractor(job.cache, backend.extractor),
    )
    example_index = int(backend.extractor.ubm.weights.argmax())
    with job.progress("Fitting the secondary classifier", 1):
        statistics = job.workers.total(_score_speaker, tasks, *extractors, backend, example_index)
    example = secondary_classifier.build_example_component(
        example_index,
        statistics.sums,
        np.concatenate(statistics.target_scores),
        np.concatenate(statistics.impostor_scores),
    )
    classifier = secondary_classifier.fit_classifier(method, statistics.sums)
    return replace(backend, secondary_classifier=replace(classifier, example=example))


def _score_speaker(
    task: tuple[HeldOutSpeaker, list[HeldOutSpeaker]],
    frame_extractor: FrameExtractor,
    evidence_extractor: EvidenceExtractor,
    backend: GmmUbmBackend,
    example_index: int,
) -> _FrameScoreStatistics:
    """Score one speaker's test frames against target voiceprints and impostor voiceprints."""
    target, impostor_pool = task
    rng = target.speaker.create_rng("mapping")
    ubm = backend.extractor.ubm
    frames, components, groups = _draw_test_frames(target, frame_extractor, ubm, rng)
    impostor_indices = rng.permutation(len(impostor_pool))[:_IMPOSTOR_ENROLLMENT_COUNT]

    sums = np.zeros((2, len(ubm.weights), len(secondary_classifier.COUNT_GRID), 3))
    example_scores: list[list[Array]] = [[np.empty(0, "f")], [np.empty(0, "f")]]
    scores = np.empty(len(frames), "f")
    for speaker in target, *(impostor_pool[index] for index in impostor_indices):
        is_impostor = speaker is not target
        draw_count = (
            max(1, _IMPOSTOR_ENROLLMENT_COUNT // len(impostor_indices))
            if is_impostor
            else _TARGET_ENROLLMENT_COUNT
        )
        for test_groups, recordings in speaker.draw_enrollments(draw_count, rng):
            # A target trial uses only the frames of groups that were left out of the enrollment.
            selection = slice(None) if is_impostor else np.isin(groups, list(test_groups))
            voiceprint = build_voiceprint(backend, [])
            for recording in recordings[: _ENROLLMENT_SIZES[-1]]:
                evidence = evidence_extractor.extract(draw_utterance(recording, rng))
                voiceprint = adapt_voiceprint(backend, voiceprint, [evidence])
                if voiceprint.total_weight not in _ENROLLMENT_SIZES:
                    continue
                mean_offsets = backend.compute_mean_offsets(voiceprint.values)
                secondary_classifier.compute_frame_scores(mean_offsets, frames, components, scores)
                grid_indices = secondary_classifier.find_grid_indices(voiceprint.values[:, 0])
                secondary_classifier.accumulate_frame_scores(
                    scores[selection], components[selection], grid_indices, sums[int(is_impostor)]
                )
                example_mask = components[selection] == example_index
                example_scores[is_impostor].append(scores[selection][example_mask])
    return _FrameScoreStatistics(sums, *example_scores)


def _draw_test_frames(
    speaker: HeldOutSpeaker, extractor: FrameExtractor, ubm: DiagonalGmm, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return test frames, each frame's top component, and the group of each frame's recording.

    Each frame is standardized by its top component. Frames are sorted by that component, which
    keeps the component's sums in the CPU cache.
    """
    tests = speaker.draw_tests(_MAX_TEST_RECORDINGS_PER_SPEAKER, rng)
    recording_frames = [
        subsample_frames(
            extractor.extract(draw_utterance(recording, rng)).values, _MAX_FRAMES_PER_TEST_RECORDING
        )
        for _, recording in tests
    ]
    groups = np.repeat([group for group, _ in tests], list(map(len, recording_frames)))
    frames = np.concatenate(recording_frames)
    components = find_top_components(ubm, frames)
    frames -= ubm.means.astype("f")[components]
    frames /= ubm.standard_deviations.astype("f")[components]
    order = np.argsort(components, kind="stable")
    return frames[order], components[order], groups[order]
