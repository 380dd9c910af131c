"""Authentication, parameter checks and error statuses of the HTTP routes."""

import numpy as np
import pytest
from starlette.websockets import WebSocketDisconnect

from support.audio import encode_audio, read_samples
from support.files import DEMO_DIRECTORY
from support.servers import ApiClient
from support.uploads import CORI, JOHN_1, JOHN_2, JOHN_3

SILENCE = encode_audio(np.zeros(32000))
HEADERLESS_ALAW = encode_audio(read_samples(DEMO_DIRECTORY / "john-2.opus"), 8000, "RAW", "ALAW")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shared_location(request, tmp_path_factory):
    if request.param == "sqlite":
        return tmp_path_factory.mktemp("routes") / "voices.db"
    return request.getfixturevalue("postgres_server").create_database()


@pytest.fixture(scope="module")
def client(shared_location):
    """A client of a store in which "john" has two recordings. No test may change that."""
    with ApiClient(shared_location) as client:
        client.post_audio("speakers/john/enroll", JOHN_1, JOHN_3)
        yield client
        assert len(client.get("/v1/speakers/john").json()["history"]) == 2


@pytest.fixture(scope="module")
def operations(client):
    """The method and path of each operation in openapi.json."""
    paths = client.get("/openapi.json").json()["paths"]
    operations = [
        (method, path.replace("{name}", "john"))
        for path, methods in paths.items()
        for method in methods
    ]
    assert len(operations) > 10
    return operations


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong"])
def test_all_routes_except_health_require_key(authorization, client, operations):
    for method, path in operations:
        response = client.request(method, path, headers={"Authorization": authorization})

        assert response.status_code == (200 if path == "/v1/health" else 401), path


def test_verify_only_key_is_limited_to_four_routes(shared_location, operations):
    allowed_suffixes = ("v1/health", "verify", "calls/{id}", "v1/key")
    with ApiClient(shared_location, "kiosk", verify_only=True) as kiosk_client:
        for method, path in operations:
            is_forbidden = kiosk_client.request(method, path).status_code == 403

            assert is_forbidden != path.endswith(allowed_suffixes), path


def test_revoked_key_returns_401(client, shared_location):
    with ApiClient(shared_location, "revoked", verify_only=True) as revoked_client:
        revoked_client.post_audio("speakers/john/verify", JOHN_2)
        with client.store.open_transaction() as transaction:
            transaction.api_keys.revoke_key("revoked")

        revoked_client.post_audio("speakers/john/verify", JOHN_2, expected_status=401)


def test_new_routes_are_denied_by_default(tmp_path):
    with ApiClient(tmp_path / "voices.db") as client:
        client.app.get("/new")(lambda: "content")
        client.app.websocket("/new-socket")(lambda: None)

        response = client.get("/new", headers={"Authorization": ""})
        with (
            pytest.raises(WebSocketDisconnect) as disconnect_info,
            client.websocket_connect("/new-socket"),
        ):
            pass

    assert response.status_code == 401
    assert disconnect_info.value.code == 1008


@pytest.mark.parametrize(
    ("path", "contents", "expected_status", "expected_code"),
    [
        ("speakers/john/verify", [SILENCE], 422, "speech"),
        ("speakers/john/verify", [b"text"], 422, "audio"),
        ("speakers/nobody/verify", [JOHN_1], 404, "notfound"),
        ("speakers/john/verify", [], 422, "unprocessableentity"),
        ("speakers/john/verify?threshold=nan", [JOHN_1], 422, "unprocessableentity"),
        ("speakers/a%00b/enroll", [JOHN_1], 422, "usage"),
        ("nowhere", [JOHN_1], 404, "notfound"),
    ],
)
def test_invalid_request_returns_problem(path, contents, expected_status, expected_code, client):
    problem = client.post_audio(path, *contents, expected_status=expected_status)

    assert problem["code"] == expected_code


@pytest.mark.parametrize(
    ("path", "form", "contents"),
    [
        ("speakers/john/verify?treshold=99", {}, [JOHN_2]),
        ("speakers/john/verify", {"threshold": "99"}, [JOHN_2]),
        ("speakers/john/verify?threshold=99&threshold=0", {}, [JOHN_2]),
        ("speakers/john/verify", {}, [CORI, JOHN_2]),
        ("speakers/john/undo", {"recording": "1"}, []),
    ],
)
def test_unknown_misplaced_or_repeated_parameter_returns_422(path, form, contents, client):
    problem = client.post_audio(path, *contents, data=form, expected_status=422)

    assert problem["code"] == "unprocessableentity"


@pytest.mark.parametrize(
    ("query", "file_name"), [("?encoding=alaw", "clip.wav"), ("", "call.alaw")]
)
def test_verify_accepts_headerless_audio(query, file_name, client):
    decision = client.post_audio(
        f"speakers/john/verify{query}", HEADERLESS_ALAW, file_name=file_name
    )

    assert decision["accepted"]


def test_verify_pcm_without_rate_returns_422(client):
    client.post_audio("speakers/john/verify?encoding=pcm16", HEADERLESS_ALAW, expected_status=422)


def test_openapi_keeps_published_names(client):
    openapi = client.get("/openapi.json").json()

    verify_operation = openapi["paths"]["/v1/speakers/{name}/verify"]["post"]
    schema_names = openapi["components"]["schemas"].keys()
    assert verify_operation["operationId"] == "verify_v1_speakers__name__verify_post"
    assert schema_names >= {"Verdict", "History", "Undone", "Purged", "Particulars"}
