"""A store keeps its model, and accepts only another calibration of it."""

from dataclasses import replace

import pytest

import earmark
from support.files import get_recording_path


def compute_target_llr(verifier):
    return verifier.verify("ann", get_recording_path(0, 1)).llr


@pytest.fixture
def model(get_small_model_path):
    return earmark.Model.load(get_small_model_path("telephone"))


@pytest.fixture
def shifted_model(model):
    """`model` with 1 added to its calibration's offset."""
    calibration = replace(model.calibration, offset=model.calibration.offset + 1)
    return replace(model, calibration=calibration)


@pytest.fixture
def original_llr(store_location, model):
    """Enroll "ann" with `model`, and return the LLR of a target trial."""
    with earmark.Verifier(store_location, model) as verifier:
        verifier.enroll("ann", get_recording_path(0))
        return compute_target_llr(verifier)


@pytest.mark.usefixtures("original_llr")
def test_open_rejects_model_with_other_back_end(store_location, model, get_small_model_path):
    with pytest.raises(earmark.ModelError, match=f"belong to model {model.name}"):
        earmark.Verifier(store_location, get_small_model_path("yin"))


def test_requested_calibration_is_shared_only_after_keep_model(
    store_location, shifted_model, original_llr
):
    shifted_llr = pytest.approx(original_llr + 1, abs=0.1)
    with (
        earmark.Verifier(store_location) as default_verifier,
        earmark.Verifier(store_location, shifted_model) as shifted_verifier,
    ):
        assert compute_target_llr(shifted_verifier) == shifted_llr
        assert compute_target_llr(default_verifier) == original_llr

        shifted_verifier.keep_model(shifted_model)

        assert compute_target_llr(default_verifier) == shifted_llr
