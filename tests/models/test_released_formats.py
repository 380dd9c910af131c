"""Files that released versions wrote still load completely, and give the same LLRs.

tests/released/ has one directory for each format version. Its files must never change.
"""

import json
import shutil
from types import SimpleNamespace

import pytest
import safetensors.numpy

import earmark
from earmark.management.export import Export
from earmark.models.paths import BUILT_IN_MODEL_PATH
from earmark.models.registry import read_compensation_constants
from earmark.models.upgrades import MODEL_UPGRADES, has_unnamed_user_cohort
from earmark.serialization import FORMAT_VERSION, encode_file
from support.files import DEMO_DIRECTORY, REPOSITORY_ROOT

RELEASED_DIRECTORY = REPOSITORY_ROOT / "tests" / "released"
CURRENT_FORMAT_DIRECTORY = RELEASED_DIRECTORY / str(FORMAT_VERSION)
PRESETS = ["telephone", "pelecanos", "yin", "neural"]
TEST_PATH = DEMO_DIRECTORY / "ljspeech-2.opus"


@pytest.fixture(params=sorted(RELEASED_DIRECTORY.iterdir()), ids=lambda path: path.name)
def release(request, tmp_path):
    """A writable copy of each release's `directory`, its format `version` and `expected_llrs`."""
    directory = shutil.copytree(request.param, tmp_path / request.param.name)
    expected_llrs = json.loads((directory / "llrs.json").read_text())
    return SimpleNamespace(
        directory=directory, version=int(directory.name), expected_llrs=expected_llrs
    )


@pytest.fixture(params=["as released", "diarized"])
def llr_tolerance(request, monkeypatch):
    """Formats 1 and 2 had no diarization. Their upgrade enables it, which shifts LLRs slightly."""
    if request.param == "diarized":
        return 0.3
    earmark.Model.load()  # a new store needs the default model, which must not get this patch
    monkeypatch.setattr("earmark.models.upgrades.get_diarization_config", lambda _: None)
    return 0.02


@pytest.fixture(params=["store", "export"])
def verifier(request, release, tmp_path):
    """A verifier on the released store, and one on a new store with the released export."""
    if "llr_tolerance" in request.fixturenames:
        request.getfixturevalue("llr_tolerance")  # must patch the upgrade before the model is read
    is_export = request.param == "export"
    store_path = tmp_path / "new.db" if is_export else release.directory / "voices.db"
    with earmark.Verifier(store_path) as opened_verifier:
        if is_export:
            opened_verifier.import_((release.directory / "export.safetensors").read_bytes())
        yield opened_verifier


def compute_speaker_llrs(verifier, release):
    """Return each speaker's LLR for TEST_PATH, in the way that `release` computed it."""
    if release.version > 3:
        candidates = verifier.identify(TEST_PATH).candidates
        return {candidate.speaker: candidate.llr for candidate in candidates}
    # Before format 4, these three speakers did not affect each other's LLRs.
    llrs = {}
    for name in (summary.speaker for summary in verifier.speakers()):
        store_path = release.directory / "single_speaker.db"
        with earmark.Verifier(store_path, verifier.model) as single_verifier:
            single_verifier.import_(verifier.export(name))
            llrs[name] = single_verifier.verify(name, TEST_PATH).llr
            single_verifier.delete(name)
    return llrs


def read_stored_data(content):
    """Return the JSON data of a model or export file, and the bytes of each of its arrays."""
    header_length = int.from_bytes(content[:8], "little")
    metadata = json.loads(content[8 : 8 + header_length])["__metadata__"]
    arrays = {name: array.tobytes() for name, array in safetensors.numpy.load(content).items()}
    return json.loads(metadata["earmark"])["data"], arrays


