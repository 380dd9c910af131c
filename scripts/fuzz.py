"""Fuzz a reader: `python scripts/fuzz.py lists|model [libFuzzer's options]`. Needs atheris.

Any exception other than an `EarmarkError` is a finding.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["earmark.corpus", "earmark.serialization"]):
    import earmark.corpus.directories
    import earmark.corpus.lists
    import earmark.corpus.trial_files
    import earmark.serialization

TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
WORK_DIRECTORY = Path(TEMPORARY_DIRECTORY.name)
SEED_INPUTS = {
    "lists": [
        b"m a target\nm b nontarget\n",
        b"model;test;score\nm;a;0,5\n",
        b"M1 a.sph:A,b.sph:B\n",
        b"u r 0 1.5\n",
        b"u [ 1 2 ]\nv \0BFV \4\2\0\0\0aaaabbbb",
    ],
    "model": [(Path(__file__).parents[1] / "tests/released/1/embeddings.safetensors").read_bytes()],
}


def fuzz_lists(content):
    for file_name in "segments", "x.ark":
        (WORK_DIRECTORY / file_name).write_bytes(content)
    for read_list in (
        earmark.read_trials,
        earmark.read_scores,
        earmark.read_enrolment,
        earmark.read_genders,
        earmark.read_pairs,
    ):
        with suppress(earmark.EarmarkError):
            read_list(WORK_DIRECTORY / "segments")
    for corpus_path in WORK_DIRECTORY, WORK_DIRECTORY / "x.ark":
        with suppress(earmark.EarmarkError):
            earmark.read_corpus(corpus_path)


def fuzz_model(content):
    with suppress(earmark.EarmarkError):
        earmark.Model.from_bytes(content).describe()


target_name = sys.argv.pop(1)
(WORK_DIRECTORY / "wav.scp").write_text("r r.wav\n")
seed_directory = WORK_DIRECTORY / "seeds"
seed_directory.mkdir()
for index, seed_input in enumerate(SEED_INPUTS[target_name]):
    (seed_directory / str(index)).write_bytes(seed_input)
atheris.Setup(
    [*sys.argv, str(seed_directory)], {"lists": fuzz_lists, "model": fuzz_model}[target_name]
)
atheris.Fuzz()
