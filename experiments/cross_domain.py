"""Measure error rates through `Verifier` on each domain, with compensation fitted on the others."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import starmap

import numpy as np
import soundfile
from harness.bank_calls import read_segments
from harness.benchmark import Benchmark, create_argument_parser
from harness.compensation_fit import fit_without_domain
from harness.compensation_trials import TrialSubset, collect_trial_subsets, load_all_domains
from harness.datasets import (
    BENCHMARK_DOMAINS,
    CROSS_SESSION_DOMAINS,
    REAL_DOMAINS,
    SCENE_DOMAINS,
    SHARED_DIRECTORY,
    list_related_domains,
)
from harness.domain_trials import Domain, StoreAssignment, assign_stores, load_domain
from harness.error_rates import compute_metrics, format_eer, format_error_rates
from harness.tables import publish_table, read_table
from harness.verification import open_temporary_verifier

import earmark
from earmark.countermeasures.fingerprint import EnergyFingerprint
from earmark.diarization.types import EmbeddedSegment, Voice
from earmark.extraction.utterances import Utterance
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.utils.arrays import Array, l2_normalize

MODEL_NAMES = ["neural", "telephone"]
SYSTEM_NAMES = [*MODEL_NAMES, "sherpa"]
STORE_SIZES = (1, 20)
OUTSIDER_COLUMNS = {"20": "20, outsiders", "mixed": "Mixed", "out-of-domain": "Out of domain"}
ASSIGNMENT_COUNT = 2  # random assignments of speakers to stores, for each size
IMPOSTOR_SAMPLE_SIZE = 4000  # the approximate trial count per domain, in stores of one speaker
SHERPA_THRESHOLD = 0.6  # the cosine in sherpa-onnx's example
SHERPA_ERROR_COLUMN = f"At a cosine of {SHERPA_THRESHOLD}"
HEADLINE_LABELS = {
    "bank-calls": "Real telephone calls, on another day",
    "interviews": "Interviews, from another video",
    "english-crowd": "English sentences, on people's own devices",
    "malayalam": "Malayalam sentences, on people's own devices",
    "arabic-words": "Everyone says the same Arabic words",
    "studio-phrases": "Everyone says two sentences in one studio",
    "one-line": "Everyone is on one simulated telephone line",
}


class VerifierScorer:
    """Scores trials through `Verifier`, from cached evidence instead of audio."""

    def __init__(self, analysis_model: earmark.Model) -> None:
        self._analysis_model = analysis_model
        self._get_recording = cache(self._build_recording)

    def score_trials(
        self,
        model: earmark.Model,
        domain: Domain,
        stores: Iterable[StoreAssignment],
        trial_mask: Array,
    ) -> Array:
        """Return the LLR of each trial of `domain` that `trial_mask` selects."""
        llrs = np.full(len(trial_mask), np.nan)
        with open_temporary_verifier(model) as verifier:
            for store in stores:
                for speaker in store.members:
                    recording = self._get_recording(speaker.domain, speaker.enrollment_utterance)
                    verifier.enroll(speaker.name, recording)
                store_llrs = self._score_claims(verifier, domain, store, trial_mask)
                llrs[list(store_llrs)] = list(store_llrs.values())
                for speaker in store.members:
                    verifier.delete(speaker.name)
        return llrs[trial_mask]

    def _score_claims(
        self, verifier: earmark.Verifier, domain: Domain, store: StoreAssignment, trial_mask: Array
    ) -> dict[int, float]:
        """Return the LLRs of the store's claimed speakers from `domain`, by trial index."""

        @cache
        def score_all_members(recording: earmark.HeardRecording) -> dict[str, float]:
            candidates = verifier.identify(recording, top=len(store.members)).candidates
            return {candidate.speaker: candidate.llr for candidate in candidates}

        llrs = {}
        for speaker in store.claimed_speakers:
            if speaker.domain is not domain:
                continue
            for trial_index in speaker.trial_indices[trial_mask[speaker.trial_indices]]:
                utterance = domain.run.test_utterances[domain.run.trials.test_index[trial_index]]
                recording = self._get_recording(domain, utterance)
                # `identify` gives the same LLRs as `verify`, in far fewer calls.
                if len(store.claimed_speakers) > 1:
                    llrs[trial_index] = score_all_members(recording)[speaker.name]
                else:
                    llrs[trial_index] = verifier.verify(speaker.name, recording).llr
        return llrs

    def _build_recording(self, domain: Domain, utterance: Utterance) -> earmark.HeardRecording:
        """Return what `earmark.hear` would, with only the main voice and an empty fingerprint."""
        evidence = domain.run.extractor.extract(utterance)
        segment = EmbeddedSegment(
            evidence.values,
            evidence.seconds,
            frame_runs=np.array([[0, 1]]),
            loudness_db=0,
            conditions=evidence.conditions,
        )
        return earmark.HeardRecording(
            voices=(Voice((segment,), finalize_statistics=lambda values: values),),
            features={"replay": EnergyFingerprint(b"")},
            origin=utterance.recording.id,
            channel=None,
            model=self._analysis_model,
        )


def compute_cosine_scores(run: earmark.Run, embed: Callable[[Utterance], Array]) -> Array:
    """Return each trial's cosine between its test and its model's first enrollment recording."""
    enrollments = np.array([embed(utterances[0]) for utterances in run.enrollment_utterances])
    tests = np.array([embed(utterance) for utterance in run.test_utterances])
    cosines = l2_normalize(enrollments) @ l2_normalize(tests).T
    return cosines[run.trials.model_index, run.trials.test_index]


