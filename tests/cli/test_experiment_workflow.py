"""The commands of an experiment: `train`, `inspect`, `score`, `evaluate`, `drift` and `cache`."""

import re

import numpy as np
import pytest

from earmark.cli.main import main
from support.audio import encode_audio, read_samples
from support.files import DEMO_DIRECTORY, write_file

JOHN_1 = DEMO_DIRECTORY / "john-1.opus"
JOHN_2 = DEMO_DIRECTORY / "john-2.opus"
CORI = DEMO_DIRECTORY / "cori-1.opus"
LINDA = DEMO_DIRECTORY / "ljspeech-1.opus"
TARGET_TRIAL_COUNT = 24
NONTARGET_TRIAL_COUNT = 168
TRIAL_COUNT = TARGET_TRIAL_COUNT + NONTARGET_TRIAL_COUNT


def run_setup_command(*arguments):
    """Run a command in a module-scoped fixture, where `run_cli` is unavailable."""
    with pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    assert exit_info.value.code == 0


def read_columns(path, column_slice):
    return [line.split()[column_slice] for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def model_path(training_corpus, trial_set, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "pelecanos.safetensors"
    model_arguments = ["--preset", "pelecanos", "--components", 32, "--mapping", "gaussian"]
    run_setup_command(
        "train", training_corpus, "-o", path, *model_arguments, "--dev", trial_set.data
    )
    return path


@pytest.fixture(scope="module")
def run_arguments(trial_set, model_path):
    """The arguments that `score` and `drift` share."""
    list_arguments = ["--enroll", trial_set.enroll, "--trials", trial_set.trials]
    return [trial_set.data, *list_arguments, "--model", model_path]


@pytest.fixture(scope="module")
def llr_path(run_arguments, tmp_path_factory):
    path = tmp_path_factory.mktemp("scores") / "llr"
    run_setup_command("score", *run_arguments, "-o", path)
    return path


@pytest.fixture
def genders_path(trial_set, tmp_path):
    """A list in which the models are alternately female and male."""
    model_ids = [line.split()[0] for line in trial_set.enroll.read_text().splitlines()]
    lines = [f"{model_id} {'fm'[index % 2]}\n" for index, model_id in enumerate(model_ids)]
    return write_file(tmp_path / "genders", "".join(lines))


@pytest.fixture
def partly_unusable_arguments(tmp_path):
    """Arguments of `score` for four trials, of which three have a corrupt or missing recording."""
    write_file(tmp_path / "data/a.opus", JOHN_1.read_bytes())
    write_file(tmp_path / "data/b.opus", JOHN_2.read_bytes())
    write_file(tmp_path / "data/corrupt.opus", b"x")
    trials_path = write_file(tmp_path / "trials", "a corrupt\na b\na missing\ncorrupt b\n")
    return ["data", "--trials", trials_path, "-o", "scores"]


def test_inspect_describes_secondary_classifier(run_cli, model_path, tmp_path):
    result = run_cli("inspect", model_path, "--report", "model.html")

    assert "turned down" in result.stdout
    assert "over soft count" in (tmp_path / "model.html").read_text()


def test_score_preserves_trial_order(llr_path, trial_set):
    assert read_columns(llr_path, slice(2)) == read_columns(trial_set.trials, slice(2))


def test_score_filters_trials_by_gender(run_cli, run_arguments, genders_path):
    gender_arguments = ["--gender", "f", "--model2gender", genders_path]

    counts = run_cli("score", *run_arguments, *gender_arguments, "-o", "scores", "--json").json

    assert counts["trials"] == TRIAL_COUNT // 2


def test_score_with_oracle_adapts_to_targets_only(run_cli, run_arguments):
    counts = run_cli("score", *run_arguments, "--adapt", "oracle", "-o", "scores", "--json").json

    assert counts["adapted_targets"] == TARGET_TRIAL_COUNT
    assert counts["adapted_impostors"] == 0


def test_score_applies_adaptation_threshold(run_cli, run_arguments):
    policy_arguments = ["--adapt", "self", "--policy", "yin", "--adapt-threshold", -99]

    counts = run_cli("score", *run_arguments, *policy_arguments, "-o", "scores", "--json").json

    assert counts["adapted"] == TRIAL_COUNT


def test_score_skips_unusable_recordings(run_cli, partly_unusable_arguments, tmp_path):
    summary = run_cli("score", *partly_unusable_arguments, "--skip-unusable", "--json").json

    assert summary["trials"] == 1
    assert summary["trials_skipped"] == 3
    assert len(summary["skipped"]) == 2
    assert read_columns(tmp_path / "scores", slice(2)) == [["a", "b"]]


def test_score_in_nist_format_requires_genders(run_cli, partly_unusable_arguments):
    result = run_cli("score", *partly_unusable_arguments, "--nist", expected_status=2)

    assert "gender" in result.stderr


def test_score_and_evaluate_support_nist_files(run_cli, tmp_path):
    for segment_id, channel_paths in {"jabc": (JOHN_1, CORI), "nabc": (LINDA, JOHN_2)}.items():
        samples = np.column_stack([read_samples(path, 5) for path in channel_paths])
        write_file(tmp_path / f"data/{segment_id}.sph", encode_audio(samples, 8000, "NIST", "ULAW"))
    write_file(tmp_path / "trn", "M1 jabc.sph:A\n")
    write_file(tmp_path / "ndx", "M1 m nabc A\nM1 m nabc B\n")
    write_file(
        tmp_path / "key",
        "modelid\tsegmentid\tside\ttargettype\nM1\tnabc\ta\tnontarget\nM1\tnabc\tb\ttarget\n",
    )
    list_arguments = ["--enroll", "trn", "--trials", "ndx", "--gender", "m"]

    run_cli("score", "data", *list_arguments, "--nist", "-o", "results")
    metrics = run_cli("evaluate", "results", "--key", "key", "--json").json

    assert read_columns(tmp_path / "results", slice(4, 8)) == [
        ["M1", "nabc", "a", "f"],
        ["M1", "nabc", "b", "t"],
    ]
    assert metrics["eer"] == 0


def test_evaluate_reports_counts_and_normalized_dcf(run_cli, llr_path, trial_set):
    metrics = run_cli("evaluate", llr_path, "--key", trial_set.trials, "--json").json

    assert metrics["targets"] == TARGET_TRIAL_COUNT
    assert metrics["nontargets"] == NONTARGET_TRIAL_COUNT
    assert metrics["min_dcf"] == pytest.approx(10 * metrics["min_dcf_unnormalized"])


def test_evaluate_writes_escaped_self_contained_report(
    run_cli, run_arguments, llr_path, trial_set, genders_path, tmp_path
):
    markup_name = "<b>$x$"  # HTML and Matplotlib's math text
    run_cli("score", *run_arguments, "-o", markup_name, "--norm", "t")
    list_arguments = ["--key", trial_set.trials, "--model2gender", genders_path]
    output_arguments = ["--report", "report.html", "--det", "det.png"]

    run_cli("evaluate", llr_path, markup_name, *list_arguments, *output_arguments)

    html = (tmp_path / "report.html").read_text()
    assert "Female models" in html
    assert "95% intervals" in html
    assert "Calibration" in html
    assert "&lt;b&gt;$x$" in html
    assert "<b>" not in html
    assert set(re.findall(r'src="(\w+)', html)) == {"data"}
    assert (tmp_path / "det.png").is_file()


def test_drift_at_full_enrollment_equals_evaluate(run_cli, run_arguments, llr_path, trial_set):
    expected_eer = run_cli("evaluate", llr_path, "--key", trial_set.trials, "--json").json["eer"]

    curves = run_cli("drift", *run_arguments, "--json").json

    assert curves["llr"][2]["eer"] == pytest.approx(expected_eer)  # index 2: three recordings


def test_drift_prints_table_and_writes_report(run_cli, run_arguments, tmp_path):
    result = run_cli("drift", *run_arguments, "--report", "drift.html")

    assert "adaptive t-norm" in result.stdout
    assert (tmp_path / "drift.html").is_file()


@pytest.mark.usefixtures("llr_path")
def test_cache_reports_size_after_scoring(run_cli):
    assert run_cli("cache", "--json").json["bytes"] > 0
