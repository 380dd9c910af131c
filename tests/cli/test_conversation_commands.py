"""The commands `diarize`, `enroll --voice` and `speakers` on recordings with several voices."""

import pytest

from support.audio import encode_audio
from support.conversations import AGENT, ANN, BOB, make_conversation
from support.files import get_recording_path, write_file

pytestmark = pytest.mark.usefixtures("neural_model")

MARKUP_NAME = "<b>Ann Lee"


@pytest.fixture(scope="module")
def meeting_directory(tmp_path_factory):
    """A directory with a recording of Ann, Bob and the agent, and its reference RTTM file."""
    directory = tmp_path_factory.mktemp("meeting")
    samples, turns_by_speaker = make_conversation(
        get_recording_path(ANN, recording_index=1),
        get_recording_path(BOB),
        get_recording_path(AGENT),
    )
    rttm_lines = [
        f"SPEAKER team_meeting 1 {start} {end - start} <NA> <NA> {speaker_index} <NA> <NA>\n"
        for speaker_index, turns in enumerate(turns_by_speaker)
        for start, end in turns
    ]
    write_file(directory / "team meeting.wav", encode_audio(samples))
    write_file(directory / "reference.rttm", "".join(rttm_lines))
    return directory


@pytest.fixture
def meeting_path(meeting_directory):
    return meeting_directory / "team meeting.wav"


@pytest.fixture
def _enroll_ann(run_cli):
    run_cli("enroll", MARKUP_NAME, get_recording_path(ANN), "--group", "staff")


def get_speaker_names(result):
    return [speaker["speaker"] for speaker in result.json["speakers"]]


def test_diarize_without_store_creates_none(run_cli, meeting_path, tmp_path):
    result = run_cli("diarize", meeting_path, "--json")

    assert len(result.json["speakers"]) == 3
    assert not (tmp_path / "voices.db").exists()


@pytest.mark.usefixtures("_enroll_ann")
def test_diarize_names_enrolled_speaker_and_escapes_report(run_cli, meeting_path, tmp_path):
    result = run_cli("diarize", meeting_path, "--report", "report.html", "--json")

    report = (tmp_path / "report.html").read_text()
    assert get_speaker_names(result) == [MARKUP_NAME, "unknown-1", "unknown-2"]
    assert [speaker["voice"] for speaker in result.json["speakers"]] == [1, 2, 3]
    assert "&lt;b&gt;Ann Lee" in report
    assert "<b>" not in report


@pytest.mark.usefixtures("_enroll_ann")
def test_diarize_writes_rttm_with_low_der(run_cli, meeting_path, meeting_directory):
    reference_path = meeting_directory / "reference.rttm"

    run_cli("diarize", meeting_path, "--rttm", "output.rttm")
    result = run_cli("evaluate", "output.rttm", "--key", reference_path, "--collar", 0.5, "--json")

    assert result.json["der"] < 0.05


@pytest.mark.parametrize("speaker_count", [2, 4])
def test_diarize_returns_requested_speaker_count(run_cli, meeting_path, speaker_count):
    result = run_cli("diarize", meeting_path, "--json", "--speakers", speaker_count)

    assert len(result.json["speakers"]) == speaker_count


@pytest.mark.usefixtures("_enroll_ann")
def test_diarize_names_only_speakers_in_group(run_cli, meeting_path):
    run_cli("enroll", "bob", meeting_path, "--voice", 2)

    unrestricted_result = run_cli("diarize", meeting_path, "--json")
    group_result = run_cli("diarize", meeting_path, "--json", "--among", "staff")

    assert get_speaker_names(unrestricted_result) == [MARKUP_NAME, "bob", "unknown-1"]
    assert get_speaker_names(group_result) == [MARKUP_NAME, "unknown-1", "unknown-2"]


@pytest.mark.usefixtures("_enroll_ann")
def test_diarize_rejects_empty_group(run_cli, meeting_path):
    result = run_cli("diarize", meeting_path, "--among", "stuff", expected_status=2)

    assert "nobody is in" in result.stderr


def test_diarize_rejects_input_as_output_path(run_cli, meeting_path):
    result = run_cli("diarize", meeting_path, "--rttm", meeting_path, expected_status=2)

    assert "inputs" in result.stderr


def test_enroll_conversation_suggests_voice_option(run_cli, meeting_path):
    result = run_cli("enroll", "bob", meeting_path, expected_status=2)

    assert "--voice N" in result.stderr


@pytest.mark.usefixtures("_enroll_ann")
def test_enroll_uses_selected_voice(run_cli, meeting_path):
    run_cli("enroll", "bob", meeting_path, "--voice", 2)

    run_cli("verify", "bob", get_recording_path(BOB, recording_index=1), expected_status=0)


def test_reenroll_and_export_preserve_groups_and_selected_voices(run_cli, tmp_path):
    samples, _ = make_conversation(get_recording_path(AGENT), get_recording_path(ANN))
    call_path = write_file(tmp_path / "call.wav", encode_audio(samples))
    test_path = get_recording_path(ANN, recording_index=1)
    run_cli(
        "enroll", "agent", call_path, "--voice", 1, "--group", "ignored", "--model", "telephone"
    )
    run_cli("enroll", "ann", call_path)

    run_cli("speakers", "reenroll", "--to", "reenrolled.db")
    run_cli("speakers", "export", "-o", "export", "--store", "reenrolled.db")
    run_cli("speakers", "import", "export", "--store", "imported.db")

    speakers = run_cli("speakers", "list", "--store", "imported.db", "--json").json
    assert [speaker["speaker"] for speaker in speakers] == ["agent", "ann"]
    assert [speaker["group"] for speaker in speakers] == ["ignored", None]
    run_cli("verify", "ann", test_path, "--store", "imported.db", expected_status=0)
