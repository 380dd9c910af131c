"""The `demo` command, which runs other commands on a temporary store."""

import tempfile
from pathlib import Path

from typer import Context, Typer

import earmark
from earmark.cli.output import print_text
from earmark.errors import EarmarkError, ModelError

app = Typer()
_DEMO_STEPS = [  # (description, command, expected exit status)
    ("Enrol a voice from two recordings.", "enroll john john-1.opus john-2.opus", 0),
    (
        "The same voice, saying something new, is accepted and learnt.",
        "verify john john-3.opus --adapt",
        0,
    ),
    ("Another voice is rejected.", "verify john cori-1.opus", 1),
    ("So is a replay of an enrolled recording.", "verify john john-1.opus", 1),
    ("Enrol a second voice.", "enroll lj ljspeech-1.opus", 0),
    ("Who is this?", "identify ljspeech-2.opus", 0),
]


@app.command("demo")
def run_demo(context: Context) -> None:
    """Enrol and verify a few synthetic voices."""
    from earmark.models.paths import DEMO_DIRECTORY
    from earmark.models.registry import BUILT_IN_MODEL_NAME

    try:
        model_name = earmark.Model.load().name
        print_text(f"This demo uses the {model_name} model.")
    except ModelError as error:  # the demo's store is temporary, so it cannot keep a weak model
        model_name = BUILT_IN_MODEL_NAME
        print_text(
            f"This demo uses the far less accurate {model_name} model, because {error}.\n"
            f"Other commands need `earmark models add FILE`, or `--model {model_name}`."
        )
    print_text(f"These clips are synthetic voices, made with Piper. They are in {DEMO_DIRECTORY}")
    with tempfile.TemporaryDirectory() as store_directory:
        for description, command, expected_status in _DEMO_STEPS:
            print_text(f"\n# {description}\n$ earmark {command}")
            arguments = [
                str(DEMO_DIRECTORY / argument) if argument.endswith(".opus") else argument
                for argument in command.split()
            ]
            arguments += ["--store", str(Path(store_directory, "demo.db")), "--model", model_name]
            status = context.find_root().command.main(arguments, standalone_mode=False) or 0
            if status != expected_status:
                raise EarmarkError(
                    f"`earmark {command}` exited with status {status}, expected {expected_status}; "
                    "the installation may be corrupt"
                )
