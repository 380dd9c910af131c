"""The `speakers` commands, which manage a store's speakers and migrate its model."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

import earmark
from earmark.cli import arguments, formatting, options, output
from earmark.errors import ModelError, UsageError
from earmark.utils.files import write_atomically

app = Typer(help="List, change, delete, export, import and move speakers.", no_args_is_help=True)


@app.command("list")
def list_speakers(
    search: Annotated[str | None, Option(help="Only names that hold this.")] = None,
    group: Annotated[str | None, Option(help="Only this group.")] = None,
    limit: Annotated[int | None, Option(min=1, help="At most so many.")] = None,
    after_name: Annotated[
        str | None, Option("--after", help="The last name of the page before.")
    ] = None,
    store: options.Store = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """List the enrolled speakers."""
    with earmark.Verifier(store, model, create=False) as verifier:
        summaries = verifier.speakers(limit=limit, after=after_name, search=search, group=group)
    if not summaries and not as_json:
        subject = "matching speakers" if search or group or after_name else "speakers"
        output.print_message(f"No {subject} are enrolled in {verifier.location.name}")
        return
    rows = [
        [
            summary.speaker,
            str(summary.recordings),
            str(summary.self_learnt),
            f"{summary.speech_seconds:.0f}",
            summary.group or "",
        ]
        for summary in summaries
    ]
    table = earmark.Table("", ["speaker", "recordings", "self-learnt", "seconds", "group"], rows)
    output.print_tabular_result(summaries, [table], as_json)


@app.command("show")
def show_speaker(
    name: options.SpeakerName,
    store: options.Store = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Show each recording's time, origin and llr."""
    with earmark.Verifier(store, model, create=False) as verifier:
        history = verifier.history(name)
        summary = verifier.summary(name)
    attributes = {"group": summary.group, "metadata": summary.metadata, "expires": summary.expires}
    if as_json:
        output.print_json({"speaker": name, "history": history, **attributes})
        return
    for key, value in [
        ("group", summary.group),
        ("expires", summary.expires),
        *summary.metadata.items(),
    ]:
        if value:
            output.print_text(f"{key}: {value}")
    rows = [
        [
            str(entry.id),
            entry.added,
            "enrolled" if entry.supervised else "self-learnt",
            formatting.format_optional_llr(entry.llr),
            f"{entry.speech_seconds:.1f}",
            f"{entry.weight:.2f}",
            entry.origin,
        ]
        for entry in history
    ]
    output.print_table(
        earmark.Table("", ["id", "added", "how", "llr", "seconds", "weight", "origin"], rows)
    )


