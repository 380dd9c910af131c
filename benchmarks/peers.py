"""Time earmark and other toolkits on the same work and one thread, and check that they agree."""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from operator import itemgetter
from pathlib import Path

import kaldi_io
import numpy as np
import soundfile
from harness import (
    COMPARISON_HEADER,
    format_comparison_row,
    publish_rows,
    run_benchmarks,
    time_earmark_process,
    time_function,
    time_process,
)

import earmark
from earmark.audio.decode import decode_audio
from earmark.backend import jfa_em
from earmark.backend.base import build_voiceprint
from earmark.backend.gmm_ubm import GmmUbmBackend
from earmark.backend.jfa import JfaBackend
from earmark.backend.secondary_classifier import COUNT_GRID, fit_classifier
from earmark.embedding.base import Evidence, extract_evidence_values
from earmark.embedding.ubm import SoftAndTop1Extractor
from earmark.features.cepstra import append_deltas, compute_cepstra, warp_features
from earmark.frontend.mfcc import FRONT_ENDS
from earmark.gmm.em import build_split_schedule, fit_gmm, run_m_step
from earmark.gmm.statistics import compute_statistics, find_top_components
from earmark.models.networks import get_network_path
from earmark.pipeline.speech_loader import load_speech

FRONT_END = FRONT_ENDS["pelecanos"]
SAMPLE_RATE = 8000
INT16_SCALE = 32768  # Kaldi does not normalize samples
COMPONENT_COUNT = 2048
CEPSTRUM_COUNT = 19
DIMENSION_COUNT = 2 * CEPSTRUM_COUNT
MFCC_CALL_COUNT = 60
ALIGNMENT_FRAME_COUNT = 100_000
TEST_FRAME_COUNT = 10_000
TARGET_COUNT = 1_000_000
NONTARGET_COUNT = 9_000_000
JFA_RANK = 50
RECORDINGS_PER_SPEAKER = 8

# Each peer's equivalent of FRONT_END.
KALDI_MFCC_OPTIONS = (
    "--sample-frequency=8000 --dither=0 --window-type=hamming --num-mel-bins=24 --low-freq=100 "
    "--high-freq=3800 --num-ceps=20 --cepstral-lifter=0"
)
LIBROSA_MFCC_OPTIONS = {
    "sr": SAMPLE_RATE,
    "n_mfcc": 20,
    "n_fft": 256,
    "win_length": 200,
    "hop_length": 80,
    "window": "hamming",
    "center": False,
    "n_mels": 24,
    "mel_norm": None,
    "fmin": 100,
    "fmax": 3800,
    "htk": True,
}
# sherpa-onnx reads these from the segmentation network's file.
SHERPA_SEGMENTATION_METADATA = {
    "sample_rate": "16000",
    "window_size": "160000",
    "receptive_field_size": "991",
    "receptive_field_shift": "270",
    "num_speakers": "3",
    "powerset_max_classes": "2",
    "num_classes": "7",
}


@publish_rows("peers-neural", COMPARISON_HEADER)
def benchmark_neural_model(arguments):
    """sherpa-onnx computes only an embedding. earmark also runs VAD and diarization."""
    import sherpa_onnx

    sherpa_extractor = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(arguments.encoder), num_threads=1)
    )

    def embed_with_sherpa(path):
        samples, sample_rate = soundfile.read(path, dtype="float32")
        stream = sherpa_extractor.create_stream()
        stream.accept_waveform(sample_rate, samples)
        stream.input_finished()
        return sherpa_extractor.compute(stream)

    enrolled_path, *paths = sorted(arguments.data_directory.glob("clean/dev/*/*/*"))[5::42]
    sherpa_seconds, sherpa_embeddings = time_function(
        lambda: list(map(embed_with_sherpa, paths)), 2
    )
    sherpa_seconds /= len(paths)

    with earmark.Verifier(model="neural") as verifier:
        verifier.enroll("ann", enrolled_path)

        def verify_recordings():
            return [verifier.verify("ann", path) for path in paths]

        one_core_seconds = time_on_one_core(verify_recordings, 3) / len(paths)
        two_core_seconds = time_function(verify_recordings, 3)[0] / len(paths)
    yield format_comparison_row(
        "`verify` of 20 s, on one core",
        one_core_seconds,
        "sherpa-onnx, embedding only",
        sherpa_seconds,
    )
    yield format_comparison_row(
        "The same on two cores", two_core_seconds, "earmark on one", one_core_seconds
    )

    recordings = [earmark.Recording(path.stem, None, "", earmark.Input(path)) for path in paths]
    corpus = earmark.Corpus("files", recordings)
    job = earmark.Job(earmark.Threads(1))

    def embed_uncached(model):
        job.cache.clear()
        return earmark.embed(corpus, model, job=job)

    neural_model = earmark.Model.load("neural")
    for label, model in (
        ("`embed`, each recording of a corpus", neural_model),
        ("The same without telling voices apart", replace(neural_model, diarization=None)),
    ):
        seconds, embeddings = time_function(partial(embed_uncached, model), 3)
        similarities = np.array(list(embeddings.values())) @ np.transpose(sherpa_embeddings)
        np.testing.assert_array_equal(similarities.argmax(axis=1), range(len(paths)))
        yield format_comparison_row(label, seconds / len(paths), "sherpa-onnx", sherpa_seconds)


