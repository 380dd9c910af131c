"""The counters of decisions on /metrics."""

from support.servers import ApiClient
from support.uploads import CORI, JOHN_1


def test_metrics_count_decisions_by_outcome(tmp_path):
    with ApiClient(tmp_path / "voices.db") as client:
        client.post_audio("speakers/john/enroll", JOHN_1)

        client.post_audio("speakers/john/verify", CORI)

        metrics = client.get("/metrics").text
    assert 'decisions_total{action="verify",outcome="no match"} 1.0' in metrics
