"""Pente's exceptions."""

from typing import Any


class PenteError(Exception):
    """Something went wrong, and the message says what to a person."""


class Unreachable(PenteError):
    """No server answered."""


class ApiError(PenteError):
    """The server refused a call. `errors` has a `pointer` and a `detail` for each bad field."""

    def __init__(self, status: int, detail: str, errors: list[dict[str, str]]) -> None:
        super().__init__(status, detail, errors)
        self.status, self.detail, self.errors = status, detail, errors

    def __str__(self) -> str:
        return self.detail


class JobError(PenteError):
    """A job that was waited for failed, or was canceled. `job` is how it ended."""

    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        cause = self.job["error"]["detail"] if self.job["error"] else "It was canceled."
        return f"Job {self.job['id']} did not succeed. {cause}"
