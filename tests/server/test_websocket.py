"""Close codes and limits of live calls."""

import pytest

import earmark
from support.calls import (
    FINISH_EVENT,
    JOHN_CALL,
    JOHN_ENROLLMENT_PATHS,
    complete_call,
    receive_until_closed,
)
from support.servers import ApiClient


@pytest.fixture(scope="module")
def shared_location(tmp_path_factory):
    """A store in which "john" is enrolled."""
    location = tmp_path_factory.mktemp("websocket") / "voices.db"
    with earmark.Verifier(location) as verifier:
        verifier.enroll("john", JOHN_ENROLLMENT_PATHS)
    return location


@pytest.fixture(scope="module")
def short_call_client(shared_location):
    with ApiClient(shared_location, max_call_seconds=2) as client:
        yield client


def send_messages(client, messages, path="/v1/listen"):
    """Return the last message that the service sends, and the close code."""
    with client.websocket_connect(path) as websocket:
        senders = {bytes: websocket.send_bytes, str: websocket.send_text, dict: websocket.send_json}
        for message in messages:
            senders[type(message)](message)
        received_messages, close_code = receive_until_closed(websocket)
    return received_messages[-1], close_code


@pytest.mark.parametrize(
    ("messages", "expected_close_code", "expected_detail"),
    [
        ([b"audio"], 1007, "first message"),
        (["{"], 1007, "JSON"),
        ([{"treshold": 9}], 1007, "treshold"),
        ([{"key": "wrong"}], 1008, "API key"),
        ([{"name": "john"}], 1008, "sample rate"),
        ([{"name": "nobody", "rate": 8000}], 1008, "no speaker"),
        ([{"rate": 8000}, {"event": "stop"}], 1007, "finish"),
        ([{"rate": 8000}, bytes(200_000)], 1009, "message exceeds the limit"),
        ([{"rate": 8000}, *[bytes(20_000)] * 3], 1009, "call exceeds the limit"),
        ([{"rate": 8000}, FINISH_EVENT], 1008, "speech"),
    ],
)
def test_invalid_message_closes_with_code_and_detail(
    messages, expected_close_code, expected_detail, short_call_client
):
    error, close_code = send_messages(short_call_client, messages)

    assert close_code == expected_close_code
    assert expected_detail in error["detail"]


def test_idle_call_is_closed(shared_location):
    with ApiClient(shared_location, "idle", idle_timeout_seconds=0.5) as client:
        error, close_code = send_messages(client, [{"rate": 8000}])

    assert close_code == 1008
    assert "idle" in error["detail"]


def test_query_parameters_are_rejected(short_call_client):
    error, _ = send_messages(short_call_client, [], "/v1/listen?key=x")

    assert "URL" in error["detail"]


def test_call_limit_rejects_only_new_call(store_location):
    with earmark.Verifier(store_location) as verifier:
        verifier.enroll("john", JOHN_ENROLLMENT_PATHS)
    with (
        ApiClient(store_location, max_call_count=1) as client,
        client.websocket_connect("/v1/listen") as running_call,
    ):
        running_call.send_json({"name": "john", "encoding": "mulaw"})
        running_call.receive_json()

        _, close_code = complete_call(client, b"", name="john")
        running_call.send_bytes(JOHN_CALL)
        running_call.send_json(FINISH_EVENT)
        messages, _ = receive_until_closed(running_call)

    assert close_code == 1013
    assert messages[-1]["accepted"]
