"""Error rates on real speech from other domains, without a store and with 20 speakers."""

import pytest

import earmark
from support.speakers import (
    analyze_domain,
    enroll_first_recordings,
    measure_comparison_error_rates,
    measure_error_rates,
)

FIXED_TEXT_DOMAINS = ["studio-phrases", "arabic-words"]
RATE_PARAMETERS = ("model_name", "domain", "max_false_accept_rate", "max_false_reject_rate")


def measure_store_error_rates(store_path, model, recordings_by_name):
    with earmark.Verifier(store_path, model) as verifier:
        enroll_first_recordings(verifier, recordings_by_name)
        return measure_error_rates(verifier.verify, recordings_by_name)


@pytest.mark.usefixtures("neural_model")
@pytest.mark.parametrize(
    RATE_PARAMETERS,
    [
        ("neural", "english-crowd", 0.015, 0.08),
        ("neural", "studio-phrases", 0.015, 0.05),
        ("telephone", "english-crowd", 0.05, 0.25),
        ("telephone", "malayalam", 0.05, 0.3),
    ],
)
def test_compare_meets_error_bounds(
    model_name, domain, max_false_accept_rate, max_false_reject_rate
):
    model = earmark.Model.load(model_name)

    false_accept_rate, false_reject_rate = measure_comparison_error_rates(
        model, analyze_domain(domain, model)
    )

    assert false_accept_rate <= max_false_accept_rate
    assert false_reject_rate <= max_false_reject_rate


@pytest.mark.usefixtures("neural_model")
@pytest.mark.parametrize(
    RATE_PARAMETERS,
    [
        ("neural", "english-crowd", 0.005, 0.05),
        ("neural", "studio-phrases", 0.005, 0.05),
        ("telephone", "english-crowd", 0.02, 0.2),
        ("telephone", "malayalam", 0.02, 0.5),
    ],
)
def test_verify_meets_error_bounds(
    model_name, domain, max_false_accept_rate, max_false_reject_rate, tmp_path
):
    model = earmark.Model.load(model_name)

    false_accept_rate, false_reject_rate = measure_store_error_rates(
        tmp_path / "voices.db", model, analyze_domain(domain, model)
    )

    assert false_accept_rate <= max_false_accept_rate
    assert false_reject_rate <= max_false_reject_rate


@pytest.mark.parametrize("domain", FIXED_TEXT_DOMAINS)
def test_compare_reports_lexical_overlap_as_rejection_reason(domain):
    recordings_by_name = analyze_domain(domain, earmark.Model.load())

    reasons = {
        earmark.compare(*recordings[:2]).reason for recordings in recordings_by_name.values()
    }

    assert "same words" in reasons
    assert "no match" not in reasons


@pytest.mark.parametrize("domain", FIXED_TEXT_DOMAINS)
def test_population_reduces_errors_on_fixed_text(domain, tmp_path):
    model = earmark.Model.load()
    recordings_by_name = analyze_domain(domain, model)

    pair_false_accept_rate, pair_false_reject_rate = measure_comparison_error_rates(
        model, recordings_by_name
    )
    store_false_accept_rate, store_false_reject_rate = measure_store_error_rates(
        tmp_path / "voices.db", model, recordings_by_name
    )

    assert pair_false_accept_rate <= 0.06
    assert store_false_accept_rate <= 0.02
    assert store_false_reject_rate < min(pair_false_reject_rate, 0.6)


def test_recalibration_on_free_speech_keeps_lexical_penalty(training_corpus):
    model = earmark.Model.load()
    recordings_by_name = analyze_domain("studio-phrases", model, 12, 2)

    recalibrated_model = earmark.calibrate(training_corpus, model).model

    false_accept_rate, _ = measure_comparison_error_rates(recalibrated_model, recordings_by_name)
    assert false_accept_rate < 0.06