@app.command("undo")
def remove_recording(
    name: options.SpeakerName,
    recording: Annotated[
        int | None, Argument(help="Its id, from `show`. Default: the latest.")
    ] = None,
    store: options.Store = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Take out a recording, as if it had never been added."""
    with earmark.Verifier(store, model, create=False) as verifier:
        removed_entries = verifier.undo(name, recording)
    output.print_result(
        {"removed": removed_entries},
        "\n".join(f"Removed {entry.id}: {entry.origin}" for entry in removed_entries),
        as_json,
    )


@app.command("delete")
def delete_speaker(
    name: options.SpeakerName,
    store: options.Store = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Remove a speaker and all their data."""
    with earmark.Verifier(store, model, create=False) as verifier:
        verifier.delete(name)
    output.print_result({"deleted": name}, f"Deleted {name}", as_json)


@app.command("set")
def update_speaker(
    name: options.SpeakerName,
    group: options.Group = None,
    metadata_items: Annotated[
        list[str] | None, Option("--meta", metavar="KEY=VALUE", help="Once for each key.")
    ] = None,
    expires: Annotated[str | None, Option(help="A day or time in UTC, such as 2030-12-31.")] = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Set a speaker's group, metadata or expiry. An empty value clears it."""
    if any("=" not in item for item in metadata_items or []):
        raise UsageError("a --meta value has no '='; expected --meta KEY=VALUE")
    metadata = dict(item.split("=", 1) for item in metadata_items or [])
    with earmark.Verifier(store, create=False) as verifier:
        summary = verifier.update(name, group=group, metadata=metadata, expires=expires)
    output.print_result(summary, f"Changed {summary.speaker}", as_json)


@app.command("rename")
def rename_speaker(
    name: options.SpeakerName,
    new_name: Annotated[str, Argument(metavar="NEW", help="A name that nobody has.")],
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Give a speaker another name."""
    with earmark.Verifier(store, create=False) as verifier:
        verifier.rename(name, new_name)
        output.print_result(verifier.summary(new_name), f"Renamed {name} to {new_name}", as_json)


@app.command("merge")
def merge_speakers(
    source_name: options.SpeakerName,
    target_name: Annotated[str, Argument(metavar="INTO", help="The name that stays.")],
    force: Annotated[bool, Option("--force", help="Even if they sound like two people.")] = False,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Give NAME's recordings to INTO, and remove NAME."""
    with earmark.Verifier(store, create=False) as verifier:
        summary = verifier.merge(source_name, target_name, force=force)
    output.print_result(summary, f"Merged {source_name} into {target_name}", as_json)


@app.command("purge")
def purge_expired_speakers(
    dry_run: Annotated[bool, Option("--dry-run", help="Only list them.")] = False,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Delete everyone who has expired."""
    with earmark.Verifier(store, create=False) as verifier:
        names = verifier.expired() if dry_run else verifier.purge()
    text = f"{'Would delete' if dry_run else 'Deleted'} {', '.join(names) or 'nobody'}"
    output.print_result({"purged": names}, text, as_json)


@app.command("move")
def migrate_model(
    step: Annotated[Literal["start", "finish", "cancel"], Argument()],
    target_model: Annotated[
        str, Option("--model", help="The model to start moving to.")
    ] = "neural",
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Move to another model without the audio, as people enrol and verify."""
    with earmark.Verifier(store, create=False) as verifier:
        if step == "start":
            verifier.start_move(target_model)
        elif step == "finish":
            verifier.finish_move()
        else:
            verifier.cancel_move()
        migration = verifier.move_progress()
        model_name = verifier.model.name
    text = f"The store's model is {model_name}"
    if migration:
        text += f"; {migration.moved} of {migration.speakers} have moved to {migration.model}"
    output.print_result({"model": model_name, "move": migration}, text, as_json)


@app.command("export")
def export_speakers(
    output_path: Annotated[Path, Option("--output", "-o", help="The file to write.")],
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Default: everyone.")
    ] = None,
    store: options.Store = None,
    model: options.Model = None,
) -> None:
    """Write speakers, with the model, to a file that only you can read."""
    with earmark.Verifier(store, model, create=False) as verifier:
        if output_path.resolve() == verifier.location.path:
            raise UsageError(f"{output_path}: is the store itself; expected a different --output")
        if not names and not verifier.speakers(limit=1):
            raise UsageError(
                f"{verifier.location.name}: no speakers are enrolled, so nothing was written"
            )
        content = verifier.export(names or None)
    with write_atomically(output_path, private=True) as output_file:
        output_file.write(content)
    output.print_message(f"Wrote {output_path}")


@app.command("import")
def import_speakers(
    export_path: Annotated[
        Path, Argument(metavar="FILE", help="From `export`.", exists=True, dir_okay=False)
    ],
    store: options.Store = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Add the speakers of an export."""
    from earmark.database.connection import Database, get_default_location

    if not model:  # a new store takes the export's model, so it must not require the default one
        Database(store or get_default_location()).close()
    with earmark.Verifier(store, model) as verifier:
        try:
            names = verifier.import_(export_path.read_bytes())
        except ModelError as error:
            raise ModelError(str(error), about=error.about, origin=str(export_path)) from error
    output.print_result({"imported": names}, f"Imported {', '.join(names) or 'nobody'}", as_json)


@app.command("reenroll")
def reenroll_speakers(
    target_store: Annotated[str, Option("--to", help="The new store.")],
    target_model: Annotated[
        str | None,
        Option("--model", envvar="EARMARK_MODEL", help="The new model. Default: neural."),
    ] = None,
    source_store: options.Store = None,
    encoding: options.AudioEncoding = None,
    sample_rate: options.SampleRate = None,
    thread_count: options.ThreadCount = None,
    as_json: options.Json = False,
) -> None:
    """Enrol everyone again from their files, into a new store. The old one keeps them all.

    Exits 0 if everyone moved, 1 if some were left behind, and 2 if nobody moved.
    """
    with (
        earmark.Verifier(source_store, create=False) as source_verifier,
        earmark.Verifier(target_store, earmark.Model.load(target_model)) as target_verifier,
        arguments.open_job(thread_count) as job,
    ):
        result = earmark.reenroll(
            source_verifier, target_verifier, job=job, encoding=encoding, rate=sample_rate
        )
    lines = [
        f"Moved {len(result.moved)} speakers",
        *(f"Missing for {description}" for description in result.missing),
        *(f"Not moved, since no enrolled recording is left: {name}" for name in result.left_behind),
    ]
    output.print_result(result, "\n".join(lines), as_json)
    if not result.moved or result.left_behind:
        raise Exit(1 if result.moved else 2)
