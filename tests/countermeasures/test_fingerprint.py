"""Building, encoding and searching energy fingerprints."""

import numpy as np
import pytest

import earmark
from earmark.countermeasures.fingerprint import FingerprintBuilder
from earmark.pipeline.speech_loader import load_speech
from support.files import get_recording_path

NO_RUNS = np.empty((0, 2), int)


def create_builder(recording_index):
    path = get_recording_path(0, recording_index=recording_index)
    builder = FingerprintBuilder()
    builder.add_speech(load_speech(earmark.Input(path), 8000))
    return builder


@pytest.fixture(scope="module")
def builder():
    return create_builder(0)


def test_find_sources_returns_index_of_matching_reference(builder):
    fingerprint = builder.build()
    references = [create_builder(1).build().encode(NO_RUNS), fingerprint.encode(NO_RUNS)]

    sources = fingerprint.find_sources(references)

    assert set(sources) == {1}


def test_find_sources_ignores_masked_runs(builder):
    fingerprint = builder.build()

    sources = fingerprint.find_sources([fingerprint.encode(np.array([[0, 1000]]))])

    assert set(sources[:950]) == {-1}
    assert set(sources[1100:]) == {0}


def test_copy_from_drops_earlier_steps(builder):
    fingerprint = builder.build()

    suffix = builder.copy_from(fingerprint.start_frame + 200).build()

    assert suffix.start_frame == fingerprint.start_frame + 200
    assert suffix.levels == fingerprint.levels[100:]
