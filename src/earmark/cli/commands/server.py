"""The `serve` command."""

from functools import partial
from typing import Annotated

from typer import Option, Typer

from earmark.cli import arguments, options
from earmark.utils.imports import require_extra

app = Typer()
_LIMITS_PANEL = "Limits"


# Each parameter's name is also the suffix of its environment variable, as in EARMARK_SERVE_JOBS.
@app.command("serve", context_settings={"auto_envvar_prefix": "EARMARK_SERVE"})
def start_server(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    store: options.Store = None,
    model: options.Model = None,
    workers: Annotated[int, Option(min=1, max=256, help="Processes, best one per core.")] = 1,
    jobs: options.ThreadCount = None,
    threshold: options.Threshold = None,
    false_accept_rate: options.FalseAcceptRate = None,
    prior: options.Prior = None,
    cost_miss: options.CostMiss = None,
    cost_false_accept: options.CostFalseAccept = None,
    max_upload_mib: Annotated[
        int | None, Option(min=1, help="Per request. Default: 32.", rich_help_panel=_LIMITS_PANEL)
    ] = None,
    max_seconds: Annotated[
        float | None,
        Option(min=1, help="Per recording. Default: 300.", rich_help_panel=_LIMITS_PANEL),
    ] = None,
    max_pending: Annotated[
        int | None,
        Option(min=1, help="Requests at once. Default: 32.", rich_help_panel=_LIMITS_PANEL),
    ] = None,
    max_calls: Annotated[
        int | None,
        Option(
            min=1,
            help="Live calls of a worker. Default: 25 for each of its cores.",
            rich_help_panel=_LIMITS_PANEL,
        ),
    ] = None,
    max_call_seconds: Annotated[
        float | None,
        Option(
            min=1, max=14000, help="Of a live call. Default: 3600.", rich_help_panel=_LIMITS_PANEL
        ),
    ] = None,
    max_rejections: Annotated[
        int | None,
        Option(
            min=1,
            help="Per key and speaker in 15 minutes. Default: 5.",
            rich_help_panel=_LIMITS_PANEL,
        ),
    ] = None,
) -> None:
    """Run the HTTP service and its web page."""
    with require_extra("server"):
        from earmark.server.launcher import run_server
        from earmark.service.limits import Limits
        from earmark.store.speaker_store import SpeakerStore

    limit_values = {
        "max_upload_bytes": max_upload_mib and max_upload_mib * 2**20,
        "max_recording_seconds": max_seconds,
        "max_pending_count": max_pending,
        "max_rejection_count": max_rejections,
        "max_call_count": max_calls,
        "max_call_seconds": max_call_seconds,
    }
    limits = Limits(**{name: value for name, value in limit_values.items() if value})  # type: ignore[arg-type]
    operating_point = arguments.build_operating_point(
        threshold, false_accept_rate, prior, cost_miss, cost_false_accept
    )
    run_server(
        partial(SpeakerStore, store, model, threshold=operating_point),
        host=host,
        port=port,
        limits=limits,
        job_count=jobs,
        worker_count=workers,
    )
