"""Enrollment lists and gender lists."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import DataError, read_enrolment, read_genders, read_scores, read_trials
from support.files import write_file
from support.lists import DIALECTS


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_enrolment_parses_each_dialect(dialect, tmp_path):
    text = DIALECTS[dialect]([["m1", "a", "b"], ["m2", "c"]], ["model", "id1", "id2"])

    assert read_enrolment(write_file(tmp_path / "list", text)) == {"m1": ["a", "b"], "m2": ["c"]}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_genders_parses_each_dialect(dialect, tmp_path):
    text = DIALECTS[dialect]([["m1", "F"], ["m2", "male"]], ["model", "gender"])

    assert read_genders(write_file(tmp_path / "list", text)) == {"m1": "f", "m2": "m"}


@pytest.mark.parametrize(
    ("text", "expected_enrollments"),
    [
        ("10017 m x.sph:A", {"10017": ["x.sph:A"]}),
        ("10017 f x.sph:A,y.sph:B", {"10017": ["x.sph:A", "y.sph:B"]}),
        ("12 a.flac,b.flac", {"12": ["a.flac", "b.flac"]}),
        ("1234 tabc.sph,tdef.sph", {"1234": ["tabc.sph", "tdef.sph"]}),
        ("M1 jabc.sph:A,jdef.sph:B", {"M1": ["jabc.sph:A", "jdef.sph:B"]}),
        ("m a\nm b", {"m": ["a", "b"]}),
        ("recording,model,checked\na1,al,yes", {"al": ["a1"]}),
        ("modelid\tsegmentid\tside\n12\tx\tb", {"12": ["x:B"]}),
        (
            "bob b1\ntest test1\nspeaker file",
            {"bob": ["b1"], "test": ["test1"], "speaker": ["file"]},
        ),
        ("spk1 utt1 utt2", {"spk1": ["utt1", "utt2"]}),
        ("m a,b", {"m": ["a", "b"]}),
        ("Mary Ann,my call.wav", {"Mary Ann": ["my call.wav"]}),
    ],
)
def test_read_enrolment_detects_layout(text, expected_enrollments, tmp_path):
    path = write_file(tmp_path / "list", text)
    corpus_ids = {"a", "b", "my call.wav"}

    assert read_enrolment(path, corpus_ids.__contains__) == expected_enrollments


def test_read_enrolment_rejects_model_without_recordings(tmp_path):
    with pytest.raises(DataError, match="list, line 2"):
        read_enrolment(write_file(tmp_path / "list", "m1 a\nm2"))


def test_read_genders_rejects_conflicting_lines(tmp_path):
    with pytest.raises(DataError, match="list, line 2"):
        read_genders(write_file(tmp_path / "list", "a f\na m"))


@pytest.mark.parametrize("read_file", [read_trials, read_scores, read_enrolment])
@given(text=st.text('ab1 .,;\t"\n#\0', max_size=40))
def test_read_arbitrary_text_raises_only_data_error(tmp_path_factory, read_file, text):
    path = write_file(tmp_path_factory.getbasetemp() / "arbitrary_list", text)

    with suppress(DataError):
        assert len(read_file(path)) > 0
