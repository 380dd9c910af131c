"""The `train`, `calibrate`, `inspect` and `cache` commands."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import earmark
from earmark.backend.options import ClassifierMethod, JfaLikelihood
from earmark.cli import arguments, options, output
from earmark.errors import UsageError
from earmark.frontend.encoder_families import Family

app = Typer()


@app.command("train")
def train_model(
    corpus_path: options.CorpusPath,
    output_path: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    preset: Annotated[str, Option(help="telephone, pelecanos, yin or neural.")] = "telephone",
    component_count: Annotated[int | None, Option("--components", help="Of the UBM.")] = None,
    rank: Annotated[int | None, Option(help="Of the channel subspace.")] = None,
    feature_preset: Annotated[
        Literal["telephone", "pelecanos", "yin"] | None,
        Option("--features", help="Another preset's front end."),
    ] = None,
    classifier_method: Annotated[
        Literal["none", ClassifierMethod] | None,
        Option("--mapping", help="The secondary classifier."),
    ] = None,
    dev_corpus_path: Annotated[
        Path | None, Option("--dev", help="A separate corpus to fit the mapping on.")
    ] = None,
    likelihood: Annotated[JfaLikelihood | None, Option(help="How JFA scores.")] = None,
    encoder: Annotated[
        str | None, Option(help="An ONNX file or a Hugging Face name. Default: CAM++.")
    ] = None,
    family: Annotated[
        Family | None, Option(help="The encoder's, if its file does not say.")
    ] = None,
    precision: Annotated[
        Literal["float32", "int8"] | None, Option(help="Default: int8, or your encoder's own.")
    ] = None,
    augmentation_count: Annotated[
        int,
        Option(
            "--augment",
            min=0,
            max=100,
            help="Simulated channels per recording, and as many at other speeds.",
        ),
    ] = 0,
    noise_directory: Annotated[
        Path | None,
        Option("--noise", help="A folder of recorded noise, for the simulated channels."),
    ] = None,
    seed: Annotated[int | None, Option()] = None,
    gender: options.Gender = None,
    channel: options.Channel = None,
    thread_count: options.ThreadCount = None,
    cache_directory: options.CacheDirectory = None,
    scheduler_address: options.SchedulerAddress = None,
    as_json: options.Json = False,
) -> None:
    """Train a model on labelled speakers. If interrupted, run it again to go on."""
    arguments.validate_output_paths(output_path)
    with arguments.open_job(thread_count, cache_directory, scheduler_address) as job:
        model = earmark.train(
            earmark.read_corpus(corpus_path, channel=channel),
            preset,
            gender=gender,
            augment=augmentation_count,
            noise=noise_directory,
            job=job,
            components=component_count,
            rank=rank,
            features=feature_preset,
            mapping=classifier_method,
            dev=earmark.read_corpus(dev_corpus_path, channel=channel) if dev_corpus_path else None,
            likelihood=likelihood,
            encoder=encoder,
            family=family,
            precision=precision,
            seed=seed,
        )
    model.save(output_path)
    text = (
        f"Wrote {output_path}, from {model.provenance['recordings']} recordings "
        f"of {model.provenance['speakers']} speakers"
    )
    output.print_result(model.provenance | {"model": model.name}, text, as_json)


@app.command("calibrate")
def calibrate_model(
    corpus_path: options.CorpusPath,
    output_path: Annotated[
        Path | None, Option("--output", "-o", help="The model file to write.")
    ] = None,
    store: Annotated[
        str | None, Option(help="A store that is to take the new calibration.")
    ] = None,
    model: options.Model = None,
    channel: options.Channel = None,
    thread_count: options.ThreadCount = None,
    cache_directory: options.CacheDirectory = None,
    as_json: options.Json = False,
) -> None:
    """Refit the calibration to your own labelled audio."""
    from earmark.evaluation.summary import build_metrics_table

    if not output_path and not store:
        raise UsageError("no destination is given; expected -o MODEL, --store STORE, or both")
    arguments.validate_output_paths(output_path)
    if store:
        with earmark.Verifier(store, model) as verifier:
            base_model = verifier.model
        if output_path and output_path.resolve() == verifier.location.path:
            raise UsageError(f"{output_path}: is the store itself; expected a different --output")
        if verifier.location.is_new:
            output.print_message(f"{verifier.location.name} did not exist; created an empty store")
    else:
        base_model = earmark.Model.load(model)

    with arguments.open_job(thread_count, cache_directory) as job:
        result = earmark.calibrate(
            earmark.read_corpus(corpus_path, channel=channel), base_model, job=job
        )
    if output_path:
        result.model.save(output_path)
    if not result.improved:
        output.print_message("A new calibration would not lower Cllr, so the model is unchanged.")
    elif store:
        with earmark.Verifier(store, result.model) as verifier:
            verifier.keep_model(result.model)

    summary = {
        "before": result.before.summary(),
        "after": result.after.summary(),
        "improved": result.improved,
        "model": result.model.name,
    }
    title = "Cross-validated by speaker, over enrolments of every size and tests of every length"
    table = build_metrics_table(title, {"before": result.before, "after": result.after})
    output.print_tabular_result(summary, [table], as_json)


@app.command("inspect")
def inspect_model(
    name_or_path: Annotated[
        str | None,
        Argument(
            metavar="[MODEL]", envvar="EARMARK_MODEL", help="A name or file. Default: neural."
        ),
    ] = None,
    report_path: options.ReportPath = None,
    as_json: options.Json = False,
) -> None:
    """Show what a model holds and how it was trained."""
    model = earmark.Model.load(name_or_path)
    sections = model.describe()
    summary = {
        **model.provenance,
        "name": model.name,
        "model": model.name,
        "engine": model.backend.kind,
        "tables": [section for section in sections if isinstance(section, earmark.Table)],
    }
    output.print_tabular_result(summary, sections, as_json)
    output.save_report(report_path, f"Model {model.name}", sections)


@app.command("cache")
def manage_cache(
    action: Annotated[Literal["size", "clear"], Argument()] = "size",
    cache_directory: options.CacheDirectory = None,
    as_json: options.Json = False,
) -> None:
    """Show the size of the cache of features and evidence, or clear it."""
    cache = arguments.build_cache(cache_directory)
    if action == "clear":
        cache.clear()
    size_bytes = cache.size()
    output.print_result(
        {"folder": str(cache.root), "bytes": size_bytes},
        f"{size_bytes / 1e6:,.0f} MB in {cache.root}",
        as_json,
    )
