"""Detect the delimiter and the column roles of a list, from its header or from its content."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

from earmark.corpus.delimited import DELIMITERS, Line
from earmark.corpus.trial_formats import Format
from earmark.errors import UsageError

IGNORED_ROLE = "-"
IS_TARGET_BY_LABEL = {
    **dict.fromkeys(["target", "tgt", "true", "1", "1.0", "1,0", "yes", "same", "genuine"], True),
    **dict.fromkeys(["nontarget", "non-target", "non_target", "imp", "impostor"], False),
    **dict.fromkeys(["imposter", "false", "0", "0.0", "0,0", "no", "different"], False),
}
GENDER_BY_LABEL = {"f": "f", "m": "m", "female": "f", "male": "m"}

# Column titles of each role, by descending priority. Only the first pattern that matches is used.
_TITLE_PATTERNS = {
    "model": ("model|enrol+(ment)?|(utt|file|path|wav|audio)1", "speaker|spk|claim", "name"),
    "test": (
        "test|segment|seg|probe|(utt|file|path|wav|audio)2",
        "utt|utterance|recording|file|path|wav|audio",
        "id|trial",
    ),
    "label": ("label|targettype|target|istarget|same|(ground)?truth", "key|type|class"),
    "score": ("llr", "score"),
    "side": ("side|channel",),
    "gender": ("gender|sex",),
}
# Column roles of headerless files, by descending priority.
_TRIAL_LAYOUTS = {
    "kaldi": ["model test label", "model test"],
    "voxceleb": ["label model test"],
    "nist": [
        "model gender test",
        "model gender test side",
        "model test side label",
        "model test side",
    ],
}
_SCORE_LAYOUTS = {
    "kaldi": ["model test score", "model test score label", "model test label score"],
    "voxceleb": ["score model test"],
    "nist": ["model test side score", "- - - gender model test side - score"],
}
_ALLOWED_VALUES = {
    "label": set(IS_TARGET_BY_LABEL),
    "gender": set(GENDER_BY_LABEL),
    "side": {"a", "b"},
}
_BOOLEAN_LABELS = {"1", "0", "1.0", "0.0", "1,0", "0,0", "true", "false", "yes", "no"}
_MAX_HEADER_SEARCH_LINES = 5
_DETECTION_LINE_COUNT = 50


@dataclass(frozen=True)
class Layout:
    """The delimiter of a list, the role of each column, and its header line, if any."""

    delimiter: str
    roles: list[str]
    header: Line | None = None
    has_named_columns: bool = False  # the roles come from the header, so empty cells are kept


def parse_number(cell: str) -> float:
    """Parse a number that may have a decimal comma or a Unicode minus sign."""
    return float(cell.replace(",", ".").replace("\u2212", "-"))


def infer_roles(titles: list[str]) -> list[str]:
    """Return the role that each column title names, or IGNORED_ROLE."""
    normalized_titles = [re.sub("[^a-z0-9]", "", title.lower()) for title in titles]
    roles = [IGNORED_ROLE] * len(titles)
    for role, patterns in _TITLE_PATTERNS.items():
        for pattern in patterns:
            matches = [
                re.fullmatch(f"({pattern})(s|ids?|name|file)?", title)
                for title in normalized_titles
            ]
            roles = [
                role if match and assigned_role == IGNORED_ROLE else assigned_role
                for match, assigned_role in zip(matches, roles, strict=True)
            ]
            if any(matches):
                break
    return roles


def find_header_layout(
    lines: list[Line], parse_header: Callable[[list[str], list[list[str]]], list[str] | None]
) -> Layout | None:
    """Return the layout that a header defines. Only single-field lines may precede the header.

    `parse_header(cells, following_rows)` returns the column roles if `cells` are a header.
    """
    for index, line in enumerate(lines[:_MAX_HEADER_SEARCH_LINES]):
        for delimiter in DELIMITERS:
            if any(
                len(preceding_line.split_cells(separator)) > 1
                for preceding_line in lines[:index]
                for separator in {delimiter, *"\t;,"}
            ):
                continue
            cells, *rows = (
                sample_line.split_cells(delimiter, keep_empty=True)
                for sample_line in lines[index : index + _DETECTION_LINE_COUNT]
            )
            if len(cells) > 1 and not _has_values(cells) and (roles := parse_header(cells, rows)):
                return Layout(delimiter, roles, line, has_named_columns=True)
    return None


def detect_layout(lines: list[Line], format: Format | None, *, has_scores: bool) -> Layout:
    """Return the layout of a trial list or, with `has_scores`, of a score file."""
    layouts = _SCORE_LAYOUTS if has_scores else _TRIAL_LAYOUTS
    if format and format not in layouts:
        raise UsageError(f"{format=} is not supported: expected one of {', '.join(layouts)}")
    required_roles = {"model", "test", "score"} if has_scores else {"model", "test"}

    def parse_header(cells: list[str], rows: list[list[str]]) -> list[str] | None:
        roles = infer_roles(cells)
        return roles if required_roles <= set(roles) and not _is_trial(cells, roles, rows) else None

    layout = find_header_layout(lines, parse_header)
    if layout and layout.header:
        if repeated_roles := [role for role in _TITLE_PATTERNS if layout.roles.count(role) > 1]:
            raise layout.header.create_error(
                f"two columns match the role {repeated_roles[0]!r}; rename one"
            )
        return layout
    allowed_layouts = layouts[format] if format else list(chain(*layouts.values()))
    return _detect_layout_from_content(lines[:_DETECTION_LINE_COUNT], allowed_layouts)


def _is_trial(cells: list[str], roles: list[str], rows: list[list[str]]) -> bool:
    """Return whether a line such as `utt1 utt2 target` is a trial like `rows`, not their header."""
    if not all(cells) or not all(map(_is_valid_cell, roles, cells, strict=False)):
        return False
    columns = {
        role: [row[index] for row in rows if len(row) == len(cells)]
        for index, role in enumerate(roles)
    }
    line_ids = [cell for cell, role in zip(cells, roles, strict=True) if role in ("model", "test")]
    row_ids = columns["model"] + columns["test"]
    if "label" in roles:  # `target` and `same` are titles only above labels such as 1 or true
        resembles_rows = _BOOLEAN_LABELS.isdisjoint(map(str.lower, columns["label"]))
    else:
        resembles_rows = any(row_id[-1:].isdigit() for row_id in row_ids) and not all(
            re.search("[./]", row_id) for row_id in row_ids
        )
    return any(
        line_id in row_ids or (resembles_rows and line_id[-1].isdigit()) for line_id in line_ids
    )


def _detect_layout_from_content(lines: list[Line], allowed_layouts: list[str]) -> Layout:
    """Return the layout that matches the most lines, so that errors point at the invalid lines."""
    candidates = []
    for delimiter in DELIMITERS:
        rows = [line.split_cells(delimiter) for line in lines]
        for roles in map(str.split, allowed_layouts):
            header = lines[0] if _is_header(rows[0], roles) else None
            candidates.append((_rank_roles(roles, rows), Layout(delimiter, roles, header)))
    best_rank, best_layout = max(candidates, key=lambda candidate: candidate[0])
    valid_row_count, _, non_integer_score_count = best_rank
    if not valid_row_count:
        last_column = "score" if "score" in allowed_layouts[0] else "[target|nontarget]"
        raise lines[0].create_error(
            f"expected `model id {last_column}` or another known layout, not {lines[0].text[:80]!r}"
        )
    tied_column_orders = {
        tuple(layout.roles)
        for rank, layout in candidates
        if rank == best_rank and sorted(layout.roles) == sorted(best_layout.roles)
    }
    if len(tied_column_orders) > 1 and not non_integer_score_count:
        raise lines[0].create_error(
            "the column order is ambiguous; specify the format, kaldi or voxceleb", about="format"
        )
    return best_layout


def _rank_roles(roles: list[str], rows: list[list[str]]) -> tuple[int, int, int]:
    """Return the counts of valid rows, of columns, and of scores with a fraction or a sign.

    The last count identifies the score column where the IDs are numbers too.
    """
    scores = [
        cell for row in rows for role, cell in zip(roles, row, strict=False) if role == "score"
    ]
    return (
        sum(_is_valid_row(row, roles) for row in rows),
        len(roles),
        sum(not score.isdecimal() for score in scores),
    )


def _is_header(cells: list[str], roles: list[str]) -> bool:
    """Return whether the first line of a file with the columns `roles` is a header.

    An invalid line may be a trial with a typo, so it is a header only if every invalid cell is the
    title of its column, or if its titles name two roles.
    """
    if len(cells) != len(roles) or _is_valid_row(cells, roles) or _has_values(cells):
        return False
    columns = list(zip(cells, infer_roles(cells), roles, strict=True))
    are_invalid_cells_titles = all(
        title_role == role for cell, title_role, role in columns if not _is_valid_cell(role, cell)
    )
    named_roles = {title_role for cell, title_role, _ in columns if not cell[-1].isdigit()}
    return all(re.fullmatch(r"[^\W\d][\w ()-]*", cell) for cell in cells) and (
        are_invalid_cells_titles or len(named_roles - {IGNORED_ROLE}) > 1
    )


def _has_values(cells: list[str]) -> bool:
    """Return whether any cell is a score or a label, which a header cannot contain."""
    labels = _ALLOWED_VALUES["label"] - {"target", "same"}  # these two are also titles
    return any(_is_valid_cell("score", cell) or cell.lower() in labels for cell in cells)


def _is_valid_row(cells: list[str], roles: list[str]) -> bool:
    return len(cells) == len(roles) and all(map(_is_valid_cell, roles, cells, strict=True))


def _is_valid_cell(role: str, cell: str) -> bool:
    if role == "score":
        try:
            parse_number(cell)
        except ValueError:
            return False
    return role not in _ALLOWED_VALUES or cell.lower() in _ALLOWED_VALUES[role]
