"""The health report on a store with enrollment errors."""

import pytest

import earmark
from support.audio import make_audio, read_samples
from support.files import get_recording_path
from support.uploads import JOHN_1, JOHN_2


def read_clip(speaker_index, recording_index, seconds):
    return make_audio(read_samples(get_recording_path(speaker_index, 0, recording_index), seconds))


@pytest.fixture(scope="module")
def faulty_store_path(neural_model_directory, tmp_path_factory):
    """Ten speakers, plus a duplicate name, a mislabeled recording and a short enrollment."""
    store_path = tmp_path_factory.mktemp("store") / "voices.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_MODELS", str(neural_model_directory))
        with earmark.Verifier(store_path) as verifier:
            for speaker_index in range(2, 12):
                clips = [read_clip(speaker_index, index, 8) for index in range(3)]
                verifier.enroll(f"s{speaker_index}", clips)
            verifier.enroll("<duplicate>", get_recording_path(3, 0, 2))
            verifier.enroll("s4", get_recording_path(20), force=True)
            verifier.enroll("short", read_clip(21, 0, 2))
    return store_path


@pytest.fixture
def run_health(neural_model, faulty_store_path, run_cli):
    """A function that runs `earmark health` on the faulty store, and returns its JSON."""
    return lambda *options: run_cli("health", "--store", faulty_store_path, "--json", *options).json


def test_health_lists_enrollment_errors(run_health, faulty_store_path):
    with earmark.Verifier(faulty_store_path) as verifier:
        mislabeled_id = verifier.history("s4")[-1].id

    health = run_health()

    duplicates = [(pair["first"], pair["second"]) for pair in health["one_person"]]
    outliers = [(outlier["speaker"], outlier["recording"]) for outlier in health["misfits"]]
    assert duplicates == [("<duplicate>", "s3")]
    assert outliers == [("s4", mislabeled_id)]
    assert health["thin"] == ["short"]


def test_health_estimates_error_rates(run_health):
    health = run_health()

    assert health["false_accepts"]["rate"] == 0
    assert health["false_accepts"]["trials"] == 110
    false_rejects = health["false_rejects"]
    assert false_rejects["rate"] == pytest.approx(0.025)
    assert false_rejects["trials"] == 31
    assert false_rejects["low"] < false_rejects["rate"] < false_rejects["high"]


def test_health_uses_given_threshold(run_health):
    assert run_health("--threshold", "-30")["false_accepts"]["rate"] == 1


def test_health_report_escapes_names(run_health, tmp_path):
    run_health("--report", "health.html")

    assert "&lt;duplicate&gt;" in (tmp_path / "health.html").read_text()


def test_empty_store_health_omits_false_accept_rate(client):
    assert client.get("/v1/store/health").json()["false_accepts"] is None


def test_health_of_one_speaker_has_target_trials(verifier, client):
    verifier.enroll("john", [JOHN_1, JOHN_2])

    assert client.get("/v1/store/health").json()["false_rejects"]["trials"] == 2
