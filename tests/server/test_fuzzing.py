"""Requests that Schemathesis generates from openapi.json."""

import subprocess
import sys

from support.audio import make_distinct_clips
from support.servers import API_KEY, ServerProcess


def test_generated_requests_get_conforming_responses(tmp_path):
    options = [
        f"--header=Authorization: Bearer {API_KEY}",
        "--checks=not_a_server_error,response_schema_conformance,content_type_conformance",
        "--max-examples=15",
        "--seed=0",
        "--phases=coverage,fuzzing",
    ]
    with ServerProcess(tmp_path / "voices.db") as server:
        server.post_audio(
            "speakers/0/enroll?force=true", *make_distinct_clips(2)
        ).raise_for_status()
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]

        process = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)

    assert process.returncode == 0, process.stdout + process.stderr
    assert "passed" in process.stdout
