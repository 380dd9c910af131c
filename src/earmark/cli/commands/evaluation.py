"""The `evaluate` and `fuse` commands, which take score files."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import earmark
from earmark.cli import arguments, options, output
from earmark.corpus.trial_formats import Format
from earmark.errors import DataError, UsageError

if TYPE_CHECKING:
    from earmark.utils.arrays import Array

app = Typer()
_MAX_BOOTSTRAP_TRIAL_COUNT = 1_000_000  # with more trials, bootstrap intervals are slow and narrow
_KeyPath = Annotated[
    Path | None,
    Option(
        "--key", help="Trials with labels; it may be a subset. Default: the first file's labels."
    ),
]
_SpeakersPath = Annotated[
    Path | None,
    Option("--model2speaker", help="Lines of `model speaker`. Default: each model is a speaker."),
]


@app.command("evaluate")
def evaluate_scores(
    score_paths: Annotated[
        list[Path], Argument(metavar="SCORES...", help="Score files, one per system; or RTTM.")
    ],
    key_path: _KeyPath = None,
    baseline_path: Annotated[
        Path | None,
        Option("--baseline", help="A score file from which the others' differences are shown."),
    ] = None,
    include_intervals: Annotated[
        bool | None, Option("--intervals/--no-intervals", help="Default: up to a million trials.")
    ] = None,
    table_format: Annotated[
        output.TableFormat | None, Option("--table", help="Print the table so.")
    ] = None,
    collar_seconds: Annotated[
        float,
        Option("--collar", help="For RTTM: the seconds around each boundary that are not scored."),
    ] = 0.0,
    report_path: options.ReportPath = None,
    det_plot_path: Annotated[
        Path | None, Option("--det", help="Also draw the DET plot, as .png, .svg or .pdf.")
    ] = None,
    trial_format: options.TrialFormat = None,
    genders_path: options.GendersPath = None,
    speakers_path: _SpeakersPath = None,
    priors: Annotated[
        list[float] | None, Option("--prior", help="Once for each operating point. Default: 0.01.")
    ] = None,
    cost_miss: options.CostMiss = None,
    cost_false_accept: options.CostFalseAccept = None,
    as_json: options.Json = False,
) -> None:
    """Measure EER, DCF and Cllr or, from RTTM files, the diarisation error rate."""
    from earmark.evaluation.summary import UNCALIBRATED_NOTE

    arguments.validate_output_paths(
        report_path, det_plot_path, input_paths=[*score_paths, key_path, baseline_path]
    )
    if any(
        path.is_dir() or path.suffix.lower() == ".rttm" for path in (*score_paths, key_path) if path
    ):
        if not key_path or det_plot_path or baseline_path or table_format:
            raise UsageError("RTTM files require --key, and allow no --det, --baseline or --table")
        _evaluate_diarization(score_paths, key_path, collar_seconds, report_path, as_json)
        return

    trials, scores_by_system = _load_scores(
        [baseline_path, *score_paths] if baseline_path else score_paths, key_path, trial_format
    )
    speaker_by_model = earmark.read_pairs(speakers_path) if speakers_path else None
    evaluations = [
        earmark.Evaluation(
            _require_labels(trials),
            scores_by_system,
            arguments.build_costs(prior, cost_miss, cost_false_accept),
        )
        for prior in priors or [None]  # type: ignore[list-item]
    ]
    if include_intervals is None:
        include_intervals = len(trials) <= _MAX_BOOTSTRAP_TRIAL_COUNT
    table, summaries = _summarize_evaluations(
        evaluations, speaker_by_model, baseline_path, include_intervals
    )

    if as_json:
        output.print_json(summaries if len(score_paths) > 1 or len(summaries) > 1 else summaries[0])
    else:
        output.print_table(table, table_format)
        if not all(summary["are_llrs"] for summary in summaries):
            output.print_message(f"{UNCALIBRATED_NOTE}; see `earmark fuse`")
    if det_plot_path:
        earmark.save_charts(det_plot_path, earmark.det_chart(evaluations[0].metrics()))
    if report_path:
        gender_by_model = earmark.read_genders(genders_path) if genders_path else None
        sections = evaluations[0].describe(gender_by_model, speaker_by_model)
        output.save_report(report_path, "Speaker verification results", sections)


@app.command("fuse")
def fuse_scores(
    score_paths: Annotated[
        list[Path], Argument(metavar="SCORES...", help="Score files, one per system.")
    ],
    key_path: _KeyPath = None,
    output_path: Annotated[Path | None, Option("--output", "-o", help="The llrs to write.")] = None,
    fusion_output_path: Annotated[
        Path | None, Option("--save", help="Write the fit, for --apply.")
    ] = None,
    fusion_input_path: Annotated[
        Path | None, Option("--apply", help="Use this fit, on the same systems in order.")
    ] = None,
    trial_format: options.TrialFormat = None,
    speakers_path: _SpeakersPath = None,
    prior: options.Prior = None,
    cost_miss: options.CostMiss = None,
    cost_false_accept: options.CostFalseAccept = None,
    as_json: options.Json = False,
) -> None:
    """Turn one system's scores, or several systems', into cross-validated llrs."""
    import numpy as np

    from earmark.evaluation.summary import build_metrics_table

    arguments.validate_output_paths(
        output_path, fusion_output_path, input_paths=[*score_paths, key_path, fusion_input_path]
    )
    trials, scores_by_system = _load_scores(score_paths, key_path, trial_format)
    score_matrix = np.array([scores_by_system[str(path)] for path in score_paths])
    if fusion_input_path:
        if fusion_output_path or not output_path:
            raise UsageError("--apply requires -o, and cannot be combined with --save")
        llrs = earmark.Fusion.load(fusion_input_path).llrs(score_matrix)
        earmark.write_scores(output_path, trials, llrs)
        output.print_result(
            {"trials": len(trials)}, f"Wrote {output_path}: {len(trials)} trials", as_json
        )
        return

    costs = arguments.build_costs(prior, cost_miss, cost_false_accept)
    is_target = _require_labels(trials).key
    trial_speakers = (
        trials.per_trial(earmark.read_pairs(speakers_path), "speaker")
        if speakers_path
        else trials.model_index
    )
    llrs = earmark.Fusion.cross_validated(score_matrix, is_target, trial_speakers, costs)
    fusion = earmark.Fusion.fit(score_matrix, is_target, costs)
    if output_path:
        earmark.write_scores(output_path, trials, llrs)
    if fusion_output_path:
        fusion.save(fusion_output_path)
    metrics = earmark.Evaluation(trials, scores_by_system | {"(fused)": llrs}, costs).metrics()
    if as_json:
        output.print_json(vars(fusion) | metrics["(fused)"].summary())
    else:
        output.print_table(
            build_metrics_table("Cross-validated by speaker. * is not yet an llr", metrics)
        )


def _load_scores(
    score_paths: list[Path], key_path: Path | None, trial_format: Format | None
) -> tuple[earmark.Trials, dict[str, Array]]:
    """Return the trials of the key, or of the first file, and each file's scores in their order."""
    trials = earmark.read_trials(key_path, format=trial_format) if key_path else None
    scores_by_system = {}
    for path in dict.fromkeys(score_paths):
        scored_trials = earmark.read_scores(path, format=trial_format)
        trials = scored_trials if trials is None else trials
        try:
            scores_by_system[str(path)] = earmark.scores_for(trials, scored_trials)
        except DataError as error:
            raise DataError(str(error), origin=str(path)) from error
    assert trials is not None
    return trials, scores_by_system


