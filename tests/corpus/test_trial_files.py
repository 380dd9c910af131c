"""Layout detection, parsing and error reporting of trial lists and score files."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import DataError, read_scores, read_trials
from support.files import write_file
from support.lists import DIALECTS, SCORE_ROWS, TRIAL_ROWS, format_rows, list_trials


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_trials_parses_labeled_list_in_each_dialect(dialect, tmp_path):
    path = write_file(tmp_path / "list", DIALECTS[dialect](TRIAL_ROWS, ["model", "test", "label"]))

    assert list_trials(read_trials(path)) == [("m1 a", True), ("m1 b", False), ("m2 a", False)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_trials_parses_unlabeled_list_in_each_dialect(dialect, tmp_path):
    rows = [row[:2] for row in TRIAL_ROWS]
    path = write_file(tmp_path / "list", DIALECTS[dialect](rows, ["model", "test"]))

    assert list_trials(read_trials(path)) == [("m1 a", None), ("m1 b", None), ("m2 a", None)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_scores_parses_each_dialect(dialect, tmp_path):
    path = write_file(tmp_path / "list", DIALECTS[dialect](SCORE_ROWS, ["model", "test", "score"]))

    assert list_trials(read_scores(path)) == [("m1 a", 1.5), ("m1 b", -2.25), ("m2 a", 0.3)]


@pytest.mark.parametrize(
    ("text", "expected_trial"),
    [
        ("1 id1/v/1.wav id1/w/2.wav", ("id1/v/1.wav id1/w/2.wav", True)),
        ("10017 m x.sph:A", ("10017 x.sph:A", None)),
        ("model test target\na b 1", ("a b", True)),
        ("1234 m xabc", ("1234 xabc", None)),
        ("M1234 m nabc B", ("M1234 nabc:B", None)),
        ("M1234 m nabc.sph:A", ("M1234 nabc.sph:A", None)),
        ("segmentid\tmodelid\tside\ttargettype\tsource\nx\t12\ta\ttarget\tafv", ("12 x:A", True)),
        ("modelid\tsegmentid\tside\ttargettype\tsource\n12\tx\ta\ttarget\t", ("12 x:A", True)),
        ("Mary Ann,my call.wav,target", ("Mary Ann my call.wav", True)),
        ("spk1 utt1 target\n", ("spk1 utt1", True)),
        ("spk1 utt1\n", ("spk1 utt1", None)),
        ("utt1,utt2,label\na,b,1", ("a b", True)),
        ("id,model,test\n1,al,2.opus", ("al 2.opus", None)),
        ("enroll,test,same\na,b,0", ("a b", False)),
        ("wav1,wav2\na,b", ("a b", None)),
        ("Model ID,Test ID,Ground truth\na,b,Target", ("a b", True)),
    ],
)
def test_read_trials_detects_layout(text, expected_trial, tmp_path):
    assert list_trials(read_trials(write_file(tmp_path / "list", text))) == [expected_trial]


@pytest.mark.parametrize(
    ("text", "expected_trial"),
    [
        ("-3 1001 2002", ("1001 2002", -3)),
        ("0.7 a.wav b.wav", ("a.wav b.wav", 0.7)),
        ("0.7 12 13", ("12 13", 0.7)),
        ("12 13 0.7", ("12 13", 0.7)),
        ("m a 0,7", ("m a", 0.7)),
        ("1conv4w u 1conv4w m M1234 nabc b t 2.31", ("M1234 nabc:B", 2.31)),
        ("modelid\tsegmentid\tside\tLLR\n12\tx\ta\t-3", ("12 x:A", -3)),
        (",model,test,score\n0,m,a,0.5", ("m a", 0.5)),
    ],
)
def test_read_scores_detects_layout(text, expected_trial, tmp_path):
    assert list_trials(read_scores(write_file(tmp_path / "list", text))) == [expected_trial]


@pytest.mark.parametrize("row_index", range(4))
@pytest.mark.parametrize("delimiter", [" ", ","])
@pytest.mark.parametrize("column_count", [2, 3])
def test_read_trials_keeps_header_like_trial(row_index, delimiter, column_count, tmp_path):
    rows = [*TRIAL_ROWS[:row_index], ["utt1", "utt2", "target"], *TRIAL_ROWS[row_index:]]
    text = format_rows([row[:column_count] for row in rows], delimiter)

    assert len(read_trials(write_file(tmp_path / "list", text))) == 4


@pytest.mark.parametrize(
    "text",
    [
        "utt1 utt2 target\nutt3 utt4 impostor\nutt5 utt6 impostor",
        "utt1 utt2 same\nutt3 utt4 different\nutt5 utt6 same",
        "utt1 utt2 target\ns1/a s1/b target\ns1/a s2/b nontarget",
    ],
)
def test_read_trials_keeps_labeled_header_like_trial(text, tmp_path):
    assert len(read_trials(write_file(tmp_path / "list", text))) == 3


@pytest.mark.parametrize(
    "text",
    [
        "m1 a target\nmodel test label\nm1 b nontarget",
        "utt1 utt2 targte\nm1 a target\nm1 b nontarget",
        "anna a1\nanna a2\nmodel test label\nbob b1 target",
    ],
)
def test_read_trials_rejects_invalid_header_like_line(text, tmp_path):
    with pytest.raises(DataError, match=r"line [123]"):
        read_trials(write_file(tmp_path / "list", text))


@pytest.mark.parametrize(
    ("format_name", "expected_key"), [("kaldi", [False, True]), ("voxceleb", [True, False])]
)
def test_read_trials_resolves_ambiguous_columns_by_format(format_name, expected_key, tmp_path):
    path = write_file(tmp_path / "list", "1 7 0\n0 8 1")

    assert read_trials(path, format=format_name).key.tolist() == expected_key


def test_read_trials_skips_only_unquoted_comments(tmp_path):
    path = write_file(tmp_path / "list", '#anna a1 target\n"#7" a target')

    assert read_trials(path).models == ["#7"]


def test_read_trials_normalizes_unicode(tmp_path):
    path = write_file(tmp_path / "list", "Zoe\u0308 a target\nZo\u00eb b nontarget")

    assert read_trials(path).models == ["Zo\u00eb"]


@pytest.mark.parametrize(
    ("read_file", "content", "expected_message"),
    [
        (read_trials, "m a target\nm b maybe\nm c target", "line 2: expected target or nontarget"),
        (read_trials, "m a target\n\nm b\nm c target", "line 3: found 2 fields"),
        (read_trials, "m a target\n" * 30000 + "m b\nm c target x\n", "line 30001"),
        (read_trials, "model,test,segment\na,b,c", "line 1: two columns"),
        (read_trials, "", "no trials"),
        (read_trials, "m a".encode("utf-16"), "UTF-8"),
        (read_scores, "m a 1\nm b nan", "line 2: expected a number"),
        (read_scores, "m,a,1\nm,b,\nm,c,2", "line 2"),
        (read_scores, "m a target", "line 1: expected `model id score`"),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)[:30]),
)
def test_read_error_names_file_line_and_cause(read_file, content, expected_message, tmp_path):
    with pytest.raises(DataError, match=f"list.*{expected_message}"):
        read_file(write_file(tmp_path / "list", content))


@given(
    st.floats(allow_nan=False), st.sampled_from(["{!r}", "{:.0f}", "{:.6f}", "{:+.13f}", "{:e}"])
)
def test_read_scores_matches_python_float(tmp_path_factory, score, score_format):
    score_text = score_format.format(score)
    path = write_file(tmp_path_factory.getbasetemp() / "exact_scores", f"m t {score_text}")

    assert read_scores(path).scores.tolist() == [float(score_text)]


@pytest.fixture
def multi_chunk_scores(monkeypatch):
    """5000 scored trials, and their text with a blank line and a comment, read in small chunks."""
    monkeypatch.setattr("earmark.corpus.delimited._CHUNK_CHARACTER_COUNT", 3000)
    draws = np.random.default_rng(0).integers([30, 900, 99], size=(5000, 3))
    trials = [
        (f"{'é' * (model % 3)}m{model} t{test}", float(score)) for model, test, score in draws
    ]
    lines = [f"{name}  {score}\n" for name, score in trials]
    lines.insert(700, "\n")
    lines.insert(3000, "# a comment\n")
    return trials, "".join(lines)


def test_read_scores_merges_chunks(multi_chunk_scores, tmp_path):
    expected_trials, text = multi_chunk_scores

    trials = read_scores(write_file(tmp_path / "scores", text))

    assert list_trials(trials) == expected_trials
    assert len(trials.tests) == len(set(trials.tests))


def test_read_scores_counts_lines_across_chunks(multi_chunk_scores, tmp_path):
    _, text = multi_chunk_scores

    with pytest.raises(DataError, match="line 5003: found 4 fields"):
        read_scores(write_file(tmp_path / "scores", text + "m t 1 2\nm 3"))
