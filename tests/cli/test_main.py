"""Exit statuses, error reporting and startup of the command line."""

import os
import subprocess
import sys

import pytest

import earmark
from support.files import DEMO_DIRECTORY

JOHN_1 = DEMO_DIRECTORY / "john-1.opus"
JOHN_2 = DEMO_DIRECTORY / "john-2.opus"


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["verify", "nobody", JOHN_1], "no such store"),
        (["enroll", "john", "missing.wav"], "missing.wav: cannot be read"),
        (["compare", JOHN_1, JOHN_2, "--model", JOHN_1], "not an earmark model"),
        (["compare", JOHN_1, JOHN_2, "--threshold", 1, "--prior", 0.5], "mutually exclusive"),
        (["compare", JOHN_1, JOHN_2, "--false-accept-rate", 1e-7], "cannot support"),
        (["train", ".", "-o", "no/such/model"], "cannot be written"),
        (["train", ".", "-o", "model"], "no recordings"),
        (["calibrate", "."], "expected -o MODEL, --store STORE"),
        (["speakers", "list", "--store", "mysql://x"], "postgresql://"),
    ],
)
def test_error_prints_single_line_and_exits_2(run_cli, arguments, expected_message):
    result = run_cli(*arguments, expected_status=2)

    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert expected_message in result.stderr


@pytest.mark.parametrize(
    "arguments", [["--help"], ["verify", "--help"], ["speakers", "undo", "--help"]]
)
def test_help_exits_0(run_cli, arguments):
    assert "Usage:" in run_cli(*arguments).stdout


@pytest.mark.parametrize(
    "arguments",
    [["verify", "--help", JOHN_1], ["verify", "john", "--help"], ["enroll", "--help", JOHN_1]],
)
def test_help_as_argument_value_exits_2(run_cli, arguments):
    run_cli(*arguments, expected_status=2)


@pytest.mark.parametrize(
    ("extra", "missing_module", "arguments"),
    [
        ("server", "uvicorn", ["serve"]),
        ("cluster", "distributed", ["train", ".", "-o", "model", "--scheduler", "x"]),
    ],
)
def test_missing_extra_prints_install_command(
    run_cli, monkeypatch, extra, missing_module, arguments
):
    monkeypatch.setitem(sys.modules, missing_module, None)
    # An earlier test may have imported these.
    monkeypatch.delitem(vars(earmark), "Cluster", raising=False)
    for module_name in "earmark.server.launcher", "earmark.jobs.dask":
        monkeypatch.delitem(sys.modules, module_name, raising=False)

    result = run_cli(*arguments, expected_status=2)

    assert f'pip install ".[{extra}]"' in result.stderr


def test_stdout_escapes_unencodable_name(tmp_path):
    arguments = ["enroll", "Łukasz", JOHN_1, "--store", tmp_path / "voices.db"]

    stdout = subprocess.check_output(
        [sys.executable, "-m", "earmark", *arguments],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )

    assert stdout.startswith(b"\\u0141ukasz: added 1")


@pytest.mark.parametrize("module_name", ["earmark", "earmark.cli.main"])
def test_import_has_no_side_effects(module_name):
    script = f"""
import os, sys
initial_environment = dict(os.environ)
import {module_name}
assert os.environ == initial_environment
assert "numpy" not in sys.modules
"""

    subprocess.run([sys.executable, "-c", script], check=True)
