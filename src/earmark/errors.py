"""The exceptions that earmark raises. Messages name the cause; each interface adds the remedy."""

from typing import ClassVar


def describe_os_error(error: Exception) -> str:
    """Return the operating system's message for `error`, without the file name."""
    return getattr(error, "strerror", None) or str(error)


class EarmarkError(Exception):
    """The base class of all earmark errors.

    Attributes:
        code: A stable identifier of the error class, which HTTP responses report.
        detail: The message without its origin.
        origin: The recording or file that the error concerns, if any. It prefixes the message.
        about: The option or action that would fix it, for an interface to name in its own terms.
    """

    code: ClassVar[str] = "earmark"

    def __init__(self, message: str, *, about: str = "", origin: str = "") -> None:
        super().__init__(f"{origin}: {message}" if origin else message)
        self.detail = message
        self.origin = origin
        self.about = about


class AudioError(EarmarkError):
    """Audio that cannot be read or used."""

    code = "audio"


class SpeechError(AudioError):
    """Audio with no speech, or too little."""

    code = "speech"


class ChannelError(AudioError):
    """Audio with different speakers on its channels, of which none was selected."""

    code = "channel"


class VoicesError(AudioError):
    """Audio with several voices, of which none was selected."""

    code = "voices"


class MismatchError(AudioError):
    """An enrollment recording that does not match the speaker's voiceprint."""

    code = "mismatch"


class LimitError(AudioError):
    """Audio that exceeds a stated limit of size, duration, sample rate or channel count."""

    code = "limit"


class DataError(EarmarkError):
    """A corpus, list or score file that cannot be used."""

    code = "data"


class ModelError(EarmarkError):
    """A model file that is missing, corrupt or incompatible."""

    code = "model"


class StoreError(EarmarkError):
    """A store that cannot be opened, read or written.

    Attributes:
        cause: The database's own message, if it was reachable. It never contains the location.
    """

    code = "store"

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class BusyError(StoreError):
    """A store whose write lock was not acquired within the timeout."""

    code = "busy"


class NotFoundError(EarmarkError):
    """A speaker or recording that is not in the store."""

    code = "notfound"


class UsageError(EarmarkError):
    """An invalid argument."""

    code = "usage"
