from dataclasses import replace

import pytest

import earmark
from earmark.cli.formatting import format_comparison, format_identification

REJECTION = earmark.Comparison(
    accepted=False, llr=9.0, threshold=2.29, speech_seconds=4.0, reason="no match", model="neural"
)
UNIDENTIFIED = earmark.Identification(
    speaker=None,
    candidates=[earmark.Candidate("ann", 9.0)],
    threshold=2.29,
    speech_seconds=4.0,
    reason="no match",
    model="neural",
    voices=1,
    turns=(),
)


@pytest.mark.parametrize(
    ("reason", "expected_prefix"),
    [
        ("no match", "rejected: llr 9.00, threshold 2.29"),
        ("replay", "rejected: a replay of a recording"),
        ("spoof", "rejected: failed a check: spoof; llr 9.00"),
    ],
)
def test_format_comparison_explains_reason(reason, expected_prefix):
    assert format_comparison(replace(REJECTION, reason=reason)).startswith(expected_prefix)


@pytest.mark.parametrize(
    ("reason", "expected_heading"),
    [
        ("no match", "nobody (threshold 2.29, model neural)"),
        ("spoof", "nobody (failed a check: spoof, model neural)"),
    ],
)
def test_format_identification_explains_reason(reason, expected_heading):
    text = format_identification(replace(UNIDENTIFIED, reason=reason))

    assert text.splitlines() == [expected_heading, "     9.00  ann"]