@publish_rows("peers-neural", COMPARISON_HEADER)
def benchmark_diarization(arguments):
    """Requires --scenes, and the downloaded segmentation network."""
    import onnx
    import sherpa_onnx

    network = onnx.load(get_network_path("segmentation"))
    onnx.helper.set_model_props(network, SHERPA_SEGMENTATION_METADATA)
    onnx.save(network, "segmentation.onnx")
    pyannote_config = sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig("segmentation.onnx")
    sherpa_diarizer = sherpa_onnx.OfflineSpeakerDiarization(
        sherpa_onnx.OfflineSpeakerDiarizationConfig(
            sherpa_onnx.OfflineSpeakerSegmentationModelConfig(pyannote_config, num_threads=1),
            sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(arguments.encoder), num_threads=1),
            sherpa_onnx.FastClusteringConfig(threshold=0.8),
        )
    )

    def diarize_with_sherpa(path):
        return sherpa_diarizer.process(soundfile.read(path, dtype="float32")[0])

    paths = sorted(arguments.scenes.glob("meetings/*.wav"))[:2]
    sherpa_seconds, _ = time_function(lambda: list(map(diarize_with_sherpa, paths)), 1)
    with earmark.Verifier(model="neural") as verifier:
        seconds = time_on_one_core(lambda: list(map(verifier.diarize, paths)), 3)
    label = "Who spoke when, two meetings of 3 minutes"
    yield format_comparison_row(label, seconds, "sherpa-onnx", sherpa_seconds)


@publish_rows("peers-classic", COMPARISON_HEADER)
def benchmark_features(arguments):
    import librosa

    paths = sorted(arguments.data_directory.glob("calls/dev/*/*/*"))[:MFCC_CALL_COUNT]
    samples = np.concatenate([decode_audio(path, SAMPLE_RATE)[0] for path in paths])
    soundfile.write("calls.wav", samples, SAMPLE_RATE)
    calls = np.array_split(samples * INT16_SCALE, MFCC_CALL_COUNT)

    def compute_mfcc(call):
        log_energies = FRONT_END.filter_bank.compute_log_energies(call)
        cepstra = compute_cepstra(log_energies, 1, CEPSTRUM_COUNT)
        return append_deltas(cepstra, (CEPSTRUM_COUNT, CEPSTRUM_COUNT))

    def compute_librosa_mfcc(call):
        cepstra = librosa.feature.mfcc(y=call, **LIBROSA_MFCC_OPTIONS)[1:]
        return np.vstack([cepstra, librosa.feature.delta(cepstra, width=5)]).T

    kaldi_command = (
        f"echo utt calls.wav | compute-mfcc-feats {KALDI_MFCC_OPTIONS} scp:- ark:cepstra.ark"
        " && add-deltas --delta-order=1 ark:cepstra.ark ark:features.ark"
    )
    seconds_by_peer = {
        "Kaldi": time_function(partial(kaldi_io.run_pipeline, kaldi_command))[0],
        "librosa": time_function(lambda: list(map(compute_librosa_mfcc, calls)))[0],
    }
    energy_columns = [0, CEPSTRUM_COUNT + 1]  # earmark omits the energy and its delta
    kaldi_features = np.delete(kaldi_io.read_features("features.ark"), energy_columns, axis=1)
    assert np.abs(compute_mfcc(samples * INT16_SCALE) - kaldi_features).mean() < 1e-3
    first_delta = np.s_[:1000, CEPSTRUM_COUNT]
    librosa_delta = compute_librosa_mfcc(calls[0])[first_delta]
    assert np.corrcoef(compute_mfcc(calls[0])[first_delta], librosa_delta)[0, 1] > 0.8

    peer_name, peer_seconds = min(seconds_by_peer.items(), key=itemgetter(1))
    seconds, _ = time_function(lambda: list(map(compute_mfcc, calls)))
    yield format_comparison_row("MFCC and deltas, 20 minutes", seconds, peer_name, peer_seconds)
    seconds, _ = time_function(lambda: [warp_features(compute_mfcc(call)) for call in calls])
    yield format_comparison_row("The same, and our warping", seconds, peer_name, peer_seconds)


