"""Both error rates on real telephone calls, with tests from another day than the enrollment."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import earmark
from earmark.countermeasures.fingerprint import EnergyFingerprint
from earmark.diarization.types import get_main_voice
from support.files import get_shared_path
from support.speakers import enroll_first_recordings, measure_error_rates

TEST_COUNT = 3  # per speaker


@cache
def analyze_returning_callers(model):
    """Return {name: [enrollment, test, ...]}. Those who called on one day have no tests."""
    recordings_by_name = {}
    for directory in sorted(get_shared_path("bank-calls/audio").iterdir()):
        first_day, *later_days = (sorted(day.iterdir()) for day in sorted(directory.iterdir()))
        paths = [first_day[0], *[path for day in later_days for path in day][:TEST_COUNT]]
        recordings_by_name[directory.name] = [analyze_side(model, path) for path in paths]
    return recordings_by_name


def analyze_side(model, path):
    """The fingerprint is left out, because the replay check would take most of the time."""
    recording = earmark.hear(model, path)
    recording = recording.keep_voices([get_main_voice(recording.voices)])
    return replace(recording, features={"replay": EnergyFingerprint(b"")})


@pytest.fixture
def recordings_by_name(neural_model):
    return analyze_returning_callers(neural_model)


def test_store_of_all_callers_meets_error_bounds(recordings_by_name, store_location):
    with earmark.Verifier(store_location) as verifier:
        enroll_first_recordings(verifier, recordings_by_name)

        false_accept_rate, false_reject_rate = measure_error_rates(
            verifier.verify, recordings_by_name
        )

    assert false_accept_rate <= 0.005
    assert false_reject_rate <= 0.15


def test_store_of_one_caller_meets_error_bounds(recordings_by_name):
    false_accept_rate, false_reject_rate = measure_error_rates(
        lambda name, test: earmark.compare(recordings_by_name[name][0], test), recordings_by_name
    )

    assert false_accept_rate <= 0.015
    assert false_reject_rate <= 0.25


def test_narrow_acceptances_improve_voiceprint(recordings_by_name, store_location):
    gains = []
    with earmark.Verifier(store_location) as verifier:
        enroll_first_recordings(verifier, recordings_by_name)
        for name, (_, *tests) in recordings_by_name.items():
            decisions = [verifier.verify(name, test) for test in tests]
            if len(tests) > 1 and 0 <= decisions[0].llr - decisions[0].threshold < 1.8:
                assert verifier.verify(name, tests[0], adapt=True).adapted
                gains.append(verifier.verify(name, tests[1]).llr - decisions[1].llr)

    assert gains
    assert np.mean(gains) > 0.5
