"""A watchlist hit rejects a claim."""

import math

import pytest

import earmark
from earmark.verification import identify
from support.audio import encode_telephone_audio, read_samples
from support.calls import JOHN_CALL
from support.files import DEMO_DIRECTORY
from support.servers import ApiClient
from support.speakers import LJSPEECH_1, LJSPEECH_2
from support.uploads import CORI, JOHN_1, JOHN_2, JOHN_3


@pytest.fixture
def verifier(store_location):
    """A verifier with "john", and with "fraudster" in the group "fraud"."""
    with earmark.Verifier(store_location) as verifier:
        verifier.enroll("john", JOHN_1)
        verifier.enroll("fraudster", LJSPEECH_1, group="fraud")
        yield verifier


def test_verify_reports_no_hit_for_other_voice(verifier):
    assert verifier.verify("john", JOHN_2, watchlist="fraud").watchlist is None


@pytest.mark.parametrize("audio", [LJSPEECH_2, LJSPEECH_1], ids=["new speech", "replay"])
def test_verify_reports_watchlist_member(verifier, audio):
    decision = verifier.verify("john", audio, watchlist="fraud")

    assert decision.reason == "watchlist"
    assert decision.watchlist.speaker == "fraudster"


def test_hit_rejects_matching_voice_and_does_not_adapt(verifier):
    verifier.enroll("also john", JOHN_3, group="fraud")

    decision = verifier.verify("john", JOHN_2, watchlist="fraud", adapt=True)

    assert decision.llr > decision.threshold
    assert not decision.accepted
    assert decision.reason == "watchlist"
    assert len(verifier.history("john")) == 1


def test_replay_keeps_its_reason_beside_hit(verifier):
    decision = verifier.verify("fraudster", LJSPEECH_1, watchlist="fraud")

    assert decision.reason == "replay"
    assert decision.watchlist.speaker == "fraudster"


def test_listed_claimed_speaker_is_hit_below_watchlist_threshold(verifier, monkeypatch):
    monkeypatch.setattr(identify, "compute_watchlist_threshold", lambda *_: math.inf)
    verifier.update("john", group="fraud")

    decision = verifier.verify("john", JOHN_2, watchlist="fraud")
    with verifier.listen("john", encoding="mulaw", watchlist="fraud") as session:
        updates = session.updates(JOHN_CALL)

    assert decision.reason == "watchlist"
    assert decision.watchlist.speaker == "john"
    assert not any(updates)
    assert updates[-1].reason == "watchlist"
    assert verifier.verify("john", JOHN_2).accepted


def test_verify_rejects_empty_watchlist_group(verifier):
    with pytest.raises(earmark.NotFoundError, match="group"):
        verifier.verify("john", JOHN_2, watchlist="frad")


def test_live_hit_rejects_rest_of_call(verifier):
    audio = encode_telephone_audio(read_samples(DEMO_DIRECTORY / "ljspeech-2.opus"))
    verifier.enroll("cori", CORI, group="fraud")

    with verifier.listen("john", encoding="mulaw", watchlist="fraud") as session:
        assert session.feed(audio).watchlist.speaker == "fraudster"
        verifier.update("fraudster", group="cleared")  # only the earlier hit can now reject
        updates = session.updates(JOHN_CALL)
        decision = session.finish(adapt=True)

    assert {(update.status, update.reason) for update in updates} == {("rejected", "watchlist")}
    assert decision.reason == "watchlist"
    assert decision.watchlist.speaker == "fraudster"


def test_verify_only_key_hit_appears_only_in_audit(verifier, store_location):
    with ApiClient(store_location, "kiosk", verify_only=True) as client:
        response = client.post_audio("speakers/john/verify?watchlist=fraud", LJSPEECH_2)
        metrics = client.get("/metrics").text

    assert "watchlist" not in response
    assert 'outcome="watchlist"' not in metrics
    assert "watchlist_hits_total 0.0" in metrics
    assert "earmark_llr_sum" not in metrics
    (event,) = verifier.audit(limit=1)
    assert event.action == "watchlist"
    assert event.speaker == "fraudster"