def score_store_size(
    scorer: VerifierScorer,
    model: earmark.Model,
    domain: Domain,
    store_size: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return the LLRs and the target mask of `domain`, in random stores of `store_size`."""
    target_mask = domain.run.trials.key
    impostor_fraction = IMPOSTOR_SAMPLE_SIZE / len(target_mask) if store_size == 1 else 1
    trial_mask = target_mask | (rng.random(len(target_mask)) < impostor_fraction)
    assignment_count = (
        1 if store_size == 1 or domain.name in BENCHMARK_DOMAINS else ASSIGNMENT_COUNT
    )
    assignments = (
        assign_stores(domain.list_speakers(), store_size, rng) for _ in range(assignment_count)
    )
    llrs = np.concatenate(
        [scorer.score_trials(model, domain, stores, trial_mask) for stores in assignments]
    )
    return llrs, np.tile(target_mask[trial_mask], assignment_count)


def format_subset(model: earmark.Model, subset: TrialSubset) -> str:
    llrs = model.compensation.compute_llr_breakdown(
        subset.features, model.calibration.compress_low_llrs
    ).llr
    return format_error_rates(llrs >= DEFAULT_THRESHOLD, subset.target_mask)


def measure_eers(model: earmark.Model, run: earmark.Run) -> list[str]:
    """Return the EER in a store of all speakers and, if neural, that of plain cosines."""
    system_scores = [replace(run, model=model, population=True).scores()]
    if model.name == "neural":
        system_scores.append(compute_cosine_scores(run, run.extractor.extract_vector))
    return [format_eer(scores, run.trials.key) for scores in system_scores]


def evaluate_named_model(benchmark: Benchmark, name: str) -> None:
    released_model = earmark.Model.load(name)
    domains = load_all_domains(benchmark, released_model)
    subsets = collect_trial_subsets(released_model, domains)
    fit_model = cache(lambda domain_name: fit_without_domain(released_model, subsets, domain_name))
    scorer = VerifierScorer(released_model)
    rng = np.random.default_rng(1)
    rows = []
    costs = []
    for domain in domains:
        model = fit_model(list_related_domains(domain.name)[0])
        results = [score_store_size(scorer, model, domain, size, rng) for size in STORE_SIZES]
        costs.append(
            [
                (metrics.actual_dcf * metrics.costs.default, metrics.min_dcf_unnormalized)
                for metrics in starmap(compute_metrics, results)
            ]
        )
        outsider_cells = {
            subset.store_type: format_subset(model, subset)
            for subset in subsets
            if subset.domain_name == domain.name
        }
        rows.append(
            [
                f"`{domain.name}`",
                *(format_error_rates(llrs >= DEFAULT_THRESHOLD, mask) for llrs, mask in results),
                *(outsider_cells.get(store_type, "") for store_type in OUTSIDER_COLUMNS),
                *measure_eers(model, domain.run),
            ]
        )
    header = ["Domain", *STORE_SIZES, *OUTSIDER_COLUMNS.values(), "EER", "EER, cosine"]
    header = header[: len(rows[0])]
    cost_cells = [f"{actual:.4f} / {minimum:.4f}" for actual, minimum in np.mean(costs, axis=0)]
    cost_row = ["Mean actual / min DCF", *cost_cells]
    rows.append(cost_row + [""] * (len(header) - len(cost_row)))
    publish_table(f"domains-{name}", header, rows)


def evaluate_sherpa(benchmark: Benchmark) -> None:
    """Score the real domains and the scenes with sherpa-onnx, which runs the same encoder."""
    import sherpa_onnx

    network_path = str(SHARED_DIRECTORY / "models/campplus_test_only.onnx")
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(network_path)
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def embed_utterance(utterance: Utterance) -> Array:
        audio = utterance.recording.content
        assert isinstance(audio, earmark.Input)
        samples, sample_rate = soundfile.read(audio.source, dtype="float32")
        call_id, _, role = utterance.recording.id.partition("-")
        # A call side is mostly silence, and sherpa-onnx's embedding has no VAD.
        if segments := read_segments().get(call_id):
            speech = [
                samples[round(start * sample_rate) : round(end * sample_rate)]
                for segment_role, start, end in segments
                if segment_role == role
            ]
            samples = np.concatenate(speech)
        stream = extractor.create_stream()
        stream.accept_waveform(sample_rate, samples)
        stream.input_finished()
        return extractor.compute(stream)

    model = earmark.Model.load("neural")
    rows = []
    for name in CROSS_SESSION_DOMAINS + REAL_DOMAINS + SCENE_DOMAINS:
        run = load_domain(name, benchmark, model).run
        scores = compute_cosine_scores(run, embed_utterance)
        error_rates = format_error_rates(scores >= SHERPA_THRESHOLD, run.trials.key)
        rows.append([f"`{name}`", error_rates, format_eer(scores, run.trials.key)])
    publish_table("domains-sherpa", ["Domain", SHERPA_ERROR_COLUMN, "EER %"], rows)


def publish_headline_table() -> None:
    """Build the README's table from the two tables in the manual."""
    neural_table = read_table("domains-neural")
    sources = {
        "earmark, 1 speaker enrolled": (neural_table, "1"),
        "20 enrolled": (neural_table, "20"),
        "sherpa-onnx": (read_table("domains-sherpa"), SHERPA_ERROR_COLUMN),
    }
    rows = [
        [label, *(table[f"`{name}`"][column] for table, column in sources.values())]
        for name, label in HEADLINE_LABELS.items()
    ]
    publish_table("headline", ["Audio", *sources], rows)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--only", choices=SYSTEM_NAMES, help="the system to evaluate; default: all")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    for name in [arguments.only] if arguments.only else SYSTEM_NAMES:
        if name == "sherpa":
            evaluate_sherpa(benchmark)
        else:
            evaluate_named_model(benchmark, name)
    publish_headline_table()


if __name__ == "__main__":
    main()
