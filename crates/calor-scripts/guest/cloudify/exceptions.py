"""The errors by which an operation says whether to try it again."""

from __future__ import annotations

from typing import Any


class NonRecoverableError(Exception):
    def __init__(self, *message: Any, **_details: Any) -> None:
        super().__init__(*message)


class RecoverableError(Exception):
    def __init__(self, message: Any = "", retry_after: float | None = None, **_details: Any) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class OperationRetry(RecoverableError):
    pass


class HttpException(NonRecoverableError):
    pass
