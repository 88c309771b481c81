"""The connection, and the calls that follow, read and change a job."""

import os
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, Self
from urllib.parse import quote

import orjson

from pente.client import sources
from pente.client.bodies import Body, Document
from pente.client.encoding import encode
from pente.client.keys import key_text
from pente.client.transport import Transport
from pente.errors import JobError, PenteError

DEFAULT_URL = "http://127.0.0.1:8000"
_LONG_POLL_SECONDS = 30
_POLL_SECONDS = 0.25


class JobOfFrame(dict[str, Any]):
    """A job that remembers which library's frame was fitted, so that tables come back in kind."""

    def __init__(self, job: Document, kind: str) -> None:
        super().__init__(job)
        self.kind = kind

    @staticmethod
    def kind_of(job: Document | str) -> str | None:
        return job.kind if isinstance(job, JobOfFrame) else None


class JobCalls:
    def __init__(
        self, url: str | None = None, api_key: str | None = None, retry_seconds: float = 60
    ) -> None:
        url = url or os.environ.get("PENTE_URL") or DEFAULT_URL
        self._transport = Transport(url, api_key or os.environ.get("PENTE_API_KEY"), retry_seconds)
        self.url = self._transport.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def wait(
        self,
        job: Document | str,
        timeout: float = float("inf"),
        on_progress: Callable[[Document], object] | None = None,
    ) -> Document:
        """Return the job once it has succeeded. Raises `JobError` or `TimeoutError` otherwise."""
        deadline, kind = time.monotonic() + timeout, JobOfFrame.kind_of(job)
        job = self.job(job) if isinstance(job, str) else job
        while job["finished_at"] is None:
            asked = time.monotonic()
            if on_progress:
                on_progress(job)
            left = max(deadline - asked, 0)
            hold = min(left, _POLL_SECONDS if on_progress else _LONG_POLL_SECONDS)
            job = self._json("GET", path_of(job), headers={"Prefer": f"wait={hold:.3f}"})
            if job["finished_at"] is None:
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"Job {job['id']} is still {job['status']}.")
                # A busy server answers at once.
                time.sleep(max(asked + min(hold, _POLL_SECONDS) - time.monotonic(), 0))
        if job["status"] != "succeeded":
            raise JobError(job)
        return JobOfFrame(job, kind) if kind else job

    def job(self, job: Document | str) -> Document:
        return self._json("GET", path_of(job))

    def jobs(self, status: str | None = None, label: str | None = None) -> Iterator[Document]:
        """Your jobs, newest first."""
        return self._pages("/v1/jobs", {"status": status, "label": label})

    def results(self, job: Document | str, **filters: Any) -> Iterator[Document]:
        """A batch's items in input order. The filters are `key`, `status` and `usable`."""
        return self._pages(path_of(job, "/results"), filters)

    def download(self, job: Document | str, format: str = "parquet", **filters: Any) -> bytes:
        """All of a batch's items as one `parquet`, `csv` or `jsonl` file."""
        return self._transport.send("GET", path_of(job, "/results"), {"format": format, **filters})

    def history(self, job: Document | str) -> list[Document]:
        return list(self._pages(path_of(job, "/history"), {}))

    def path(self, job: Document | str) -> list[Document]:
        """The held-out error and the coefficients at each penalty that `auto` tried."""
        return list(self._pages(path_of(job, "/path"), {}))

    def covariance(self, job: Document | str, key: Any = None) -> Document:
        """`{names, matrix}`, of a fit or of a batch's item, whose key may be a tuple of cells."""
        text = None if key is None else self._key_speller(job)(key)
        return self._json("GET", path_of(job, "/covariance"), {"key": text})

    def plot(self, job: Document | str, **query: Any) -> bytes:
        """The job's plot as SVG. `key` picks a batch's item, and `compare` adds fits by ID."""
        return self._transport.send("GET", path_of(job, "/plot.svg"), query)

    def cancel(self, job: Document | str) -> Document:
        return self._json("POST", path_of(job, "/cancel"))

    def update(self, job_or_dataset: Document | str, **changes: Any) -> Document:
        """Change the `ttl` or the `label`."""
        body = Body(encode(changes))
        return self._json("PATCH", _either(job_or_dataset), None, body.content, body.headers)

    def delete(self, job: Document | str) -> None:
        """Remove a job, or a stored dataset."""
        self._transport.send("DELETE", _either(job))

    def _key_speller(self, job: Document | str) -> Callable[[Any], str]:
        """A function from a caller's key to the text that this batch has for it."""

        @cache
        def first_key() -> str:
            return next((item["key"] for item in self.results(job, limit=1)), "")

        return partial(key_text, first_key=first_key)

    def _submit(self, path: str, body: Body, wait: bool) -> Document:
        if not wait:
            return self._create(path, body)
        return self.wait(self._create(path, body, {"Prefer": f"wait={_LONG_POLL_SECONDS}"}))

    def _create(self, path: str, body: Body, more: Document | None = None) -> Document:
        headers = body.headers | {"Idempotency-Key": os.urandom(16).hex()} | (more or {})
        return self._json("POST", path, body.query, body.content, headers)

    def _post(self, path: str, body: Body, query: Document | None = None) -> bytes:
        query = (body.query or {}) | (query or {})
        return self._transport.send("POST", path, query, body.content, body.headers)

    def _json(self, *arguments: Any, **named: Any) -> Document:
        return self._parsed(self._transport.send(*arguments, **named))

    def _parsed(self, reply: bytes) -> Document:
        try:
            return dict(orjson.loads(reply))
        except orjson.JSONDecodeError as error:
            raise PenteError(f"{self._transport.url} does not answer as Pente does.") from error

    def _pages(self, path: str, query: Document) -> Iterator[Document]:
        while True:
            page = self._json("GET", path, query)
            yield from page["items"]
            if not page.get("next_cursor"):
                return
            query = {**query, "cursor": page["next_cursor"]}


def path_of(named: Document | str, rest: str = "", collection: str = "jobs") -> str:
    name = named if isinstance(named, str) else named["id"]
    return f"/v1/{collection}/{quote(name, safe='')}{rest}"


def _either(named: Document | str) -> str:
    return path_of(named, "", "datasets" if sources.dataset_id(named) else "jobs")
