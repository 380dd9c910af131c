"""Every interface, on a machine that has no encoder and cannot download it."""

import io
import sys

import pytest

import earmark
from earmark.errors import ModelError, NotFoundError
from support.files import DEMO_DIRECTORY, write_file

JOHN_1 = DEMO_DIRECTORY / "john-1.opus"
JOHN_2 = DEMO_DIRECTORY / "john-2.opus"
CAUSE = "the hub is unreachable"


@pytest.fixture(autouse=True)
def _no_encoder(tmp_path_factory, monkeypatch):
    def fail_download(*_, **__):
        raise ModelError(CAUSE)

    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path_factory.mktemp("models")))
    monkeypatch.setattr("earmark.models.networks.download_file", fail_download)


@pytest.fixture
def input_directory(tmp_path):
    """A directory with a corpus and a trial list."""
    directory = tmp_path / "input"
    for speaker, clip_name in ("john", "john"), ("linda", "ljspeech"):
        for number in 1, 2:
            content = (DEMO_DIRECTORY / f"{clip_name}-{number}.opus").read_bytes()
            write_file(directory / "corpus" / speaker / f"{number}.opus", content)
    write_file(directory / "trials", "john/1.opus john/2.opus target\n")
    return directory


@pytest.mark.parametrize(
    "arguments",
    [
        ["enroll", "john", JOHN_1],
        ["enroll", "john", JOHN_1, "--model", "neural"],
        ["enroll", "john", JOHN_1, "--store", "new/voices.db"],
        ["enroll", "--from", "input/corpus"],
        ["listen", "john", "--enroll", "--rate", 8000],
        ["compare", JOHN_1, JOHN_2],
        ["diarize", JOHN_1],
        ["score", "input/corpus", "--trials", "input/trials", "-o", "scores"],
        ["embed", "input/corpus", "-o", "embeddings.npz"],
        ["calibrate", "input/corpus", "--store", "voices.db"],
        ["calibrate", "input/corpus", "-o", "model"],
        ["speakers", "import", "input/trials", "--model", "neural"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_command_names_remedies_and_creates_no_file(
    arguments, run_cli, input_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))

    result = run_cli(*arguments, expected_status=2)

    (message,) = result.stderr.splitlines()
    assert CAUSE in message
    assert "`earmark models add FILE`" in message
    assert "`--model telephone`" in message
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == [input_directory]


@pytest.mark.usefixtures("input_directory")
@pytest.mark.parametrize(
    ("arguments", "expected_remedy"),
    [
        (["inspect"], "`earmark inspect telephone`"),
        (["train", "input/corpus", "-o", "model", "--preset", "neural"], "`--preset telephone`"),
    ],
    ids=["inspect", "train"],
)
def test_command_without_model_option_names_its_own_remedy(arguments, expected_remedy, run_cli):
    assert expected_remedy in run_cli(*arguments, expected_status=2).stderr


def test_verifier_raises_without_creating_store(store_location, tmp_path):
    with pytest.raises(ModelError, match=CAUSE) as error_info:
        earmark.Verifier(store_location)

    assert "earmark models add FILE" in error_info.value.__notes__[0]
    assert not list(tmp_path.iterdir())
    with pytest.raises(NotFoundError):  # a database with earmark's tables would open
        earmark.Verifier(store_location, create=False)


def test_existing_store_keeps_its_model(run_cli):
    run_cli("enroll", "john", JOHN_1, "--model", "telephone")

    result = run_cli("enroll", "john", JOHN_2, "--json")

    assert result.json["model"] == "telephone"


def test_reenroll_creates_no_target_store(run_cli, tmp_path):
    run_cli("enroll", "john", JOHN_1, "--model", "telephone")

    result = run_cli("speakers", "reenroll", "--to", "new.db", expected_status=2)

    assert CAUSE in result.stderr
    assert not list(tmp_path.glob("new.db*"))


def test_import_creates_store_with_model_of_export(run_cli):
    run_cli("enroll", "john", JOHN_1, "--model", "telephone")
    run_cli("speakers", "export", "-o", "export")

    run_cli("speakers", "import", "export", "--store", "new.db")

    result = run_cli("verify", "john", JOHN_2, "--store", "new.db", "--json")
    assert result.json["model"] == "telephone"


def test_store_without_model_can_be_managed_but_not_enrolled_in(run_cli):
    run_cli("keys", "add", "main")

    assert run_cli("keys", "list").stdout == "main\n"
    assert run_cli("speakers", "list", "--json").json == []
    assert run_cli("speakers", "purge", "--json").json == {"purged": []}
    assert "main" in run_cli("audit").stdout
    assert CAUSE in run_cli("enroll", "john", JOHN_1, expected_status=2).stderr


def test_demo_names_built_in_model_and_cause(run_cli):
    first_line = run_cli("demo").stdout.splitlines()[0]

    assert "telephone model" in first_line
    assert CAUSE in first_line
