"""Which model a store uses when the user selects one by name."""

from dataclasses import replace

import pytest

import earmark
from earmark.models.paths import BUILT_IN_MODEL_PATH
from support.files import DEMO_DIRECTORY

ENROLLMENT_PATH = DEMO_DIRECTORY / "john-1.opus"
TEST_PATH = DEMO_DIRECTORY / "john-2.opus"


@pytest.fixture
def foreign_neural_model(neural_model):
    """The neural model as another machine prepares it, with different rounding errors."""
    backend = neural_model.backend
    return replace(neural_model, backend=replace(backend, attenuation=backend.attenuation + 1e-6))


@pytest.fixture
def foreign_verifier(foreign_neural_model, tmp_path):
    with earmark.Verifier(tmp_path / "foreign.db", foreign_neural_model) as verifier:
        verifier.enroll("john", ENROLLMENT_PATH)
        yield verifier


@pytest.fixture
def _telephone_store(neural_model, run_cli):
    """Create the default store with `telephone`, on a machine whose default model is `neural`."""
    result = run_cli("enroll", "john", ENROLLMENT_PATH, "--model", "telephone", "--json")
    assert result.json["model"] == "telephone"


def make_rejecting_model(model):
    return replace(model, calibration=replace(model.calibration, offset=-30))


@pytest.mark.usefixtures("_telephone_store")
def test_verify_uses_stored_model_over_default(run_cli):
    assert run_cli("verify", "john", TEST_PATH, "--json").json["model"] == "telephone"


@pytest.mark.usefixtures("_telephone_store")
def test_verify_rejects_incompatible_model_name(run_cli):
    result = run_cli("verify", "john", TEST_PATH, "--model", "neural", expected_status=2)

    assert "reenroll" in result.stderr


@pytest.mark.usefixtures("_telephone_store")
def test_reenroll_creates_store_with_default_model(run_cli):
    run_cli("speakers", "reenroll", "--to", "new.db")

    assert run_cli("identify", TEST_PATH, "--store", "new.db", "--json").json["model"] == "neural"


@pytest.mark.usefixtures("_telephone_store")
def test_demo_uses_default_model_over_stored_model(run_cli):
    stdout = run_cli("demo").stdout

    assert stdout.startswith("This demo uses the neural model.")
    assert "model neural" in stdout


@pytest.mark.parametrize(
    ("model", "is_accepted"),
    [("telephone", False), (BUILT_IN_MODEL_PATH, True)],
    ids=["name", "file"],
)
def test_stored_calibration_is_overridden_only_by_model_file(model, is_accepted, tmp_path):
    rejecting_model = make_rejecting_model(earmark.Model.load("telephone"))
    with earmark.Verifier(tmp_path / "voices.db", rejecting_model) as verifier:
        verifier.enroll("john", ENROLLMENT_PATH)

    with earmark.Verifier(tmp_path / "voices.db", model) as verifier:
        assert verifier.verify("john", TEST_PATH).accepted == is_accepted


def test_model_name_keeps_calibration_from_another_machine(foreign_neural_model, tmp_path):
    provenance = {"based_on": "neural", "preset": "neural"}
    rejecting_model = replace(make_rejecting_model(foreign_neural_model), provenance=provenance)
    with earmark.Verifier(tmp_path / "voices.db") as verifier:
        verifier.keep_model(rejecting_model)

    with earmark.Verifier(tmp_path / "voices.db", "neural") as verifier:
        verifier.enroll("john", ENROLLMENT_PATH)

        assert not verifier.verify("john", TEST_PATH)


def test_import_accepts_export_from_another_machine(foreign_verifier, tmp_path):
    with earmark.Verifier(tmp_path / "local.db") as verifier:
        verifier.enroll("cori", DEMO_DIRECTORY / "cori-1.opus")

        verifier.import_(foreign_verifier.export())

        assert verifier.verify("john", TEST_PATH)


@pytest.mark.usefixtures("foreign_verifier")
def test_model_name_opens_store_from_another_machine(tmp_path):
    with earmark.Verifier(tmp_path / "foreign.db", "neural") as verifier:
        assert verifier.verify("john", TEST_PATH)
