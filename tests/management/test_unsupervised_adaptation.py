"""Unsupervised adaptation is opt-in, bounded and reversible."""

from functools import cache

import pytest

import earmark
from earmark.scoring.adaptation import (
    ADAPTATION_WINDOW_SIZE,
    MAX_ADAPTATION_GAIN_LLR,
    MAX_ADAPTATION_WEIGHT,
)
from support.audio import make_audio, read_samples
from support.files import get_recording_path
from support.speakers import analyze_recording, make_speaker_clips


@cache
def analyze_clips(model):
    """Return one enrollment clip, then adaptation clips that exceed the history limit by two."""
    clips = make_speaker_clips(0, 2 * ADAPTATION_WINDOW_SIZE + 3)
    return [earmark.hear(model, clip) for clip in clips]


@pytest.fixture
def adaptation_clips(neural_model, verifier):
    """Enroll "ann" from one clip with the neural model, and return her other clips."""
    enrollment_clip, *other_clips = analyze_clips(neural_model)
    verifier.enroll("ann", enrollment_clip)
    return other_clips


def adapt_to_clips(verifier, clips):
    for clip in clips:
        assert verifier.verify("ann", clip, adapt=True).adapted


def compute_target_llr(verifier):
    return verifier.verify("ann", analyze_recording(0, 1)).llr


def test_verify_does_not_adapt_by_default(verifier, adaptation_clips):
    assert not verifier.verify("ann", adaptation_clips[0]).adapted


@pytest.mark.usefixtures("adaptation_clips")
def test_low_threshold_does_not_adapt_to_impostor(verifier):
    assert not verifier.verify("ann", analyze_recording(1), adapt=True, threshold=-99).adapted


def test_adaptation_bounds_history_and_weight(verifier, adaptation_clips):
    adapt_to_clips(verifier, adaptation_clips)

    history = verifier.history("ann")
    assert len(history) == 1 + 2 * ADAPTATION_WINDOW_SIZE
    assert sum(entry.weight for entry in history) == pytest.approx(1 + MAX_ADAPTATION_WEIGHT)


def test_undo_restores_previous_adapted_llr(verifier, adaptation_clips):
    supervised_llr = compute_target_llr(verifier)
    adapt_to_clips(verifier, adaptation_clips[:-1])
    adapted_llr = compute_target_llr(verifier)
    adapt_to_clips(verifier, adaptation_clips[-1:])

    verifier.undo("ann")

    assert adapted_llr > supervised_llr
    assert compute_target_llr(verifier) == adapted_llr


def test_undo_rejects_removing_last_supervised_recording(verifier, adaptation_clips):
    adapt_to_clips(verifier, adaptation_clips[:1])

    with pytest.raises(earmark.UsageError, match="only enrolled recording of ann"):
        verifier.undo("ann", verifier.history("ann")[0].id)


def test_enroll_warns_of_adapted_recording(verifier, adaptation_clips):
    adapt_to_clips(verifier, adaptation_clips[:1])

    assert "already adapted" in verifier.enroll("ann", adaptation_clips[0]).warnings[0]


def test_adaptation_gain_is_capped_in_verify_and_identify(verifier):
    verifier.enroll("ann", make_audio(read_samples(get_recording_path(0), 10)))
    test_recording = analyze_recording(0, 0, 6)
    supervised_llr = verifier.verify("ann", test_recording).llr

    decisions = [
        verifier.verify("ann", analyze_recording(0, 0, index), adapt=True) for index in range(1, 6)
    ]

    adapted_llr = verifier.verify("ann", test_recording).llr
    assert sum(decision.adapted for decision in decisions) > 2
    assert adapted_llr == pytest.approx(supervised_llr + MAX_ADAPTATION_GAIN_LLR, abs=1e-3)
    assert verifier.identify(test_recording).candidates[0].llr == adapted_llr
