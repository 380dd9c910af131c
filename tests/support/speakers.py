"""Real speakers' recordings, analyzed once per model, and error rates over them."""

from functools import cache

import numpy as np

import earmark
from earmark.diarization.types import get_main_voice
from support.audio import make_audio, read_samples
from support.files import DEMO_DIRECTORY, get_recording_path, get_shared_path

LJSPEECH_1 = (DEMO_DIRECTORY / "ljspeech-1.opus").read_bytes()
LJSPEECH_2 = (DEMO_DIRECTORY / "ljspeech-2.opus").read_bytes()


@cache
def _analyze_file(model, path):
    return earmark.hear(model, path)


def analyze_recording(speaker_index, chapter_index=0, recording_index=0):
    """Return the default model's analysis of a recording from corpus/dev."""
    path = get_recording_path(speaker_index, chapter_index, recording_index)
    return _analyze_file(earmark.Model.load(), path)


def make_speaker_clips(speaker_index, clip_count):
    """Return clips of about 9 s from one speaker's first chapter, which share no audio."""
    paths = (get_recording_path(speaker_index, 0, index) for index in range(clip_count))
    clips = (clip for path in paths for clip in np.array_split(read_samples(path), 2))
    return [make_audio(next(clips)) for _ in range(clip_count)]


@cache
def analyze_domain(domain, model, speaker_count=20, recording_count=4):
    """Return {name: [recording, ...]} from domains/dev, each reduced to its main voice."""
    paths = get_shared_path(f"domains/dev/{domain}").iterdir()
    directories = sorted(path for path in paths if path.is_dir())[:speaker_count]
    return {
        directory.name: [
            _keep_main_voice(_analyze_file(model, path))
            for path in sorted(directory.glob("*/*"))[:recording_count]
        ]
        for directory in directories
    }


def _keep_main_voice(recording):
    return recording.keep_voices([get_main_voice(recording.voices)])


def enroll_first_recordings(verifier, recordings_by_name):
    for name, recordings in recordings_by_name.items():
        verifier.enroll(name, recordings[0])


def measure_error_rates(verify_claim, recordings_by_name):
    """Return the false-accept and false-reject rates of `verify_claim(name, recording)`.

    Each speaker's recordings, except the first, claim every name.
    """
    trials = [
        (claimed_name == name, verify_claim(claimed_name, recording).accepted)
        for claimed_name in recordings_by_name
        for name, recordings in recordings_by_name.items()
        for recording in recordings[1:]
    ]
    target_mask, accepted_mask = np.array(trials).T
    return accepted_mask[~target_mask].mean(), 1 - accepted_mask[target_mask].mean()


def measure_comparison_error_rates(model, recordings_by_name):
    """As `measure_error_rates`, by `compare` with the claimed speaker's first recording."""

    def compare_with_first(name, recording):
        return earmark.compare(recordings_by_name[name][0], recording, model=model)

    return measure_error_rates(compare_with_first, recordings_by_name)
