"""The `speakers` commands, and how commands treat a store that does not exist."""

import re

import pytest

from support.files import DEMO_DIRECTORY, write_file

JOHN_1 = DEMO_DIRECTORY / "john-1.opus"
JOHN_2 = DEMO_DIRECTORY / "john-2.opus"
CORI = DEMO_DIRECTORY / "cori-1.opus"
BACKUP_CONTENT = "an earlier export"


@pytest.fixture
def _enroll_and_adapt_john(run_cli):
    run_cli("enroll", "john", JOHN_1)
    run_cli("verify", "john", JOHN_2, "--adapt")


@pytest.fixture
def _enroll_cori_from_deleted_file(run_cli, tmp_path):
    audio_path = write_file(tmp_path / "cori.opus", CORI.read_bytes())
    run_cli("enroll", "cori", audio_path)
    audio_path.unlink()


@pytest.fixture
def _create_empty_store(run_cli):
    run_cli("keys", "add", "main")


@pytest.fixture
def backup_path(tmp_path):
    return write_file(tmp_path / "backup", BACKUP_CONTENT)


@pytest.mark.usefixtures("_enroll_and_adapt_john")
def test_show_lists_adapted_recording(run_cli):
    stdout = run_cli("speakers", "show", "john").stdout

    assert re.search(rf"self-learnt +\d+\.\d\d .*{JOHN_2.name}", stdout)


@pytest.mark.usefixtures("_enroll_and_adapt_john")
def test_undo_removes_latest_recording(run_cli):
    assert JOHN_2.name in run_cli("speakers", "undo", "john").stdout


@pytest.mark.usefixtures("_enroll_and_adapt_john")
def test_delete_removes_speaker(run_cli):
    run_cli("speakers", "delete", "john")

    assert run_cli("speakers", "list", "--json").json == []


@pytest.mark.usefixtures("_enroll_and_adapt_john")
def test_import_restores_exported_speakers(run_cli):
    expected_listing = run_cli("speakers", "list").stdout
    run_cli("speakers", "export", "-o", "all.safetensors")
    run_cli("speakers", "delete", "john")

    run_cli("speakers", "import", "all.safetensors")

    assert run_cli("speakers", "list").stdout == expected_listing


@pytest.mark.usefixtures("_enroll_and_adapt_john")
def test_reenroll_copies_speakers_to_new_store(run_cli):
    expected_listing = run_cli("speakers", "list").stdout

    result = run_cli("speakers", "reenroll", "--to", "new.db")

    assert "Moved 1" in result.stdout
    assert run_cli("speakers", "list", "--store", "new.db").stdout == expected_listing


@pytest.mark.usefixtures("_enroll_cori_from_deleted_file")
def test_reenroll_exits_2_if_no_speaker_is_migrated(run_cli):
    run_cli("speakers", "reenroll", "--to", "new.db", expected_status=2)


@pytest.mark.usefixtures("_enroll_cori_from_deleted_file")
def test_reenroll_exits_1_if_some_speakers_are_migrated(run_cli):
    run_cli("enroll", "john", JOHN_1)

    run_cli("speakers", "reenroll", "--to", "new.db", expected_status=1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["speakers", "export", "-o", "backup"],
        ["speakers", "list"],
        ["speakers", "delete", "john"],
        ["speakers", "reenroll", "--to", "new.db"],
        ["identify", JOHN_1],
        ["keys", "list"],
    ],
)
def test_command_on_missing_store_writes_nothing(run_cli, tmp_path, backup_path, arguments):
    result = run_cli(*arguments, "--store", "typo/voices.db", expected_status=2)

    assert "no such store" in result.stderr
    assert list(tmp_path.iterdir()) == [backup_path]
    assert backup_path.read_text() == BACKUP_CONTENT


@pytest.mark.usefixtures("_create_empty_store")
def test_export_of_empty_store_keeps_existing_file(run_cli, backup_path):
    result = run_cli("speakers", "export", "-o", backup_path, expected_status=2)

    assert "no speakers are enrolled" in result.stderr
    assert backup_path.read_text() == BACKUP_CONTENT


@pytest.mark.usefixtures("_create_empty_store")
def test_export_rejects_store_as_output_path(run_cli):
    result = run_cli("speakers", "export", "-o", "voices.db", expected_status=2)

    assert "the store itself" in result.stderr
