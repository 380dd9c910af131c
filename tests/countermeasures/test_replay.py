"""A transcoded copy of an enrolled recording is neither enrolled nor accepted."""

import pytest

import earmark
from support.audio import encode_audio, read_samples
from support.files import get_recording_path
from support.speakers import analyze_recording


@pytest.fixture(scope="module")
def transcoded_copy():
    return encode_audio(read_samples(get_recording_path(0))[5000:] / 4, 44100, "MP3")


@pytest.fixture
def verifier(store_location):
    with earmark.Verifier(store_location) as verifier:
        verifier.enroll("ann", analyze_recording(0))
        yield verifier


def test_enroll_counts_repeated_file_once(verifier):
    assert verifier.enroll("bob", [get_recording_path(1), get_recording_path(1)]).added == 1


def test_enroll_skips_copy_with_warning(verifier, transcoded_copy):
    enrollment = verifier.enroll("ann", transcoded_copy)

    assert enrollment.added == 0
    assert enrollment.recordings == 1
    assert "already enrolled" in enrollment.warnings[0]


def test_verify_and_identify_reject_copy(verifier, transcoded_copy):
    decision = verifier.verify("ann", transcoded_copy, adapt=True)

    assert decision.reason == "replay"
    assert not decision.accepted
    assert not decision.adapted
    assert verifier.identify(transcoded_copy).speaker is None
