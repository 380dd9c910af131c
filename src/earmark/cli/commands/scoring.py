"""The `score`, `embed` and `drift` commands, which run a model over a corpus."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

import earmark
from earmark.cli import arguments, options, output
from earmark.corpus.trial_formats import Format
from earmark.errors import UsageError
from earmark.scoring.normalization_methods import Norm

app = Typer()


@app.command("score")
def score_trials(
    corpus_path: options.CorpusPath,
    trials_path: options.TrialsPath,
    output_path: Annotated[Path, Option("--output", "-o", help="The score file to write.")],
    enrollment_path: Annotated[
        Path | None,
        Option("--enroll", help="Lines of `model id...`. VoxCeleb's trials need none."),
    ] = None,
    model: options.Model = None,
    norm: Annotated[
        Literal[Norm, "cosine"] | None,
        Option(help="Write uncalibrated scores, normalised so, in place of llrs."),
    ] = None,
    adaptation_mode: Annotated[
        Literal["none", "self", "oracle"],
        Option("--adapt", help="Adapt models to their trials, in list order."),
    ] = "none",
    policy_name: Annotated[
        Literal["guarded", "yin"] | None,
        Option("--policy", help="For --adapt self. Default: guarded."),
    ] = None,
    adaptation_threshold: Annotated[
        float | None,
        Option("--adapt-threshold", help="For --adapt self, in place of the policy's."),
    ] = None,
    use_population: Annotated[
        bool, Option("--population", help="Give the llrs of a store with all enrolled speakers.")
    ] = False,
    skip_unusable: Annotated[
        bool, Option("--skip-unusable", help="Go on without bad recordings, and list them.")
    ] = False,
    trial_format: options.TrialFormat = None,
    genders_path: options.GendersPath = None,
    gender: options.Gender = None,
    as_nist_results: Annotated[
        bool, Option("--nist", help="Write NIST 2004 and 2005 result records.")
    ] = False,
    threshold: Annotated[
        float | None, Option(help="For the decisions in NIST's records. Default: 2.29.")
    ] = None,
    channel: options.Channel = None,
    thread_count: options.ThreadCount = None,
    cache_directory: options.CacheDirectory = None,
    scheduler_address: options.SchedulerAddress = None,
    as_json: options.Json = False,
) -> None:
    """Score a trial list, and write `model id score` in its order."""
    from earmark.corpus.trials import write_nist_results

    if adaptation_mode != "self" and (policy_name or adaptation_threshold is not None):
        raise UsageError("--policy and --adapt-threshold require --adapt self")
    if norm == "cosine" and adaptation_mode != "none":
        raise UsageError(f"--norm cosine cannot be combined with --adapt {adaptation_mode}")
    if use_population and norm:
        raise UsageError(f"--population applies only to LLRs, not to the scores of --norm {norm}")
    arguments.validate_output_paths(
        output_path, input_paths=[trials_path, enrollment_path, model, genders_path]
    )

    with arguments.open_job(thread_count, cache_directory, scheduler_address) as job:
        trials = _load_trials(trials_path, trial_format, genders_path, gender)
        ungendered_models = [name for name in trials.models if name not in trials.genders]
        if as_nist_results and ungendered_models:
            raise UsageError(
                f"--nist requires the gender of model {ungendered_models[0]!r}; add --model2gender"
            )
        run = _prepare_run(
            earmark.read_corpus(corpus_path, channel=channel),
            trials,
            enrollment_path,
            model,
            job,
            population=use_population,
            skip_unusable=skip_unusable,
        )
        counts = {"trials": len(run.trials)}
        if skip_unusable:
            counts["trials_skipped"] = len(trials) - len(run.trials)
        output.print_message(*(f"Skipped {description}" for description in run.skipped))
        if norm == "cosine":
            scores = run.cosines()
        elif adaptation_mode == "none":
            scores = run.scores(norm)
        else:
            policy = earmark.Yin() if policy_name == "yin" else earmark.Guarded()
            if adaptation_threshold is not None:
                policy = replace(policy, threshold=adaptation_threshold)
            result = earmark.adapt(
                run, run.trials.key if adaptation_mode == "oracle" else policy, norm
            )
            scores = result.scores
            counts |= _count_adaptations(result, run.trials)

    if as_nist_results:
        write_nist_results(
            output_path,
            run.trials,
            scores,
            condition=f"{max(map(len, run.enrollment_utterances))}conv4w",
            is_adapted=adaptation_mode != "none",
            threshold=earmark.Costs().threshold if threshold is None else threshold,
        )
    else:
        earmark.write_scores(output_path, run.trials, scores)
    if as_json:
        output.print_json(counts | {"model": run.model.name, "skipped": run.skipped})
    else:
        summary = ", ".join(f"{count} {key.replace('_', ' ')}" for key, count in counts.items())
        output.print_message(f"Wrote {output_path}, with model {run.model.name}: {summary}")


@app.command("embed")
def extract_embeddings(
    corpus_path: options.CorpusPath,
    output_path: Annotated[Path, Option("--output", "-o", help="An .npz file, or Kaldi's .ark.")],
    model_name_or_path: options.Model = None,
    channel: options.Channel = None,
    thread_count: options.ThreadCount = None,
    cache_directory: options.CacheDirectory = None,
    scheduler_address: options.SchedulerAddress = None,
) -> None:
    """Write each recording's embedding."""
    from earmark.corpus.embeddings import validate_embeddings_path

    arguments.validate_output_paths(output_path, input_paths=[corpus_path])
    corpus = earmark.read_corpus(corpus_path, channel=channel)
    validate_embeddings_path(output_path, (recording.id for recording in corpus.recordings))
    model = earmark.Model.load(model_name_or_path)
    with arguments.open_job(thread_count, cache_directory, scheduler_address) as job:
        earmark.write_embeddings(output_path, earmark.embed(corpus, model, job=job))
    output.print_message(
        f"Wrote {output_path}, with model {model.name}: {len(corpus.recordings)} recordings"
    )


