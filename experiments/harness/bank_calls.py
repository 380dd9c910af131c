"""The real telephone calls of `../shared/bank-calls`, which has one file for each side."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile

import earmark
from harness.datasets import SHARED_DIRECTORY

type Role = Literal["agent", "caller"]

BANK_CALL_DIRECTORY = SHARED_DIRECTORY / "bank-calls"
ROLES: tuple[Role, ...] = ("agent", "caller")  # in channel order


@dataclass(frozen=True)
class Call:
    """One call. A speaker can be the agent of some calls and the caller of others."""

    id: str
    day: str
    agent: str
    caller: str

    def get_speaker(self, role: Role) -> str:
        return self.agent if role == "agent" else self.caller

    def get_side_path(self, role: Role) -> Path:
        directory = BANK_CALL_DIRECTORY / "audio" / self.get_speaker(role) / self.day
        return directory / f"{self.id}-{role}.opus"

    def read_stereo(self) -> earmark.Audio:
        """Return the agent on channel 1 and the caller on channel 2."""
        return earmark.Audio(*self._read_sides())

    def read_mono(self) -> earmark.Audio:
        samples, rate = self._read_sides()
        return earmark.Audio(samples.mean(axis=1), rate)

    def _read_sides(self) -> tuple[np.ndarray, int]:
        """Return the samples, shape (sample_count, 2), and their rate. The sides start together."""
        sides, rates = zip(
            *(soundfile.read(self.get_side_path(role), dtype="float32") for role in ROLES),
            strict=True,
        )
        sample_count = max(map(len, sides))
        padded_sides = [np.pad(side, (0, sample_count - len(side))) for side in sides]
        return np.column_stack(padded_sides), rates[0]


@cache
def read_segments() -> dict[str, list[tuple[Role, float, float]]]:
    """Return the role, start and end of each call's transcribed segments."""
    segments = defaultdict(list)
    with (BANK_CALL_DIRECTORY / "segments.tsv").open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            segments[row["call"]].append((row["role"], float(row["start"]), float(row["end"])))
    return segments


def read_calls() -> list[Call]:
    """Return the calls in time order."""
    with (BANK_CALL_DIRECTORY / "calls.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [Call(row["call"], row["day"], row["agent"], row["caller"]) for row in rows]


@dataclass(frozen=True)
class CallSide:
    speaker: str
    day: str
    path: Path


def list_sides() -> list[CallSide]:
    """Return both sides of every call, in time order."""
    return [
        CallSide(call.get_speaker(role), call.day, call.get_side_path(role))
        for call in read_calls()
        for role in ROLES
    ]
