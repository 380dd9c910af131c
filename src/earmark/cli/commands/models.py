"""The `models` commands, which list, download and add the named models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

import earmark
from earmark.cli import options, output

app = Typer(help="List the named models, and get the neural one.", no_args_is_help=True)


@app.command("list")
def list_models(as_json: options.Json = False) -> None:
    """Show which models are ready. This downloads nothing."""
    from earmark.models import catalog

    statuses = catalog.list_statuses()
    rows = [
        [status.name, "ready" if status.ready else "not downloaded", status.file]
        for status in statuses
    ]
    table = earmark.Table("", ["model", "state", "file"], rows)
    output.print_tabular_result(statuses, [table], as_json)


@app.command("download")
def download_models(as_json: options.Json = False) -> None:
    """Fetch and prepare the default model, ahead of its first use."""
    from earmark.models import catalog

    catalog.download_models()
    _print_default_model_status(as_json)


@app.command("add")
def add_network_files(
    network_paths: Annotated[
        list[Path], Argument(metavar="FILE...", help="The networks' ONNX files.")
    ],
    as_json: options.Json = False,
) -> None:
    """Prepare the default model from files on disk, on a machine without a network."""
    from earmark.models import catalog

    catalog.add_network_files(network_paths)
    _print_default_model_status(as_json)


def _print_default_model_status(as_json: bool) -> None:
    from earmark.models import catalog
    from earmark.models.registry import DEFAULT_MODEL_NAME, MODELS, NETWORKS

    name = DEFAULT_MODEL_NAME
    is_ready = any(status.name == name and status.ready for status in catalog.list_statuses())
    encoder_file_name = NETWORKS[MODELS[name].network_name].file_name
    text = (
        f"The {name} model is ready, and new stores use it"
        if is_ready
        else f"The {name} model still needs its encoder: `earmark models add {encoder_file_name}`"
    )
    output.print_result({"model": name, "ready": is_ready}, text, as_json)
