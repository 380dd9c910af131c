"""Unsupervised adaptation with each policy and back end."""

from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark.backend.base import build_voiceprint
from earmark.scoring.adaptation import (
    ADAPTATION_WINDOW_SIZE,
    MAX_ADAPTATION_GAIN_LLR,
    MAX_ADAPTATION_WEIGHT,
    SpeakerProfile,
)


@pytest.fixture(params=[earmark.Yin(-0.5), earmark.Guarded(-1.0)], ids=repr)
def policy(request):
    """Each policy, with a threshold at which the small models adapt."""
    return request.param


@pytest.fixture
def shuffled_run(small_model, prepare_run):
    trials = prepare_run(small_model).trials
    order = np.random.default_rng(0).permutation(len(trials))
    return prepare_run(small_model, trials.select(order))


def test_adapt_scores_each_trial_before_update(policy, small_model, prepare_run):
    run = prepare_run(small_model)
    backend = small_model.backend
    scorer = small_model.create_llr_scorer()
    enrollment = run.extractor.extract_all(run.enrollment_utterances[0])
    profile = SpeakerProfile.from_supervised(build_voiceprint(backend, enrollment))
    trial_indices = np.flatnonzero(run.trials.model_index == 0)

    result = earmark.adapt(run, policy)

    assert result.taken[trial_indices].any()
    for trial_index in trial_indices:
        evidence = run.extractor.extract(run.test_utterances[run.trials.test_index[trial_index]])
        supervised_llr = scorer.score_trial(profile.supervised, evidence)
        expected_llr = scorer.score_trial(profile.current, evidence)
        if isinstance(policy, earmark.Guarded):
            expected_llr = min(expected_llr, supervised_llr + MAX_ADAPTATION_GAIN_LLR)
        assert result.scores[trial_index] == pytest.approx(expected_llr, abs=1e-3)
        assert result.taken[trial_index] == policy.should_adapt(expected_llr, supervised_llr)
        if result.taken[trial_index]:
            profile = policy.adapt_profile(backend, profile, evidence)


def test_adapt_ignores_trial_labels(policy, shuffled_run, prepare_run):
    expected = earmark.adapt(shuffled_run, policy)
    random_labels = np.random.default_rng(1).permutation(shuffled_run.trials.key)
    relabeled_trials = replace(shuffled_run.trials, is_target=random_labels)

    result = earmark.adapt(prepare_run(shuffled_run.model, relabeled_trials), policy)

    np.testing.assert_array_equal(result.scores, expected.scores)


def test_adapt_ignores_later_trials(policy, shuffled_run, prepare_run):
    expected = earmark.adapt(shuffled_run, policy)
    first_trials = shuffled_run.trials.select(np.arange(100))

    result = earmark.adapt(prepare_run(shuffled_run.model, first_trials), policy)

    assert expected.taken[:100].any()
    np.testing.assert_allclose(result.scores, expected.scores[:100], atol=1e-4)


@pytest.mark.parametrize(
    ("current_llr", "supervised_llr", "expected"), [(9, 3.9, False), (3.9, 9, False), (4, 4, True)]
)
def test_guarded_requires_both_llrs_to_reach_threshold(current_llr, supervised_llr, expected):
    assert earmark.Guarded(4.0).should_adapt(current_llr, supervised_llr) == expected


def test_guarded_limits_window_and_weight(small_model, prepare_run):
    run = prepare_run(small_model)
    backend = small_model.backend
    enrollment_evidence, *test_evidence = run.extractor.extract_all(run.test_utterances[:20])
    profile = SpeakerProfile.from_supervised(build_voiceprint(backend, [enrollment_evidence]))

    for evidence in test_evidence:
        profile = earmark.Guarded(4.0).adapt_profile(backend, profile, evidence)

    assert profile.adapted_evidence == tuple(test_evidence[-ADAPTATION_WINDOW_SIZE:])
    assert profile.current.total_weight == pytest.approx(1 + MAX_ADAPTATION_WEIGHT)
