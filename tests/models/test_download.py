"""Downloads, by a command line process that has no models and can reach only a fake hub."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest

import earmark
from earmark.models.registry import NETWORKS, NetworkSpec
from support.encoders import CAMPPLUS_PATH
from support.files import DEMO_DIRECTORY, get_shared_path, write_file
from support.hub import FakeHub

AUDIO_PATH = DEMO_DIRECTORY / "john-1.opus"
COMPARE_ARGUMENTS = ["compare", AUDIO_PATH, DEMO_DIRECTORY / "john-2.opus", "--json"]

EXTRA_CONTENT = b"the bytes of a spoof detector"
EXTRA_NETWORK = NetworkSpec(
    repository="example/spoof",
    revision="1" * 40,
    file_name="model.onnx",
    sha256=hashlib.sha256(EXTRA_CONTENT).hexdigest(),
    local_name="spoof.onnx",
)
EXTRA_NETWORK_SCRIPT = f"""
import sys
from earmark.cli.main import main
from earmark.models.registry import NETWORKS, NetworkSpec
NETWORKS["spoof"] = {EXTRA_NETWORK!r}
main(sys.argv[1:])
"""


@pytest.fixture
def model_directory(tmp_path):
    return tmp_path / "models"


@pytest.fixture
def start_cli(model_directory, tmp_path):
    """A function that starts the command line, or `script`, with extra environment variables."""

    def start_process(hub, *arguments, script=None, **variables):
        environment = {
            "EARMARK_MODELS": str(model_directory),
            "HF_HOME": str(tmp_path / "huggingface"),
            "HF_ENDPOINT": hub.url,
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_ETAG_TIMEOUT": "10",  # the default, which this machine may override
            "no_proxy": "*",
        }
        program = ["-c", script] if script else ["-m", "earmark"]
        return subprocess.Popen(
            [sys.executable, *program, *arguments],
            env=os.environ | environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start_process


def get_url_path(network):
    return f"/{network.repository}/resolve/{network.revision}/{network.file_name}"


def test_killed_and_concurrent_processes_download_and_prepare_once(start_cli):
    with FakeHub(get_shared_path(CAMPPLUS_PATH).read_bytes()) as hub:
        with start_cli(hub, "models", "download") as killed_process:
            next(line for line in killed_process.stderr if "Preparing" in line)
            killed_process.kill()

        processes = [start_cli(hub, *COMPARE_ARGUMENTS) for _ in range(2)]
        outputs = [process.communicate() for process in processes]

    first_result, second_result = (json.loads(stdout) for stdout, _ in outputs)
    assert first_result == second_result
    assert first_result["model"] == "neural"
    assert first_result["accepted"] is True
    assert sum("Preparing" in stderr for _, stderr in outputs) == 1
    assert {path for _, path in hub.requests} == set(map(get_url_path, NETWORKS.values()))
    assert hub.requests.count(("GET", get_url_path(NETWORKS["campplus"]))) == 1


@pytest.mark.parametrize(
    ("fault", "expected_cause"),
    [
        (None, "wrong SHA-256"),
        ("truncated", "cannot be downloaded"),
        ("forbidden", "403"),
        ("timeout", "no response"),
    ],
)
def test_failed_download_prints_one_line_and_exits_2(fault, expected_cause, start_cli, tmp_path):
    with FakeHub(bytes(50_000), fault) as hub:
        process = start_cli(hub, "enroll", "john", AUDIO_PATH, "--store", tmp_path / "voices.db")
        stdout, stderr = process.communicate()

    assert (process.returncode, stdout) == (2, "")
    (message,) = stderr.splitlines()
    assert expected_cause in message
    assert "`earmark models add FILE`" in message
    assert "`--model telephone`" in message
    assert not list(tmp_path.glob("voices.db*"))
    assert not list(tmp_path.rglob("*.onnx"))


@pytest.mark.parametrize(
    ("arguments", "expected_status", "is_retry_expected"),
    [([], 2, True), (["--model", "telephone"], 0, False)],
    ids=["encoder", "segmenter"],
)
def test_only_required_download_is_retried(
    arguments, expected_status, is_retry_expected, start_cli
):
    with FakeHub(b"", "forbidden") as hub:
        for is_request_expected in True, is_retry_expected:
            hub.requests.clear()

            process = start_cli(hub, *COMPARE_ARGUMENTS, *arguments)
            process.communicate()

            assert process.returncode == expected_status
            assert bool(hub.requests) == is_request_expected


def test_offline_error_skips_request_and_failure_marker(start_cli, model_directory):
    with FakeHub(b"") as hub:
        process = start_cli(hub, *COMPARE_ARGUMENTS, HF_HUB_OFFLINE="1")
        _, stderr = process.communicate()

    assert process.returncode == 2
    assert "HF_HUB_OFFLINE" in stderr
    assert not hub.requests
    assert not list(model_directory.glob("*.failure"))


@pytest.mark.parametrize("has_empty_store", [False, True])
def test_service_does_not_start_without_model(has_empty_store, start_cli, tmp_path):
    store_path = tmp_path / "voices.db"
    if has_empty_store:
        earmark.Verifier(store_path).close()

    with (
        FakeHub(b"", "forbidden") as hub,
        start_cli(hub, "serve", "--store", store_path, "--port", "0") as process,
    ):
        try:
            _, stderr = process.communicate(timeout=180)
        finally:
            process.kill()

    assert process.returncode == 2
    (message,) = stderr.splitlines()
    assert "`--model telephone`" in message
    assert list(tmp_path.glob("voices.db*")) == ([store_path] if has_empty_store else [])


def test_existing_neural_store_makes_no_request(start_cli, neural_model, tmp_path):
    store_path = tmp_path / "voices.db"
    with earmark.Verifier(store_path) as verifier:
        verifier.enroll("john", AUDIO_PATH)
    arguments = ["enroll", "john", DEMO_DIRECTORY / "john-2.opus", "--store", store_path, "--json"]

    with FakeHub(b"", "forbidden") as hub:
        stdout, _ = start_cli(hub, *arguments).communicate()

    assert json.loads(stdout)["model"] == "neural"
    assert not hub.requests


def test_list_reports_missing_models_without_request(start_cli):
    with FakeHub(b"") as hub:
        stdout, _ = start_cli(hub, "models", "list", "--json").communicate()

    statuses = [(status["name"], status["ready"]) for status in json.loads(stdout)]
    assert statuses == [("neural", False), ("telephone", True), ("segmentation", False)]
    assert not hub.requests


@pytest.mark.parametrize(
    "arguments",
    [
        ["speakers", "list"],
        ["speakers", "undo", "ann"],
        ["verify", "ann", AUDIO_PATH],
    ],
    ids=["list", "undo", "verify"],
)
def test_command_on_empty_store_makes_no_request(arguments, start_cli, tmp_path):
    store_path = tmp_path / "empty.db"
    earmark.Verifier(store_path).close()

    with FakeHub(b"") as hub:
        start_cli(hub, *arguments, "--store", store_path).communicate()

    assert not hub.requests


def test_list_includes_new_registry_entry(start_cli, model_directory):
    with FakeHub(b"") as hub:
        process = start_cli(hub, "models", "list", "--json", script=EXTRA_NETWORK_SCRIPT)
        stdout, _ = process.communicate()

    expected_file = str(model_directory / "spoof.onnx")
    assert json.loads(stdout)[-1] == {"name": "spoof", "ready": False, "file": expected_file}


def test_download_fetches_new_registry_entry(start_cli, model_directory, neural_model_directory):
    shutil.copytree(neural_model_directory, model_directory)

    with FakeHub(EXTRA_CONTENT) as hub:
        process = start_cli(hub, "models", "download", script=EXTRA_NETWORK_SCRIPT)
        _, stderr = process.communicate()

    assert process.returncode == 0, stderr
    assert {path for _, path in hub.requests} == {get_url_path(EXTRA_NETWORK)}
    assert (model_directory / "spoof.onnx").read_bytes() == EXTRA_CONTENT


def test_add_accepts_new_registry_entry(start_cli, model_directory, tmp_path):
    source_path = write_file(tmp_path / "copy.onnx", EXTRA_CONTENT)

    with FakeHub(b"", "forbidden") as hub:
        process = start_cli(hub, "models", "add", source_path, script=EXTRA_NETWORK_SCRIPT)
        _, stderr = process.communicate()

    assert process.returncode == 0, stderr
    assert (model_directory / "spoof.onnx").read_bytes() == EXTRA_CONTENT
