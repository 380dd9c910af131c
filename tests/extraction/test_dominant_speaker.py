"""Scoring and training use only the main voice of each corpus recording."""

import numpy as np
import pytest

import earmark
from earmark.extraction import dominant_speaker
from earmark.extraction.dominant_speaker import DominantSpeakerSelector
from earmark.extraction.utterances import create_utterance
from support.audio import encode_audio, read_samples
from support.conversations import AGENT, ANN, BOB, normalize_level
from support.files import get_recording_path, write_file


def read_speech(speaker_index, recording_index, seconds=None):
    path = get_recording_path(speaker_index, recording_index=recording_index)
    return normalize_level(read_samples(path, seconds))


def prepend_agent(samples):
    return np.r_[read_speech(AGENT, 0, seconds=7), samples]


@pytest.fixture(scope="module")
def call_corpus(tmp_path_factory):
    """Two calls each of Ann and Bob, which all start with the same 7 s of the agent."""
    directory = tmp_path_factory.mktemp("calls")
    for name, speaker_index in ("ann", ANN), ("bob", BOB):
        for index in range(2):
            samples = prepend_agent(read_speech(speaker_index, index))
            write_file(directory / f"{name}/{index}/{name}{index}.wav", encode_audio(samples))
    return earmark.read_corpus(directory)


@pytest.fixture
def selector(segmented_telephone_model):
    return DominantSpeakerSelector.from_built_in_model(earmark.Cache())


def test_run_scores_main_voice(segmented_telephone_model, call_corpus, tmp_path):
    trials = earmark.read_trials(write_file(tmp_path / "trials", "ann0 ann1\nann0 bob1\n"))

    run = earmark.Run.prepare(segmented_telephone_model, call_corpus, trials)
    target_llr, impostor_llr = run.scores()

    assert target_llr > 2.29
    assert impostor_llr < 0


def test_select_turns_skips_agent(selector, call_corpus):
    utterance = selector.select_turns(create_utterance(call_corpus.recordings[0]))

    assert 6 < utterance.turns[0].start < 9


@pytest.mark.parametrize("has_agent", [False, True])
def test_is_needed_follows_corpus_sample(has_agent, selector, tmp_path, monkeypatch):
    monkeypatch.setattr(dominant_speaker, "_SAMPLED_RECORDING_COUNT", 2)
    for recording_index in range(3):
        speech = read_speech(ANN, recording_index, seconds=12)
        samples = prepend_agent(speech) if has_agent else speech
        write_file(tmp_path / f"ann/{recording_index}.wav", encode_audio(samples))
    recordings = earmark.read_corpus(tmp_path).recordings

    assert selector.is_needed(recordings, earmark.Job()) == has_agent
