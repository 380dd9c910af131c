"""The options that a client sends to open a live call."""

from typing import Annotated

from pydantic import BaseModel, Field

from earmark.audio.encodings import LiveEncoding
from earmark.errors import UsageError

CALL_ID_PATTERN = r"^[A-Za-z0-9][\w.:-]{0,99}$"


class CallOptions(BaseModel, extra="forbid", allow_inf_nan=False):
    """With `name` a call verifies or enrolls; without it, the call identifies."""

    key: str = Field(default="", repr=False)  # the API key's secret
    name: str | None = None
    encoding: LiveEncoding = "pcm16"
    rate: int | None = None
    id: Annotated[str, Field(pattern=CALL_ID_PATTERN)] | None = None  # to poll the call's status
    adapt: bool = False
    threshold: float | None = None
    among: str | None = None
    watchlist: str | None = None
    reference: str | None = None
    enroll: bool = False
    group: str | None = None
    force: bool = False

    def check_combination(self) -> None:
        """Raise `UsageError` if an option does not apply to this kind of call."""
        has_decision_option = (
            self.adapt or self.among or self.watchlist or self.threshold is not None
        )
        if self.enroll and (has_decision_option or not self.name):
            raise UsageError("`enroll` needs `name`, and takes only `group` and `force`")
        if not self.enroll and (self.group or self.force or (self.adapt and not self.name)):
            raise UsageError("`group` and `force` need `enroll`, and `adapt` needs `name`")
