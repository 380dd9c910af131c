"""`earmark score` reproduces a store's LLRs: of one speaker, or with --population of all."""

from pathlib import Path

import pytest

import earmark

TRIAL_COUNT = 12  # these trials all claim the first speaker


def read_columns(path):
    return [line.split() for line in Path(path).read_text().splitlines()]


def test_score_matches_store_llrs(trial_set, run_cli):
    def score_trials(*options):
        list_options = ["--enroll", trial_set.enroll, "--trials", trial_set.trials]
        run_cli("score", trial_set.data, *list_options, "-o", "scores", *options)
        return [float(llr) for *_, llr in read_columns("scores")[:TRIAL_COUNT]]

    def verify_trials(enrollments):
        with earmark.Verifier(f"{len(enrollments)}.db") as verifier:
            for name, *recording_ids in enrollments:
                paths = [trial_set.data / recording_id for recording_id in recording_ids]
                verifier.enroll(name, paths)
            trials = read_columns("scores")[:TRIAL_COUNT]
            return [verifier.verify(name, trial_set.data / test).llr for name, test, _ in trials]

    enrollments = read_columns(trial_set.enroll)

    default_llrs = score_trials()
    population_llrs = score_trials("--population")

    assert default_llrs == pytest.approx(verify_trials(enrollments[:1]), abs=1e-3)
    assert population_llrs == pytest.approx(verify_trials(enrollments), abs=1e-3)
    assert default_llrs != population_llrs
