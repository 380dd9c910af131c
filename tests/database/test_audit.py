"""The actor and reference of audit events, from the command line, the library and the service."""

import pytest

import earmark
from support.files import DEMO_DIRECTORY
from support.servers import ApiClient
from support.uploads import CORI, JOHN_2


@pytest.fixture(autouse=True)
def _record_events(run_cli, tmp_path):
    run_cli("--reference", "ticket 1", "enroll", "john", DEMO_DIRECTORY / "john-1.opus")
    run_cli("speakers", "set", "john", "--meta", "consent=a=b", "--group", "g")
    with earmark.Verifier() as verifier, earmark.reference("job 2"):
        verifier.verify("john", JOHN_2, adapt=True)
    with ApiClient(tmp_path / "voices.db") as client:
        client.post_audio("speakers/john/verify", CORI, headers={"Earmark-Reference": "call 3"})


def test_events_record_actor_and_reference(run_cli):
    events = [event for event in run_cli("audit", "--json").json if event["speaker"]]

    assert [(event["key"], event["action"], event["reference"]) for event in events] == [
        ("main", "verify", "call 3"),
        ("(library)", "verify", "job 2"),
        ("(command line)", "update", None),
        ("(command line)", "enroll", "ticket 1"),
    ]


def test_delete_clears_references(run_cli):
    run_cli("speakers", "delete", "john")

    assert not any(event["reference"] for event in run_cli("audit", "--json").json)