@pytest.mark.parametrize("preset", PRESETS)
def test_model_gives_released_llr(release, preset, llr_tolerance):
    comparison = earmark.compare(
        DEMO_DIRECTORY / "john-1.opus",
        DEMO_DIRECTORY / "john-2.opus",
        model=release.directory / f"{preset}.safetensors",
    )

    assert comparison.llr == pytest.approx(release.expected_llrs[preset], abs=llr_tolerance)


def test_external_embedding_model_keeps_dimension_count(release):
    model = earmark.Model.load(release.directory / "embeddings.safetensors")

    assert model.backend.extractor.dimension_count == 6


def test_speakers_give_released_llrs(verifier, release, llr_tolerance):
    llrs = compute_speaker_llrs(verifier, release)

    assert llrs == pytest.approx(release.expected_llrs["store"], abs=llr_tolerance)


def test_undo_gives_released_llrs(verifier, release, llr_tolerance):
    verifier.undo("john")

    llrs = compute_speaker_llrs(verifier, release)
    assert llrs == pytest.approx(release.expected_llrs["after undo"], abs=llr_tolerance)


def test_speakers_keep_history_and_attributes(verifier, release):
    history = verifier.history("john")
    summary = verifier.summary("john")

    assert [entry.supervised for entry in history] == [True, True, False]
    if release.version >= 3:
        assert summary.group == "staff"
        assert summary.metadata == {"consent": "form 1"}


@pytest.mark.usefixtures("llr_tolerance")
def test_verify_detects_replay_of_released_recording(verifier):
    assert verifier.verify("john", DEMO_DIRECTORY / "john-3.opus").reason == "replay"


@pytest.mark.usefixtures("llr_tolerance")
def test_identify_finds_released_speaker(verifier):
    assert verifier.identify(TEST_PATH).speaker == "ljspeech"


@pytest.mark.parametrize(
    "path", sorted(CURRENT_FORMAT_DIRECTORY.glob("*.safetensors")), ids=lambda path: path.stem
)
def test_reencoding_preserves_stored_keys_and_data(path):
    """Fails if a stored attribute is renamed without `stored_field`, or fields are reordered."""
    record_type = Export if path.stem == "export" else earmark.Model
    expected_data, expected_arrays = read_stored_data(path.read_bytes())

    data, arrays = read_stored_data(encode_file(record_type.from_bytes(path.read_bytes())))

    assert json.dumps(data) == json.dumps(expected_data)  # unlike dicts, compares the key order
    assert arrays == expected_arrays


def test_built_in_model_upgrade_keeps_arrays_and_gets_current_compensation():
    _, expected_arrays = read_stored_data(BUILT_IN_MODEL_PATH.read_bytes())

    model = earmark.Model.load("telephone")

    _, arrays = read_stored_data(encode_file(model))
    assert sorted(arrays.values()) == sorted(expected_arrays.values())
    assert read_compensation_constants("telephone").items() <= vars(model.compensation).items()


@pytest.mark.parametrize(("name_key", "is_current"), [("name", True), ("based_on", False)])
def test_neural_model_of_format_3_gets_current_compensation(name_key, is_current):
    released_constants = {"spread": 0.11582338267767901, "usual": 0.13671204149143604}
    data = {"caution": released_constants, "provenance": {name_key: "neural"}}

    MODEL_UPGRADES[3](data, {})

    constants = read_compensation_constants("neural")
    assert (constants.items() <= data["compensation"].items()) == is_current


@pytest.mark.parametrize(
    ("calibration", "name_digests", "is_expected"),
    [
        ("refitted on 12 speakers", ("a", "b"), True),
        ("refitted on 12 speakers", ("ea4e71e43db3", "f7c58407809a", *["c"] * 206), False),
        ("12 speakers", ("a", "b"), False),
    ],
    ids=["refitted", "public cohort", "not refitted"],
)
def test_unnamed_user_cohort_requires_refit_and_private_names(
    calibration, name_digests, is_expected
):
    cohort = SimpleNamespace(name_digests=name_digests)

    assert has_unnamed_user_cohort({"calibration": calibration}, cohort) is is_expected
