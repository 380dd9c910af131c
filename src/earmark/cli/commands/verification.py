"""The `enroll`, `verify`, `identify` and `compare` commands."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import earmark
from earmark.cli import arguments, formatting, options, output
from earmark.errors import UsageError

app = Typer()


@app.command("enroll")
def enroll_speakers(
    name: Annotated[str | None, Argument(metavar="NAME", help="The speaker.")] = None,
    audio_paths: Annotated[
        list[str] | None, Argument(metavar="AUDIO...", help="Audio files of this speaker.")
    ] = None,
    corpus_path: Annotated[
        Path | None,
        Option("--from", metavar="DATA", help="Enrol everyone in a folder or Kaldi directory."),
    ] = None,
    group: options.Group = None,
    voice_number: options.VoiceNumber = None,
    force: Annotated[
        bool, Option("--force", help="Add even what sounds like someone else.")
    ] = False,
    store: options.Store = None,
    model: options.Model = None,
    channel: options.Channel = None,
    encoding: options.AudioEncoding = None,
    sample_rate: options.SampleRate = None,
    thread_count: options.ThreadCount = None,
    as_json: options.Json = False,
) -> None:
    """Add recordings to a speaker, who is made if new. With --from, exits 1 if some failed."""
    if corpus_path and name is None and not (voice_number or force):
        corpus = earmark.read_corpus(corpus_path, channel=channel)
        labeled_inputs = [
            (speaker, replace(audio, encoding=encoding, rate=sample_rate))
            for speaker, audio in corpus.by_speaker()
        ]
        with (
            earmark.Verifier(store, model) as verifier,
            output.show_stage_progress("Enrolling", len(labeled_inputs)) as advance_progress,
        ):
            bulk_enrollment = verifier.enroll_many(
                labeled_inputs, group=group, jobs=thread_count, progress=advance_progress
            )
        output.print_message(*bulk_enrollment.warnings)
        output.print_result(
            bulk_enrollment, formatting.format_bulk_enrollment(bulk_enrollment), as_json
        )
        raise Exit(1 if bulk_enrollment.failed else 0)

    if corpus_path or name is None or not audio_paths:
        raise UsageError("expected NAME and AUDIO, or --from DATA without --voice and --force")
    with earmark.Verifier(store, model) as verifier:
        inputs = [
            arguments.build_input(path, channel, encoding, sample_rate) for path in audio_paths
        ]
        enrollment = verifier.enroll(name, inputs, group=group, voice=voice_number, force=force)
    output.print_message(*enrollment.warnings)
    output.print_result(enrollment, formatting.format_enrollment(enrollment), as_json)


@app.command("verify")
def verify_speaker(
    name: options.SpeakerName,
    audio_path: options.AudioPath,
    adapt: Annotated[
        bool, Option("--adapt", help="Learn from the recording if it is convincing.")
    ] = False,
    watchlist_group: options.WatchlistGroup = None,
    store: options.Store = None,
    model: options.Model = None,
    channel: options.Channel = None,
    encoding: options.AudioEncoding = None,
    sample_rate: options.SampleRate = None,
    threshold: options.Threshold = None,
    false_accept_rate: options.FalseAcceptRate = None,
    prior: options.Prior = None,
    cost_miss: options.CostMiss = None,
    cost_false_accept: options.CostFalseAccept = None,
    as_json: options.Json = False,
) -> None:
    """Decide whether NAME is speaking. Exits 0 if accepted, 1 if rejected, 2 on an error."""
    operating_point = arguments.build_operating_point(
        threshold, false_accept_rate, prior, cost_miss, cost_false_accept
    )
    with earmark.Verifier(store, model, threshold=operating_point, create=False) as verifier:
        audio = arguments.build_input(audio_path, channel, encoding, sample_rate)
        decision = verifier.verify(name, audio, adapt=adapt, watchlist=watchlist_group)
    output.print_result(decision, formatting.format_decision(decision), as_json)
    raise Exit(0 if decision.accepted else 1)


@app.command("identify")
def identify_speaker(
    audio_path: options.AudioPath,
    candidate_count: Annotated[
        int, Option("--top", min=1, help="How many candidates to show.")
    ] = 3,
    candidate_group: options.CandidateGroup = None,
    store: options.Store = None,
    model: options.Model = None,
    channel: options.Channel = None,
    encoding: options.AudioEncoding = None,
    sample_rate: options.SampleRate = None,
    threshold: options.Threshold = None,
    false_accept_rate: options.FalseAcceptRate = None,
    prior: options.Prior = None,
    cost_miss: options.CostMiss = None,
    cost_false_accept: options.CostFalseAccept = None,
    as_json: options.Json = False,
) -> None:
    """Say which enrolled speaker is speaking, or "nobody"."""
    operating_point = arguments.build_operating_point(
        threshold, false_accept_rate, prior, cost_miss, cost_false_accept
    )
    with earmark.Verifier(store, model, threshold=operating_point, create=False) as verifier:
        audio = arguments.build_input(audio_path, channel, encoding, sample_rate)
        identification = verifier.identify(audio, top=candidate_count, among=candidate_group)
    if not identification.candidates:
        output.print_message(f"No speakers are enrolled in {verifier.location.name}")
    output.print_result(identification, formatting.format_identification(identification), as_json)


@app.command("compare")
def compare_recordings(
    first_path: options.AudioPath,
    second_path: options.AudioPath,
    voice_number: options.VoiceNumber = None,
    store: Annotated[
        str | None, Option(help="Use this store's model, and leave out its group `ignored`.")
    ] = None,
    model: options.Model = None,
    channel: options.Channel = None,
    encoding: options.AudioEncoding = None,
    sample_rate: options.SampleRate = None,
    threshold: options.Threshold = None,
    false_accept_rate: options.FalseAcceptRate = None,
    prior: options.Prior = None,
    cost_miss: options.CostMiss = None,
    cost_false_accept: options.CostFalseAccept = None,
    as_json: options.Json = False,
) -> None:
    """Decide whether two recordings are of one speaker. Needs no store; exits as verify does."""
    operating_point = arguments.build_operating_point(
        threshold, false_accept_rate, prior, cost_miss, cost_false_accept
    )
    first_audio, second_audio = (
        arguments.build_input(path, channel, encoding, sample_rate)
        for path in (first_path, second_path)
    )
    if store:
        with earmark.Verifier(store, model, create=False) as verifier:
            comparison = earmark.compare(
                verifier.callers(first_audio),
                verifier.callers(second_audio),
                model=verifier.model,
                threshold=operating_point,
                voice=voice_number,
            )
    else:
        comparison = earmark.compare(
            first_audio, second_audio, model=model, threshold=operating_point, voice=voice_number
        )
    output.print_result(comparison, formatting.format_comparison(comparison), as_json)
    raise Exit(0 if comparison.accepted else 1)
