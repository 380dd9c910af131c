"""Writing score files, and matching their scores to a key."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import DataError, Trials, read_scores, read_trials, scores_for, write_scores
from earmark.corpus.trials import write_nist_results
from support.files import write_file
from support.lists import SCORE_ROWS, TRIAL_ROWS, format_rows, list_trials

NAME_STRATEGY = st.text('abé7 ,;"#/.-%', min_size=1, max_size=5).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(NAME_STRATEGY, NAME_STRATEGY, st.floats(-99, 99)), min_size=1, max_size=6)
)
def test_write_scores_round_trips(tmp_path_factory, rows):
    models, tests, scores = zip(*rows, strict=True)
    indices = np.arange(len(rows))
    path = tmp_path_factory.getbasetemp() / "round_trip_scores"

    write_scores(path, Trials(list(models), list(tests), indices, indices), np.array(scores))

    assert list_trials(read_scores(path)) == [
        (f"{model} {test}", pytest.approx(score, abs=1e-6)) for model, test, score in rows
    ]


def match_scores(directory, score_rows):
    key = read_trials(write_file(directory / "key", format_rows(TRIAL_ROWS)))
    return scores_for(key, read_scores(write_file(directory / "scores", format_rows(score_rows))))


def test_scores_for_matches_trials_by_name(tmp_path):
    scores = match_scores(tmp_path, [["m3", "a", "9"], *reversed(SCORE_ROWS)])

    assert scores.tolist() == [1.5, -2.25, 0.3]


def test_scores_for_rejects_missing_score(tmp_path):
    with pytest.raises(DataError, match="no score, first `m2 a`"):
        match_scores(tmp_path, SCORE_ROWS[:2])


def test_scores_for_rejects_conflicting_scores(tmp_path):
    with pytest.raises(DataError, match="`m1 a` has two different scores"):
        match_scores(tmp_path, [*SCORE_ROWS, ["m1", "a", "0"]])


def test_write_nist_results_matches_index_file(tmp_path):
    trials = read_trials(write_file(tmp_path / "index", "M1 m nabc.sph:A\nF2 f nabc.sph:B\n"))
    path = tmp_path / "results"

    write_nist_results(
        path, trials, np.array([3, 1]), condition="8conv4w", is_adapted=False, threshold=2
    )

    assert path.read_text().splitlines()[1] == "8conv4w n 1conv4w f F2 nabc b f 1.000000"
    assert scores_for(trials, read_scores(path)).tolist() == [3, 1]
