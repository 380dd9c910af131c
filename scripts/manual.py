"""Write the tables that experiments and benchmarks measure into the manual.

The line `<!-- table: NAME -->` marks a table in a page, and the table follows it.
"""

import re
from collections import defaultdict
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[1]
IMAGE_DIRECTORY = REPOSITORY_ROOT / "docs/images"


def publish_table(name, header, rows):
    """Print a table, and write it into every page that has its marker."""
    header_lines = [_format_row(header), _format_row(["---"] * len(header))]
    row_lines = [_format_row(row) for row in rows]
    print(f"\n{name}\n", *header_lines, *row_lines, sep="\n", flush=True)
    for page_path, match in _find_tables(name):
        old_lines = match["table"].splitlines()
        old_row_lines = old_lines[2:] if old_lines[:1] == header_lines[:1] else []
        table = "\n".join([*header_lines, *_merge_rows(old_row_lines, row_lines), ""])
        start, end = match.span("table")
        page_path.write_text(match.string[:start] + table + match.string[end:], "utf-8")


def read_table(name):
    """Return a table as {first cell of the row: {column heading: cell}}."""
    _, match = next(_find_tables(name))
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in match["table"].splitlines()
    )
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def _find_tables(name):
    pattern = re.compile(rf"<!-- table: {re.escape(name)} -->\n(?P<table>(?:\|.*\n)*)")
    for page_path in REPOSITORY_ROOT / "README.md", *REPOSITORY_ROOT.glob("docs/*.md"):
        if match := pattern.search(page_path.read_text("utf-8")):
            yield page_path, match


def _merge_rows(old_lines, new_lines):
    """Replace only the rows whose first cell is in `new_lines`, so that a partial run works."""
    merged = _group_by_first_cell(old_lines) | _group_by_first_cell(new_lines)
    return [line for lines in merged.values() for line in lines]


def _group_by_first_cell(lines):
    groups = defaultdict(list)
    for line in lines:
        groups[line.split("|")[1]].append(line)
    return groups


def _format_row(cells):
    return "| " + " | ".join(map(str, cells)) + " |"
