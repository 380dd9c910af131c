"""Assigning overlapped speech to its dominant speaker."""

import numpy as np
import pytest

import earmark
from earmark.segmentation.overlap import OverlapResolver
from support.files import get_shared_path

UNLABELED_SPEAKER = 2


@pytest.mark.parametrize(
    ("solo_runs", "solo_posteriors", "expected_speakers"),
    [
        pytest.param([(0, 0), (200, -12)], (0.1, 0.1), [0], id="loud speaker is never alone"),
        pytest.param([(100, -12), (100, 0)], (0.2, 0.01), [1], id="levels override posteriors"),
        pytest.param([(100, -12), (100, -12)], (0.1, 0.1), [UNLABELED_SPEAKER], id="both quiet"),
        pytest.param([(100, 0), (0, 0)], (0.2, 0.01), [0], id="quiet speaker is never alone"),
        pytest.param([(100, -3), (100, -3)], (0.1, 0.05), [], id="equal levels"),
        pytest.param([(100, -3), (0, 0)], (0.1, 0.05), [], id="equal level and never alone"),
        pytest.param([(0, 0), (0, 0)], (0.05, 0.1), [1], id="no solo speech"),
        pytest.param([(600, 0), (100, -12)], (0.1, 0.1), [], id="ample solo speech"),
    ],
)
def test_find_dominant_speakers(solo_runs, solo_posteriors, expected_speakers):
    """200 overlapped frames at 0 dB precede each speaker's (frame_count, level_db) solo run."""
    frame_counts, levels_db = zip((200, 0), *solo_runs, strict=True)
    activity = np.repeat([[True, True], [True, False], [False, True]], frame_counts, axis=0)

    dominance = OverlapResolver().find_dominant_speakers(
        activity,
        np.tile(solo_posteriors, (len(activity), 1)),
        np.repeat(levels_db, frame_counts),
        np.ones(len(activity), bool),
    )

    expected_dominance = np.zeros_like(dominance)
    expected_dominance[:200, expected_speakers] = True
    np.testing.assert_array_equal(dominance, expected_dominance)


def test_command_over_television_is_accepted(neural_model, tmp_path):
    with earmark.Verifier(tmp_path / "voices.db", neural_model) as verifier:
        verifier.enroll("ann", get_shared_path("awkward/command-enrolment.opus"))

        decision = verifier.verify("ann", get_shared_path("awkward/command-over-tv.flac"))

    assert decision.accepted
    assert [(turn.start, turn.end) for turn in decision.turns] == [pytest.approx((1, 4), abs=0.3)]
