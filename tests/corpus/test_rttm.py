"""Reading RTTM files."""

import pytest

from earmark import DataError, read_rttm
from support.files import write_file

TURN_LINE = "SPEAKER a 1 1.5 2 <NA> <NA> ann <NA> <NA>"


def test_read_rttm_ignores_bom_comments_and_other_records(tmp_path):
    expected_turns = read_rttm(write_file(tmp_path / "plain.rttm", TURN_LINE))
    preamble = "\ufeff;; a comment\r\n\r\nSPKR-INFO a 1 <NA> <NA> <NA> unknown ann <NA>\r\n"
    path = write_file(tmp_path / "tabs.rttm", preamble + TURN_LINE.replace(" ", "\t"))

    assert read_rttm(path) == expected_turns


@pytest.mark.parametrize(
    "invalid_line", [TURN_LINE.replace("1.5", "nan"), TURN_LINE.replace("2", "-2"), "SPEAKER a 1"]
)
def test_read_rttm_error_names_file_and_line(invalid_line, tmp_path):
    with pytest.raises(DataError, match=r"invalid\.rttm, line 2"):
        read_rttm(write_file(tmp_path / "invalid.rttm", f"{TURN_LINE}\n{invalid_line}"))
