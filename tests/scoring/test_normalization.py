"""Score normalization with each back end, against equation 2 of Yin et al."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from earmark.backend.base import build_voiceprint
from earmark.scoring.cohort import CohortMember, assemble_cohort, prepare_member
from earmark.scoring.normalization import ScoreNormalizer
from earmark.scoring.normalization_methods import ADAPTIVE_NORMS, Norm
from earmark.scoring.scorer import Scorer

NORMS = get_args(Norm)


def standardize_score(score, cohort_scores):
    return (score - np.mean(cohort_scores)) / np.std(cohort_scores)


def select_top_scores(norm, scores, speaker_indices):
    top_count = 15 if norm == "near" else max(round(len(scores) / 4), 20)
    top_count = min(top_count, len(scores) - np.bincount(speaker_indices).max())
    nearest_speaker = speaker_indices[np.argmax(scores)]
    return np.sort(np.array(scores)[speaker_indices != nearest_speaker])[-top_count:]


def compute_reference_score(model, norm, voiceprint, evidence):
    """Evaluate equation 2 with one back end call for each cohort score."""
    backend = model.backend
    cohort_probes = model.cohort.probes
    level_index = int(voiceprint.total_weight) - 1 if norm in ADAPTIVE_NORMS else 0
    cohort_templates = model.cohort.levels[level_index].templates
    template = backend.compute_templates(voiceprint.values[None])[0]
    probe = backend.compute_probes(evidence.values[None])[0]

    def score_pair(template_row, probe_row):
        return float(backend.compute_scores(template_row[None], probe_row[None])[0, 0])

    raw_score = score_pair(template, probe)
    z_cohort_scores = [score_pair(template, row) for row in cohort_probes.values]
    t_cohort_scores = [score_pair(row, probe) for row in cohort_templates.values]
    if norm in ("zt", "zat"):
        for row_index, speaker_index in enumerate(cohort_templates.speaker_indices):
            impostor_scores = backend.compute_scores(
                cohort_templates.values[row_index][None],
                cohort_probes.values[cohort_probes.speaker_indices != speaker_index],
            )
            t_cohort_scores[row_index] = standardize_score(
                t_cohort_scores[row_index], impostor_scores
            )
        return standardize_score(standardize_score(raw_score, z_cohort_scores), t_cohort_scores)
    if norm in ("as", "near"):
        z_cohort_scores = select_top_scores(norm, z_cohort_scores, cohort_probes.speaker_indices)
        t_cohort_scores = select_top_scores(norm, t_cohort_scores, cohort_templates.speaker_indices)
    if norm == "near":
        return raw_score - 0.5 * (np.mean(z_cohort_scores) + np.mean(t_cohort_scores)) / 2
    z_score = standardize_score(raw_score, z_cohort_scores)
    t_score = standardize_score(raw_score, t_cohort_scores)
    scores_by_norm = {"none": raw_score, "z": z_score, "t": t_score, "at": t_score}
    return scores_by_norm.get(norm, (z_score + t_score) / 2)


def test_norms_match_reference_for_mixed_enrollment_sizes(small_model, prepare_run):
    run = prepare_run(small_model)
    enrollments = [
        utterances[: 1 + model_index % 3]
        for model_index, utterances in enumerate(run.enrollment_utterances)
    ]
    run = replace(run, enrollment_utterances=enrollments)

    scores = run.scores_by_norm(NORMS)

    for trial_index in 1, 30, 55:
        enrollment = run.extractor.extract_all(enrollments[run.trials.model_index[trial_index]])
        voiceprint = build_voiceprint(small_model.backend, enrollment)
        evidence = run.extractor.extract(run.test_utterances[run.trials.test_index[trial_index]])
        expected = [
            compute_reference_score(small_model, norm, voiceprint, evidence) for norm in NORMS
        ]
        np.testing.assert_allclose(scores[:, trial_index], expected, atol=0.02, rtol=2e-3)


def test_adaptive_t_norm_rescales_voiceprint_beyond_last_level(small_model, prepare_run):
    run = prepare_run(small_model)
    backend = small_model.backend
    cohort = replace(small_model.cohort, levels=small_model.cohort.levels[:2])
    normalizer = ScoreNormalizer(backend, cohort, "at")
    voiceprint = build_voiceprint(backend, run.extractor.extract_all(run.enrollment_utterances[0]))
    gallery = Scorer(normalizer).build_gallery([voiceprint])
    raw_scores = backend.compute_scores(gallery.templates, cohort.probes.values)
    expected_mean, expected_std = cohort.levels[-1].moments.mean(axis=0)

    scores = normalizer.normalize_scores(raw_scores, gallery.moments, np.array([0, 1]))

    assert scores.mean() == pytest.approx(expected_mean, rel=1e-4)
    assert scores.std() == pytest.approx(expected_std, rel=1e-4)


@pytest.mark.parametrize("norm", NORMS)
def test_zero_variance_cohort_gives_finite_score(norm, small_model, prepare_run):
    run = prepare_run(small_model)
    backend = small_model.backend
    cohort_evidence, enrollment_evidence = run.extractor.extract_all(run.test_utterances[:2])
    member = prepare_member(backend, CohortMember([cohort_evidence], [[cohort_evidence]]))
    scorer = Scorer(ScoreNormalizer(backend, assemble_cohort(backend, [member, member]), norm))
    gallery = scorer.build_gallery([build_voiceprint(backend, [enrollment_evidence])])

    scores = scorer.score_matrix(gallery, scorer.build_probe_set([cohort_evidence]))

    assert np.isfinite(scores).all()
