"""Measure how often an edited replay is accepted, and how often new speech is flagged as one."""

import sys

import numpy as np
from harness.benchmark import Benchmark, create_argument_parser
from harness.datasets import (
    DEV_DOMAIN_DIRECTORY,
    REAL_DOMAINS,
    REPOSITORY_ROOT,
    list_paths_by_speaker,
)
from harness.error_rates import format_count
from harness.tables import publish_table
from harness.verification import (
    MODEL_HELP,
    analyze_in_parallel,
    load_labeled_model,
    open_temporary_verifier,
)

import earmark
from earmark.audio.decode import decode_audio

sys.path.insert(0, str(REPOSITORY_ROOT / "tests"))
from support import replay_edits
from support.replay_edits import SAMPLE_RATE

SPEAKERS_PER_DOMAIN = 12
RECORDINGS_PER_SPEAKER = 4  # the first is enrolled and replayed; the others are new speech
EDITS = {
    "Cuts": replay_edits.cut_fragments,
    "Dropped packets": replay_edits.drop_packets,
    "Silent packets": replay_edits.zero_packets,
    "No pauses": replay_edits.remove_pauses,
    "Reordered": replay_edits.shuffle_segments,
    "Speed": replay_edits.change_speed,
    "Telephone codec": replay_edits.apply_gsm_codec,
    "All at once": replay_edits.apply_combined_edits,
}


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--model", default="neural", help=MODEL_HELP)
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    model, model_label = load_labeled_model(arguments.model, benchmark.output_directory)
    directories = [DEV_DOMAIN_DIRECTORY / name for name in REAL_DOMAINS]
    speaker_paths = [
        paths[:RECORDINGS_PER_SPEAKER]
        for directory in [*directories, benchmark.directory / "calls/dev"]
        for paths in list(list_paths_by_speaker(directory).values())[:SPEAKERS_PER_DOMAIN]
    ]
    accepted_flags: dict[str, list[bool]] = {label: [] for label in EDITS}
    false_replay_flags = []
    with open_temporary_verifier(model) as verifier:
        for speaker_index, paths in enumerate(speaker_paths):
            samples = decode_audio(paths[0], SAMPLE_RATE)[0]
            rng = np.random.default_rng(speaker_index)
            replays = [earmark.Audio(edit(samples, rng), SAMPLE_RATE) for edit in EDITS.values()]
            enrollment, *tests = analyze_in_parallel(model, [*paths, *replays])
            verifier.enroll("speaker", enrollment, voice=1)
            reasons = [verifier.verify("speaker", test).reason if test else None for test in tests]
            verifier.delete("speaker")
            false_replay_flags += [reason == "replay" for reason in reasons[: -len(EDITS)]]
            for label, reason in zip(EDITS, reasons[-len(EDITS) :], strict=True):
                accepted_flags[label].append(reason == "match")
    rows = [[label, format_count(flags)] for label, flags in accepted_flags.items()]
    rows.append(["New speech that is called a replay", format_count(false_replay_flags)])
    publish_table(f"replays-{model_label.lower()}", ["Edit", "Accepted"], rows)


if __name__ == "__main__":
    main()
