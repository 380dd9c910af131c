"""The parameter types that routes share, and the check that rejects unknown parameters."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, get_origin

from fastapi import Depends, Header, Query, Request, UploadFile
from starlette.datastructures import FormData, QueryParams
from starlette.exceptions import HTTPException

from earmark.audio.encodings import Encoding
from earmark.audio.sources import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, Input

ThresholdQuery = Annotated[
    float | None, Query(allow_inf_nan=False, description="The lowest LLR to accept")
]
PositiveIntQuery = Annotated[int | None, Query(ge=1, lt=2**31)]
GroupQuery = Annotated[str | None, Query(max_length=64, description="A group of speakers")]
VoiceQuery = Annotated[
    int | None, Query(ge=1, le=1000, description="The voice to select, if there are several")
]
IdempotencyKeyHeader = Annotated[str | None, Header(alias="Idempotency-Key", max_length=200)]


@dataclass(frozen=True)
class DecodingOptions:
    """How to decode the uploads of one request."""

    channel: str | None
    encoding: Encoding | None
    rate: int | None

    def create_input(self, upload: UploadFile, max_seconds: float) -> Input:
        # With the prefix, a client's file name is never mistaken for a path on this machine.
        origin = f"upload:{(upload.filename or '')[-200:]}"
        return Input(upload.file, name=origin, max_seconds=max_seconds, **vars(self))


# FastAPI would run a synchronous dependency, such as the class itself, in a thread.
async def _get_decoding_options(
    channel: Annotated[
        str | None, Query(max_length=8, description="1, 2, ..., A, B, left or right")
    ] = None,
    encoding: Annotated[
        Encoding | None, Query(description="The encoding of headerless audio")
    ] = None,
    rate: Annotated[
        int | None,
        Query(
            ge=MIN_SAMPLE_RATE,
            le=MAX_SAMPLE_RATE,
            description="The sample rate of headerless audio, in Hz",
        ),
    ] = None,
) -> DecodingOptions:
    return DecodingOptions(channel, encoding, rate)


DecodingQuery = Annotated[DecodingOptions, Depends(_get_decoding_options)]


async def reject_unknown_parameters(request: Request) -> None:
    """Raise a 422 for an unknown or repeated parameter, such as a misspelled `threshold`."""
    endpoint = request.scope["route"].dependant
    query_fields = [
        field
        for dependant in (endpoint, *endpoint.dependencies)
        for field in dependant.query_params
    ]
    _check_parameters("query parameter", request.query_params, query_fields)
    if request.method == "PATCH":  # its body is JSON, and the schema forbids unknown keys
        return
    if endpoint.body_params:
        _check_parameters("form field", await request.form(), endpoint.body_params)
    elif await request.body():
        raise HTTPException(422, "this route takes no body; pass its parameters in the URL")


def _check_parameters(kind: str, values: QueryParams | FormData, fields: list[Any]) -> None:
    types_by_name = {field.alias: field.field_info.annotation for field in fields}
    for name, count in Counter(name for name, _ in values.multi_items()).items():
        if name not in types_by_name:
            known_names = ", ".join(types_by_name) or "none"
            raise HTTPException(
                422, f"unknown {kind} {name[:40]!r}; this route takes {known_names}"
            )
        if count > 1 and get_origin(types_by_name[name]) is not list:
            raise HTTPException(422, f"{kind} {name!r} is given {count} times; expected once")
