"""The names that a store accepts."""

import pytest

import earmark
from earmark.store.speaker_store import SpeakerStore
from support.uploads import JOHN_1, JOHN_2

INVISIBLE_NAMES = ["ann\u200b", "\u202enna", "a\u200dnn", "ann\u00a0lee", "ann\u3164"]


@pytest.fixture
def verifier(tmp_path):
    with earmark.Verifier(tmp_path / "voices.db") as verifier:
        yield verifier


def test_name_is_normalized_and_never_interpreted_as_sql(store_location):
    decomposed_name = "Zoe\u0308'; DROP TABLE speakers; -- 100%"
    composed_name = decomposed_name.replace("e\u0308", "\u00eb")
    with earmark.Verifier(store_location) as verifier:
        verifier.enroll(decomposed_name, JOHN_1)

        assert verifier.verify(composed_name, JOHN_2)
        with pytest.raises(earmark.NotFoundError):
            verifier.history("%")


def test_enroll_rejects_invalid_names(store_location):
    with earmark.Verifier(store_location) as verifier:
        for name in "", " ", "a\nb", "a\0", "x" * 201:
            with pytest.raises(earmark.UsageError, match="name must be"):
                verifier.enroll(name, JOHN_1)


@pytest.mark.parametrize("name", INVISIBLE_NAMES)
def test_enroll_rejects_new_name_with_invisible_character(verifier, name):
    with pytest.raises(earmark.UsageError, match="invisible character"):
        verifier.enroll(name, JOHN_1)


def test_enroll_accepts_joiner_in_persian_name(verifier):
    assert verifier.enroll("علی\u200cرضا", JOHN_1).added == 1


@pytest.mark.parametrize("name", INVISIBLE_NAMES)
def test_existing_name_with_invisible_character_stays_usable(verifier, name):
    verifier.enroll("john", JOHN_1)
    with SpeakerStore(verifier.location.path) as store, store.open_transaction() as transaction:
        transaction.speakers.rename_speaker("john", name)  # an earlier release allowed this name

    assert verifier.enroll(name, JOHN_2).recordings == 2
    verifier.delete(name)
    assert verifier.speakers() == []
