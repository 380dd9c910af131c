"""Adding, preparing and caching the named models, without downloads."""

import hashlib
import shutil
from dataclasses import replace

import pytest

import earmark
from earmark.models.catalog import add_network_files, list_statuses
from earmark.models.networks import get_network_path
from earmark.models.registry import MODELS, NETWORKS
from support.encoders import write_toy_encoder
from support.files import write_file


@pytest.fixture
def segmentation_path(neural_model_directory):
    return neural_model_directory / NETWORKS["segmentation"].local_name


@pytest.fixture
def _empty_model_directory(tmp_path, monkeypatch):
    """Select a model directory with no networks, in which the segmenter is not downloaded."""
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path / "models"))
    write_file(get_network_path("segmentation").with_suffix(".failure"), "disabled by the test")


def test_add_rejects_file_with_unknown_checksum(run_cli, tmp_path):
    unknown_path = write_file(tmp_path / "unknown.onnx", "unknown")

    result = run_cli("models", "add", unknown_path, expected_status=2)

    assert "SHA-256" in result.stderr


def test_add_rejects_missing_file(run_cli):
    result = run_cli("models", "add", "missing.onnx", expected_status=2)

    assert "cannot be read" in result.stderr


def test_unusable_model_directory_raises(tmp_path, monkeypatch):
    regular_file = write_file(tmp_path / "file", "")
    monkeypatch.setenv("EARMARK_MODELS", str(regular_file / "models"))

    with pytest.raises(earmark.ModelError, match="set EARMARK_MODELS"):
        earmark.Model.load()


def test_default_and_named_model_share_one_instance(neural_model):
    assert earmark.Model.load("neural") is neural_model


@pytest.mark.usefixtures("_empty_model_directory")
def test_cached_model_follows_model_directory(neural_model_directory, monkeypatch):
    assert earmark.Model.load("telephone").segmenter is None

    monkeypatch.setenv("EARMARK_MODELS", str(neural_model_directory))

    assert earmark.Model.load("telephone").segmenter is not None


@pytest.mark.usefixtures("_empty_model_directory")
def test_add_attaches_segmenter_to_cached_model(segmentation_path):
    assert earmark.Model.load("telephone").segmenter is None

    add_network_files([segmentation_path])

    assert earmark.Model.load("telephone").segmenter is not None


@pytest.mark.usefixtures("_empty_model_directory")
def test_add_without_encoder_reports_missing_file(segmentation_path, run_cli):
    arguments = ["models", "add", segmentation_path]

    assert NETWORKS["campplus"].file_name in run_cli(*arguments).stdout
    assert run_cli(*arguments, "--json").json == {"model": "neural", "ready": False}


@pytest.mark.usefixtures("neural_model")
def test_download_reports_ready_model(run_cli):
    assert run_cli("models", "download", "--json").json == {"model": "neural", "ready": True}


def test_add_prepares_new_registry_model(neural_model_directory, tmp_path, monkeypatch):
    model_directory = shutil.copytree(neural_model_directory, tmp_path / "models")
    monkeypatch.setenv("EARMARK_MODELS", str(model_directory))
    encoder_path = write_toy_encoder(tmp_path / "toy.onnx")
    sha256 = hashlib.sha256(encoder_path.read_bytes()).hexdigest()
    network = replace(NETWORKS["campplus"], sha256=sha256, local_name="toy.onnx")
    spec = replace(MODELS["neural"], network_name="toy", encoder_name="Toy", quantizer=None)
    monkeypatch.setitem(NETWORKS, "toy", network)
    monkeypatch.setitem(MODELS, "toy", spec)

    add_network_files([encoder_path])

    ready_names = [status.name for status in list_statuses() if status.ready]
    assert ready_names == ["neural", "toy", "telephone", "segmentation"]
    assert earmark.Model.load("toy").backend.extractor.name == "Toy"
