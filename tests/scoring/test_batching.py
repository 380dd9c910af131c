"""A trial's score does not depend on the trials that are scored with it."""

import numpy as np
import pytest

import earmark
from earmark.evaluation import batch_scoring
from earmark.scoring import pairs


def test_scores_separate_targets_from_impostors(small_model, prepare_run):
    run = prepare_run(small_model)

    scores = run.scores()

    assert earmark.Metrics(scores[run.trials.key], scores[~run.trials.key]).eer < 0.3


def test_single_trial_matches_full_list(small_model, prepare_run):
    full_run = prepare_run(small_model)
    single_trial_run = prepare_run(small_model, full_run.trials.select(np.array([77])))

    assert single_trial_run.scores() == pytest.approx(full_run.scores()[77], abs=1e-4)


def test_small_sparse_blocks_match_dense_scoring(small_model, prepare_run, monkeypatch):
    run = prepare_run(small_model)
    dense_scores = run.scores()
    monkeypatch.setattr(pairs, "_MAX_SPARSE_DENSITY", 2)
    monkeypatch.setattr(batch_scoring, "_MAX_GALLERY_BYTES", 1)
    monkeypatch.setattr(batch_scoring, "_MAX_BLOCK_TEST_COUNT", 5)

    sparse_scores = run.scores()

    np.testing.assert_allclose(sparse_scores, dense_scores, atol=1e-4)


@pytest.mark.parametrize(
    ("labels", "expected"), [([], []), ([300, 2, 300], [(2, [1]), (300, [0, 2])])]
)
def test_group_indices_sorts_labels_and_indices(labels, expected):
    groups = pairs.group_indices(np.array(labels, int))

    assert [(label, indices.tolist()) for label, indices in groups] == expected
