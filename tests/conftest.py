import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # test files run in parallel processes

import json
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import settings

import earmark
from support.audio import encode_audio, read_samples
from support.files import get_shared_path, list_chapters, write_file
from support.models import SMALL_MODEL_OPTIONS

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _isolate_user_directories(tmp_path_factory):
    """Keep tests away from the user's store, cache and models, and disable downloads.

    The built-in model is installed in place of `neural`, so it is the default in subprocesses too.
    The `neural_model` fixture selects the real one.
    """
    from earmark.models.catalog import list_statuses
    from earmark.models.networks import get_network_path

    home_directory = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_CACHE", str(home_directory / "cache"))
        patch.setenv("EARMARK_STORE", str(home_directory / "voices.db"))
        patch.setenv("EARMARK_MODELS", str(home_directory / "models"))
        failure_path = get_network_path("segmentation").with_suffix(".failure")
        write_file(failure_path, "disabled by the tests")
        model_paths = {status.name: status.file for status in list_statuses()}
        shutil.copyfile(model_paths["telephone"], model_paths["neural"])
        patch.delenv("EARMARK_MODEL", raising=False)
        patch.delenv("EARMARK_API_KEY", raising=False)
        yield


@pytest.fixture(scope="session")
def shared_temp_directory(tmp_path_factory):
    """A temporary directory that all test processes of one run share."""
    base_directory = tmp_path_factory.getbasetemp()
    return base_directory.parent if os.environ.get("PYTEST_XDIST_WORKER") else base_directory


@pytest.fixture(scope="session")
def neural_model_directory(shared_temp_directory):
    """A model directory in which `neural` is prepared. EARMARK_TEST_MODELS keeps it across runs."""
    from earmark.models.catalog import add_network_files

    directory = shared_temp_directory / (os.environ.get("EARMARK_TEST_MODELS") or "neural")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_MODELS", str(directory))
        add_network_files([get_shared_path("models/campplus_test_only.onnx")])
        if not earmark.Model.load("neural").segmenter:
            pytest.skip("needs the segmentation network from Hugging Face")
    return directory


@pytest.fixture
def neural_model(neural_model_directory, monkeypatch):
    """The neural model, which is also made the default."""
    monkeypatch.setenv("EARMARK_MODELS", str(neural_model_directory))
    return earmark.Model.load()


@pytest.fixture
def segmented_telephone_model(neural_model):
    """The built-in model, with the segmentation network available."""
    return earmark.Model.load("telephone")


def _write_corpus(directory, split, speaker_count, recording_count):
    """Write the first 8 s of `recording_count` recordings from two chapters of each speaker."""
    for speaker, chapters in list(list_chapters(split).items())[:speaker_count]:
        for chapter_index, paths in enumerate(chapters[:2]):
            for path in paths[:recording_count]:
                output_path = directory / speaker / str(chapter_index) / f"{path.stem}.wav"
                write_file(output_path, encode_audio(read_samples(path, 8), 8000))
    return directory


@pytest.fixture(scope="session")
def training_corpus(tmp_path_factory):
    """A directory of 12 training speakers with two sessions each."""
    return _write_corpus(tmp_path_factory.mktemp("train"), "train", 12, 4)


@pytest.fixture(scope="session")
def trial_set(tmp_path_factory):
    """Paths `data`, `enroll` and `trials`: 8 speakers, enrolled and tested on other chapters."""
    directory = tmp_path_factory.mktemp("trial_set")
    data_directory = _write_corpus(directory / "data", "dev", 8, 3)
    speakers = sorted(path.name for path in data_directory.iterdir())

    def list_recording_ids(speaker, chapter):
        paths = sorted((data_directory / speaker / chapter).iterdir())
        return [str(path.relative_to(data_directory)) for path in paths]

    enrollment_lines = [
        f"{speaker} {' '.join(list_recording_ids(speaker, '0'))}\n" for speaker in speakers
    ]
    trial_lines = [
        f"{claimed_speaker} {test_id} {'target' if claimed_speaker == speaker else 'nontarget'}\n"
        for claimed_speaker in speakers
        for speaker in speakers
        for test_id in list_recording_ids(speaker, "1")
    ]
    return SimpleNamespace(
        data=data_directory,
        enroll=write_file(directory / "enroll", "".join(enrollment_lines)),
        trials=write_file(directory / "trials", "".join(trial_lines)),
    )


@pytest.fixture(scope="session")
def get_small_model_path(training_corpus, shared_temp_directory):
    """A function that returns the file of a preset's small model, which is trained once."""

    def get_path(preset):
        path = shared_temp_directory / "small_models" / preset
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            earmark.train(training_corpus, preset, **SMALL_MODEL_OPTIONS[preset]).save(path)
        return path

    return get_path


@pytest.fixture(params=list(SMALL_MODEL_OPTIONS))
def small_model(request, get_small_model_path):
    """The small model of each preset in turn."""
    return earmark.Model.load(get_small_model_path(request.param))


@pytest.fixture
def prepare_run(trial_set):
    """A function that returns a model's `Run` on `trial_set`."""

    def prepare(model, trials=None, job=None):
        corpus = earmark.read_corpus(trial_set.data)
        trials = trials or earmark.read_trials(trial_set.trials)
        enrollments = earmark.read_enrolment(trial_set.enroll)
        return earmark.Run.prepare(model, corpus, trials, enrollments, job)

    return prepare


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    """A function that runs the command line in process, in an empty directory with no store."""
    from earmark.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARMARK_STORE", str(tmp_path / "voices.db"))

    def run_command(*arguments, expected_status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        stdout, stderr = capsys.readouterr()
        assert exit_info.value.code == expected_status, stdout + stderr
        assert "Traceback" not in stderr
        parsed = json.loads(stdout) if "--json" in arguments and stdout else None
        return SimpleNamespace(stdout=stdout, stderr=stderr, json=parsed)

    return run_command


@pytest.fixture(scope="session")
def postgres_server():
    from support.postgres import PostgresServer

    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store_location(request, tmp_path):
    """The location of an empty store, on each database in turn."""
    if request.param == "sqlite":
        return str(tmp_path / "voices.db")
    return request.getfixturevalue("postgres_server").create_database()


@pytest.fixture
def verifier(store_location):
    """A verifier on an empty store, on each database in turn."""
    with earmark.Verifier(store_location) as verifier:
        yield verifier
