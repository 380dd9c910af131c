import subprocess
import sys

import pytest

import earmark
from earmark.audio.buffer import StreamBuffer


def test_import_does_not_load_numpy():
    script = "import sys, earmark.audio.encodings; print('numpy' in sys.modules)"

    output = subprocess.check_output([sys.executable, "-c", script], text=True)

    assert output.strip() == "False"


def test_input_rejects_unknown_encoding():
    with pytest.raises(earmark.UsageError, match=r"one of mulaw, alaw, pcm16, float32, g722$"):
        earmark.Input(b"", encoding="opus")


def test_stream_buffer_rejects_file_only_encoding():
    with pytest.raises(earmark.UsageError, match=r"one of mulaw, alaw, pcm16, float32$"):
        StreamBuffer("g722", 16000)