def _require_labels(trials: earmark.Trials) -> earmark.Trials:
    if trials.is_target is None:
        raise DataError("the trials have no labels; expected --key with lines of `model id target`")
    return trials


def _summarize_evaluations(
    evaluations: list[earmark.Evaluation],
    speaker_by_model: dict[str, str] | None,
    baseline_path: Path | None,
    include_intervals: bool,
) -> tuple[earmark.Table, list[dict[str, Any]]]:
    """Return a table row and a JSON summary for each operating point and system."""
    from earmark.evaluation.summary import build_metrics_table, format_intervals

    baseline_by_column: dict[str, str | None] = {"interval": None} if include_intervals else {}
    if baseline_path:
        baseline_by_column["difference"] = str(baseline_path)
    all_rows = []
    all_summaries = []
    for evaluation in evaluations:
        prior = evaluation.costs.prior
        metrics_by_system = evaluation.metrics()
        table = build_metrics_table("", metrics_by_system)
        summaries = [
            {"system": system, **metrics.summary(), "are_llrs": metrics.are_llrs, "prior": prior}
            for system, metrics in metrics_by_system.items()
        ]
        for column, baseline in baseline_by_column.items():
            table.header.extend([f"EER {column}", f"minDCF {column}"])
            intervals = evaluation.intervals(speaker_by_model, baseline).values()
            for row, summary, (eer, min_dcf) in zip(table.rows, summaries, intervals, strict=True):
                row.extend(format_intervals(eer, min_dcf))
                summary |= {f"eer_{column}": eer, f"min_dcf_{column}": min_dcf}
        if len(evaluations) > 1:
            table.header.insert(1, "prior")
            for row in table.rows:
                row.insert(1, f"{prior:g}")
        all_rows += table.rows
        all_summaries += summaries
    return replace(table, rows=all_rows), all_summaries


def _evaluate_diarization(
    hypothesis_paths: list[Path],
    reference_path: Path,
    collar_seconds: float,
    report_path: Path | None,
    as_json: bool,
) -> None:
    errors = earmark.diarization_errors(
        earmark.read_rttm(reference_path), earmark.read_rttm(*hypothesis_paths), collar_seconds
    )
    error_seconds = errors.missed, errors.false_alarm, errors.confusion
    error_rates = [errors.der, *(seconds / (errors.speech or 1) for seconds in error_seconds)]
    row = [*(f"{100 * rate:.2f}" for rate in error_rates), f"{errors.speech:.0f}"]
    table = earmark.Table(
        "", ["DER %", "missed %", "false alarm %", "confusion %", "seconds"], [row]
    )
    result = {"der": errors.der, **vars(errors), "collar": collar_seconds}
    output.print_tabular_result(result, [table], as_json)
    output.save_report(report_path, "Diarisation results", [table])
