"""NIST SPHERE files with Shorten compression."""

import numpy as np
import pytest

import earmark
from earmark.audio.decode import decode_audio
from support.audio import read_samples
from support.files import DEMO_DIRECTORY

SHORTEN_BLOCK_SIZE = 256


def encode_sphere(sample_coding, body):
    header = (
        "NIST_1A\n   1024\n"
        "channel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 2\nsample_byte_format -s2 01\n"
        f"sample_coding -s{len(sample_coding)} {sample_coding}\nend_head\n"
    )
    return header.encode().ljust(1024) + body


def encode_rice(value, bit_count):
    """Return the Rice code of an unsigned `value`, as a string of binary digits."""
    remainder = f"{value % (1 << bit_count):0{bit_count}b}" if bit_count else ""
    return "0" * (value >> bit_count) + "1" + remainder


def encode_shorten(samples):
    """Return a minimal Shorten stream, with one predictor and no running mean."""
    bits = ""
    for header_value in 5, 1, SHORTEN_BLOCK_SIZE, 0, 0, 0:
        bit_count = header_value.bit_length()
        bits += encode_rice(bit_count, 2) + encode_rice(header_value, bit_count)
    for block in samples.reshape(-1, SHORTEN_BLOCK_SIZE).tolist():
        bits += encode_rice(0, 2) + encode_rice(11, 3)  # the predictor, and the residual size
        zigzag_values = (2 * sample if sample >= 0 else -2 * sample - 1 for sample in block)
        bits += "".join(encode_rice(value, 12) for value in zigzag_values)
    bits += encode_rice(4, 2)  # the end of the stream
    bits += "0" * (-len(bits) % 32)
    return b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8, "big")


@pytest.fixture(scope="module")
def pcm_samples():
    samples = read_samples(DEMO_DIRECTORY / "john-1.opus")[: 40 * SHORTEN_BLOCK_SIZE]
    return (samples * 20000).astype(np.int16)


def test_decode_reads_shorten_pcm_losslessly(pcm_samples):
    content = encode_sphere("pcm,embedded-shorten-v2.00", encode_shorten(pcm_samples))

    samples = decode_audio(content, 8000)

    np.testing.assert_array_equal(samples[0] * 32768, pcm_samples)


def test_decode_rejects_shorten_mulaw(pcm_samples):
    content = encode_sphere("ulaw,embedded-shorten-v2.00", encode_shorten(pcm_samples))

    with pytest.raises(earmark.AudioError, match="sph2pipe"):
        decode_audio(content, 8000)
