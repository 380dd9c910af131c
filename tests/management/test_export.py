"""Export from one store and import into another."""

from dataclasses import replace

import pytest

import earmark
from support.files import get_recording_path
from support.speakers import make_speaker_clips
from support.uploads import JOHN_1


@pytest.fixture(scope="module")
def source_verifier(get_small_model_path, tmp_path_factory):
    """A verifier with a model other than the default, and the speakers "Zoë" and "bob"."""
    store_path = tmp_path_factory.mktemp("source") / "voices.db"
    with earmark.Verifier(store_path, get_small_model_path("yin")) as verifier:
        verifier.enroll("Zoë", make_speaker_clips(0, 3))
        verifier.enroll("bob", get_recording_path(1))
        yield verifier


def get_history_without_ids(verifier, name):
    return [replace(entry, id=0) for entry in verifier.history(name)]


def test_import_preserves_decision_and_history(source_verifier, verifier):
    test_path = get_recording_path(0, 1)

    verifier.import_(source_verifier.export())

    assert verifier.verify("Zoë", test_path) == source_verifier.verify("Zoë", test_path)
    expected_history = get_history_without_ids(source_verifier, "Zoë")
    assert get_history_without_ids(verifier, "Zoë") == expected_history


def test_export_includes_only_named_speakers(source_verifier, verifier):
    assert verifier.import_(source_verifier.export(["Zoë"])) == ["Zoë"]


def test_import_with_existing_name_adds_no_speaker(source_verifier, verifier):
    verifier.import_(source_verifier.export(["Zoë"]))

    with pytest.raises(earmark.UsageError, match="already"):
        verifier.import_(source_verifier.export(["bob", "Zoë"]))

    assert len(verifier.speakers()) == 1


def test_import_keeps_stored_calibration(verifier, tmp_path):
    with earmark.Verifier(tmp_path / "source.db") as default_verifier:
        default_verifier.enroll("john", JOHN_1)
        content = default_verifier.export()
    verifier.keep_model(replace(earmark.Model.load(), provenance={"preset": "calibrated"}))

    verifier.import_(content)

    assert verifier.model.provenance == {"preset": "calibrated"}
