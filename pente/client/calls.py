"""The Python client. Jobs, results and predictions are the API's own JSON, as dictionaries."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import orjson

from pente.client import bodies
from pente.client.bodies import Body, Document
from pente.client.encoding import encode
from pente.client.frames import Frame, wrap
from pente.client.transport import Transport
from pente.errors import ApiError, JobError, PenteError
from pente.media import TABLE_TYPES

DEFAULT_URL = "http://127.0.0.1:8000"
_JSON = {"Content-Type": "application/json"}
_LONG_POLL_SECONDS = 30
_POLL_SECONDS = 0.25


class Client:
    """A connection to a Pente server, which threads may share.

    `url` and `api_key` default to `PENTE_URL` and `PENTE_API_KEY`. A call that meets a busy or
    restarting server is tried again for up to `retry_seconds`, and never makes a second job.
    Wherever a method takes a `job`, the job or its ID will do.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, retry_seconds: float = 60
    ) -> None:
        url = url or os.environ.get("PENTE_URL") or DEFAULT_URL
        self._transport = Transport(url, api_key or os.environ.get("PENTE_API_KEY"), retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def fit(
        self, x: Any, y: Any, weights: Any = None, wait: bool = True, **options: Any
    ) -> Document:
        """Fit one dataset, and return the job. `x` holds a number, or a row, for each `y`.

        A frame's columns keep their names, and are read as those of its Parquet file would be.
        """
        return self._submit("/v1/fits", bodies.for_fit(x, y, weights, options), wait)

    def fit_batch(
        self, datasets: Mapping[Any, Any] | Iterable[Document], wait: bool = True, **options: Any
    ) -> Document:
        """Fit many datasets: `{key: (x, y)}`, `{key: (x, y, weights)}`, or the API's own list."""
        return self._submit("/v1/batches", bodies.for_batch(datasets, options), wait)

    def fit_file(
        self, path: str | Path, wait: bool = True, charset: str | None = None, **options: Any
    ) -> Document:
        """Fit columns `x` and `y` of a table. With `group_by`, the job is a batch.

        The name's ending gives the file's kind, after any `.gz`. An unknown one is read as text.
        """
        name = Path(path).name.lower()
        kind = TABLE_TYPES.get(Path(name.removesuffix(".gz")).suffix, TABLE_TYPES[".csv"])
        kind = f"{kind}; charset={charset}" if charset else kind
        headers = {"Content-Encoding": "gzip"} if name.endswith(".gz") else {}
        endpoint = "/v1/batches" if options.get("group_by") else "/v1/fits"
        return self._submit(endpoint, Body(Path(path).read_bytes(), kind, options), wait, headers)

    def _submit(self, path: str, body: Body, wait: bool, more: Document | None = None) -> Document:
        headers = {"Content-Type": body.media_type, "Idempotency-Key": os.urandom(16).hex()}
        headers |= more or {}
        if wait:
            headers["Prefer"] = f"wait={_LONG_POLL_SECONDS}"
        job = self._json("POST", path, body.query, body.content, headers)
        return self.wait(job) if wait else job

    def wait(
        self,
        job: Document | str,
        timeout: float = float("inf"),
        on_progress: Callable[[Document], object] | None = None,
    ) -> Document:
        """Return the job once it has succeeded. Raises `JobError` or `TimeoutError` otherwise."""
        deadline = time.monotonic() + timeout
        job = self.job(job) if isinstance(job, str) else job
        while job["finished_at"] is None:
            asked = time.monotonic()
            if asked >= deadline:
                raise TimeoutError(f"Job {job['id']} is still {job['status']}.")
            if on_progress:
                on_progress(job)
            hold = min(deadline - asked, _POLL_SECONDS if on_progress else _LONG_POLL_SECONDS)
            job = self._json("GET", _path(job), headers={"Prefer": f"wait={hold:.3f}"})
            if job["finished_at"] is None:  # a busy server answers at once
                time.sleep(max(asked + min(hold, _POLL_SECONDS) - time.monotonic(), 0))
        if job["status"] != "succeeded":
            raise JobError(job)
        return job

    def job(self, job: Document | str) -> Document:
        return self._json("GET", _path(job))

    def jobs(self, status: str | None = None) -> Iterator[Document]:
        """Your jobs, newest first."""
        return self._pages("/v1/jobs", {"status": status})

    def results(self, job: Document | str, **filters: Any) -> Iterator[Document]:
        """A batch's items in input order. The filters are `key`, `status` and `usable`."""
        return self._pages(_path(job, "/results"), filters)

    def download(self, job: Document | str, format: str = "parquet", **filters: Any) -> bytes:
        """All of a batch's items as one `parquet`, `csv` or `jsonl` file."""
        return self._transport.send("GET", _path(job, "/results"), {"format": format, **filters})

    def history(self, job: Document | str) -> list[Document]:
        return list(self._pages(_path(job, "/history"), {}))

    def predict(self, job: Document | str, x: Any, solution: str = "exact") -> Document:
        """Predict at `x`. For a batch, `x` may also map each key to its own points.

        A frame's columns are matched to the fit's features by name.
        """
        by_key = x if isinstance(x, Mapping) else {"": x}
        given = [(str(key), wrap(own)) for key, own in by_key.items()]
        has_names = any(isinstance(own, Frame) and own.is_matched_by_name for _, own in given)
        names = self._coefficient_names(job) if has_names else []
        items = [{"key": key, "x": bodies.points(own, names)} for key, own in given]
        points = {"items": items} if isinstance(x, Mapping) else {"x": items[0]["x"]}
        body = encode({**points, "solution": solution})
        return self._json("POST", _path(job, "/predict"), None, body, _JSON)

    def _coefficient_names(self, job: Document | str) -> list[str]:
        if isinstance(job, str) or job.get("result") is None:
            job = self.job(job)
        if job["result"] is None:
            raise ApiError(409, f"The job has no result: its status is {job['status']}.", [])
        return job["result"]["feature_names"]

    def plot(self, job: Document | str, **query: Any) -> bytes:
        """The job's plot as SVG. `key` picks a batch's item, and `compare` adds fits by ID."""
        return self._transport.send("GET", _path(job, "/plot.svg"), query)

    def cancel(self, job: Document | str) -> Document:
        return self._json("POST", _path(job, "/cancel"))

    def delete(self, job: Document | str) -> None:
        self._transport.send("DELETE", _path(job))

    def _json(self, *arguments: Any, **named: Any) -> Document:
        try:
            return dict(orjson.loads(self._transport.send(*arguments, **named)))
        except orjson.JSONDecodeError as error:
            raise PenteError(f"{self._transport.url} does not answer as Pente does.") from error

    def _pages(self, path: str, query: Document) -> Iterator[Document]:
        while True:
            page = self._json("GET", path, query)
            yield from page["items"]
            if not page.get("next_cursor"):
                return
            query = {**query, "cursor": page["next_cursor"]}


def _path(job: Document | str, rest: str = "") -> str:
    return f"/v1/jobs/{quote(job if isinstance(job, str) else job['id'], safe='')}{rest}"
