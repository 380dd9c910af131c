"""The codes and attributes of earmark's exceptions."""

import errno
import pickle

import pytest

from earmark import errors

ERROR_CODES = {
    errors.EarmarkError: "earmark",
    errors.AudioError: "audio",
    errors.SpeechError: "speech",
    errors.ChannelError: "channel",
    errors.VoicesError: "voices",
    errors.MismatchError: "mismatch",
    errors.LimitError: "limit",
    errors.DataError: "data",
    errors.ModelError: "model",
    errors.StoreError: "store",
    errors.BusyError: "busy",
    errors.NotFoundError: "notfound",
    errors.UsageError: "usage",
}


@pytest.mark.parametrize(("error_type", "expected_code"), ERROR_CODES.items())
def test_error_keeps_published_code(error_type, expected_code):
    assert error_type("message").code == expected_code


def test_subclass_inherits_code():
    class SilenceError(errors.SpeechError):
        pass

    assert SilenceError("message").code == "speech"


@pytest.mark.parametrize(
    ("origin", "expected_message"), [("", "no speech"), ("call.wav", "call.wav: no speech")]
)
def test_origin_prefixes_message_but_not_detail(origin, expected_message):
    error = errors.SpeechError("no speech", origin=origin)

    assert str(error) == expected_message
    assert error.detail == "no speech"
    assert error.origin == origin


@pytest.mark.parametrize(
    "error",
    [
        errors.VoicesError("found 2 voices", about="voice", origin="call.wav"),
        errors.BusyError("voices.db: locked", "locked"),
    ],
)
def test_pickling_preserves_message_and_attributes(error):
    restored_error = pickle.loads(pickle.dumps(error))

    assert restored_error.code == error.code
    assert str(restored_error) == str(error)
    assert vars(restored_error) == vars(error)


def test_describe_os_error_omits_file_name():
    error = OSError(errno.EACCES, "Permission denied", "private.wav")

    assert errors.describe_os_error(error) == "Permission denied"
