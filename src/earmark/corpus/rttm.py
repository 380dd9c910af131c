"""Read and write RTTM files, which list the speaker turns of recordings."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from earmark.errors import DataError, describe_os_error
from earmark.metrics.diarization import SpeakerTurn, TurnLike, TurnsByRecording
from earmark.utils.files import PathLike, write_atomically

_MIN_FIELD_COUNT = 8


def write_rttm(path: PathLike, recording: str, turns: Iterable[TurnLike]) -> None:
    """Write the turns of one recording. RTTM has no quoting, so whitespace in names becomes `_`."""
    lines = [
        f"SPEAKER {_escape_field(recording)} 1 {turn.start:.2f} {turn.end - turn.start:.2f} "
        f"<NA> <NA> {_escape_field(turn.speaker)} <NA> <NA>\n"
        for turn in turns
    ]
    with write_atomically(path) as file:
        file.write("".join(lines).encode(errors="replace"))


def read_rttm(*paths: PathLike) -> TurnsByRecording:
    """Return the turns of each recording, from RTTM files or directories of them.

    Raises:
        DataError: If a file or a line cannot be read. The message names it.
    """
    turns: dict[str, list[SpeakerTurn]] = {}
    for path in map(Path, paths):
        for file_path in sorted(path.glob("[!.]*.[rR][tT][tT][mM]")) if path.is_dir() else [path]:
            try:
                text = file_path.read_text("utf-8-sig")
            except (OSError, ValueError) as error:
                raise DataError(
                    f"cannot be read as UTF-8 ({describe_os_error(error)})", origin=str(file_path)
                ) from error
            for line_number, fields in enumerate(map(str.split, text.split("\n")), 1):
                if turn := _parse_turn(fields, origin=f"{file_path}, line {line_number}"):
                    turns.setdefault(fields[1], []).append(turn)
    return turns


def _parse_turn(fields: list[str], origin: str) -> SpeakerTurn | None:
    """Return a line's turn, or None for a comment, another record type or a duration of 0."""
    if not fields or fields[0].startswith((";", "#")):
        return None
    if len(fields) < _MIN_FIELD_COUNT:
        raise DataError(
            f"found {len(fields)} fields; expected {_MIN_FIELD_COUNT} or more", origin=origin
        )
    record_type, _, _, start_field, duration_field, _, _, speaker, *_ = fields
    if record_type.upper() != "SPEAKER":
        return None
    try:
        start, duration = map(float, (start_field, duration_field))
    except ValueError:
        start = duration = math.nan
    if not (0 <= start < math.inf and 0 <= duration < math.inf):
        raise DataError(
            f"start={start_field:.20} and duration={duration_field:.20} must be seconds, 0 or more",
            origin=origin,
        )
    return SpeakerTurn(start, start + duration, speaker) if duration else None


def _escape_field(text: str) -> str:
    return re.sub(r"\s", "_", text)
