"""Format results as text. Scripts parse this output, so its wording is part of the interface."""

import earmark

_REASON_EXPLANATIONS = {
    "match": "",
    "no match": "",
    "replay": "a replay of a recording that is already in the voiceprint",
    "watchlist": "a voice on the watchlist was detected",
    "speaker changed": "speaker changed after the caller was accepted",
    "small store": "too few speakers are enrolled to tell so close a case",
    "same words": "both say much the same words, and too few speakers who do are enrolled to tell",
}


def format_enrollment(enrollment: earmark.Enrolment) -> str:
    return (
        f"{enrollment.speaker}: added {enrollment.added}; "
        f"the voiceprint has {_format_recording_count(enrollment.recordings)} "
        f"and {enrollment.speech_seconds:.0f} s of speech, model {enrollment.model}"
    )


def format_bulk_enrollment(enrollment: earmark.BulkEnrolment) -> str:
    failure_lines = "".join(
        f"Failed for {failure.speaker}: {failure.recording}: {failure.cause}\n"
        for failure in enrollment.failed
    )
    return (
        f"{failure_lines}Added {enrollment.added} recordings to {enrollment.speakers} speakers; "
        f"{enrollment.skipped} were there already, and {len(enrollment.failed)} failed; "
        f"model {enrollment.model}"
    )


def format_comparison(comparison: earmark.Comparison) -> str:
    explanation = _explain_reason(comparison.reason)
    explanation_prefix = f"{explanation}; " if explanation else ""
    return (
        f"{'accepted' if comparison.accepted else 'rejected'}: {explanation_prefix}"
        f"llr {comparison.llr:.2f}, threshold {comparison.threshold:.2f}, "
        f"{comparison.speech_seconds:.1f} s of speech, model {comparison.model}"
    )


def format_decision(decision: earmark.Decision) -> str:
    text = format_comparison(decision)
    if decision.voices > 1:
        text += f"; of {decision.voices} voices, the one from {decision.turns[0].start:.1f} s"
    if decision.adapted:
        text += f"; learnt, and the voiceprint has {_format_recording_count(decision.recordings)}"
    if hit := decision.watchlist:
        text += f"\nwatchlist: sounds like {hit.speaker} (llr {hit.llr:.2f})"
    return text


def format_identification(identification: earmark.Identification) -> str:
    name = _format_identified_name(identification.speaker)
    detail = _explain_reason(identification.reason) or f"threshold {identification.threshold:.2f}"
    candidate_lines = [
        f"  {candidate.llr:7.2f}  {candidate.speaker}" for candidate in identification.candidates
    ]
    return "\n".join([f"{name} ({detail}, model {identification.model})", *candidate_lines])


def format_optional_llr(llr: float | None) -> str:
    return "" if llr is None else f"{llr:.2f}"


def _explain_reason(reason: str) -> str:
    """Return "" if the LLR explains the decision. An unlisted reason names a countermeasure."""
    return _REASON_EXPLANATIONS.get(reason, f"failed a check: {reason}")


def _format_identified_name(name: str | None) -> str:
    """Quote an enrolled name that could be mistaken for "nobody", which means no match."""
    if name is None:
        return "nobody"
    return f'"{name}"' if name.casefold().startswith("nobody") else name


def _format_recording_count(recording_count: int) -> str:
    return "1 recording" if recording_count == 1 else f"{recording_count} recordings"
