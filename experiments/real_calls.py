"""Measure error rates on real telephone calls, through `Verifier`.

Each figure is given for constants that were fitted without these calls, and for those that ship.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched

import numpy as np
from harness.bank_calls import CallSide, list_sides
from harness.benchmark import Benchmark, create_argument_parser
from harness.compensation_fit import fit_without_real_calls
from harness.datasets import SHARED_DIRECTORY, list_paths_by_speaker
from harness.error_rates import format_error_rates
from harness.live_trials import analyze_stream, compute_seconds_to_accept
from harness.tables import publish_table
from harness.verification import (
    analyze_in_parallel,
    drop_fingerprint,
    keep_main_voice,
    open_temporary_verifier,
)

import earmark
from earmark.backend.base import build_voiceprint
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.streaming.analyzer import WindowResult
from earmark.utils.concurrency import map_in_order

ADAPTATION_CALL_COUNT = 5
WATCHLIST_SIZE = 1000
WATCHLIST_GROUP = "watched"

type Enrollments = dict[str, CallSide]  # by speaker
type Results = list[tuple[bool, bool]]  # whether each trial is accepted, and is a target trial


class RealCalls:
    """The analyzed sides. A speaker's first side of a day is an enrollment, and never a test."""

    def __init__(self, model: earmark.Model) -> None:
        sides = list_sides()
        recordings = analyze_in_parallel(model, [side.path for side in sides])
        self.recordings = dict(zip(sides, recordings, strict=True))
        self.enrollments_by_speaker: dict[str, dict[str, CallSide]] = defaultdict(dict)
        self.tests = []
        for side in sides:
            if self.enrollments_by_speaker[side.speaker].setdefault(side.day, side) is not side:
                self.tests.append(side)
        self.first_enrollments, _ = next(self.iterate_days())

    def iterate_days(self) -> Iterator[tuple[Enrollments, list[str]]]:
        """Yield everyone's enrollment from their Nth or last day, and those who have an Nth."""
        sides = {name: list(days.values()) for name, days in self.enrollments_by_speaker.items()}
        for day_index in range(max(map(len, sides.values()))):
            yield (
                {name: options[: day_index + 1][-1] for name, options in sides.items()},
                [name for name, options in sides.items() if day_index < len(options)],
            )

    @contextmanager
    def open_store(
        self, model: earmark.Model, enrollments: Enrollments, group: str | None = None
    ) -> Iterator[earmark.Verifier]:
        with open_temporary_verifier(model) as verifier:
            for name, side in enrollments.items():
                verifier.enroll(name, keep_main_voice(self.recordings[side]), group=group)
            yield verifier

    def score_claims(
        self, verifier: earmark.Verifier, claims: Enrollments, tests: list[CallSide]
    ) -> Results:
        """Try each test against each claim, except on the day of its own enrollment."""
        results = []
        for test in tests:
            recording = self.recordings[test]
            if (side := claims.get(test.speaker)) and side.day != test.day:
                results.append((verifier.verify(test.speaker, recording).accepted, True))
            # `identify` gives the same LLRs as `verify`, in far fewer calls.
            recording = drop_fingerprint(recording)
            results += [
                (candidate.llr >= DEFAULT_THRESHOLD, False)
                for candidate in verifier.identify(recording, top=len(self.recordings)).candidates
                if candidate.speaker in claims and candidate.speaker != test.speaker
            ]
        return results


def format_results(results: Results) -> str:
    return format_error_rates(*np.transpose(results), decimals=2)


def measure_store_size(calls: RealCalls, model: earmark.Model, store_size: int) -> str:
    rng = np.random.default_rng(0)
    results = []
    for enrollments, claimed_names in calls.iterate_days():
        for names in batched(rng.permutation(claimed_names).tolist(), store_size, strict=False):
            other_names = rng.permutation(sorted(enrollments.keys() - names)).tolist()
            members = {name: enrollments[name] for name in [*names, *other_names][:store_size]}
            with calls.open_store(model, members) as verifier:
                claims = {name: enrollments[name] for name in names}
                results += calls.score_claims(verifier, claims, calls.tests)
    return format_results(results)


def measure_outsiders(calls: RealCalls, model: earmark.Model) -> str:
    """As a store of all speakers, but each impostor is deleted while they call."""
    results = []
    for enrollments, claimed_names in calls.iterate_days():
        claims = {name: enrollments[name] for name in claimed_names}
        with calls.open_store(model, enrollments) as verifier:
            for name, side in enrollments.items():
                tests = [test for test in calls.tests if test.speaker == name]
                if name in claims:
                    results += calls.score_claims(verifier, {name: side}, tests)
                verifier.delete(name)
                other_claims = {other: claims[other] for other in claims.keys() - {name}}
                results += calls.score_claims(verifier, other_claims, tests)
                verifier.enroll(name, drop_fingerprint(keep_main_voice(calls.recordings[side])))
    return format_results(results)


def measure_adaptation(calls: RealCalls, model: earmark.Model) -> str:
    """Adapt on the calls after each speaker's first, and test on the calls after those."""
    enrollments = calls.first_enrollments
    claims = {}
    used_sides = set(enrollments.values())
    with calls.open_store(model, enrollments) as verifier:
        for name, enrollment in enrollments.items():
            sides = [side for side in calls.recordings if side.speaker == name][1:]
            if len(sides) > ADAPTATION_CALL_COUNT:
                claims[name] = enrollment
                for side in sides[:ADAPTATION_CALL_COUNT]:
                    verifier.verify(name, calls.recordings[side], adapt=True)
                    used_sides.add(side)
        tests = [side for side in calls.recordings if side not in used_sides]
        return format_results(calls.score_claims(verifier, claims, tests))


