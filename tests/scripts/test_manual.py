"""The script that writes measured tables into the manual."""

import runpy
import shutil
from types import SimpleNamespace

import pytest

from support.files import REPOSITORY_ROOT, write_file


@pytest.fixture
def manual(tmp_path):
    """A copy of the script, beside a manual with one marker, `speed`."""
    shutil.copytree(REPOSITORY_ROOT / "scripts", tmp_path / "scripts")
    write_file(tmp_path / "README.md", "")
    write_file(tmp_path / "docs/page.md", "Before\n\n<!-- table: speed -->\n\nAfter\n")
    return SimpleNamespace(**runpy.run_path(str(tmp_path / "scripts/manual.py")))


def test_publish_table_replaces_only_given_rows(manual, tmp_path):
    manual.publish_table("speed", ["Job", "Time"], [["a", 1], ["b", 2]])

    manual.publish_table("speed", ["Job", "Time"], [["a", 3], ["c", 4]])

    assert (tmp_path / "docs/page.md").read_text() == (
        "Before\n\n<!-- table: speed -->\n| Job | Time |\n| --- | --- |\n"
        "| a | 3 |\n| b | 2 |\n| c | 4 |\n\nAfter\n"
    )


def test_read_table_returns_cells_by_heading(manual):
    manual.publish_table("speed", ["Job", "Time"], [["a", 1], ["b", 2]])

    assert manual.read_table("speed")["b"] == {"Job": "b", "Time": "2"}
