"""The errors that the service adds to the library's."""

from http import HTTPStatus


class ServiceError(Exception):
    """A request that the service denies, with the HTTP status to report."""

    retry_after_seconds: int | None = None

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class ThrottledError(ServiceError):
    """A key has reached its limit of rejections for a claimed name."""

    def __init__(self, retry_after_seconds: int) -> None:
        message = f"too many rejections for this speaker; retry after {retry_after_seconds} s"
        super().__init__(HTTPStatus.TOO_MANY_REQUESTS, message)
        self.retry_after_seconds = retry_after_seconds