def analyze_live_tests(
    calls: RealCalls, model: earmark.Model
) -> dict[CallSide, list[WindowResult]]:
    """Stream every side from a day after its speaker's first."""
    enrollments = calls.first_enrollments
    tests = [side for side in calls.recordings if side.day != enrollments[side.speaker].day]
    analyses = map_in_order(analyze_stream, [test.path for test in tests], model)
    return {test: windows for test, (windows, _) in zip(tests, analyses, strict=True)}


def measure_live(
    calls: RealCalls, model: earmark.Model, windows_by_test: dict[CallSide, list[WindowResult]]
) -> list[str]:
    """Return the error rates at any moment of a call, and the median speech before acceptance."""
    members = {
        name: calls.recordings[side].evidence for name, side in calls.first_enrollments.items()
    }
    scorer = model.create_llr_scorer().with_population(members)
    voiceprints = [build_voiceprint(model.backend, [evidence]) for evidence in members.values()]
    gallery = scorer.build_gallery(voiceprints, list(members))
    results = []
    for test, windows in windows_by_test.items():
        evidence_list = [window.recording.voices[-1].evidence for window in windows]
        llr_matrix = scorer.score_matrix(gallery, scorer.build_probe_set(evidence_list))
        results += [
            (compute_seconds_to_accept(llrs, windows), name == test.speaker)
            for name, llrs in zip(members, llr_matrix, strict=True)
        ]
    seconds, target_mask = map(np.array, zip(*results, strict=True))
    return [
        format_error_rates(np.isfinite(seconds), target_mask, decimals=2),
        f"{np.median(seconds[target_mask]):.1f}",
    ]


def analyze_training_speakers(
    benchmark: Benchmark, model: earmark.Model
) -> list[earmark.HeardRecording]:
    directories = [benchmark.directory / "calls/train", *SHARED_DIRECTORY.glob("domains/train/*/")]
    paths = [
        paths[0] for directory in directories for paths in list_paths_by_speaker(directory).values()
    ]
    recordings = filter(None, analyze_in_parallel(model, paths))
    return [drop_fingerprint(keep_main_voice(recording)) for recording in recordings]


def measure_watchlist(
    calls: RealCalls, model: earmark.Model, other_members: list[earmark.HeardRecording]
) -> str:
    """List each half of the speakers in turn. Return the honest calls flagged, and hits missed."""
    enrollments = calls.first_enrollments
    results = []
    with calls.open_store(model, enrollments) as verifier:
        for index, recording in enumerate(other_members[: WATCHLIST_SIZE - len(enrollments) // 2]):
            verifier.enroll(str(index), recording, group=WATCHLIST_GROUP)
        for half_index in range(2):
            listed_names = list(enrollments)[half_index::2]
            for name in enrollments:
                verifier.update(
                    name, group=WATCHLIST_GROUP if name in listed_names else "customers"
                )
            victim_name = next(name for name in enrollments if name not in listed_names)
            for test, recording in calls.recordings.items():
                enrollment = enrollments[test.speaker]
                is_listed = test.speaker in listed_names
                if test is not enrollment and not (is_listed and test.day == enrollment.day):
                    name = victim_name if is_listed else test.speaker
                    decision = verifier.verify(
                        name, drop_fingerprint(recording), watchlist=WATCHLIST_GROUP
                    )
                    results.append((bool(decision.watchlist), is_listed))
    return format_results(results)


def count_refusals(calls: RealCalls) -> int:
    """Return the number of sides that `enroll` refuses as having several voices."""
    return sum(
        sum(voice.is_foreground for voice in recording.voices) > 1
        for recording in calls.recordings.values()
    )


def main() -> None:
    benchmark = Benchmark(create_argument_parser(__doc__).parse_args())
    model = earmark.Model.load("neural")
    models = [fit_without_real_calls(benchmark, model), model]
    calls = RealCalls(model)
    windows_by_test = analyze_live_tests(calls, model)
    training_speakers = analyze_training_speakers(benchmark, model)
    speaker_count = len(calls.first_enrollments)
    labels = [
        "1 speaker",
        "5 speakers",
        f"All {speaker_count}",
        f"All {speaker_count}, but not the impostor",
        "After five calls with `--adapt`",
        "Live, at any moment",
        "Live, median seconds of speech to accept",
        "Watchlist: honest calls flagged / listed callers missed",
    ]
    columns = [
        [
            *(measure_store_size(calls, model, size) for size in (1, 5, speaker_count)),
            measure_outsiders(calls, model),
            measure_adaptation(calls, model),
            *measure_live(calls, model, windows_by_test),
            measure_watchlist(calls, model, training_speakers),
        ]
        for model in models
    ]
    header = ["In the store", "Fitted without these calls", "As shipped"]
    publish_table("real-calls", header, list(zip(labels, *columns, strict=True)))
    print(f"Sides refused for enrollment: {count_refusals(calls)} of {len(calls.recordings)}")


if __name__ == "__main__":
    main()
