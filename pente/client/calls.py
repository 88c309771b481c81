"""The Python client. Jobs, results and predictions are the API's own JSON, as dictionaries."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pente.client import bodies
from pente.client.bodies import Body, Document, with_lists
from pente.client.encoding import encode
from pente.client.frames import Frame, check_indexes, wrap
from pente.client.job_calls import path_of
from pente.client.table_calls import TableCalls
from pente.errors import ApiError, PenteError


class Client(TableCalls):
    """A connection to a Pente server, which threads may share.

    `url` and `api_key` default to `PENTE_URL` and `PENTE_API_KEY`. A call that meets a busy or
    restarting server is tried again for up to `retry_seconds`, and never makes a second job.
    Wherever a method takes a `job`, the job or its ID will do.
    """

    def fit(
        self, x: Any, y: Any, weights: Any = None, wait: bool = True, **options: Any
    ) -> Document:
        """Fit one dataset, and return the job. `x` holds a number, or a row, for each `y`.

        A frame's columns keep their names, and are read as those of its Parquet file would be.
        """
        return self._submit("/v1/fits", bodies.for_fit(x, y, weights, with_lists(options)), wait)

    def fit_batch(
        self, datasets: Mapping[Any, Any] | Iterable[Document], wait: bool = True, **options: Any
    ) -> Document:
        """Fit many datasets: `{key: (x, y)}`, `{key: (x, y, weights)}`, or the API's own list."""
        return self._submit("/v1/batches", bodies.for_batch(datasets, with_lists(options)), wait)

    def fit_file(
        self, path: str | Path, wait: bool = True, charset: str | None = None, **options: Any
    ) -> Document:
        """Fit columns `x` and `y` of a table. With `group_by`, the job is a batch.

        The name's ending gives the file's kind, after any `.gz`. An unknown one is read as text.
        """
        return self.fit_table(Path(path), wait=wait, charset=charset, **options)

    def predict(
        self, job: Document | str, x: Any, solution: str = "exact", weights: Any = None
    ) -> Document:
        """Predict at `x`. For a batch, `x` and `weights` may also map each key to its own.

        A frame's columns are matched to the fit's features by name. Where the batch was grouped by
        columns, a key may be a tuple of their cells.
        """
        by_key = isinstance(x, Mapping)
        if isinstance(weights, Mapping) and not by_key:
            raise PenteError("weights maps each key to its own, so x must too.")
        given = [(key, wrap(own)) for key, own in (x if by_key else {"": x}).items()]
        has_names = any(isinstance(own, Frame) and own.is_matched_by_name for _, own in given)
        names = self._feature_names(job) if has_names else []
        spelt = self._key_speller(job)
        if isinstance(weights, Mapping):
            weights = {spelt(key): own for key, own in weights.items()}
        items = []
        for key, own in given:
            item = {"x": bodies.points(own, names)}
            own_weights = weights.get(spelt(key)) if isinstance(weights, Mapping) else weights
            if own_weights is not None:
                check_indexes({"x": own, "weights": wrap(own_weights)}, f' of "{key}"' * by_key)
                item["weights"] = own_weights
            if by_key:
                item["key"] = spelt(key)
            items.append(item)
        body = Body(encode(({"items": items} if by_key else items[0]) | {"solution": solution}))
        return self._parsed(self._post(path_of(job, "/predict"), body))

    def _feature_names(self, job: Document | str) -> list[str]:
        if isinstance(job, str) or job.get("result") is None:
            job = self.job(job)
        if job["result"] is None:
            raise ApiError(409, f"The job has no result: its status is {job['status']}.", [])
        names = list(job["result"]["feature_names"])
        # Without the formula's own parser, only plain columns and their powers can be matched.
        if job.get("formula") and any(set(name) & set("([:") for name in names):
            raise PenteError("This job has a formula. Give the frame to `predict_table`.")
        return names
