"""The GMM-UBM back end and its secondary classifier, against the equations of Pelecanos et al."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from scipy import interpolate, stats

from earmark import Metrics
from earmark.backend.base import build_voiceprint
from earmark.backend.gmm_ubm import GmmUbmBackend
from earmark.backend.options import ClassifierMethod
from earmark.backend.secondary_classifier import (
    COUNT_GRID,
    accumulate_frame_scores,
    compute_frame_scores,
    find_grid_indices,
    fit_classifier,
)
from earmark.embedding.base import Evidence, extract_evidence_values
from earmark.embedding.ubm import SoftAndTop1Extractor
from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.statistics import find_top_components

METHODS = get_args(ClassifierMethod)
COMPONENT_COUNT = 16
DIMENSION_COUNT = 6
FRAME_COUNT = 90
RELEVANCE_FACTOR = 4.0
UBM = DiagonalGmm(
    weights=np.full(COMPONENT_COUNT, 1 / COMPONENT_COUNT),
    means=12 * np.random.default_rng(0).normal(size=(COMPONENT_COUNT, DIMENSION_COUNT)),
    variances=np.random.default_rng(1).uniform(0.5, 2, (COMPONENT_COUNT, DIMENSION_COUNT)),
)
BASELINE = GmmUbmBackend(SoftAndTop1Extractor(None, UBM), RELEVANCE_FACTOR)
NUISANCE_MASK = np.arange(COMPONENT_COUNT) < 6  # components that vary by session, not by speaker


def generate_recording(rng, speaker_offsets):
    session_offsets = rng.normal(size=UBM.means.shape) * np.where(NUISANCE_MASK, 1.0, 0.1)[:, None]
    means = UBM.means + (speaker_offsets + session_offsets) * UBM.standard_deviations
    components = rng.integers(COMPONENT_COUNT, size=FRAME_COUNT)
    noise = rng.normal(size=(FRAME_COUNT, DIMENSION_COUNT)) * UBM.standard_deviations[components]
    return (means[components] + noise).astype(np.float32)


def generate_speakers(seed, speaker_count):
    """Return the frames of two recordings for each speaker."""
    rng = np.random.default_rng(seed)
    speaker_offsets = rng.normal(0, 0.4, (speaker_count, *UBM.means.shape))
    speaker_offsets *= ~NUISANCE_MASK[:, None]
    return [[generate_recording(rng, offsets) for _ in range(2)] for offsets in speaker_offsets]


def extract_statistics(frames):
    return extract_evidence_values(BASELINE.extractor, frames)


def enroll_recordings(*recordings):
    evidence_list = [Evidence(extract_statistics(frames), 1) for frames in recordings]
    return build_voiceprint(BASELINE, evidence_list).values


def score_recordings(backend, voiceprints, test_recordings):
    probes = backend.compute_probes(np.stack(list(map(extract_statistics, test_recordings))))
    return backend.compute_scores(backend.compute_templates(np.stack(voiceprints)), probes)


def compute_eer(backend, speakers):
    voiceprints = [enroll_recordings(enrollment_frames) for enrollment_frames, _ in speakers]
    scores = score_recordings(backend, voiceprints, [test_frames for _, test_frames in speakers])
    target_mask = np.eye(len(speakers), dtype=bool)
    return Metrics(scores[target_mask], scores[~target_mask]).eer


def find_top_component(frame):
    return stats.norm.logpdf(frame, UBM.means, UBM.standard_deviations).sum(axis=1).argmax()


def compute_reference_score(classifier, enrollment_frames, test_frames):
    """Evaluate equations 1 and 4 for each frame, and return the mean."""
    enrollment_components = np.array([find_top_component(frame) for frame in enrollment_frames])
    frame_scores = []
    for frame in test_frames:
        component = find_top_component(frame)
        aligned_frames = enrollment_frames[enrollment_components == component]
        ubm_mean = UBM.means[component]
        precision = 1 / UBM.variances[component]
        mean = aligned_frames.sum(axis=0) + RELEVANCE_FACTOR * ubm_mean
        mean /= len(aligned_frames) + RELEVANCE_FACTOR
        score = frame @ (precision * (mean - ubm_mean)) + (ubm_mean**2 - mean**2) @ precision / 2
        if classifier:
            curves = classifier.compute_curves()[:, component]
            target, impostor, variance = curves[:, find_grid_indices(len(aligned_frames))]
            score = (score * (target - impostor) + (impostor**2 - target**2) / 2) / variance
        frame_scores.append(score)
    return np.mean(frame_scores)


@pytest.fixture(scope="module")
def score_sums():
    """The frame score sums of one target trial and three impostor trials for each speaker."""
    speakers = generate_speakers(seed=2, speaker_count=500)
    sums = np.zeros((2, COMPONENT_COUNT, len(COUNT_GRID), 3))
    scores = np.empty(FRAME_COUNT, np.float32)
    for speaker_index, (enrollment_frames, _) in enumerate(speakers):
        voiceprint = enroll_recordings(enrollment_frames)
        grid_indices = find_grid_indices(voiceprint[:, 0])
        for speaker_shift in range(4):
            frames = speakers[speaker_index - speaker_shift][1]
            components = find_top_components(UBM, frames)
            z = (frames - UBM.means[components]) / UBM.standard_deviations[components]
            offsets = BASELINE.compute_mean_offsets(voiceprint)
            compute_frame_scores(offsets, z.astype(np.float32), components, scores)
            accumulate_frame_scores(scores, components, grid_indices, sums[min(speaker_shift, 1)])
    return sums


@pytest.mark.parametrize("method", [None, *METHODS])
@pytest.mark.parametrize("recording_count", [1, 2])
def test_score_equals_mean_of_frame_scores(method, recording_count, score_sums):
    classifier = method and fit_classifier(method, score_sums)
    backend = replace(BASELINE, secondary_classifier=classifier)
    target_recordings, (test_frames, _) = generate_speakers(seed=3, speaker_count=2)
    recordings = target_recordings[:recording_count]
    expected = compute_reference_score(classifier, np.concatenate(recordings), test_frames)

    scores = score_recordings(backend, [enroll_recordings(*recordings)], [test_frames])

    assert scores[0, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_classifier_keeps_template_shape(method, score_sums):
    backend = replace(BASELINE, secondary_classifier=fit_classifier(method, score_sums))
    voiceprints = enroll_recordings(*generate_speakers(seed=3, speaker_count=1)[0])[None]

    templates = backend.compute_templates(voiceprints)

    assert templates.shape == BASELINE.compute_templates(voiceprints).shape


def test_gaussian_fit_matches_equations_2_and_3(score_sums):
    frame_counts, sums, square_sums = np.moveaxis(score_sums.sum(axis=2), -1, 0)
    means = sums / frame_counts
    tied_variances = (square_sums / frame_counts - means**2).mean(axis=0)

    classifier = fit_classifier("gaussian", score_sums, prior_frame_count=1e-9)

    np.testing.assert_allclose(classifier.coefficients[..., 0], [*means, tied_variances], rtol=1e-6)


def test_spline_fit_matches_scipy_least_squares():
    rng = np.random.default_rng(4)
    grid_indices = np.sort(rng.integers(len(COUNT_GRID), size=9000))
    soft_counts = COUNT_GRID[grid_indices]
    class_scores = [
        rng.normal(sign * np.log1p(soft_counts), 1 + soft_counts / 9) for sign in (1, -1)
    ]
    sums = np.zeros((2, 1, len(COUNT_GRID), 3))
    for class_sums, scores in zip(sums, class_scores, strict=True):
        np.add.at(class_sums[0], grid_indices, scores[:, None] ** [0, 1, 2])

    def fit_spline(values):
        mask = (soft_counts >= 1) & (soft_counts <= 10)
        knots = np.linspace(1, 10, 7)[1:-1]
        return interpolate.LSQUnivariateSpline(soft_counts[mask], values[mask], knots, bbox=[1, 10])

    splines = [fit_spline(scores) for scores in class_scores]
    errors = np.array(class_scores) - [spline(soft_counts) for spline in splines]
    splines.append(fit_spline((errors**2).mean(axis=0)))
    expected_curves = [spline(COUNT_GRID.clip(1, 10)) for spline in splines]

    curves = fit_classifier("spline", sums, prior_frame_count=1e-9).compute_curves()

    np.testing.assert_allclose(curves[:, 0], expected_curves, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_fit_uses_pooled_curves_for_sparse_components(method, score_sums):
    sparse_sums = score_sums.copy()
    sparse_sums[:, :3] = 0
    sparse_sums[:, 2, 40] = [[2, 2, 2], [2, -2, 2]]  # two equal scores per class: zero variance

    curves = fit_classifier(method, sparse_sums).compute_curves()

    np.testing.assert_allclose(curves[:, 0], curves[:, 1])
    np.testing.assert_allclose(curves[:, 2], curves[:, 0], rtol=0.1, atol=0.05)
    assert curves[2].min() > 0.01


@pytest.mark.parametrize("method", METHODS)
def test_fit_without_frames_is_finite(method, score_sums):
    classifier = fit_classifier(method, np.zeros_like(score_sums))

    assert np.isfinite(classifier.get_scale_and_shift(np.ones(COMPONENT_COUNT))).all()


@pytest.mark.parametrize("method", METHODS)
def test_fit_downweights_nuisance_components(method, score_sums):
    classifier = fit_classifier(method, score_sums)

    scales, _ = classifier.get_scale_and_shift(np.full(COMPONENT_COUNT, 5.0))

    assert scales[NUISANCE_MASK].max() < 0.5 * scales[~NUISANCE_MASK].min()


@pytest.mark.parametrize("method", METHODS)
def test_classifier_lowers_eer(method, score_sums):
    backend = replace(BASELINE, secondary_classifier=fit_classifier(method, score_sums))
    speakers = generate_speakers(seed=5, speaker_count=300)

    eer = compute_eer(backend, speakers)

    assert eer < 0.75 * compute_eer(BASELINE, speakers)


def test_spline_fit_ignores_few_in_range_outliers():
    in_range_index, out_of_range_index = find_grid_indices([9, 200])
    sums = np.zeros((2, 4, len(COUNT_GRID), 3))
    sums[:, :, out_of_range_index] = [[[1e5, 1e4, 1e5]], [[1e5, -1e4, 1e5]]]
    sums[:, 0, in_range_index] = [[20, -4, 20], [20, 4, 20]]  # impostors score above targets

    scales, _ = fit_classifier("spline", sums).get_scale_and_shift(np.full(4, 200.0))

    np.testing.assert_allclose(scales, 0.2, rtol=0.1)
