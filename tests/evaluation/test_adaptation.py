"""Unsupervised adaptation over a trial list."""

import numpy as np

import earmark


def test_guarded_policy_ignores_reported_normalization(prepare_run):
    """The policy uses LLRs, which for the built-in model need the lexical signatures."""
    run = prepare_run(earmark.Model.load("telephone"))
    expected = earmark.adapt(run, earmark.Guarded(0.0))

    result = earmark.adapt(run, earmark.Guarded(0.0), "z")

    assert expected.taken.any()
    np.testing.assert_array_equal(result.taken, expected.taken)
