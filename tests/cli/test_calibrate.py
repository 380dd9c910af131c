from dataclasses import replace

import pytest

import earmark
from support.files import DEMO_DIRECTORY

VERIFY_ARGUMENTS = ["verify", "john", DEMO_DIRECTORY / "john-2.opus", "--threshold", -99, "--json"]


@pytest.fixture(autouse=True)
def _create_miscalibrated_store(run_cli, get_small_model_path):
    model = earmark.Model.load(get_small_model_path("yin"))
    biased_calibration = replace(model.calibration, offset=model.calibration.offset + 6)
    replace(model, calibration=biased_calibration).save("biased_model")
    run_cli("enroll", "john", DEMO_DIRECTORY / "john-1.opus", "--model", "biased_model")


@pytest.fixture
def calibrate_arguments(trial_set):
    return ["calibrate", trial_set.data, "--store", "voices.db", "--json"]


def test_calibrate_updates_store_and_keeps_speakers(run_cli, calibrate_arguments):
    initial_llr = run_cli(*VERIFY_ARGUMENTS).json["llr"]

    summary = run_cli(*calibrate_arguments, "-o", "calibrated_model").json

    decision = run_cli(*VERIFY_ARGUMENTS).json
    assert summary["before"]["targets"] > 0
    assert summary["after"]["targets"] == summary["before"]["targets"]
    assert decision["llr"] != initial_llr
    assert decision == run_cli(*VERIFY_ARGUMENTS, "--model", "calibrated_model").json


def test_repeated_calibration_leaves_store_unchanged(run_cli, calibrate_arguments):
    run_cli(*calibrate_arguments)

    summary = run_cli(*calibrate_arguments).json

    # A cross-validated fit cannot outperform the fit that was trained on all of these speakers.
    assert not summary["improved"]
    assert [event["action"] for event in run_cli("audit", "--json").json] == ["model", "enroll"]
