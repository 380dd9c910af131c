"""Print results to stdout, and messages and progress to stderr."""

import dataclasses
import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import earmark

# Control characters, zero-width characters, bidirectional overrides and lone surrogates
_UNSAFE_CHARACTER_PATTERN = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]"
)
_CLEAR_LINE_SEQUENCE = "\x1b[K"  # erases from the cursor to the end of the line
_LOG_INTERVAL_MINUTES = 10  # minutes of audio per progress line, if stderr is not a terminal

TableFormat = Literal["csv", "latex"]


def print_text(text: str) -> None:
    print(_sanitize_terminal_text(text))


def print_message(*lines: str) -> None:
    sys.stderr.writelines(f"{_sanitize_terminal_text(line)}\n" for line in lines)


def print_status_line(text: str) -> None:
    """Overwrite the terminal's current line."""
    print(f"\r{_sanitize_terminal_text(text)}{_CLEAR_LINE_SEQUENCE}", end="", flush=True)


def print_result(result: Any, text: str, as_json: bool) -> None:
    """Print `result` as JSON if `as_json`, and its description `text` otherwise."""
    if as_json:
        print_json(result)
    else:
        print_text(text)


def print_tabular_result(
    result: Any, sections: Sequence[earmark.Table | earmark.Chart], as_json: bool
) -> None:
    """Print `result` as JSON if `as_json`, and otherwise the tables among `sections`."""
    if as_json:
        print_json(result)
        return
    for section in sections:
        if isinstance(section, earmark.Table):
            print_table(section)


def print_json(value: Any) -> None:
    print(json.dumps(_convert_to_json_data(value), indent=2))


def print_json_event(event_type: str, record: Any) -> None:
    """Print the fields of a dataclass as one line of JSON, and flush it."""
    print(json.dumps({"event": event_type, **_convert_to_json_data(record)}), flush=True)


def print_table(table: earmark.Table, table_format: TableFormat | None = None) -> None:
    """Print CSV, LaTeX or aligned columns. Columns are never truncated, so they can be piped."""
    if table_format:
        from earmark.reporting.text import format_csv, format_latex

        text = format_csv(table) if table_format == "csv" else format_latex(table)
        print_text(text.rstrip())
        return
    rows = [table.header, *table.rows] if table.header else table.rows
    column_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, column_widths, strict=True)).rstrip() for row in rows]
    print_text("\n".join([table.title, *lines, ""] if table.title else lines))


def save_report(
    report_path: Path | None,
    title: str,
    sections: Sequence[earmark.Table | earmark.Chart | earmark.Timeline],
) -> None:
    """Write an HTML report, unless `report_path` is None."""
    if report_path:
        earmark.write_report(report_path, title, sections)
        print_message(f"Wrote {report_path}")


@contextmanager
def show_stage_progress(stage: str, step_count: int) -> Iterator[Callable[[], None]]:
    """Yield a callback that advances the progress bar of `stage` by one step."""
    if not sys.stderr.isatty():
        print_message(f"{stage}...")
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress_bar:
        task_id = progress_bar.add_task(stage, total=step_count if step_count > 1 else None)
        yield lambda: progress_bar.advance(task_id)


@contextmanager
def show_analysis_progress() -> Iterator[Callable[[float], None]]:
    """Yield a callback that takes the seconds of audio analyzed so far."""
    is_terminal = sys.stderr.isatty()
    reported_minutes = 0

    def report_progress(analyzed_seconds: float) -> None:
        nonlocal reported_minutes
        minutes = int(analyzed_seconds // 60)
        if minutes - reported_minutes >= (1 if is_terminal else _LOG_INTERVAL_MINUTES):
            reported_minutes = minutes
            print(f"Analyzed {minutes} min", end="\r" if is_terminal else "\n", file=sys.stderr)

    try:
        yield report_progress
    finally:
        if is_terminal and reported_minutes:
            print(end=_CLEAR_LINE_SEQUENCE, file=sys.stderr)


def _convert_to_json_data(value: Any) -> Any:
    """Convert dataclasses to dicts, and NaN and infinity to None, recursively."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _convert_to_json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _sanitize_terminal_text(text: str) -> str:
    """Replace the characters with which a name could inject escape sequences or reorder text."""
    return re.sub(_UNSAFE_CHARACTER_PATTERN, "?", text)
