"""Read the tables of a Kaldi data directory: `wav.scp`, `segments` and the label files."""

import os
import re
from dataclasses import replace
from pathlib import Path

from earmark.audio.sources import Input
from earmark.corpus.column_detection import parse_number
from earmark.corpus.corpus import Recording
from earmark.corpus.delimited import Line, normalize_unicode, read_lines
from earmark.corpus.lists import read_enrolment, read_pairs

_SPH2PIPE_PATTERN = re.compile(
    r"(?:\S*/)?sph2pipe(?P<options>(?:\s+(?:-f\s+\w+|-p|-c\s+[12]))*)"
    r"\s+(?P<path>[^\s|;&$`<>]+)\s*\|"
)
_MAX_END_SECONDS = 1e9


def read_kaldi_recordings(directory: Path, channel: int | str | None) -> list[Recording]:
    """Return a recording for each line of `segments` or, without that file, of `wav.scp`."""
    inputs: dict[str, Input] = {}
    for line in read_lines(directory / "wav.scp"):
        recording_id, *entries = line.text.split(maxsplit=1)
        # The path is not normalized, because it must match the spelling on disk.
        recording_id = normalize_unicode(recording_id)
        if not entries or recording_id in inputs:
            raise line.create_error("expected `recording path`, with each recording once")
        inputs[recording_id] = _parse_wav_entry(line, entries[0], directory, channel)
    if (directory / "segments").exists():
        return _read_segments(directory / "segments", inputs)
    return [
        Recording(recording_id, None, recording_id, audio) for recording_id, audio in inputs.items()
    ]


def apply_kaldi_labels(directory: Path, recordings: list[Recording]) -> list[Recording]:
    """Override speakers from `utt2spk` or `spk2utt`, and sessions from `utt2uniq`, if present."""
    speaker_by_recording_id: dict[str, str] = {}
    if (directory / "utt2spk").exists():
        speaker_by_recording_id = read_pairs(directory / "utt2spk")
    elif (directory / "spk2utt").exists():
        speaker_by_recording_id = {
            recording_id: speaker
            for speaker, recording_ids in read_enrolment(directory / "spk2utt").items()
            for recording_id in recording_ids
        }
    session_by_recording_id = (
        read_pairs(directory / "utt2uniq") if (directory / "utt2uniq").exists() else {}
    )
    return [
        replace(
            recording,
            speaker=_get_label(speaker_by_recording_id, recording.id)
            or (recording.speaker and normalize_unicode(recording.speaker)),
            occasion=_get_label(session_by_recording_id, recording.id) or recording.occasion,
        )
        for recording in recordings
    ]


def _get_label(labels: dict[str, str], recording_id: str) -> str | None:
    """Return the label of `recording_id`, which may be listed without its extension."""
    return labels.get(normalize_unicode(recording_id)) or labels.get(
        normalize_unicode(os.path.splitext(recording_id)[0])
    )


def _parse_wav_entry(line: Line, entry: str, directory: Path, channel: int | str | None) -> Input:
    """Return the audio that a path or a `sph2pipe` command refers to."""
    if entry.endswith("|"):
        command_match = _SPH2PIPE_PATTERN.fullmatch(entry)
        if not command_match:
            raise line.create_error("commands are never run; expected the path of an audio file")
        entry = command_match["path"]
        if channel_match := re.search(r"-c\s+(\d)", command_match["options"]):
            channel = int(channel_match[1])
    # Kaldi's paths are relative to the working directory, but users often omit the data directory.
    path = entry.strip('"')
    if not os.path.exists(path):
        path = os.path.join(directory, path)
    return Input(os.path.abspath(path), channel)


def _read_segments(path: Path, inputs: dict[str, Input]) -> list[Recording]:
    """Return a recording for each segment. Segments of one audio file form a session."""
    recordings: dict[str, Recording] = {}
    for line in read_lines(path):
        try:
            utterance_id, recording_id, start_cell, end_cell, *channel_cells = line.split_cells()
            (channel_index,) = map(int, channel_cells) if channel_cells else [None]
            span = _parse_span(start_cell, end_cell)
        except ValueError:
            raise line.create_error(
                "expected `utterance recording start end [channel]`, in seconds"
            ) from None
        if utterance_id in recordings:
            raise line.create_error(f"utterance {utterance_id!r} is listed twice")
        if recording_id not in inputs:
            raise line.create_error(f"recording {recording_id!r} is not in wav.scp")
        audio = inputs[recording_id]
        segment = replace(
            audio,
            span=span,
            name=f"{audio.label} ({utterance_id})",
            # Kaldi's channels are 0-based.
            channel=audio.channel if channel_index is None else channel_index + 1,
        )
        recordings[utterance_id] = Recording(utterance_id, None, recording_id, segment)
    return list(recordings.values())


def _parse_span(start_cell: str, end_cell: str) -> tuple[float, float | None]:
    """Return (start, end) in seconds. An end of -1 means the end of the file, and gives None."""
    start = parse_number(start_cell)
    end = None if parse_number(end_cell) == -1 else parse_number(end_cell)
    if not 0 <= start < (_MAX_END_SECONDS if end is None else end) <= _MAX_END_SECONDS:
        raise ValueError(f"{start=} and {end=} are not a valid span")
    return start, end
