"""Text formats: CSV and LaTeX tables with user text escaped, and timestamps."""

import csv
import io
import re

from earmark.reporting.types import Table

# A cell that a spreadsheet would evaluate as a formula. Signed numbers and ranges are exempt.
_FORMULA_PATTERN = re.compile(r"(?![-+]?[\d.]+( to [-+]?[\d.]+)?\*?$)[-+=@\t\r]")
_LATEX_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "*": "{*}",
}


def format_csv(table: Table) -> str:
    """Return `table` as CSV. An apostrophe is prefixed to cells that look like formulas."""
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(
        [f"'{cell}" if _FORMULA_PATTERN.match(cell) else cell for cell in row]
        for row in [table.header, *table.rows]
    )
    return output.getvalue()


def format_latex(table: Table) -> str:
    """Return `table` as a `tabular` environment, with all but the first column right-aligned."""
    header_line, *row_lines = (
        " & ".join(cell.translate(str.maketrans(_LATEX_ESCAPES)) for cell in row) + r" \\"
        for row in [table.header, *table.rows]
    )
    begin_line = rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"
    return "\n".join([begin_line, header_line, r"\hline", *row_lines, r"\end{tabular}", ""])


def format_timestamp(seconds: float) -> str:
    """Return `seconds` as minutes and seconds, such as 61:05.2."""
    minutes, deciseconds = divmod(round(10 * seconds), 600)
    return f"{minutes}:{deciseconds / 10:04.1f}"
