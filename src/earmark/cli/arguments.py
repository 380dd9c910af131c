"""Validate command-line values and convert them to the library's types."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import earmark
from earmark.audio.encodings import Encoding
from earmark.cli.output import show_stage_progress
from earmark.errors import UsageError
from earmark.utils.imports import require_extra


def build_input(
    audio_path: str, channel: str | None, encoding: Encoding | None, sample_rate: int | None
) -> earmark.Input:
    """Return the input for a file, or for standard input if `audio_path` is "-"."""
    source = sys.stdin.buffer if audio_path == "-" else audio_path
    return earmark.Input(source, channel, encoding=encoding, rate=sample_rate)


def build_costs(
    prior: float | None, cost_miss: float | None, cost_false_accept: float | None
) -> earmark.Costs:
    """Return the cost model, with the default for each value that is None."""
    values = {"prior": prior, "miss": cost_miss, "false_accept": cost_false_accept}
    return earmark.Costs(**{name: value for name, value in values.items() if value is not None})


def build_operating_point(
    threshold: float | None,
    false_accept_rate: float | None,
    prior: float | None = None,
    cost_miss: float | None = None,
    cost_false_accept: float | None = None,
) -> float | earmark.FalseAcceptRate | earmark.Costs:
    """Return the threshold, false-accept rate or costs, of which at most one may be given."""
    has_costs = any(value is not None for value in (prior, cost_miss, cost_false_accept))
    if sum([threshold is not None, false_accept_rate is not None, has_costs]) > 1:
        raise UsageError(
            "--threshold, --false-accept-rate and the cost options (--prior, --cost-miss, "
            "--cost-false-accept) are mutually exclusive"
        )
    if false_accept_rate is not None:
        return earmark.FalseAcceptRate(false_accept_rate)
    return build_costs(prior, cost_miss, cost_false_accept) if threshold is None else threshold


def build_cache(cache_directory: Path | None) -> earmark.Cache:
    return earmark.Cache(cache_directory) if cache_directory else earmark.Cache()


@contextmanager
def open_job(
    thread_count: int | None,
    cache_directory: Path | None = None,
    scheduler_address: str | None = None,
) -> Iterator[earmark.Job]:
    """Yield a job that runs on local threads, or on the Dask cluster at `scheduler_address`."""
    with ExitStack() as stack:
        workers: earmark.Workers = earmark.Threads(thread_count)
        if scheduler_address:
            with require_extra("cluster"):
                workers = stack.enter_context(earmark.Cluster(scheduler_address))
        yield earmark.Job(workers, build_cache(cache_directory), show_stage_progress)


def validate_output_paths(
    *output_paths: Path | None, input_paths: Sequence[str | Path | None] = ()
) -> None:
    """Reject an output path that is an input or cannot be written, before any work is done."""
    for path in filter(None, output_paths):
        if any(path.resolve() == Path(source).resolve() for source in filter(None, input_paths)):
            raise UsageError(f"{path}: is one of the inputs; expected a different output file")
        if path.is_dir() or not path.absolute().parent.is_dir():
            raise UsageError(f"{path}: cannot be written; expected a file in an existing directory")
