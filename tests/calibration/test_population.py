"""The impostor levels of a population, against loops over its members."""

import math

import numpy as np
import pytest

from earmark.calibration.population import (
    NO_MEMBER,
    measure_enrollment_levels,
    measure_test_levels,
)
from earmark.scoring.pairs import index_all_pairs

SHARPNESS = 2.5
ACCEPTED_SCORE = 1.0


def compute_soft_maximum(scores):
    if not scores:
        return -math.inf
    return math.log(sum(math.exp(SHARPNESS * score) for score in scores) / len(scores)) / SHARPNESS


def compute_reference_levels(enrollment_scores, test_scores, claimed_index, actual_index):
    others = [index for index in np.argsort(-enrollment_scores) if index != claimed_index]
    duplicates = [index for index in others[:2] if enrollment_scores[index] >= ACCEPTED_SCORE]
    enrollment_impostors = [index for index in others[1:] if index not in duplicates]
    test_impostors = [index for index in others if index not in [*duplicates, actual_index]]
    return (
        len(enrollment_impostors),
        compute_soft_maximum(enrollment_scores[enrollment_impostors].tolist()),
        compute_soft_maximum(test_scores[test_impostors].tolist()),
    )


@pytest.mark.parametrize("member_count", [2, 3, 4, 12, 100])
def test_levels_match_reference(member_count):
    rng = np.random.default_rng(member_count)
    enrollment_scores = rng.normal(size=(30, member_count))
    test_scores = rng.normal(size=(7, member_count))
    claimed_indices = rng.integers(NO_MEMBER, member_count, 30)
    actual_indices = rng.integers(NO_MEMBER, member_count, 7)

    enrollment = measure_enrollment_levels(
        enrollment_scores, lambda _: ACCEPTED_SCORE, claimed_indices, SHARPNESS
    )
    test_levels = measure_test_levels(
        test_scores, actual_indices, enrollment.own_indices, index_all_pairs(30, 7), SHARPNESS
    )

    for row, column in np.ndindex(30, 7):
        expected = compute_reference_levels(
            enrollment_scores[row],
            test_scores[column],
            claimed_indices[row],
            actual_indices[column],
        )
        actual = enrollment.impostor_counts[row], enrollment.levels[row], test_levels[row, column]
        assert actual == pytest.approx(expected)


@pytest.mark.parametrize(("mean", "std"), [(0.0, 0.2), (3.0, 0.2), (0.0, 0.5)])
def test_level_of_gaussian_scores_follows_mean_and_variance(mean, std):
    scores = np.random.default_rng(0).normal(mean, std, (1, 20_000))

    enrollment = measure_enrollment_levels(scores, lambda _: 99, np.array([NO_MEMBER]), SHARPNESS)

    assert enrollment.levels[0] == pytest.approx(mean + SHARPNESS * std**2 / 2, abs=0.02)
