import numpy as np
import pytest

import earmark
from earmark.audio.buffer import StreamBuffer


@pytest.mark.parametrize("packet_size", [7, 320, 20000])
def test_pop_steps_is_independent_of_packet_size(packet_size):
    pcm_samples = np.arange(10000, dtype="<i2")
    content = pcm_samples.tobytes()
    buffer = StreamBuffer("pcm16", 8000)
    steps = []

    for start in range(0, len(content), packet_size):
        buffer.add_packet(content[start : start + packet_size])
        steps.extend(buffer.pop_steps())

    assert [len(step) for step in steps] == [4000, 4000]
    samples = np.concatenate([*steps, buffer.get_remainder()])
    np.testing.assert_array_equal(samples * 32768, pcm_samples)


def test_invalid_packet_leaves_buffer_unchanged():
    content = np.array([0.25, 0.5], "<f4").tobytes()
    buffer = StreamBuffer("float32", 8000)
    buffer.add_packet(content[:6])

    with pytest.raises(earmark.AudioError, match="NaN or infinity"):
        buffer.add_packet(content[6:] + np.array([np.nan], "<f4").tobytes() + b"\0")
    buffer.add_packet(content[6:])

    assert buffer.get_remainder().tolist() == [0.25, 0.5]
