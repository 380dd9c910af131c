"""Read trial lists and score files into `Trials`. Only this module imports Polars."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from earmark.corpus.column_detection import (
    GENDER_BY_LABEL,
    IGNORED_ROLE,
    IS_TARGET_BY_LABEL,
    Layout,
    detect_layout,
)
from earmark.corpus.delimited import TextChunk, normalize_unicode, read_chunks
from earmark.corpus.trial_formats import Format
from earmark.corpus.trials import Trials
from earmark.errors import DataError
from earmark.utils.arrays import Array
from earmark.utils.files import PathLike

_LAYOUT_DETECTION_LINE_COUNT = 100
_SPECIAL_CHARACTERS = '"#\x0b\x0c\x1c\x1d\x1e\x1f'  # quotes, comments and rare ASCII whitespace


def read_trials(path: PathLike, *, format: Format | None = None) -> Trials:
    """Read a Kaldi, VoxCeleb or NIST trial list, with or without labels.

    Args:
        path: A UTF-8 text file.
        format: `kaldi`, `voxceleb` or `nist`. It is needed only if the column order is ambiguous.

    Raises:
        DataError: If a line is invalid. The message names the file, the line and the cause.
    """
    return _read_trial_file(path, format, has_scores=False)


def read_scores(path: PathLike, *, format: Format | None = None) -> Trials:
    """Read a Kaldi, VoxCeleb or NIST score file. Arguments and errors are as for `read_trials`."""
    return _read_trial_file(path, format, has_scores=True)


def _read_trial_file(path: PathLike, format: Format | None, *, has_scores: bool) -> Trials:
    # All chunks share these categories, so that their codes agree.
    id_dtypes = {role: pl.Categorical(pl.Categories.random()) for role in ("model", "test")}
    chunk_tables = [
        _parse_chunk(chunk, layout, id_dtypes)
        for chunk, layout in _read_body_chunks(path, format, has_scores)
    ]
    if not sum(map(len, chunk_tables)):
        raise DataError("the file has no trials", origin=str(path))
    table = pl.concat(chunk_tables)
    models, model_index = _factorize_column(table["model"])
    tests, test_index = _factorize_column(table["test"])
    is_target, scores = (
        table[role].to_numpy(writable=True) if role in table else None
        for role in ("label", "score")
    )
    genders = (
        dict(table["model", "gender"].unique(maintain_order=True).rows())
        if "gender" in table
        else {}
    )
    return Trials(models, tests, model_index, test_index, is_target, scores, genders)


def _read_body_chunks(
    path: PathLike, format: Format | None, has_scores: bool
) -> Iterator[tuple[TextChunk, Layout]]:
    """Yield the chunks after the header, each with the layout detected from the first lines."""
    layout = None
    for chunk in read_chunks(path):
        if layout:
            yield chunk, layout
        elif lines := list(itertools.islice(chunk.iterate_lines(), _LAYOUT_DETECTION_LINE_COUNT)):
            layout = detect_layout(lines, format, has_scores=has_scores)
            yield chunk.slice_after(layout.header) if layout.header else chunk, layout


def _parse_chunk(
    chunk: TextChunk, layout: Layout, id_dtypes: Mapping[str, pl.Categorical]
) -> pl.DataFrame:
    """Return the typed columns `model` and `test`, and `label`, `gender` and `score` if present."""
    cells = _split_columns(chunk, layout)
    test_ids = pl.col("test")
    if "side" in cells:
        test_ids = test_ids + ":" + pl.col("side").str.to_uppercase()
    table = cells.select(pl.col("model").cast(id_dtypes["model"]), test_ids.cast(id_dtypes["test"]))
    for role, parse_column, expected in (
        ("label", lambda column: _map_labels(column, IS_TARGET_BY_LABEL), "target or nontarget"),
        ("gender", lambda column: _map_labels(column, GENDER_BY_LABEL), "f or m"),
        ("score", _parse_scores, "a number"),
    ):
        if role in cells:
            values = parse_column(cells[role])
            if values.has_nulls():
                row = values.is_null().arg_true()[0]
                line = next(itertools.islice(chunk.iterate_lines(), row, None))
                raise line.create_error(f"expected {expected}, not {cells[role][row]!r}")
            table = table.with_columns(values)
    return table


def _split_columns(chunk: TextChunk, layout: Layout) -> pl.DataFrame:
    """Return a string column for each role, and a row for each of `chunk.iterate_lines()`."""
    column_names = [
        f"ignored_{index}" if role == IGNORED_ROLE else role
        for index, role in enumerate(layout.roles)
    ]
    schema = pl.Schema(dict.fromkeys(column_names, pl.String))
    text = normalize_unicode(chunk.text)
    if not _has_special_characters(text, layout.delimiter):
        for csv_text in _generate_csv_candidates(text, layout.delimiter):
            with suppress(pl.exceptions.PolarsError):
                table = pl.read_csv(
                    csv_text.encode(),
                    has_header=False,
                    separator=layout.delimiter,
                    quote_char=None,
                    schema=schema,
                )
                if not any(table.null_count().row(0)):
                    return table
    return pl.DataFrame(list(_split_line_by_line(chunk, layout)), schema, orient="row")


def _has_special_characters(text: str, delimiter: str) -> bool:
    """Return whether `text` has quotes, comments or whitespace that Polars would misread."""
    padding = "" if delimiter == " " else " \t".replace(delimiter, "")
    if any(character in text for character in _SPECIAL_CHARACTERS + padding):
        return True
    return not text.isascii() and pl.Series([text]).str.contains(r"[^\S\x00-\x7f]").item()


def _generate_csv_candidates(text: str, delimiter: str) -> Iterator[str]:
    """Yield `text` if it may parse unchanged, then `text` without alignment and blank lines."""
    if delimiter == " " and "\t" not in text:
        yield text
    if delimiter == " " or "\n\n" in text:
        series = pl.Series([text]).str.replace_all(
            r"[ \t]{2,}|\t" if delimiter == " " else "^$", " "
        )
        text = series.str.replace_all(r" ?\n[ \n]+| \n", "\n").item().lstrip(" \n")
    yield text


def _split_line_by_line(chunk: TextChunk, layout: Layout) -> Iterator[list[str]]:
    """Yield each line's cells. This slow path handles quotes and comments, and locates errors."""
    column_count = len(layout.roles)
    for line in chunk.iterate_lines():
        cells = line.split_cells(layout.delimiter, keep_empty=layout.has_named_columns)
        cells += [""] * (column_count - len(cells))
        required_cells = (
            cell for role, cell in zip(layout.roles, cells, strict=False) if role != IGNORED_ROLE
        )
        if len(cells) > column_count or not all(required_cells):
            raise line.create_error(
                f"found {sum(map(bool, cells))} fields; expected {column_count}, as on other lines"
            )
        yield cells


