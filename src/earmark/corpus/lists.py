"""Read lists that map a name to one or more values: enrollments, genders and Kaldi's tables."""

import re
from collections.abc import Callable

from earmark.corpus.column_detection import (
    GENDER_BY_LABEL,
    IGNORED_ROLE,
    Layout,
    find_header_layout,
    infer_roles,
)
from earmark.corpus.delimited import Line, read_lines
from earmark.errors import DataError
from earmark.utils.files import PathLike

_UNKNOWN_GENDER_LABELS = ("u", "unknown", "x", "other")

type _Row = tuple[Line, list[str]]  # a line, and its name followed by its values


def read_enrolment(
    path: PathLike, known: Callable[[str], bool] = lambda _: False
) -> dict[str, list[str]]:
    """Read the recording IDs of each model, from `model id...` or NIST's `model a.sph:A,b.sph:B`.

    A model may have several lines. A field that contains spaces or commas is one ID if
    `known(field)` is true, and is split into several otherwise.
    """
    enrollments: dict[str, list[str]] = {}
    rows = _read_rows(path, "model", "test", known)
    # NIST 2008 lists have the gender after the model.
    has_gender_column = all(
        len(cells) > 2 and cells[1] in ("f", "m") and not known(cells[1]) for _, cells in rows
    )
    for line, (model, *cells) in rows:
        if not cells:
            raise line.create_error(f"model {model!r} has no recordings; expected `model id...`")
        for cell in cells[1:] if has_gender_column else cells:
            recording_ids = [cell] if known(cell) else cell.replace(",", " ").split()
            enrollments.setdefault(model, []).extend(recording_ids)
    if not enrollments:
        raise DataError("the list has no models", origin=str(path))
    return enrollments


def read_pairs(path: PathLike) -> dict[str, str]:
    """Read lines of `name value`, as in `utt2spk`."""
    return _build_mapping(_read_rows(path, "test", "model", lambda _: False))


def read_genders(path: PathLike) -> dict[str, str]:
    """Read lines of `name f|m`. Names whose gender is listed as unknown are omitted."""
    rows = []
    for line, cells in _read_rows(
        path, "model", "gender", lambda cell: cell.lower() in GENDER_BY_LABEL
    ):
        label = cells[-1].lower()
        if label in GENDER_BY_LABEL:
            rows.append((line, [*cells[:-1], GENDER_BY_LABEL[label]]))
        elif label not in _UNKNOWN_GENDER_LABELS:
            raise line.create_error(f"expected f or m, not {cells[-1]!r}")
    return _build_mapping(rows)


def _build_mapping(rows: list[_Row]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for line, cells in rows:
        if len(cells) != 2:
            raise line.create_error(f"expected a name and one value, not {len(cells)} fields")
        if mapping.setdefault(*cells) != cells[1]:
            raise line.create_error(
                f"{cells[0]!r} has a different value on an earlier line: "
                f"{mapping[cells[0]]!r}, not {cells[1]!r}"
            )
    return mapping


def _read_rows(
    path: PathLike, name_role: str, value_role: str, is_known_value: Callable[[str], bool]
) -> list[_Row]:
    """Return each line's name and values, by column title if there is a header, else by index."""

    def parse_header(cells: list[str], _rows: list[list[str]]) -> list[str] | None:
        if any(map(is_known_value, cells)):
            return None
        roles = infer_roles([re.sub(r"(?<=\D)\d+$", "", cell) for cell in cells])
        name_titles = [cell for cell, role in zip(cells, roles, strict=True) if role == name_role]
        if len(name_titles) == 1 and value_role in roles and not name_titles[0][-1].isdigit():
            return roles
        # Two titles such as `model,speaker` can only be assigned by index.
        is_title_pair = len(cells) == 2 and IGNORED_ROLE not in roles and "".join(cells).isalpha()
        return [name_role, value_role] if is_title_pair else None

    lines = read_lines(path)
    layout = find_header_layout(lines, parse_header)
    if layout and layout.header:
        return [
            (line, _select_cells(line, layout, name_role, value_role))
            for line in lines
            if line.number > layout.header.number
        ]
    rows = [(line, line.split_cells(_detect_delimiter(line, is_known_value))) for line in lines]
    return [(line, cells) for line, cells in rows if cells]


def _select_cells(line: Line, layout: Layout, name_role: str, value_role: str) -> list[str]:
    """Return the name, then the values, with the suffix `:A` or `:B` if there is a side column."""
    cells = line.split_cells(layout.delimiter, keep_empty=True)
    # A line may list more recordings than the header has columns.
    roles = layout.roles + layout.roles[-1:] * (len(cells) - len(layout.roles))
    names, values, sides = (
        [cell for cell, role in zip(cells, roles, strict=False) if role == selected_role and cell]
        for selected_role in (name_role, value_role, "side")
    )
    if not names:
        raise line.create_error("the name column is empty")
    return names + [f"{value}:{sides[0].upper()}" if sides else value for value in values]


def _detect_delimiter(line: Line, is_known_value: Callable[[str], bool]) -> str:
    # NIST's training lists have spaces between fields, and commas between recordings.
    nist_match = re.match(r"[^\s,;]+ +(?:[fm] +)?([^\s,;]+)\s*,", line.text)
    if nist_match and (
        re.search(r"(?i)\.(sph|flac)", nist_match[1]) or is_known_value(nist_match[1])
    ):
        return " "
    return next((delimiter for delimiter in "\t;," if delimiter in line.text), " ")
