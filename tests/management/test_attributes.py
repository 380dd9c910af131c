"""A speaker's metadata and expiry time."""

import pytest

import earmark
from support.uploads import CORI, JOHN_1, JOHN_2

PAST_TIME = "2020-01-01T01:00+01:00"


@pytest.fixture
def verifier(verifier):
    verifier.enroll("john", JOHN_1)
    verifier.enroll("cori", CORI)
    return verifier


def test_update_normalizes_expiry_and_merges_metadata(verifier, client):
    changes = {"metadata": {"consent": "form 7", "note": "temporary"}, "expires": "2999-01-01"}

    response = client.patch("/v1/speakers/john", json=changes)
    summary = verifier.update("john", metadata={"note": ""})

    assert response.json()["expires"] == "2999-01-01T00:00:00+00:00"
    assert summary.metadata == {"consent": "form 7"}


@pytest.mark.usefixtures("verifier")
@pytest.mark.parametrize(
    "changes", [{"expires": "soon"}, {"groups": "a"}, {"metadata": {"a": "b" * 3000}}]
)
def test_update_rejects_invalid_changes(client, changes):
    assert client.patch("/v1/speakers/john", json=changes).status_code == 422


def test_set_command_splits_metadata_at_first_equals_sign(run_cli):
    with earmark.Verifier() as verifier:
        verifier.enroll("john", JOHN_1)

    run_cli("speakers", "set", "john", "--meta", "consent=a=b", "--group", "g")

    assert "consent: a=b" in run_cli("speakers", "show", "john").stdout


def test_expired_speaker_is_not_recognized(verifier):
    verifier.update("john", expires=PAST_TIME)

    with pytest.raises(earmark.NotFoundError, match="expired"):
        verifier.verify("john", JOHN_2)
    assert not verifier.identify(JOHN_2)


def test_purge_keeps_speaker_before_expiry(verifier):
    verifier.update("john", expires="2999-01-01")

    assert verifier.purge() == []


def test_purge_deletes_expired_speaker_unless_dry_run(verifier, client):
    verifier.update("john", expires=PAST_TIME)

    assert client.post("/v1/store/purge?dry_run=true").json() == {"purged": ["john"]}
    assert client.post("/v1/store/purge").json() == {"purged": ["john"]}
    assert [summary.speaker for summary in verifier.speakers()] == ["cori"]


def test_import_restores_attributes(verifier):
    verifier.update("john", metadata={"consent": "form 7"}, expires="2999-01-01")
    expected_summary = verifier.summary("john")
    content = verifier.export("john")
    verifier.delete("john")

    verifier.import_(content)

    assert verifier.summary("john") == expected_summary
    assert expected_summary.metadata == {"consent": "form 7"}
