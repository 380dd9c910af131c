"""The entry point: command registration, process settings and error reporting."""

import atexit
import gc
import io
import logging
import os
import sys
import traceback
from typing import Annotated

import typer

import earmark
from earmark.cli.commands import (
    demo,
    diarization,
    evaluation,
    keys,
    models,
    monitoring,
    scoring,
    server,
    speakers,
    streaming,
    training,
    verification,
)
from earmark.cli.output import print_message, print_text
from earmark.database.audit_context import reference, set_audit_actor
from earmark.errors import EarmarkError

_ERROR_STATUS = 2
# Hints by `EarmarkError.about`. Any other value of `about` is the name of an option.
_ERROR_HINTS = {
    "voice": "--voice N and --group ignored",
    "keys": "`earmark keys list`",
    "reenroll": "`earmark speakers reenroll`",
}
# How to select the built-in model, in the commands that have no --model option
_BUILT_IN_MODEL_HINTS = {"train": "--preset telephone", "inspect": "earmark inspect telephone"}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
# The registration order is the order of the commands in --help.
for command_module in (
    demo,
    verification,
    streaming,
    diarization,
    monitoring,
    training,
    scoring,
    evaluation,
    server,
):
    app.add_typer(command_module.app)
app.add_typer(speakers.app, name="speakers")
app.add_typer(models.app, name="models")
app.add_typer(keys.app, name="keys")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_text(f"earmark {earmark.__version__}")
        raise typer.Exit


@app.callback()
def apply_global_options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True)
    ] = False,
    audit_reference: Annotated[
        str | None,
        typer.Option(
            "--reference", envvar="EARMARK_REFERENCE", help="For the audit events of this command."
        ),
    ] = None,
) -> None:
    """Verify who is speaking, whatever they say."""
    context.with_resource(set_audit_actor("(command line)"))
    context.with_resource(reference(audit_reference))


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with status 0 on success, 1 on a rejection and 2 on an error."""
    _configure_process()
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        app(arguments, prog_name="earmark")
    except SystemExit as system_exit:
        # `verify "$NAME" call.wav` must not report success when NAME is "--help".
        if not system_exit.code and _has_help_among_arguments(arguments):
            sys.exit(_ERROR_STATUS)
        raise
    except (EarmarkError, OSError) as error:
        print_message(f"earmark: {error}{_format_hint(error, arguments)}")
        sys.exit(_ERROR_STATUS)
    except Exception:  # Python would exit with status 1, which means "rejected"
        traceback.print_exc()
        sys.exit(_ERROR_STATUS)


def _format_hint(error: Exception, arguments: list[str]) -> str:
    """Return the remedy to append to an error's message, if it has one."""
    about = getattr(error, "about", "")
    if about == "models":
        built_in_hint = _BUILT_IN_MODEL_HINTS.get(arguments[0], "--model telephone")
        return (
            ". Run `earmark models add FILE` with a copy of its encoder, "
            f"or use the far less accurate `{built_in_hint}`"
        )
    return f" (see {_ERROR_HINTS.get(about, f'--{about}')})" if about else ""


def _configure_process() -> None:
    # earmark parallelizes above BLAS, so starting a BLAS thread pool would only waste time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports allocate many long-lived objects. Scanning them takes a fifth of the time of `verify`.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format="%(message)s")
    # A name that stdout cannot encode must not fail a command whose change is already committed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _has_help_among_arguments(arguments: list[str]) -> bool:
    """Return whether --help is combined with arguments other than a command name."""
    parsed_arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if "--help" not in parsed_arguments:
        return False
    is_subcommand = any(group.name == arguments[0] for group in app.registered_groups)
    return len(arguments) > (3 if is_subcommand else 2)
