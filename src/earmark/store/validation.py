"""Validate and normalize the names of speakers and groups."""

import re
import unicodedata
from itertools import pairwise

from earmark.errors import UsageError

MAX_NAME_LENGTH = 200
_JOINERS = "\u200c\u200d"
# Unicode classes these as letters and marks, but they render as nothing.
_INVISIBLE_LETTERS = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\uffa0]")
_VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def normalize_name(name: str) -> str:
    """Return a speaker's name in NFC without surrounding spaces, or raise `UsageError`."""
    normalized = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    # A slash, or dots alone, cannot be a segment of a URL path.
    if (
        _has_control_character(normalized)
        or not {"/", "\ufffd"}.isdisjoint(normalized)
        or not normalized.strip(".")
        or len(normalized) > MAX_NAME_LENGTH
    ):
        raise UsageError(
            f"a speaker's name must be 1 to {MAX_NAME_LENGTH} characters, with no slash or control "
            f"character, not {name!r:.40}"
        )
    return normalized


def normalize_search_text(text: str) -> str:
    """Return part of a name in NFC. A database accepts no NUL and no lone surrogate."""
    if _has_control_character(text):
        raise UsageError(f"search text {text!r:.40} has a control character, which no name has")
    return unicodedata.normalize("NFC", text)


def normalize_group(group: str) -> str:
    """Return a group's name in lower case, so that `Ignored` cannot silently be another group."""
    if not isinstance(group, str) or not re.fullmatch(r"[\w.-]{1,64}", group):
        raise UsageError(
            f"a group's name must be 1 to 64 letters, digits, dots and dashes, not {group!r:.40}"
        )
    return unicodedata.normalize("NFC", group).lower()


def check_new_name(name: str) -> None:
    """Reject a name with an invisible character, which could spoof another name.

    Only new names are checked, so that those already in a store stay usable.
    """
    for previous_character, character in pairwise(f" {name}"):
        if character in _JOINERS or _VARIATION_SELECTORS.match(character):
            # Persian, Indic scripts and emoji are spelled with these. Latin is not.
            is_invisible = previous_character < "\u0600" or previous_character in _JOINERS
        elif unicodedata.category(character) in ("Cf", "Zl", "Zp", "Zs"):
            is_invisible = character not in " \u3000"
        else:
            is_invisible = bool(_INVISIBLE_LETTERS.match(character))
        if is_invisible:
            raise UsageError(
                f"the name contains the invisible character U+{ord(character):04X}; remove it"
            )


def _has_control_character(text: str) -> bool:
    return any(unicodedata.category(character) in ("Cc", "Cs") for character in text)
