"""Calls as a service would make them: on one kept-alive connection."""

import http.client
from urllib.parse import urlencode

import orjson
import polars as pl

JSON = "application/json"


class Link:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self._made: list[str] = []

    def send(self, verb, path, body=None, media_type=JSON, wait=60, headers=(), **query) -> bytes:
        headers = {"Content-Type": media_type, "Prefer": f"wait={wait}", **dict(headers)}
        target = f"{path}?{urlencode(query, doseq=True)}" if query else path
        self._connection.request(verb, target, body, headers)
        reply = self._connection.getresponse()
        answer = reply.read()
        assert reply.status < 300, answer
        return answer

    def get(self, path, **query) -> bytes:
        return self.send("GET", path, wait=0, **query)

    def submit(self, path, body, media_type=JSON, **more) -> dict:
        job = orjson.loads(self.send("POST", path, body, media_type, **more))
        self._made.append(job["id"])
        return job

    def fit(self, body, media_type=JSON, **more) -> dict:
        columns = {} if media_type == JSON else {"x": "*", "y": "y"}
        return self.submit("/v1/fits", body, media_type, **columns, **more)["result"]

    def batch(self, body, media_type=JSON, **more) -> pl.DataFrame:
        """From the upload to the downloaded table of results."""
        columns = {} if media_type == JSON else {"x": "*", "y": "y", "group_by": "g"}
        job = self.submit("/v1/batches", body, media_type, **columns, **more)
        return pl.read_parquet(self.get(f"/v1/jobs/{job['id']}/results", format="parquet"))

    def tidy(self) -> bool:
        """Delete the jobs made so far, so that large ones do not fill Redis."""
        while self._made:
            self.send("DELETE", f"/v1/jobs/{self._made.pop()}")
        return True
