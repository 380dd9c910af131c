"""Enrollment is atomic, rejects another speaker, and warns of probable enrollment errors."""

import numpy as np
import pytest

import earmark
from support.audio import make_audio, read_samples
from support.files import get_recording_path
from support.speakers import analyze_recording


@pytest.fixture(autouse=True)
def _enroll_ann(verifier):
    verifier.enroll("ann", analyze_recording(0))


@pytest.mark.parametrize(
    "invalid_audio",
    [make_audio(np.zeros(80000)), make_audio(np.full(80000, np.nan)), "missing.wav"],
    ids=["silence", "nan", "missing file"],
)
def test_enroll_with_one_invalid_recording_changes_nothing(verifier, invalid_audio):
    original_export = verifier.export()
    audios = [analyze_recording(0, 0, 1), analyze_recording(0, 0, 2), invalid_audio]

    for name in "ann", "new speaker":
        with pytest.raises(earmark.AudioError):
            verifier.enroll(name, audios)

    assert verifier.export() == original_export


def test_enroll_with_one_mismatched_recording_adds_nothing(verifier):
    with pytest.raises(earmark.MismatchError):
        verifier.enroll("ann", [analyze_recording(0, 0, 1), analyze_recording(1)])

    assert len(verifier.history("ann")) == 1


def test_forced_enroll_warns_of_mismatch(verifier):
    enrollment = verifier.enroll("ann", analyze_recording(1), force=True)

    assert "does not match ann" in enrollment.warnings[0]


def test_enroll_warns_of_short_speech(verifier):
    enrollment = verifier.enroll("bob", make_audio(read_samples(get_recording_path(1), 2.5)))

    assert "at least 3 s" in enrollment.warnings[0]


def test_enroll_distinct_speaker_returns_no_warning(verifier):
    assert verifier.enroll("bob", analyze_recording(1)).warnings == []


def test_enroll_warns_of_llr_below_threshold(store_location):
    with earmark.Verifier(store_location, threshold=99) as strict_verifier:
        enrollment = strict_verifier.enroll("ann", analyze_recording(0, 0, 1))

    assert "would not be accepted as ann" in enrollment.warnings[0]


@pytest.mark.parametrize(
    ("recording_index", "expected_warning"),
    [(0, "recording is enrolled as 'ann'"), (2, "voice is enrolled as 'ann'")],
)
def test_enroll_warns_of_duplicate_under_other_name(verifier, recording_index, expected_warning):
    enrollment = verifier.enroll("anne", analyze_recording(0, 0, recording_index))

    assert expected_warning in enrollment.warnings[0]
