"""Measure verification of a 3 s command over another voice, in simulated mixtures."""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from harness.datasets import SHARED_DIRECTORY, list_paths_by_speaker, read_corpus_genders
from harness.error_rates import format_count, format_error_rates
from harness.tables import publish_table
from harness.verification import analyze_in_parallel, open_temporary_verifier

import earmark
from earmark.audio.decode import decode_audio
from earmark.utils.arrays import Array

SAMPLE_RATE = 16000
COMMAND_SECONDS = 3.0
MARGIN_SECONDS = 1.5  # before and after the command
BACKGROUND_GAIN_DB = -12.0
CONDITIONS = ["None", "During the command", "Before, during and after it"]


def read_clip(path: Path, seconds: float) -> Array:
    """Return `seconds` from the middle of a recording, normalized to an RMS level of 0.05."""
    samples = decode_audio(path, SAMPLE_RATE)[0]
    sample_count = round(seconds * SAMPLE_RATE)
    clip = samples[(len(samples) - sample_count) // 2 :][:sample_count]
    return clip * 0.05 / clip.std()


def simulate_mixtures(command_path: Path, background_path: Path) -> list[earmark.Audio]:
    """Return the command in each of CONDITIONS."""
    margin_sample_count = round(MARGIN_SECONDS * SAMPLE_RATE)
    command = np.pad(read_clip(command_path, COMMAND_SECONDS), margin_sample_count)
    command += np.random.default_rng(0).normal(0, 1e-4, len(command))  # no digital silence
    background = read_clip(background_path, COMMAND_SECONDS + 2 * MARGIN_SECONDS)
    background *= 10 ** (BACKGROUND_GAIN_DB / 20)
    command_mask = np.pad(np.ones(round(COMMAND_SECONDS * SAMPLE_RATE), bool), margin_sample_count)
    mixtures = command, command + background * command_mask, command + background
    return [earmark.Audio(samples, SAMPLE_RATE) for samples in mixtures]


def measure_background_speech(model: earmark.Model) -> list[list[str]]:
    """Return a table row for each of CONDITIONS, from a store of all the speakers.

    Each speaker's command is from another chapter than their enrollment, and the next speaker is
    its background. The impostors are the remaining speakers of the same gender.
    """
    paths_by_speaker = {
        speaker: paths
        for speaker, paths in list_paths_by_speaker(SHARED_DIRECTORY / "corpus/dev").items()
        if paths[0].parent != paths[-1].parent
    }
    speakers = list(paths_by_speaker)
    background_speakers = dict(zip(speakers, speakers[1:] + speakers[:1], strict=True))
    genders = read_corpus_genders()
    trials = [
        (claimed_speaker, speaker)
        for speaker, background_speaker in background_speakers.items()
        for claimed_speaker in speakers
        if genders[claimed_speaker] == genders[speaker] and claimed_speaker != background_speaker
    ]
    target_mask = np.array([claimed_speaker == speaker for claimed_speaker, speaker in trials])
    mixtures = [
        simulate_mixtures(paths_by_speaker[speaker][-1], paths_by_speaker[background_speaker][-1])
        for speaker, background_speaker in background_speakers.items()
    ]
    rows = []
    with open_temporary_verifier(model) as verifier:
        for speaker, paths in paths_by_speaker.items():
            verifier.enroll(speaker, paths[0])

        def is_accepted(speaker: str, recording: earmark.HeardRecording | None) -> bool:
            return recording is not None and verifier.verify(speaker, recording).accepted

        for condition, audios in zip(CONDITIONS, zip(*mixtures, strict=True), strict=True):
            recordings = dict(zip(speakers, analyze_in_parallel(model, audios), strict=True))
            accepted_mask = np.array(
                [is_accepted(claimed, recordings[speaker]) for claimed, speaker in trials]
            )
            background_flags = [
                is_accepted(background_speaker, recordings[speaker])
                for speaker, background_speaker in background_speakers.items()
            ]
            error_rates = format_error_rates(accepted_mask, target_mask)
            rows.append([condition, error_rates, format_count(background_flags)])
    return rows


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="neural", help="a model's name or file")
    rows = measure_background_speech(earmark.Model.load(parser.parse_args().model))
    header = ["Background voice", "False accepts / false rejects %", "Background speaker accepted"]
    publish_table("background-speech", header, rows)


if __name__ == "__main__":
    main()
