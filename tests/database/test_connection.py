"""The files of a SQLite store."""

import sqlite3
import stat
from contextlib import closing

import pytest

import earmark
from support.uploads import CORI, JOHN_1


def write_other_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE orders (id)")


def write_text_file(path):
    path.write_text("not a database\n" * 20)


def test_store_files_have_owner_only_permissions(tmp_path):
    directory = tmp_path / "new"

    with earmark.Verifier(directory / "voices.db") as verifier:
        verifier.enroll("john", JOHN_1)

        assert {stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()} == {0o600}


@pytest.mark.parametrize("write_content", [write_other_database, write_text_file])
def test_open_rejects_other_file_without_modifying_it(write_content, tmp_path):
    path = tmp_path / "other.db"
    write_content(path)
    original_content = path.read_bytes()

    with pytest.raises(earmark.StoreError, match=path.name):
        earmark.Verifier(path)

    assert path.read_bytes() == original_content


def test_blocked_wal_truncation_warns_and_is_retried(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("earmark.database.connection._CHECKPOINT_TIMEOUT_SECONDS", 0)
    store_path = tmp_path / "voices.db"
    with earmark.Verifier(store_path) as verifier, closing(sqlite3.connect(store_path)) as reader:
        verifier.enroll("Philippa", CORI)
        reader.executescript("BEGIN; SELECT * FROM speakers")

        verifier.delete("Philippa")
        assert "stays in its -wal file" in caplog.text

        reader.rollback()
        verifier.enroll("john", JOHN_1)
        assert not any(b"Philippa" in path.read_bytes() for path in tmp_path.iterdir())
