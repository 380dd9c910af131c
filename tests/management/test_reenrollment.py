"""Offline model migration from the original files."""

from types import SimpleNamespace

import pytest

import earmark
from support.audio import encode_audio, read_samples
from support.files import get_recording_path, write_file


@pytest.fixture(scope="module")
def source(get_small_model_path, tmp_path_factory):
    """A `verifier`, and the `intact_paths` of "ann". The file of "bob" replaced her second."""
    directory = tmp_path_factory.mktemp("source")

    def write_recording(speaker_index, recording_index):
        samples = read_samples(get_recording_path(speaker_index, 0, recording_index))
        path = directory / f"{speaker_index}-{recording_index}.wav"
        return write_file(path, encode_audio(samples))

    ann_paths = [write_recording(0, index) for index in range(3)]
    bob_path = write_recording(1, 0)
    with earmark.Verifier(directory / "voices.db", get_small_model_path("yin")) as verifier:
        verifier.enroll("ann", ann_paths)
        verifier.enroll("bob", bob_path)
        bob_path.replace(ann_paths[1])
        yield SimpleNamespace(verifier=verifier, intact_paths=ann_paths[::2])


def test_reenroll_reports_missing_and_replaced_files(source, verifier):
    result = earmark.reenroll(source.verifier, verifier)

    assert result.moved == ["ann"]
    assert result.left_behind == ["bob"]
    assert len(result.missing) == 2


def test_reenroll_equals_direct_enrollment_and_keeps_source(source, verifier):
    original_export = source.verifier.export()
    test_path = get_recording_path(0, 1)

    earmark.reenroll(source.verifier, verifier)

    verifier.enroll("direct", source.intact_paths)
    assert verifier.verify("ann", test_path) == verifier.verify("direct", test_path)
    assert source.verifier.export() == original_export


def test_reenroll_does_not_substitute_whole_file_for_span(verifier, tmp_path):
    with earmark.Verifier(tmp_path / "source.db") as source_verifier:
        source_verifier.enroll("ann", earmark.Input(get_recording_path(0), span=(0, 9)))

        assert earmark.reenroll(source_verifier, verifier).left_behind == ["ann"]
