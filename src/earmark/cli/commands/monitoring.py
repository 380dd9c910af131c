"""The `health` and `audit` commands."""

from typing import Annotated

from typer import Option, Typer

import earmark
from earmark.cli import arguments, options, output

app = Typer()


@app.command("health")
def show_health(
    report_path: options.ReportPath = None,
    store: options.Store = None,
    model: options.Model = None,
    threshold: options.Threshold = None,
    false_accept_rate: options.FalseAcceptRate = None,
    as_json: options.Json = False,
) -> None:
    """Measure a store's error rates on its own speakers, and list its likely mistakes."""
    operating_point = arguments.build_operating_point(threshold, false_accept_rate)
    with earmark.Verifier(store, model, threshold=operating_point, create=False) as verifier:
        arguments.validate_output_paths(report_path, input_paths=[verifier.location.path])
        health = verifier.health()
    output.print_tabular_result(health, health.describe(), as_json)
    output.save_report(report_path, "The store's health", health.describe())


@app.command("audit")
def show_audit_log(
    limit: Annotated[int, Option(min=1, help="How many events to show.")] = 100,
    before_event_id: Annotated[
        int | None, Option("--before", help="Show those before the event with this id.")
    ] = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Show the audit trail, the latest first."""
    with earmark.Verifier(store, create=False) as verifier:
        events = verifier.audit(before=before_event_id, limit=limit)
    field_names = ["id", "time", "key", "action", "speaker", "outcome", "reference"]
    rows = [[str(getattr(event, name) or "") for name in field_names] for event in events]
    output.print_tabular_result(events, [earmark.Table("", field_names, rows)], as_json)
