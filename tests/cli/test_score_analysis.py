"""The commands that produce results for a paper: `fuse`, `evaluate`, `embed` and cosine scoring."""

import csv
import io

import numpy as np
import pytest

import earmark
from support.files import write_file

TRIAL_COUNT = 6000
# The baseline's name needs escaping in CSV and in LaTeX.
COMPARISON_ARGUMENTS = ("evaluate", "perfect", "--baseline", "=weak_1", "--key", "key")


def write_score_files(directory, score_functions):
    """Write `key`, and a score file for each function of (is_target, standard normal noise)."""
    rng = np.random.default_rng(0)
    is_target = np.arange(TRIAL_COUNT) % 6 == 0
    columns = {"key": np.where(is_target, "target", "nontarget")}
    for name, compute_scores in score_functions.items():
        columns[name] = compute_scores(is_target, rng.standard_normal(TRIAL_COUNT))
    for name, values in columns.items():
        lines = [f"m{row // 150} t{row} {value}\n" for row, value in enumerate(values)]
        write_file(directory / name, "".join(lines))


def read_vectors(path):
    return {recording.id: recording.content for recording in earmark.read_corpus(path).recordings}


@pytest.fixture
def fusion_summary(run_cli, tmp_path):
    """The output of fusing Gaussian systems `a` and `b` into `fused`, with the fit in `fusion`."""
    score_functions = {
        "a": lambda is_target, noise: 2 * is_target + noise,
        "b": lambda is_target, noise: (is_target + noise) / 10,
    }
    write_score_files(tmp_path, score_functions)
    return run_cli(
        "fuse", "a", "b", "--key", "key", "-o", "fused", "--save", "fusion", "--json"
    ).json


@pytest.fixture
def _comparison_files(tmp_path):
    score_functions = {
        "=weak_1": lambda is_target, noise: (is_target + noise) / 100,
        "perfect": lambda is_target, noise: is_target / 2 + noise / 100,
    }
    write_score_files(tmp_path, score_functions)


def test_fuse_recovers_true_llr_of_gaussian_scores(run_cli, fusion_summary):
    assert fusion_summary["weights"] == pytest.approx([2, 10], rel=0.1)
    assert fusion_summary["offset"] == pytest.approx(-2.5, rel=0.1)
    # The standard normal tail beyond sqrt(5) / 2.
    assert fusion_summary["eer"] == pytest.approx(0.132, abs=0.015)
    assert run_cli("evaluate", "fused", "--key", "key", "--json").json["are_llrs"]


@pytest.mark.usefixtures("fusion_summary")
def test_fuse_apply_approximates_cross_validated_scores(run_cli):
    run_cli("fuse", "a", "b", "--apply", "fusion", "-o", "applied")

    differences = earmark.read_scores("fused").scores - earmark.read_scores("applied").scores
    assert 0 < np.abs(differences).mean() < 0.1


@pytest.mark.usefixtures("fusion_summary")
def test_fuse_apply_rejects_wrong_system_count(run_cli):
    result = run_cli("fuse", "a", "--apply", "fusion", "-o", "applied", expected_status=2)

    assert "2 systems" in result.stderr


@pytest.mark.usefixtures("_comparison_files")
def test_evaluate_reports_intervals_and_differences(run_cli):
    weak_summary, perfect_summary = run_cli(*COMPARISON_ARGUMENTS, "--json").json

    assert weak_summary["eer_interval"]["low"] < 0.3085 < weak_summary["eer_interval"]["high"]
    assert perfect_summary["eer_interval"] == pytest.approx({"low": 0, "high": 0.088}, abs=1e-3)
    assert perfect_summary["eer_difference"]["high"] == pytest.approx(
        -weak_summary["eer_interval"]["low"]
    )


@pytest.mark.usefixtures("_comparison_files")
def test_evaluate_csv_has_row_per_system_and_prior(run_cli):
    result = run_cli(*COMPARISON_ARGUMENTS, "--prior", "0.01", "--prior", "0.05", "--table", "csv")

    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row[""] for row in rows[::2]] == ["'=weak_1", "'=weak_1"]
    assert [row["prior"] for row in rows[::2]] == ["0.01", "0.05"]
    assert rows[1]["Cllr"].endswith("*")
    assert rows[1]["EER difference"].startswith("-")
    assert "not calibrated" in result.stderr


@pytest.mark.usefixtures("_comparison_files")
def test_evaluate_latex_escapes_system_names(run_cli):
    assert "=weak\\_1 & " in run_cli(*COMPARISON_ARGUMENTS, "--table", "latex").stdout


def test_evaluate_suggests_format_for_ambiguous_columns(run_cli, tmp_path):
    path = write_file(tmp_path / "list", "1 7 0\n0 8 1")

    assert "--format" in run_cli("evaluate", path, "--key", path, expected_status=2).stderr


def test_embed_writes_same_vectors_to_npz_and_ark(run_cli, trial_set):
    run_cli("embed", trial_set.data, "-o", "embeddings.npz")
    run_cli("embed", trial_set.data, "-o", "embeddings.ark")

    np.testing.assert_equal(read_vectors("embeddings.npz"), read_vectors("embeddings.ark"))


def test_embed_rejects_unknown_suffix(run_cli, trial_set):
    result = run_cli("embed", trial_set.data, "-o", "embeddings.txt", expected_status=2)

    assert ".npz or .ark" in result.stderr


def test_cosine_scores_match_exported_embeddings(run_cli, trial_set):
    run_cli("embed", trial_set.data, "-o", "embeddings.npz")
    unit_vectors = {
        recording_id: vector / np.linalg.norm(vector)
        for recording_id, vector in read_vectors("embeddings.npz").items()
    }
    enrollments = earmark.read_enrolment(trial_set.enroll)
    list_arguments = ("--enroll", trial_set.enroll, "--trials", trial_set.trials)

    run_cli("score", trial_set.data, *list_arguments, "--norm", "cosine", "-o", "scores")

    trials = earmark.read_scores("scores")
    for row in range(0, len(trials), 17):
        model, test = trials.name(row).split()
        centroid = sum(unit_vectors[recording_id] for recording_id in enrollments[model])
        expected_score = centroid @ unit_vectors[test] / np.linalg.norm(centroid)
        assert trials.scores[row] == pytest.approx(expected_score, abs=1e-5)
