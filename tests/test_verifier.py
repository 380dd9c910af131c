"""The `Verifier` facade, on SQLite and on PostgreSQL."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import earmark
from support.files import get_recording_path
from support.speakers import analyze_recording, make_speaker_clips


@pytest.fixture
def enrolled_verifier(verifier):
    """A verifier with two recordings of speaker 0 enrolled as "ann"."""
    verifier.enroll("ann", [analyze_recording(0), analyze_recording(0, 0, 1)])
    return verifier


def test_enroll_adds_all_recordings(verifier):
    enrollment = verifier.enroll("ann", [get_recording_path(0), get_recording_path(0, 0, 1)])

    assert enrollment.added == 2
    assert enrollment.recordings == 2
    assert enrollment.warnings == []


@pytest.mark.parametrize(
    ("speaker_index", "chapter_index", "expected_reason"), [(0, 1, "match"), (1, 0, "no match")]
)
def test_verify_accepts_only_target_speaker(
    enrolled_verifier, speaker_index, chapter_index, expected_reason
):
    decision = enrolled_verifier.verify("ann", get_recording_path(speaker_index, chapter_index))

    assert decision.reason == expected_reason
    assert bool(decision) == (expected_reason == "match")
    assert decision.threshold == pytest.approx(math.log(9.9))


def test_reopened_store_returns_same_decision(enrolled_verifier, store_location):
    expected_decision = enrolled_verifier.verify("ann", analyze_recording(0, 1))

    with earmark.Verifier(store_location) as reopened_verifier:
        decision = reopened_verifier.verify("ann", analyze_recording(0, 1))
        (summary,) = reopened_verifier.speakers()

    assert decision == expected_decision
    assert summary.speaker == "ann"
    assert summary.recordings == 2


def test_threshold_attribute_changes_default(enrolled_verifier):
    enrolled_verifier.threshold = 99

    assert enrolled_verifier.limit() == 99
    assert not enrolled_verifier.verify("ann", analyze_recording(0, 1))


def test_location_reports_whether_store_is_new(verifier, store_location):
    with earmark.Verifier(store_location) as reopened_verifier:
        assert verifier.location.is_new
        assert not reopened_verifier.location.is_new


def test_open_without_create_requires_existing_store(store_location):
    with pytest.raises(earmark.NotFoundError, match="no such store"):
        earmark.Verifier(store_location, create=False)


def test_concurrent_enrollments_lose_no_update(verifier):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda clip: verifier.enroll("ann", clip), make_speaker_clips(0, 8)))

    assert verifier.verify("ann", analyze_recording(0, 1)).recordings == 8


def test_concurrent_verifications_return_same_decision(enrolled_verifier):
    with ThreadPoolExecutor(8) as pool:
        paths = [get_recording_path(0, 1)] * 16
        decisions = set(pool.map(enrolled_verifier.verify, ["ann"] * 16, paths))

    assert len(decisions) == 1
