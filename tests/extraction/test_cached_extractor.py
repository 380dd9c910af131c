"""Reuse, invalidation and isolation of the extraction cache."""

from dataclasses import dataclass

import numpy as np
import pytest

import earmark
from earmark.embedding.ubm import SoftAndTop1Extractor
from earmark.extraction.cached_extractor import EvidenceExtractor, FrameExtractor
from earmark.extraction.utterances import create_utterance
from support.audio import encode_audio, read_samples
from support.files import get_recording_path, write_file


def write_recording(path, speaker_index, recording_index):
    samples = read_samples(get_recording_path(speaker_index, recording_index=recording_index), 8)
    write_file(path, encode_audio(samples))


@pytest.fixture
def model(get_small_model_path):
    return earmark.Model.load(get_small_model_path("yin"))


@pytest.fixture
def cache(tmp_path):
    return earmark.Cache(tmp_path / "cache")


@pytest.fixture
def score_trial(model, cache, tmp_path):
    """A function that prepares and scores the target trial of data/a.wav and data/b.wav."""
    write_recording(tmp_path / "data/a.wav", speaker_index=0, recording_index=0)
    write_recording(tmp_path / "data/b.wav", speaker_index=0, recording_index=1)
    trials = earmark.read_trials(write_file(tmp_path / "trials", "1 a b\n"))
    job = earmark.Job(earmark.Threads(), cache)

    def compute_score():
        corpus = earmark.read_corpus(tmp_path / "data")
        return earmark.Run.prepare(model, corpus, trials, job=job).scores()[0]

    return compute_score


def test_second_run_skips_analysis(score_trial, monkeypatch):
    expected_score = score_trial()
    monkeypatch.setattr("earmark.extraction.cached_extractor.ChunkedAnalyzer", None)

    assert score_trial() == expected_score


def test_changed_file_is_extracted_again(score_trial, tmp_path):
    target_score = score_trial()

    write_recording(tmp_path / "data/b.wav", speaker_index=1, recording_index=0)

    assert score_trial() < target_score


def test_truncated_entries_are_recomputed(score_trial, cache):
    expected_score = score_trial()

    for path in cache.root.glob("*/*"):
        path.write_bytes(path.read_bytes()[:200])

    assert score_trial() == expected_score


@pytest.mark.parametrize("relative_offset", [0.002, 0.5], ids=["header", "values"])
def test_entries_with_flipped_bit_are_recomputed(score_trial, cache, relative_offset):
    expected_score = score_trial()

    for path in cache.root.glob("*/*"):
        content = bytearray(path.read_bytes())
        content[int(relative_offset * len(content))] ^= 0x40
        path.write_bytes(content)

    assert score_trial() == expected_score


def test_clear_removes_all_entries(score_trial, cache):
    score_trial()

    cache.clear()

    assert cache.size() == 0


def test_cache_group_separates_extractors_with_equal_fields(model, cache):
    baum_welch = model.backend.extractor
    soft_and_top1 = SoftAndTop1Extractor(baum_welch.front_end, baum_welch.ubm, beam=baum_welch.beam)

    assert (
        EvidenceExtractor(cache, baum_welch).cache_group
        != EvidenceExtractor(cache, soft_and_top1).cache_group
    )


def test_cache_group_is_independent_of_class_name(model, cache):
    extractor = model.backend.extractor

    @dataclass(frozen=True, eq=False)
    class RenamedExtractor(type(extractor)):
        pass

    renamed_extractor = RenamedExtractor(extractor.front_end, extractor.ubm, beam=extractor.beam)

    assert (
        EvidenceExtractor(cache, renamed_extractor).cache_group
        == EvidenceExtractor(cache, extractor).cache_group
    )


def test_frame_extractor_rejects_embedding(model, cache):
    utterance = create_utterance(earmark.Recording("a", None, "a", np.ones(4)))

    with pytest.raises(earmark.AudioError, match="a: expected audio") as error_info:
        FrameExtractor(cache, model.front_end).extract(utterance)

    assert error_info.value.about == "preset"
