"""Measure the accuracy of the false-accept rate that `health` reports."""

import numpy as np
from harness.datasets import (
    DEV_DOMAIN_DIRECTORY,
    DOMAIN_LIST_DIRECTORY,
    REAL_DOMAINS,
    list_audio_paths,
)
from harness.tables import publish_table
from harness.verification import (
    analyze_by_stem,
    keep_main_voice,
    open_temporary_verifier,
)

import earmark

MAX_CANDIDATE_COUNT = 99  # exceeds the speaker count of every domain


def evaluate_health(model: earmark.Model) -> None:
    """Compare each store's estimated false-accept rate with the rate on its trial list."""
    rows = []
    for name in REAL_DOMAINS:
        analyses = analyze_by_stem(model, list_audio_paths(DEV_DOMAIN_DIRECTORY / name))
        recordings = {
            stem: keep_main_voice(recording) for stem, recording in analyses.items() if recording
        }
        enrollments = earmark.read_enrolment(DOMAIN_LIST_DIRECTORY / f"{name}.enroll")
        lines = (DOMAIN_LIST_DIRECTORY / f"{name}.trials").read_text().splitlines()
        impostor_trials = [line.split()[:2] for line in lines if line.endswith("nontarget")]
        with open_temporary_verifier(model) as verifier:
            for speaker, recording_ids in enrollments.items():
                verifier.enroll(speaker, recordings[recording_ids[0]])
            health = verifier.health()
            llrs = {
                (candidate.speaker, test_id): candidate.llr
                for test_id in {test_id for _, test_id in impostor_trials}
                for candidate in verifier.identify(
                    recordings[test_id], top=MAX_CANDIDATE_COUNT
                ).candidates
            }
        measured_rate = np.mean(
            [llrs[speaker, test_id] >= health.threshold for speaker, test_id in impostor_trials]
        )
        rows.append(
            [f"`{name}`", health.false_accepts, f"{measured_rate:.2%}", len(health.one_person)]
        )
    header = ["Store", "By `health`", "On the trial list", "Taken for one person"]
    publish_table("health", header, rows)


if __name__ == "__main__":
    evaluate_health(earmark.Model.load("neural"))
