"""Pagination and search of the speaker list, which are the same on both databases."""

import pytest

from support.speakers import analyze_recording


@pytest.fixture
def list_names(verifier, client):
    """A function that returns the names that GET /v1/speakers gives for a query."""
    for name in "john", "Zoë", "Émile", "a_b", "a%b":
        verifier.enroll(name, analyze_recording(0))

    def get_names(**query):
        return [summary["speaker"] for summary in client.get("/v1/speakers", params=query).json()]

    return get_names


def test_pages_are_in_code_point_order(list_names):
    assert list_names(limit=2) == ["Zoë", "a%b"]
    assert list_names(limit=2, after="a%b") == ["a_b", "john"]


def test_search_is_literal_and_case_insensitive(list_names):
    assert list_names(search="%") == ["a%b"]
    assert list_names(search="émi") == ["Émile"]
    assert list_names(search="JOH") == ["john"]