@app.command("drift")
def measure_drift(
    corpus_path: options.CorpusPath,
    trials_path: options.TrialsPath,
    enrollment_path: Annotated[
        Path,
        Option("--enroll", help="Lines of `model id...`, with up to eight recordings in order."),
    ],
    model: options.Model = None,
    report_path: options.ReportPath = None,
    trial_format: options.TrialFormat = None,
    genders_path: options.GendersPath = None,
    gender: options.Gender = None,
    channel: options.Channel = None,
    thread_count: options.ThreadCount = None,
    cache_directory: options.CacheDirectory = None,
    scheduler_address: options.SchedulerAddress = None,
    as_json: options.Json = False,
) -> None:
    """Show how scores, errors and the best threshold move from 1 to 8 recordings."""
    arguments.validate_output_paths(report_path)
    with arguments.open_job(thread_count, cache_directory, scheduler_address) as job:
        trials = _load_trials(trials_path, trial_format, genders_path, gender)
        corpus = earmark.read_corpus(corpus_path, channel=channel)
        drift = earmark.Drift.measure(_prepare_run(corpus, trials, enrollment_path, model, job))
    output.print_tabular_result(drift.curves, drift.describe(), as_json)
    output.save_report(report_path, "Score drift", drift.describe())


def _load_trials(
    trials_path: Path, trial_format: Format | None, genders_path: Path | None, gender: str | None
) -> earmark.Trials:
    trials = earmark.read_trials(trials_path, format=trial_format)
    if genders_path:
        trials = replace(trials, genders=earmark.read_genders(genders_path))
    return trials.of_gender(gender) if gender else trials


def _prepare_run(
    corpus: earmark.Corpus,
    trials: earmark.Trials,
    enrollment_path: Path | None,
    model: str | None,
    job: earmark.Job,
    **run_options: bool,
) -> earmark.Run:
    enrollments = (
        earmark.read_enrolment(enrollment_path, corpus.__contains__) if enrollment_path else None
    )
    return earmark.Run.prepare(
        earmark.Model.load(model), corpus, trials, enrollments, job, **run_options
    )


def _count_adaptations(result: earmark.Adapted, trials: earmark.Trials) -> dict[str, int]:
    """Count the trials that were adapted to: in total and, if labeled, by class."""
    counts = {"adapted": int(result.taken.sum())}
    if trials.is_target is not None:
        counts["adapted_targets"] = int(result.taken[trials.key].sum())
        counts["adapted_impostors"] = counts["adapted"] - counts["adapted_targets"]
    return counts
