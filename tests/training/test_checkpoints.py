"""Resuming an interrupted training run, and the keys of its checkpoints."""

import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

import earmark
from earmark.backend import jfa_em
from earmark.serialization import compute_digest
from support.models import SMALL_MODEL_OPTIONS, make_synthetic_embeddings


@pytest.fixture
def job(tmp_path):
    """A job with an empty cache."""
    return earmark.Job(earmark.Threads(), earmark.Cache(tmp_path / "cache"))


def test_cached_ubm_is_not_reused_with_other_settings(
    training_corpus, get_small_model_path, monkeypatch
):
    default_model = earmark.Model.load(get_small_model_path("telephone"))
    earmark.train(training_corpus, **SMALL_MODEL_OPTIONS["telephone"])  # caches its UBM
    monkeypatch.setattr("earmark.training.recipes.ubm._EM_ITERATION_COUNT", 1)

    model = earmark.train(training_corpus, **SMALL_MODEL_OPTIONS["telephone"])

    assert not model.shares_extractor(default_model)


def test_checkpoints_are_not_reused_with_other_rank(job, tmp_path, monkeypatch):
    path = tmp_path / "train.npz"
    np.savez(path, **make_synthetic_embeddings(10))
    monkeypatch.setattr(earmark.Cache, "clear", Mock())  # checkpoints remain, as after a crash
    earmark.train(path, "neural", rank=4, job=job)

    model = earmark.train(path, "neural", rank=20, job=job)

    assert model.shares_engine(earmark.train(path, "neural", rank=20))


def test_killed_run_resumes_and_gives_same_model(training_corpus, job, tmp_path, monkeypatch):
    model_path = tmp_path / "model"
    command = [sys.executable, "-m", "earmark", "train", training_corpus, "-o", model_path]
    command += ["--preset=yin", "--components=128", "--rank=4", "--cache", job.cache.folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        # The first cohort is built after the first fold's factors have been saved.
        next(line for line in process.stderr if "cohort" in line)
        process.kill()
    assert not model_path.exists()
    m_step_spy = Mock(wraps=jfa_em.run_m_step)
    monkeypatch.setattr(jfa_em, "run_m_step", m_step_spy)

    resumed_model = earmark.train(training_corpus, "yin", job=job, components=128, rank=4)
    resumed_step_count = m_step_spy.call_count
    m_step_spy.reset_mock()
    expected_model = earmark.train(training_corpus, "yin", components=128, rank=4)

    assert compute_digest(resumed_model) == compute_digest(expected_model)
    assert resumed_step_count < m_step_spy.call_count
