"""Training and scoring on a local Dask cluster."""

import os
import signal
import threading

import numpy as np
import pytest
from distributed import LocalCluster

import earmark
from earmark.jobs.job import ignore_progress
from support.models import SMALL_MODEL_OPTIONS


@pytest.fixture
def local_cluster(tmp_path):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path,
    ) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("preset", "should_kill_worker"), [("pelecanos", False), ("yin", False), ("telephone", True)]
)
def test_cluster_gives_same_scores_as_threads(
    preset,
    should_kill_worker,
    local_cluster,
    training_corpus,
    get_small_model_path,
    prepare_run,
    tmp_path,
):
    expected_scores = prepare_run(earmark.Model.load(get_small_model_path(preset))).scores()
    worker_pid = local_cluster.workers[0].pid

    def kill_worker_during_ubm_training(stage, step_count):
        if should_kill_worker and stage == "Training the UBM":
            threading.Timer(0.05, os.kill, [worker_pid, signal.SIGKILL]).start()
        return ignore_progress(stage, step_count)

    with earmark.Cluster(local_cluster.scheduler_address) as workers:
        job = earmark.Job(
            workers, earmark.Cache(tmp_path / "cache"), kill_worker_during_ubm_training
        )
        model = earmark.train(training_corpus, preset, job=job, **SMALL_MODEL_OPTIONS[preset])
        scores = prepare_run(model, job=job).scores()

    assert (local_cluster.workers[0].pid != worker_pid) == should_kill_worker
    np.testing.assert_allclose(scores, expected_scores, atol=0.01)
