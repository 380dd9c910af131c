"""Measure enrollment and verification on whole real calls, with the agents in the group `ignored`.

Each caller is enrolled from one call, and tested with their calls of other days. The store has no
other caller, and ignores the agents of those calls, or else all agents. A call's agent is enrolled
from one side of another day. The caller, who is an agent in other calls, is never ignored.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from harness.bank_calls import ROLES, Call, Role, read_calls, read_segments
from harness.benchmark import Benchmark, create_argument_parser
from harness.compensation_fit import fit_without_real_calls
from harness.error_rates import format_count
from harness.tables import publish_table
from harness.verification import (
    analyze_by_stem,
    drop_fingerprint,
    keep_main_voice,
    open_temporary_verifier,
)

import earmark
from earmark.utils.concurrency import map_in_order

type Side = tuple[Call, earmark.HeardRecording]
type Recordings = Mapping[str, earmark.HeardRecording]

HEADER = [
    "Constants",
    "Audio",
    "Ignored",
    "Callers enrolled",
    "Enrolled, then accepted",
    "Agents enrolled as the caller",
    "Agents accepted as the caller",
]


@dataclass(frozen=True)
class Corpus:
    calls: list[Call]
    sides: Recordings  # keyed by file stem, and reduced to the main voice
    whole_calls: Mapping[str, Recordings]  # keyed by "stereo" or "mono", then by call ID

    def get_side(self, call: Call, role: Role) -> earmark.HeardRecording:
        return self.sides[call.get_side_path(role).stem]

    def list_sides(self, speaker: str) -> list[Side]:
        """Return the speaker's sides in time order, in either role, each with its call."""
        return [
            (call, self.get_side(call, role))
            for call in self.calls
            for role in ROLES
            if call.get_speaker(role) == speaker
        ]


@dataclass
class Outcomes:
    enrolled: list[bool] = field(default_factory=list)  # one for each call
    accepted: list[bool] = field(default_factory=list)  # one for each pair of calls
    agent_enrolled: list[bool] = field(default_factory=list)
    agent_accepted: list[bool] = field(default_factory=list)

    def format_cells(self) -> list[str]:
        accepted_percent = 100 * sum(self.accepted) / len(self.accepted)
        return [
            format_count(self.enrolled),
            f"{accepted_percent:.1f}% of {len(self.accepted)}",
            format_count(self.agent_enrolled),
            format_count(self.agent_accepted),
        ]


def analyze_corpus(model: earmark.Model) -> Corpus:
    calls = read_calls()
    paths = [call.get_side_path(role) for call in calls for role in ROLES]
    sides = {
        stem: drop_fingerprint(keep_main_voice(side))
        for stem, side in analyze_by_stem(model, paths).items()
        if side
    }
    whole_calls = {}
    for layout, read_audio in ("stereo", Call.read_stereo), ("mono", Call.read_mono):
        recordings = map_in_order(lambda audio: earmark.hear(model, audio), map(read_audio, calls))
        whole_calls[layout] = {
            call.id: drop_fingerprint(recording)
            for call, recording in zip(calls, recordings, strict=True)
        }
    return Corpus(calls, sides, whole_calls)


def measure_whole_calls(model: earmark.Model, corpus: Corpus) -> list[list[str]]:
    """Return the table's rows without their first cell."""
    calls = [
        call
        for call in corpus.calls
        if any(other.day != call.day for other, _ in corpus.list_sides(call.agent))
    ]
    rows = []
    for label, ignores_all in ("The calls' agents", False), ("All agents", True):
        outcomes = {layout: Outcomes() for layout in corpus.whole_calls}
        enrolled_sides: dict[str, Side] = {}
        with open_temporary_verifier(model) as verifier:
            for call in calls:
                tests = [
                    test
                    for test in corpus.calls
                    if test.caller == call.caller and test.day != call.day
                ]
                agent_calls = [call, *tests, *(corpus.calls if ignores_all else [])]
                sides = select_agent_sides(corpus, agent_calls, call.caller)
                # One store serves all calls, and only the agents who differ are enrolled again.
                for agent, _ in enrolled_sides.items() - sides.items():
                    verifier.delete(agent)
                for agent, side in sides.items():
                    if enrolled_sides.get(agent) != side:
                        verifier.enroll(agent, side[1], group="ignored")
                enrolled_sides = sides
                tests = [test for test in tests if sides[test.agent][0].day != test.day]
                for layout, layout_outcomes in outcomes.items():
                    measure_call(verifier, corpus, layout, call, tests, layout_outcomes)
        rows += [[layout.title(), label, *outcomes[layout].format_cells()] for layout in outcomes]
    return rows


def select_agent_sides(corpus: Corpus, calls: list[Call], caller: str) -> dict[str, Side]:
    """Return a side for each agent but `caller`, preferably not of their first call's day."""
    selected_sides = {}
    for call in calls:
        if call.agent != caller and call.agent not in selected_sides:
            sides = corpus.list_sides(call.agent)
            selected_sides[call.agent] = next(
                (side for side in sides if side[0].day != call.day), sides[0]
            )
    return selected_sides


def measure_call(
    verifier: earmark.Verifier,
    corpus: Corpus,
    layout: str,
    call: Call,
    tests: list[Call],
    outcomes: Outcomes,
) -> None:
    """Enroll the caller from `call`, and verify `tests` and the agent's other sides as them."""
    recordings = corpus.whole_calls[layout]
    try:
        caller_recording = verifier.callers(recordings[call.id])
        verifier.enroll("caller", recordings[call.id])
    except earmark.AudioError:
        outcomes.enrolled.append(False)
        outcomes.accepted += [False] * len(tests)
        return
    outcomes.enrolled.append(True)
    outcomes.accepted += [is_accepted(verifier, recordings[test.id]) for test in tests]
    outcomes.agent_enrolled.append(is_agent(call, caller_recording.alone()))
    outcomes.agent_accepted += [
        is_accepted(verifier, side)
        for other_call, side in corpus.list_sides(call.agent)
        if other_call != call
    ]
    verifier.delete("caller")


def is_agent(call: Call, selection: earmark.HeardRecording) -> bool:
    """Judge the one voice of `selection` by its channel, or else by the transcript's times."""
    if selection.channel:
        return ROLES[selection.channel - 1] == "agent"
    seconds = dict.fromkeys(ROLES, 0.0)
    for role, start, end in read_segments()[call.id]:
        for turn in selection.voices[0].turns:
            seconds[role] += max(min(turn.end, end) - max(turn.start, start), 0)
    return seconds["agent"] > seconds["caller"]


def is_accepted(verifier: earmark.Verifier, recording: earmark.HeardRecording) -> bool:
    with suppress(earmark.AudioError):
        return verifier.verify("caller", recording).accepted
    return False


def main() -> None:
    benchmark = Benchmark(create_argument_parser(__doc__).parse_args())
    model = earmark.Model.load("neural")
    corpus = analyze_corpus(model)
    models = {"Without these calls": fit_without_real_calls(benchmark, model), "As shipped": model}
    rows = [
        [label, *row]
        for label, model in models.items()
        for row in measure_whole_calls(model, corpus)
    ]
    publish_table("whole-calls", HEADER, rows)


if __name__ == "__main__":
    main()
