"""The limit on rejections for each key and claimed name."""

from support.servers import ApiClient
from support.uploads import CORI, JOHN_2


def test_acceptance_resets_rejection_count(client):
    for content in [CORI] * 4 + [JOHN_2] + [CORI] * 5:
        client.post_audio("speakers/john/verify", content)

    response = client.post("/v1/speakers/john/verify", files={"audio": JOHN_2})

    assert response.status_code == 429
    assert f"{response.headers['Retry-After']} s" in response.json()["detail"]


def test_throttling_is_per_key_and_name_across_services(client, verifier, store_location):
    client.post_audio("speakers/cori/enroll", CORI)
    for _ in range(5):
        client.post_audio("speakers/john/verify", CORI)

    with ApiClient(store_location, "other") as other_client:
        other_client.post_audio("speakers/john/verify", JOHN_2)
        other_client.post_audio(
            "speakers/john/verify?adapt=true", JOHN_2, headers=client.headers, expected_status=429
        )
    client.post_audio("speakers/cori/verify", JOHN_2)

    assert len(verifier.history("john")) == 1


def test_rejections_outside_window_do_not_throttle(store_location, verifier):
    verifier.enroll("john", JOHN_2)
    with ApiClient(store_location, max_rejection_count=1) as client:
        client.post_audio("speakers/john/verify", CORI)
        client.post_audio("speakers/john/verify", CORI, expected_status=429)

    with ApiClient(
        store_location, "later", max_rejection_count=1, throttle_window_seconds=0
    ) as later_client:
        later_client.post_audio("speakers/john/verify", CORI, headers=client.headers)
