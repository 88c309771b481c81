"""The calls that take a table or give one back."""

import io
from collections.abc import Iterator
from importlib import import_module
from typing import IO, Any

from pente.client import sources, whole_frames
from pente.client.bodies import Document
from pente.client.files import OnProgress
from pente.client.job_calls import JobCalls, JobOfFrame, path_of
from pente.client.prediction_options import LACKING_HEADER
from pente.errors import PenteError


class TableCalls(JobCalls):
    """A `table` is a frame of pandas, Polars or Arrow, a path, a stored dataset or its ID, a dict
    of columns, or a list of records. A path's ending gives its kind, after any `.gz`.
    """

    def fit_table(
        self, table: Any, formula: str | None = None, wait: bool = True, **options: Any
    ) -> Document:
        """Fit a formula, or columns `x` and `y`. With `group_by`, the job is a batch."""
        endpoint = "/v1/batches" if options.get("group_by") else "/v1/fits"
        kind = whole_frames.kind_of(table)
        with sources.body_of(table, _all_rows(table) | options | {"formula": formula}) as body:
            job = self._submit(endpoint, body, wait)
        return JobOfFrame(job, kind) if kind else job

    def predict_table(
        self, job: Document | str, table: Any, kind: str | None = None, **options: Any
    ) -> Any:
        """A frame with a row for each of the table's. `kind` is `pandas`, `polars` or `arrow`.

        The options are `keep`, `influence`, `solution` and those for reading a file.
        """
        given = whole_frames.kind_of(table)
        kind = whole_frames.chosen_kind(kind or given or JobOfFrame.kind_of(job))
        with sources.body_of(table, options) as body:
            query = {"format": "parquet" if whole_frames.has_parquet(kind) else "json"}
            reply = self._post(path_of(job, "/predict"), body, query)
        if whole_frames.has_parquet(kind):
            answer = whole_frames.from_parquet(reply, kind)
        else:
            answer = import_module(kind).DataFrame(self._parsed(reply)["items"])
            answer = whole_frames.with_nullable_flags(answer)
        if kind == given and len(answer):
            return whole_frames.with_own_columns(answer, table)
        return answer

    def save_predictions(
        self, job: Document | str, table: Any, file: IO[bytes], format: str = "csv", **options: Any
    ) -> int | None:
        """Write predictions to an open file as they arrive: `csv`, `parquet`, `jsonl` or `json`.

        Returns how many rows have none, or None if the answer began before that was known.
        """
        with sources.body_of(table, options) as body:
            query = (body.query or {}) | {"format": format}
            headers = self._transport.save(
                "POST", path_of(job, "/predict"), query, body.content, body.headers, file
            )
        lacking = headers.get(LACKING_HEADER)
        return None if lacking is None else int(lacking)

    def results_table(self, job: Document | str, kind: str | None = None, **filters: Any) -> Any:
        """A frame with a row for each item. The filters are those of `results`."""
        kind = whole_frames.chosen_kind(kind or JobOfFrame.kind_of(job))
        if whole_frames.has_parquet(kind):
            return whole_frames.from_parquet(self.download(job, "parquet", **filters), kind)
        results = _results_from_csv(self.download(job, "csv", **filters))
        return whole_frames.with_nullable_flags(results)

    def upload(self, table: Any, on_progress: OnProgress | None = None, **options: Any) -> Document:
        """Store a table, and return the dataset. Options are `label`, `ttl` and reading options.

        `on_progress` is given the bytes sent so far, and how many there are.
        """
        return self._store("/v1/datasets", table, on_progress, options)

    def append(
        self,
        dataset: Document | str,
        table: Any,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> Document:
        """Add a table's rows, all or none, and return the dataset. Columns are matched by name."""
        return self._store(path_of(dataset, "/rows", "datasets"), table, on_progress, options)

    def dataset(self, dataset: Document | str) -> Document:
        return self._json("GET", path_of(dataset, "", "datasets"))

    def datasets(self, label: str | None = None) -> Iterator[Document]:
        """Your stored datasets, newest first."""
        return self._pages("/v1/datasets", {"label": label})

    def _store(
        self, path: str, table: Any, on_progress: OnProgress | None, options: Document
    ) -> Document:
        if sources.dataset_id(table):
            raise PenteError("That table is stored already. Give a file or a frame.")
        with sources.body_of(table, _all_rows(table) | options, on_progress) as body:
            return self._create(path, body)


def _all_rows(table: Any) -> Document:
    """For a frame, the option that keeps its last row from being taken for a line of totals."""
    is_frame = whole_frames.kind_of(table) and hasattr(table, "__len__")
    return {"max_rows": len(table) or None} if is_frame else {}


def _results_from_csv(file: bytes) -> Any:
    """For pandas without pyarrow. Keys and levels stay text, so that 007 and NA are kept."""
    read = import_module("pandas").read_csv
    names = list(read(io.BytesIO(file), nrows=0).columns)
    texts = [*names[: names.index("status")], *(n for n in names if n.startswith("baseline_"))]
    return read(
        io.BytesIO(file),
        dtype=dict.fromkeys(texts, str),
        keep_default_na=False,
        na_values={name: [""] for name in names[names.index("status") :]},
    )