@publish_rows("peers-classic", COMPARISON_HEADER)
def benchmark_alignment(arguments):
    call_features, ubm = train_ubm(arguments.data_directory)
    frames = np.concatenate(call_features)[:ALIGNMENT_FRAME_COUNT]
    yield time_top1_selection(ubm, frames)
    yield from time_statistics(ubm, frames)


def time_top1_selection(ubm, frames):
    from sklearn.mixture import GaussianMixture

    sklearn_gmm = GaussianMixture(COMPONENT_COUNT, covariance_type="diag")
    sklearn_gmm.weights_ = ubm.weights.astype(np.float32)
    sklearn_gmm.means_ = ubm.means.astype(np.float32)
    sklearn_gmm.precisions_cholesky_ = (1 / ubm.standard_deviations).astype(np.float32)

    def predict_in_batches(batch_count):
        batches = np.array_split(frames, batch_count)
        return np.concatenate([sklearn_gmm.predict(batch) for batch in batches])

    # scikit-learn gets the faster of two batch sizes.
    timings = [time_function(partial(predict_in_batches, count), 2) for count in (50, 400)]
    sklearn_seconds, expected_components = min(timings, key=itemgetter(0))
    seconds, components = time_function(partial(find_top_components, ubm, frames))
    assert (components == expected_components).mean() > 0.999
    label = "Top-1 selection, 100,000 frames"
    return format_comparison_row(label, seconds, "scikit-learn", sklearn_seconds)


def time_statistics(ubm, frames):
    kaldi_io.write_features("frames.ark", frames)
    kaldi_io.write_gmm("ubm", ubm)
    command = "gmm-global-get-post --n=20 --min-post=0.025 ubm ark:frames.ark"
    kaldi_seconds, _ = time_function(partial(kaldi_io.run_pipeline, f"{command} ark:/dev/null"), 3)
    posterior_text = kaldi_io.run_pipeline(f"{command} ark,t:-")
    components, posteriors = np.array(re.findall(rb"(\d+) ([\d.]+)", posterior_text), float).T
    kaldi_counts = np.bincount(components.astype(int), posteriors, COMPONENT_COUNT)

    seconds, statistics = time_function(partial(compute_statistics, ubm, frames), 9)
    assert np.corrcoef(statistics.counts, kaldi_counts)[0, 1] > 0.99
    # As in training, each iteration gets a new GMM, whose cached tiles are not yet computed.
    em_seconds, _ = time_function(lambda: run_m_step(compute_statistics(replace(ubm), frames)), 9)
    matmul_seconds = time_matrix_product(len(frames))

    kaldi_label = "Kaldi, posteriors only"
    yield format_comparison_row(
        "Baum-Welch statistics on them", seconds, kaldi_label, kaldi_seconds
    )
    yield format_comparison_row(
        "The same statistics", seconds, "the bare matrix product", matmul_seconds
    )
    yield format_comparison_row("One EM iteration on them", em_seconds, kaldi_label, kaldi_seconds)


def time_matrix_product(frame_count, block_frames=500):
    """Time only the product of [1, x, x²] and the coefficients: a lower bound on the statistics."""
    moment_count = 1 + 2 * DIMENSION_COUNT
    moments = np.ones((block_frames, moment_count), np.float32)
    coefficients = np.ones((moment_count, COMPONENT_COUNT), np.float32)
    log_densities = np.empty((block_frames, COMPONENT_COUNT), np.float32)

    def multiply_blocks():
        for _ in range(0, frame_count, block_frames):
            np.matmul(moments, coefficients, out=log_densities)

    return time_function(multiply_blocks, 9)[0]


