"""The `diarize` command."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import earmark
from earmark.cli import arguments, formatting, options, output
from earmark.errors import NotFoundError

app = Typer()


@app.command("diarize")
def diarize_recording(
    audio_path: options.AudioPath,
    speaker_count: Annotated[
        int | None,
        Option("--speakers", min=1, metavar="N", help="How many people talk, if you know."),
    ] = None,
    candidate_group: options.CandidateGroup = None,
    rttm_path: Annotated[
        Path | None, Option("--rttm", help="Also write the turns as RTTM.")
    ] = None,
    report_path: options.ReportPath = None,
    store: options.Store = None,
    model: options.Model = None,
    channel: options.Channel = None,
    encoding: options.AudioEncoding = None,
    sample_rate: options.SampleRate = None,
    threshold: options.Threshold = None,
    as_json: options.Json = False,
) -> None:
    """Say who spoke when, with the names of those who are enrolled."""
    arguments.validate_output_paths(rttm_path, report_path, input_paths=[audio_path])
    audio = arguments.build_input(audio_path, channel, encoding, sample_rate)
    with (
        _open_verifier(store, model) as verifier,
        output.show_analysis_progress() as report_progress,
    ):
        diarization = verifier.diarize(
            audio,
            speakers=speaker_count,
            among=candidate_group,
            threshold=threshold,
            progress=report_progress,
        )
    turn_table = _build_turn_table(diarization)
    voice_table = _build_voice_table(diarization)
    output.print_tabular_result(diarization, [turn_table, voice_table], as_json)
    has_unknown_speaker = any(participant.llr is None for participant in diarization.speakers)
    if has_unknown_speaker and not (speaker_count or as_json):
        output.print_message(
            "To enroll an unknown speaker: earmark enroll NAME AUDIO --voice N, "
            "with N from the voice column"
        )
    if rttm_path:
        recording_id = "audio" if audio_path == "-" else Path(audio_path).stem
        earmark.write_rttm(rttm_path, recording_id, diarization.turns)
    turn_spans_by_speaker = {
        participant.speaker: [
            (turn.start, turn.end)
            for turn in diarization.turns
            if turn.speaker == participant.speaker
        ]
        for participant in diarization.speakers
    }
    timeline = earmark.Timeline("Who spoke when", turn_spans_by_speaker)
    output.save_report(report_path, Path(audio.label).name, [timeline, voice_table, turn_table])


@contextmanager
def _open_verifier(store: str | None, model: str | None) -> Iterator[earmark.Verifier]:
    """Open the store, or an empty temporary one if the default store does not exist."""
    with ExitStack() as stack:
        try:
            verifier = earmark.Verifier(store, model, create=False)
        except NotFoundError:
            if store:
                raise
            store_directory = stack.enter_context(tempfile.TemporaryDirectory())
            verifier = earmark.Verifier(Path(store_directory, "empty.db"), model)
        yield stack.enter_context(verifier)


def _build_turn_table(diarization: earmark.Diarization) -> earmark.Table:
    from earmark.reporting.text import format_timestamp

    rows = [
        [format_timestamp(turn.start), format_timestamp(turn.end), turn.speaker]
        for turn in diarization.turns
    ]
    return earmark.Table("Turns", ["start", "end", "speaker"], rows)


def _build_voice_table(diarization: earmark.Diarization) -> earmark.Table:
    rows = [
        [
            participant.speaker,
            str(participant.voice),
            f"{participant.speech_seconds:.0f}",
            formatting.format_optional_llr(participant.llr),
        ]
        for participant in diarization.speakers
    ]
    return earmark.Table("Voices", ["speaker", "voice", "seconds", "llr"], rows)
