"""The limits on the size and the number of requests."""

from support.servers import ApiClient
from support.uploads import JOHN_1


def test_declared_size_over_limit_returns_413(tmp_path):
    with ApiClient(tmp_path / "voices.db", max_upload_bytes=9000) as client:
        client.post_audio("identify", JOHN_1, expected_status=413)


def test_chunked_upload_over_limit_returns_413(tmp_path):
    chunks = [
        b'--x\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n',
        JOHN_1,
        b"\r\n--x--",
    ]
    headers = {"Content-Type": "multipart/form-data; boundary=x"}

    with ApiClient(tmp_path / "voices.db", max_upload_bytes=9000) as client:
        response = client.post("/v1/identify", content=iter(chunks), headers=headers)

    assert response.status_code == 413


def test_request_over_pending_limit_returns_503(tmp_path):
    with ApiClient(tmp_path / "voices.db", max_pending_count=0) as client:
        client.post_audio("identify", JOHN_1, expected_status=503)