@publish_rows("peers-classic", COMPARISON_HEADER)
def benchmark_gmm_ubm_scoring(arguments):
    call_features, ubm = train_ubm(arguments.data_directory)
    extractor = SoftAndTop1Extractor(FRONT_END, ubm)
    backend = GmmUbmBackend(extractor, relevance_factor=16.0)
    test_frames = np.concatenate(call_features)[:TEST_FRAME_COUNT]
    voiceprints = np.stack(
        [extract_evidence_values(extractor, frames)[0] for frames in call_features]
    )

    # 0.gmm is the UBM, and the others are the speakers' adapted GMMs.
    kaldi_io.write_features("frames.ark", test_frames)
    for index, offsets in enumerate([0, *backend.compute_mean_offsets(voiceprints)]):
        adapted_means = ubm.means + offsets * ubm.standard_deviations
        kaldi_io.write_gmm(f"{index}.gmm", replace(ubm, means=adapted_means))
    kaldi_command = (
        "gmm-gselect --n=1 0.gmm ark:frames.ark ark:top1.ark;"
        f" for index in $(seq 0 {len(voiceprints)}); do gmm-global-get-frame-likes --average"
        " --gselect=ark:top1.ark $index.gmm ark:frames.ark ark,t:-; done"
    )
    kaldi_seconds, kaldi_output = time_function(partial(kaldi_io.run_pipeline, kaldi_command), 2)
    log_likelihoods = np.array(kaldi_output.split()[1::2], float)

    templates = backend.compute_templates(voiceprints)

    def score_test_frames():
        probes = backend.compute_probes(extract_evidence_values(extractor, test_frames)[None])
        return backend.compute_scores(templates, probes)

    seconds, scores = time_function(score_test_frames, 9)
    np.testing.assert_allclose(scores[:, 0], log_likelihoods[1:] - log_likelihoods[0], atol=2e-3)
    yield format_comparison_row("100 s against 200 voiceprints", seconds, "Kaldi", kaldi_seconds)
    yield time_secondary_classifier(backend, voiceprints)


def time_secondary_classifier(baseline_backend, voiceprints):
    """Compare the time per trial with and without a spline classifier, fitted to random sums."""
    sums_shape = (2, COMPONENT_COUNT, len(COUNT_GRID), 3)
    sums = np.random.default_rng(0).uniform(1, 2, sums_shape) * [9, 1, 9]
    spline_backend = replace(baseline_backend, secondary_classifier=fit_classifier("spline", sums))
    probes = baseline_backend.compute_templates(voiceprints)  # only their shape affects the time

    def time_trial(backend):
        templates = backend.compute_templates(voiceprints)
        seconds, scores = time_function(partial(backend.compute_scores, templates, probes), 9)
        return seconds / scores.size

    return format_comparison_row(
        "One trial in a batch, spline mapping",
        time_trial(spline_backend),
        "our baseline",
        time_trial(baseline_backend),
    )


@publish_rows("peers-classic", COMPARISON_HEADER)
def benchmark_score_command(arguments):
    """Compare the CPU time of whole processes. Kaldi's pipeline stops before any scoring."""
    dev_directory = arguments.data_directory / "calls/dev"
    enrollment_path = arguments.data_directory / "lists/enroll1"
    trials_path = arguments.data_directory / "lists/trials"
    corpus = earmark.read_corpus(arguments.data_directory / "kaldi/calls_train")
    training_subset = earmark.Corpus("subset", corpus.recordings[::8], corpus.genders)
    model = earmark.train(training_subset, "pelecanos")
    model.save("model")

    enrolled_ids = (ids[0] for ids in earmark.read_enrolment(enrollment_path).values())
    used_ids = {*earmark.read_trials(trials_path).tests, *enrolled_ids}
    paths = [path for path in sorted(dev_directory.glob("*/*/*")) if path.stem in used_ids]
    audio_seconds = 0.0
    for path in paths:
        samples, sample_rate = soundfile.read(path)
        soundfile.write(f"{path.stem}.wav", samples, sample_rate)
        audio_seconds += len(samples) / sample_rate
    Path("wav.scp").write_text("".join(f"{path.stem} {path.stem}.wav\n" for path in paths))
    kaldi_io.write_gmm("ubm", model.backend.extractor.ubm)
    kaldi_command = (
        f"compute-mfcc-feats {KALDI_MFCC_OPTIONS} scp:wav.scp ark:-"
        " | select-feats 1-19 ark:- ark:-"
        " | add-deltas --delta-order=1 ark:- ark:-"
        " | gmm-gselect --n=1 ubm ark:- ark:top1.ark"
    )
    kaldi_run = time_process("sh", "-c", kaldi_command)
    assert Path("top1.ark").stat().st_size > 100 * audio_seconds  # at least a byte for each frame

    earmark_run = time_earmark_process(
        *("score", dev_directory, "--enroll", enrollment_path, "--trials", trials_path),
        *("--model", "model", "--jobs", 1, "-o", "scores"),
    )
    yield format_comparison_row(
        f"`score` with `pelecanos`, {audio_seconds / 3600:.0f} hours, CPU time",
        earmark_run.cpu_seconds,
        "Kaldi, features and selection only",
        kaldi_run.cpu_seconds,
    )


