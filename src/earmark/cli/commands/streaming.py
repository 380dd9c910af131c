"""The `listen` command, which verifies, identifies or enrolls from streamed audio."""

import sys
from contextlib import suppress
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import earmark
from earmark.audio.encodings import LiveEncoding
from earmark.cli import formatting, options, output
from earmark.errors import UsageError

app = Typer()
_READ_SIZE_BYTES = 4096
_METER_WIDTH = 20
_METER_RANGE_LLR = 10.0  # the meter spans LLRs from threshold - _METER_RANGE_LLR to threshold


@app.command("listen")
def stream_audio(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="The speaker. Without one, identify.")
    ] = None,
    encoding: Annotated[LiveEncoding, Option(help="Of the audio.")] = "pcm16",
    sample_rate: Annotated[
        int | None, Option("--rate", help="In Hz. Default: 8000 for mulaw and alaw.")
    ] = None,
    adapt: Annotated[
        bool, Option("--adapt", help="At the end, learn from the voice if it is convincing.")
    ] = False,
    enroll: Annotated[bool, Option("--enroll", help="Enrol NAME from the audio.")] = False,
    group: options.Group = None,
    candidate_group: options.CandidateGroup = None,
    watchlist_group: options.WatchlistGroup = None,
    store: options.Store = None,
    model: options.Model = None,
    threshold: options.Threshold = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON lines on a terminal too.")] = False,
) -> None:
    """Decide while raw mono audio arrives on standard input. Exits as verify does."""
    if (adapt or enroll) and name is None:
        raise UsageError("--adapt and --enroll require NAME")
    if enroll and (adapt or candidate_group or watchlist_group):
        raise UsageError("--enroll cannot be combined with --adapt, --among or --watchlist")
    if group and not enroll:
        raise UsageError("--group requires --enroll")
    if sys.stdin.isatty():
        raise UsageError(
            "standard input is a terminal; expected piped audio, "
            "as from `arecord -t raw -f S16_LE -r 16000 | earmark ...`"
        )
    as_json = as_json or not sys.stdout.isatty()

    with earmark.Verifier(store, model, create=enroll) as verifier:
        if name is not None and enroll:
            enrollment_session = verifier.listen_to_enroll(
                name, rate=sample_rate, encoding=encoding, group=group
            )
            _feed_standard_input(enrollment_session, as_json)
            enrollment = enrollment_session.finish()
            output.print_message(*enrollment.warnings)
            _print_final_result(enrollment, formatting.format_enrollment(enrollment), as_json)
            return
        session = verifier.listen(
            name,
            rate=sample_rate,
            encoding=encoding,
            among=candidate_group,
            watchlist=watchlist_group,
            threshold=threshold,
        )
        _feed_standard_input(session, as_json)
        result = session.finish(adapt=adapt)
    if isinstance(result, earmark.Identification):
        _print_final_result(result, formatting.format_identification(result), as_json)
    else:
        _print_final_result(result, formatting.format_decision(result), as_json)
        raise Exit(0 if result.accepted else 1)


def _feed_standard_input(session: earmark.Listening | earmark.Enrolling, as_json: bool) -> None:
    """Feed `session` and print its updates, until end of input or Ctrl-C."""
    with suppress(KeyboardInterrupt):  # a microphone stream has no end of input
        while packet := sys.stdin.buffer.read1(_READ_SIZE_BYTES):  # type: ignore[union-attr]
            for update in session.updates(packet):
                if as_json:
                    output.print_json_event("update", update)
                else:
                    output.print_status_line(_format_update(update))


def _print_final_result(result: object, text: str, as_json: bool) -> None:
    if as_json:
        output.print_json_event("result", result)
    else:
        output.print_status_line("")
        output.print_text(text)


def _format_update(update: earmark.Update | earmark.EnrolmentUpdate) -> str:
    if isinstance(update, earmark.EnrolmentUpdate):
        meter_fraction = update.speech_seconds / update.needed_seconds
        status = "enough; stop with Ctrl-C" if update.enough else "go on"
    elif update.llr is None or update.threshold is None:
        meter_fraction = 0
        status = update.status
    else:
        meter_fraction = 1 + (update.llr - update.threshold) / _METER_RANGE_LLR
        detail = update.speaker or (update.reason if update.status == "rejected" else None)
        status = f"llr {update.llr:5.1f}  {update.status}" + (f": {detail}" if detail else "")
        status += f"; WATCHLIST: {update.watchlist.speaker}" if update.watchlist else ""
    meter = "#" * round(_METER_WIDTH * min(max(meter_fraction, 0), 1))
    return f"[{meter:<{_METER_WIDTH}}] {update.speech_seconds:4.1f} s of speech  {status}"
