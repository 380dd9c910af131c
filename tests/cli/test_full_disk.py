"""On a full disk, a command's exit status indicates whether the store changed."""

import resource
import subprocess
import sys

import pytest

import earmark
from support.files import DEMO_DIRECTORY


@pytest.mark.parametrize("command", ["undo", "delete"])
@pytest.mark.parametrize(
    ("max_file_bytes", "expected_status", "is_change_expected"),
    [(40_000, 2, False), (4_000_000, 0, True)],
    ids=["commit_fails", "checkpoint_fails"],
)
def test_exit_status_reflects_commit(
    command, max_file_bytes, expected_status, is_change_expected, tmp_path
):
    location = tmp_path / "voices.db"
    with earmark.Verifier(location) as verifier:
        verifier.enroll("john", [DEMO_DIRECTORY / "john-1.opus", DEMO_DIRECTORY / "john-2.opus"])

    process = subprocess.run(
        [sys.executable, "-m", "earmark", "speakers", command, "john", "--store", location],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes,) * 2),
        capture_output=True,
    )

    with earmark.Verifier(location) as verifier:
        has_changed = [summary.recordings for summary in verifier.speakers()] != [2]
    assert process.returncode == expected_status
    assert has_changed == is_change_expected
