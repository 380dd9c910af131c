"""Measure how promptly a live session reports a speaker change, and how often it does so falsely.

Each call is streamed twice: for one minute, and with another speaker of its gender after 15 s.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from harness.benchmark import Benchmark, create_argument_parser
from harness.datasets import SHARED_DIRECTORY
from harness.error_rates import format_count
from harness.tables import publish_table
from harness.verification import open_temporary_verifier

import earmark
from earmark.audio.decode import decode_audio
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.pipeline.speech_loader import load_speech
from earmark.utils.arrays import Array
from earmark.utils.concurrency import map_in_order

sys.path.insert(0, str(SHARED_DIRECTORY / "tools"))
from make_benchmark import PHONE_RATE, phone_call

SAMPLE_RATE = 16000
SINGLE_SPEAKER_SECONDS = 60
TURN_SECONDS = 15  # duration of each speaker's turn, in a call with a speaker change
MAX_DELAY_SECONDS = 5  # maximum detection delay, in seconds of the second speaker's speech
RECORDINGS_PER_CALL = 3
MAX_CALLS_PER_SPEAKER = 2
ENROLLMENT_SEED_OFFSET = 999  # gives the enrollment a different channel from the call


@dataclass
class Call:
    speaker: str
    gender: str
    enrollment_path: Path  # a recording from another chapter
    paths: list[Path]

    def load_samples(self) -> Array:
        """Return the concatenated recordings, with a standard deviation of 1."""
        samples = np.concatenate([decode_audio(path, SAMPLE_RATE)[0] for path in self.paths])
        return samples / samples.std()


def list_calls(benchmark: Benchmark, split: str) -> list[Call]:
    """Return calls of one chapter each, from the speakers who have several chapters."""
    genders = earmark.read_genders(benchmark.directory / f"kaldi/clean_{split}/spk2gender")
    calls = []
    for speaker_directory in sorted(benchmark.directory.glob(f"clean/{split}/*/")):
        speaker = speaker_directory.name
        chapters = sorted(speaker_directory.iterdir())
        for chapter in chapters[:MAX_CALLS_PER_SPEAKER]:
            paths = sorted(chapter.iterdir())[:RECORDINGS_PER_CALL]
            other_chapters = [candidate for candidate in chapters if candidate != chapter]
            if other_chapters and len(paths) == RECORDINGS_PER_CALL:
                enrollment_path = min(other_chapters[0].iterdir())
                calls.append(Call(speaker, genders[speaker], enrollment_path, paths))
    return calls


def evaluate_call(
    call_index: int, calls: list[Call], model: earmark.Model, is_telephone: bool
) -> tuple[bool | None, bool | None]:
    """Return whether a change is reported in time, and whether one is reported without a change.

    Each is None if the first speaker is not accepted in that stream.
    """
    call = calls[call_index]
    second_call = next(
        candidate
        for candidate in calls[call_index:] + calls
        if candidate.speaker != call.speaker and candidate.gender == call.gender
    )
    first_samples = call.load_samples()
    second_turn = second_call.load_samples()[: TURN_SECONDS * SAMPLE_RATE]

    def apply_channel(samples: Array, seed: int) -> tuple[Array, int]:
        if not is_telephone:
            return samples, SAMPLE_RATE
        narrowband_samples = soxr.resample(samples, SAMPLE_RATE, PHONE_RATE)
        return phone_call(narrowband_samples, np.random.default_rng(seed)), PHONE_RATE

    def stream_call(verifier: earmark.Verifier, samples: Array) -> list[earmark.Update]:
        samples, sample_rate = apply_channel(samples, call_index)
        return verifier.listen(call.speaker, rate=sample_rate, encoding="float32").updates(samples)

    enrollment_samples = decode_audio(call.enrollment_path, SAMPLE_RATE)[0]
    enrollment = apply_channel(enrollment_samples, ENROLLMENT_SEED_OFFSET + call_index)
    with open_temporary_verifier(model) as verifier:
        verifier.enroll(call.speaker, earmark.hear(model, earmark.Audio(*enrollment)), voice=1)
        single_speaker_updates = stream_call(
            verifier, first_samples[: SINGLE_SPEAKER_SECONDS * SAMPLE_RATE]
        )
        change_updates = stream_call(
            verifier, np.concatenate([first_samples[: TURN_SECONDS * SAMPLE_RATE], second_turn])
        )
    return is_change_detected(change_updates, second_turn), has_false_change(single_speaker_updates)


def is_change_detected(updates: list[earmark.Update], second_turn: Array) -> bool | None:
    """Return whether the acceptance ends within MAX_DELAY_SECONDS of speech in `second_turn`."""
    first_turn_updates = [update for update in updates if update.seconds <= TURN_SECONDS]
    if first_turn_updates[-1].status != "accepted":
        return None
    delays_seconds = (
        update.seconds - TURN_SECONDS
        for update in updates
        if update.seconds > TURN_SECONDS and update.status != "accepted"
    )
    delay_seconds = next(delays_seconds, TURN_SECONDS)
    if delay_seconds >= TURN_SECONDS:
        return False
    speech = load_speech(earmark.Input(earmark.Audio(second_turn, SAMPLE_RATE)), SAMPLE_RATE)
    speech_frame_count = speech.speech_mask[: round(FRAMES_PER_SECOND * delay_seconds)].sum()
    return speech_frame_count <= MAX_DELAY_SECONDS * FRAMES_PER_SECOND


def has_false_change(updates: list[earmark.Update]) -> bool | None:
    if not any(update.status == "accepted" for update in updates):
        return None
    return any(update.reason == "speaker changed" for update in updates)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--split", default="dev", help="dev, or train for tuning")
    arguments = parser.parse_args()
    calls = list_calls(Benchmark(arguments), arguments.split)
    model = earmark.Model.load("neural")
    rows = []
    for label, is_telephone in ("wideband", False), ("one simulated line", True):
        results = map_in_order(evaluate_call, range(len(calls)), calls, model, is_telephone)
        counts = [
            format_count([flag for flag in column if flag is not None])
            for column in zip(*results, strict=True)
        ]
        rows.append([label, *counts])
    header = ["Audio", "Reported within 5 s of speech", "Reported falsely"]
    publish_table(f"changes-{arguments.split}", header, rows)


if __name__ == "__main__":
    main()