def _map_labels(column: pl.Series, value_by_label: Mapping[str, Any]) -> pl.Series:
    """Return the value of each case-insensitive label, or null where it is unknown."""
    labels, indices = _factorize_column(column.cast(pl.Categorical(pl.Categories.random())))
    values = [value_by_label.get(label.lower()) for label in labels]
    return pl.Series(column.name, values).gather(indices)


def _parse_scores(column: pl.Series) -> pl.Series:
    """Return float64 scores, with null for NaN and for text that is not a number."""
    scores = column.cast(pl.Float64, strict=False)
    if scores.has_nulls():  # retry with decimal commas and Unicode minus signs
        scores = column.str.replace_many([",", "\u2212"], [".", "-"]).cast(pl.Float64, strict=False)
    return scores.fill_nan(None)


def _factorize_column(column: pl.Series) -> tuple[list[str], Array]:
    """Return the distinct categories by first appearance, and each row's index into them."""
    codes = column.to_physical()
    first_rows = codes.arg_unique()
    distinct_codes = codes[first_rows].to_numpy()
    index_by_code = np.empty(distinct_codes.max() + 1, np.int32)
    index_by_code[distinct_codes] = np.arange(len(first_rows))
    return column[first_rows].to_list(), index_by_code.take(codes.to_numpy())