@publish_rows("peers-classic", COMPARISON_HEADER)
def benchmark_metrics(_arguments):
    """Compute the EER and the unnormalized minimum of NIST 2005's DCF, 0.1 Pmiss + 0.99 Pfa."""
    import bob.measure
    from llreval.pav_rocch import PAV, ROCCH

    rng = np.random.default_rng(0)
    targets = rng.normal(3, 1, TARGET_COUNT)
    nontargets = rng.normal(0, 1, NONTARGET_COUNT)

    def evaluate_with_earmark():
        metrics = earmark.Metrics(targets, nontargets)
        return metrics.eer, metrics.min_dcf_unnormalized

    def evaluate_with_bob():
        threshold = bob.measure.min_weighted_error_rate_threshold(nontargets, targets, 0.99 / 1.09)
        error_rates = bob.measure.farfrr(nontargets, targets, threshold)
        return bob.measure.eer(nontargets, targets), np.dot(error_rates, [0.99, 0.1])

    def evaluate_with_llreval():
        labels = np.concatenate([np.ones(len(targets), int), np.zeros(len(nontargets), int)])
        hull = ROCCH(PAV(np.concatenate([targets, nontargets]), labels))
        return hull.EER(), 1.09 * hull.Bayes_error_rate(-np.log(9.9))

    seconds, actual = time_function(evaluate_with_earmark)
    for peer_name, evaluate_with_peer in (
        ("bob.measure", evaluate_with_bob),
        ("llreval", evaluate_with_llreval),
    ):
        peer_seconds, expected = time_function(evaluate_with_peer, 2)
        np.testing.assert_allclose(actual, expected, atol=1e-4)
        label = "EER and minDCF of 10 million scores"
        yield format_comparison_row(label, seconds, peer_name, peer_seconds)


@publish_rows("peers-classic", COMPARISON_HEADER)
def benchmark_jfa(arguments):
    """Compare with bob's inter-session variability model, which is JFA without eigenvoices."""
    call_features, ubm = train_ubm(arguments.data_directory)
    statistics = [compute_statistics(ubm, frames) for frames in call_features]
    extractor = SoftAndTop1Extractor(FRONT_END, ubm)
    evidence_values = np.stack(list(map(extractor.center_statistics, statistics)))
    bob_machine, bob_statistics = convert_to_bob(ubm, statistics)

    speaker_labels = np.arange(len(statistics)) // RECORDINGS_PER_SPEAKER
    recording_counts = np.bincount(speaker_labels).tolist()
    bob_sums = bob_machine.initialize(bob_statistics, speaker_labels, len(recording_counts))

    def run_bob_iteration():
        sums = bob_machine.e_step(bob_statistics, speaker_labels, recording_counts, *bob_sums)
        return bob_machine.m_step([sums])

    initial_factors = jfa_em.initialize_factors(COMPONENT_COUNT, DIMENSION_COUNT, JFA_RANK, 0)
    counts = evidence_values[..., 0].copy()
    first_order = evidence_values[..., 1:].copy()

    def run_iteration():
        factors = replace(initial_factors)  # a copy without the cached products
        sums = jfa_em.run_e_step(factors, counts, first_order, recording_counts)
        return jfa_em.run_m_step(factors, sums, None, "u")

    bob_seconds, _ = time_function(run_bob_iteration, 1)
    seconds, factors = time_function(run_iteration)
    label = "One JFA iteration: rank 50, 200 recordings"
    yield format_comparison_row(label, seconds, "bob", bob_seconds)

    bob_machine.U = (factors.u * ubm.standard_deviations[..., None]).reshape(-1, JFA_RANK)
    yield from time_jfa_scoring(factors, evidence_values, bob_machine, bob_statistics)


