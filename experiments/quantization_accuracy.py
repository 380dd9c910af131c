"""Compare the released 8-bit neural model with one that runs both of its networks in float32."""

from dataclasses import replace

import numpy as np
from harness.benchmark import Benchmark, create_argument_parser
from harness.datasets import DEV_DOMAIN_DIRECTORY, REAL_DOMAINS
from harness.domain_trials import load_domain
from harness.error_rates import compute_metrics, format_error_rates
from harness.tables import publish_table

import earmark
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.models.encoders import load_float_encoder
from earmark.models.networks import fetch_network
from earmark.models.preparation import build_model_record
from earmark.models.registry import MODELS, SEGMENTATION_NETWORK_NAME
from earmark.segmentation.pyannote import Segmenter


def build_float_model() -> earmark.Model:
    """Prepare the neural model from the encoder and segmentation network as published."""
    record = build_model_record(MODELS["neural"], load_float_encoder("neural"))
    segmenter = Segmenter(np.frombuffer(fetch_network(SEGMENTATION_NETWORK_NAME), np.uint8))
    diarization = replace(record.diarization, segmenter=segmenter)
    return earmark.Model(**vars(replace(record, diarization=diarization)))


def prepare_all_pairs_run(
    benchmark: Benchmark, model: earmark.Model, domain_name: str
) -> earmark.Run:
    """Return a run of every same-gender pair of recordings.

    A domain's trial list has so few target trials that one error can double its EER.
    """
    corpus = earmark.read_corpus(DEV_DOMAIN_DIRECTORY / domain_name)
    recording_ids = [recording.id for recording in corpus.recordings]
    speakers = np.array([recording.speaker for recording in corpus.recordings])
    genders = np.array([corpus.genders.get(speaker, "") for speaker in speakers])
    model_indices, test_indices = np.nonzero(np.triu(genders[:, None] == genders, 1))
    target_mask = speakers[model_indices] == speakers[test_indices]
    trials = earmark.Trials(recording_ids, recording_ids, model_indices, test_indices, target_mask)
    enrollments = {recording_id: [recording_id] for recording_id in recording_ids}
    return benchmark.prepare_run(model, corpus, trials, enrollments)


def main() -> None:
    benchmark = Benchmark(create_argument_parser(__doc__).parse_args())
    models = [build_float_model(), earmark.Model.load("neural")]
    rows = []
    eer_rows = []
    for name in [*REAL_DOMAINS, "calls"]:
        list_runs = [load_domain(name, benchmark, model).run for model in models]
        all_pairs_runs = list_runs
        if name in REAL_DOMAINS:
            all_pairs_runs = [prepare_all_pairs_run(benchmark, model, name) for model in models]
        results = [(run.scores(), run.trials.key) for run in list_runs + all_pairs_runs]
        error_rates = [
            format_error_rates(llrs >= DEFAULT_THRESHOLD, target_mask, decimals=2)
            for llrs, target_mask in results[: len(list_runs)]
        ]
        eers = [100 * compute_metrics(llrs, target_mask).eer for llrs, target_mask in results]
        eer_rows.append(eers)
        rows.append([f"`{name}`", *error_rates, *(f"{eer:.2f}" for eer in eers)])
    rows.append(["Mean", "", "", *(f"{eer:.3f}" for eer in np.mean(eer_rows, axis=0))])
    header = ["Audio"]
    for measure in "Errors", "EER %", "EER % on every pair":
        header += [f"{measure}: floats", "8 bits"]
    publish_table("precision", header, rows)


if __name__ == "__main__":
    main()
