import csv
import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import earmark
from earmark import Metrics
from support.files import get_shared_path

SCORE_LISTS = st.lists(st.integers(-6, 6).map(float), min_size=1, max_size=25)
SCORE_FILES = {
    "bob_nonsep": ("bob_measure/nonsep-positives.txt", "bob_measure/nonsep-negatives.txt"),
    "bob_linsep": ("bob_measure/linsep-positives.txt", "bob_measure/linsep-negatives.txt"),
    "pyeer_exp2": ("pyeer/exp2_true.txt", "pyeer/exp2_false.txt"),
}


def read_reference_scores(dataset_name):
    """Return the target and non-target scores of a data set from another toolkit."""
    if dataset_name in SCORE_FILES:
        return [
            np.loadtxt(get_shared_path(f"oracles/{path}")) for path in SCORE_FILES[dataset_name]
        ]
    with gzip.open(get_shared_path("oracles/evalita2009_ru/ru.2009.table.gz"), "rt") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [
        [float(row["score"]) for row in rows if row["target"] == label]
        for label in ("TRUE", "FALSE")
    ]


def sweep_thresholds(targets, nontargets):
    """Return the miss and false-accept rates at every threshold that SCORE_LISTS can need."""
    thresholds = np.arange(-6, 8)[:, None]
    return np.less(targets, thresholds).mean(1), np.greater_equal(nontargets, thresholds).mean(1)


@pytest.mark.parametrize("shuffle_seed", [0, 1])
@pytest.mark.parametrize("dataset_name", ["evalita2009_ru", *SCORE_FILES])
def test_summary_matches_reference_values(dataset_name, shuffle_seed):
    expected = json.loads(get_shared_path("oracles/metrics.json").read_text())[dataset_name]
    rng = np.random.default_rng(shuffle_seed)
    targets, nontargets = map(rng.permutation, read_reference_scores(dataset_name))

    summary = Metrics(targets, nontargets).summary()

    summary["actual_dcf_unnormalized"] = summary["actual_dcf"] / 10
    assert {name: summary[name] for name in expected} == pytest.approx(expected, abs=1e-8)


@given(SCORE_LISTS, SCORE_LISTS)
def test_min_dcf_matches_threshold_sweep(targets, nontargets):
    miss_rates, false_accept_rates = sweep_thresholds(targets, nontargets)
    expected_cost = (0.1 * miss_rates + 0.99 * false_accept_rates).min()

    assert Metrics(targets, nontargets).min_dcf_unnormalized == pytest.approx(expected_cost)


@given(SCORE_LISTS, SCORE_LISTS)
def test_best_threshold_attains_min_dcf(targets, nontargets):
    metrics = Metrics(targets, nontargets)

    cost = metrics.costs.of(*metrics.rates(metrics.best_threshold))

    assert cost == pytest.approx(metrics.min_dcf_unnormalized)


@given(SCORE_LISTS, SCORE_LISTS)
def test_eer_equals_bayes_error_at_worst_prior(targets, nontargets):
    miss_rates, false_accept_rates = sweep_thresholds(targets, nontargets)
    # Over (prior, error), maximize an error that is at most the error rate at every threshold.
    constraints = np.column_stack([false_accept_rates - miss_rates, np.ones(len(miss_rates))])
    solution = optimize.linprog([0, -1], constraints, false_accept_rates, bounds=[(0, 1), (0, 1)])

    assert Metrics(targets, nontargets).eer == pytest.approx(-solution.fun, abs=1e-7)


@given(SCORE_LISTS, SCORE_LISTS)
def test_min_cllr_satisfies_upper_bounds(targets, nontargets):
    metrics = Metrics(targets, nontargets)

    assert metrics.min_cllr <= min(metrics.cllr, 1) + 1e-12


@given(SCORE_LISTS, SCORE_LISTS)
def test_discrimination_metrics_are_invariant_to_monotonic_transform(targets, nontargets):
    metrics = Metrics(targets, nontargets)

    transformed_metrics = Metrics(np.exp(targets), np.exp(nontargets))

    assert transformed_metrics.eer == metrics.eer
    assert transformed_metrics.min_dcf == metrics.min_dcf
    assert transformed_metrics.min_cllr == metrics.min_cllr


def test_eer_of_tied_scores_is_one_half():
    assert Metrics([1] * 3, [1] * 7).eer == 0.5


def test_eer_accepts_infinite_scores():
    assert Metrics([np.inf, 1], [-np.inf, 0]).eer == 0


@pytest.mark.parametrize(
    ("targets", "expected_message"), [([], "no target trials"), ([1, np.nan], "NaN")]
)
def test_metrics_rejects_invalid_scores(targets, expected_message):
    with pytest.raises(earmark.DataError, match=expected_message):
        Metrics(targets, [0])


def test_bootstrap_resamples_whole_groups():
    groups = np.repeat(np.arange(100), 50)
    values = np.random.default_rng(0).standard_normal(100)[groups]  # constant within a group
    expected_width = 2 * 1.96 * values.std() / np.sqrt(100)

    (interval,) = earmark.bootstrap(lambda indices: [values[indices].mean()], groups, 1000)

    assert interval.high - interval.low == pytest.approx(expected_width, rel=0.15)
