"""The `keys` commands, which manage the service's API keys."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from earmark.cli import options, output
from earmark.database.audit_context import AuditContext

if TYPE_CHECKING:
    from earmark.database.api_keys import ApiKeyRepository

app = Typer(help="Add, list and revoke the service's API keys.", no_args_is_help=True)
_KeyName = Annotated[str, Argument(metavar="NAME", help="What the audit trail calls the key.")]


@app.command("add")
def create_key(
    name: _KeyName,
    verify_only: Annotated[
        bool, Option("--verify-only", help="It gets decisions, and nothing else.")
    ] = False,
    store: options.Store = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    with _open_key_repository(store, create=True) as repository:
        secret = repository.create_key(name, verify_only=verify_only)
    output.print_text(secret)  # the key is printed only after the commit


@app.command("list")
def list_keys(store: options.Store = None, as_json: options.Json = False) -> None:
    """List the keys' names."""
    with _open_key_repository(store, read_only=True) as repository:
        keys = repository.list_keys()
    lines = [f"{key.name} (verify only)" if key.verify_only else key.name for key in keys]
    output.print_result(keys, "\n".join(lines), as_json)


@app.command("revoke")
def revoke_key(name: _KeyName, store: options.Store = None) -> None:
    """Stop a key from working, at once and in every process."""
    with _open_key_repository(store) as repository:
        repository.revoke_key(name)


@contextmanager
def _open_key_repository(
    store: str | None, *, create: bool = False, read_only: bool = False
) -> Iterator[ApiKeyRepository]:
    """Yield the repository in one transaction, without loading a model or the audio pipeline."""
    from earmark.database.api_keys import ApiKeyRepository
    from earmark.database.audit import AuditLog
    from earmark.database.connection import Database, get_default_location

    with (
        closing(Database(store or get_default_location(), create=create)) as database,
        database.begin_read() if read_only else database.begin_write() as connection,
    ):
        yield ApiKeyRepository(connection, AuditLog(connection, AuditContext()))