def time_jfa_scoring(factors, evidence_values, bob_machine, bob_statistics):
    """Yield the rows for enrollment and for a trial, with the same factors on both sides."""
    backend = JfaBackend(None, factors, "linear")

    def enroll_recording(values):
        return build_voiceprint(backend, [Evidence(values, 1)]).values

    bob_seconds, _ = time_function(partial(bob_machine.enroll, bob_statistics[:1]))
    seconds, _ = time_function(partial(enroll_recording, evidence_values[0]), 9)
    yield format_comparison_row("One JFA update", seconds, "bob", bob_seconds)

    voiceprints = np.stack([enroll_recording(values) for values in evidence_values])

    def score_all_pairs(scoring_backend):
        templates = scoring_backend.compute_templates(voiceprints)
        probes = scoring_backend.compute_probes(evidence_values)
        return scoring_backend.compute_scores(templates, probes)

    score_with_bob = partial(bob_machine.score, (voiceprints[0, 0] / factors.d).ravel())
    bob_seconds, _ = time_function(partial(score_with_bob, bob_statistics[1:2]))
    expected_linear_scores = [score_with_bob([statistics]) for statistics in bob_statistics[:4]]
    for likelihood in "expected", "linear":
        scoring_backend = replace(backend, likelihood=likelihood)
        seconds, scores = time_function(partial(score_all_pairs, scoring_backend), 3)
        if likelihood == "linear":
            np.testing.assert_allclose(scores[0, :4], expected_linear_scores, rtol=1e-2, atol=1e-3)
        label = f"One JFA trial in a batch of 200 x 200, `{likelihood}`"
        yield format_comparison_row(label, seconds / scores.size, "bob", bob_seconds)


def convert_to_bob(ubm, statistics):
    """Return an untrained `ISVMachine` on `ubm`, and a `GMMStats` for each recording."""
    from bob.learn.em import GMMMachine, GMMStats, ISVMachine

    bob_ubm = GMMMachine(COMPONENT_COUNT)
    bob_ubm.weights = ubm.weights
    bob_ubm.means = ubm.means
    bob_ubm.variances = ubm.variances
    bob_statistics = []
    for recording_statistics in statistics:
        bob_recording_statistics = GMMStats(COMPONENT_COUNT, DIMENSION_COUNT)
        bob_recording_statistics.n = recording_statistics.counts.copy()
        bob_recording_statistics.sum_px = recording_statistics.first_order.copy()
        bob_recording_statistics.t = recording_statistics.counts.sum()
        bob_statistics.append(bob_recording_statistics)
    return ISVMachine(JFA_RANK, ubm=bob_ubm, relevance_factor=2.0), bob_statistics


@cache
def train_ubm(data_directory):
    """Return the features of each of 200 training calls, and a UBM that is fitted to them."""
    paths = sorted(data_directory.glob("calls/train/*/*/*"))[::20]
    call_features = [
        FRONT_END.compute_features(load_speech(earmark.Input(path), SAMPLE_RATE)) for path in paths
    ]
    accumulate_statistics = partial(compute_statistics, frames=np.concatenate(call_features))
    schedule = build_split_schedule(COMPONENT_COUNT, 3)
    return call_features, fit_gmm(accumulate_statistics, DIMENSION_COUNT, schedule)


def time_on_one_core(function, repeat_count):
    """Return the minimum time on a worker thread, from which earmark does not parallelize."""
    with ThreadPoolExecutor(1) as pool:
        return time_function(lambda: pool.submit(function).result(), repeat_count)[0]


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        {
            "neural": benchmark_neural_model,
            "diarization": benchmark_diarization,
            "features": benchmark_features,
            "alignment": benchmark_alignment,
            "scoring": benchmark_gmm_ubm_scoring,
            "score-command": benchmark_score_command,
            "metrics": benchmark_metrics,
            "jfa": benchmark_jfa,
        },
    )
