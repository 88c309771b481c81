"""One caller's stored datasets: their descriptions, and the parts that say where their rows are."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Any

import msgspec
import orjson

from pente.model.records import FORMAT
from pente.model.refusals import Refusal, over_limit
from pente.model.stored import Column, Dataset, Part
from pente.settings import Settings
from pente.store.connection import Connection
from pente.store.formats import LaterFormat
from pente.store.formats.jobs import by_name

_PART = msgspec.json.Decoder(Part)
_COLUMNS = msgspec.json.Decoder(list[Column])


def no_such_dataset() -> Refusal:
    return Refusal(404, "There is no such dataset. It may have expired or been deleted.")


def key_was_used() -> Refusal:
    return Refusal(422, "This Idempotency-Key was used with other data or options.")


def given_up() -> Refusal:
    return Refusal(503, "Redis was away for so long that the upload was given up. Try again.")


@dataclass(frozen=True, slots=True)
class Write:
    """An upload or an append. Under one `key`, the same `fingerprint` is a retry."""

    dataset_id: str | None  # None to make one
    key: str | None
    fingerprint: str


@dataclass(frozen=True, slots=True)
class NewPart:
    part: Part
    columns: list[Column]  # in the dataset's order
    bytes: int


@dataclass(frozen=True, slots=True)
class Shelf:
    connection: Connection
    settings: Settings
    owner: str

    def earlier(self, write: Write) -> Dataset | None:
        """The dataset, if this write has been made already. It raises if it cannot be made."""
        return self._verdict(self.connection.call("consider_write", *self._terms(write)))

    def create(self, write: Write, new: NewPart, label: str | None, ttl: int | None) -> Dataset:
        dataset_id = f"ds_{secrets.token_hex(16)}"
        more = (dataset_id, orjson.dumps(label), self._seconds(ttl))
        return self._publish("create_dataset", write, new, *more)

    def append(self, write: Write, new: NewPart) -> Dataset:
        return self._publish("append_part", write, new, self.settings.max_dataset_bytes)

    def read(self, dataset_id: str) -> Dataset | None:
        reply = self.connection.call("read_dataset", self.owner, dataset_id)
        return _read(reply) if reply else None

    def page(
        self, before: int | None, limit: int, label: str | None
    ) -> tuple[list[Dataset], int | None]:
        """Datasets whose sequence number is below `before`, newest first, and the next `before`."""
        bound, wanted = "+inf" if before is None else before, orjson.dumps(label)
        replies, following = self.connection.call(
            "list_datasets", self.owner, bound, limit, "" if label is None else wanted
        )
        return [_read(reply) for reply in replies], following

    def change(self, dataset_id: str, changes: dict[str, Any]) -> Dataset | None:
        label = orjson.dumps(changes["label"]) if "label" in changes else ""
        ttl = self._seconds(changes["ttl"]) if "ttl" in changes else ""
        reply = self.connection.call("change_dataset", self.owner, dataset_id, label, ttl)
        return _read(reply) if reply else None

    def delete(self, dataset_id: str) -> bool:
        return bool(self.connection.call("delete_dataset", self.owner, dataset_id))

    def parts(self, dataset: Dataset, most: int | None = None) -> list[Part]:
        """Those that the dataset had when it was read."""
        numbers = range(dataset.parts)[:most]
        [stored] = self.connection.run(("HMGET", f"pente:parts:{dataset.id}", *numbers))
        if None in stored:
            raise no_such_dataset()
        return [_PART.decode(part) for part in stored]

    def _seconds(self, ttl: int | None) -> int:
        return self.settings.result_ttl if ttl is None else ttl

    def _terms(self, write: Write) -> tuple[Any, ...]:
        digest = "" if write.key is None else hashlib.sha256(write.key.encode()).hexdigest()
        limits = (self.settings.max_stored_datasets, self.settings.max_dataset_parts)
        return self.owner, write.dataset_id or "", digest, write.fingerprint, *limits

    def _publish(self, operation: str, write: Write, new: NewPart, *more: Any) -> Dataset:
        part, encode = new.part, msgspec.json.encode
        reply = self.connection.call(
            operation, *self._terms(write), self.settings.max_redis_bytes, part.file, encode(part),
            sum(segment.rows for segment in part.segments), new.bytes, encode(new.columns), *more,
        )  # fmt: skip
        self._verdict(reply)
        return _read(reply[1])

    def _verdict(self, reply: list[Any]) -> Dataset | None:
        match reply[0]:
            case b"welcome" | b"accepted":
                return None
            case b"repeated":
                return _read(reply[1])
            case b"unknown":
                raise no_such_dataset()
            case b"conflict":
                raise key_was_used()
            case b"too_many":
                raise over_limit(self.settings, "max_stored_datasets", "stored datasets")
            case b"too_many_parts":
                raise over_limit(self.settings, "max_dataset_parts", "uploads to one dataset")
            case b"too_large":
                raise over_limit(self.settings, "max_dataset_bytes", "bytes in the dataset")
            case b"later_format":
                raise LaterFormat("A later release of Pente stored this dataset.")
            case b"memory_full":
                raise Refusal(503, "Redis has no memory for this dataset (PENTE_MAX_REDIS_BYTES).")
        raise given_up()


def _read(reply: list[Any]) -> Dataset:
    stored = by_name(reply[1])
    if int(stored["format"]) > FORMAT:
        raise LaterFormat("A later release of Pente stored this dataset.")
    return Dataset(
        reply[0].decode(),
        orjson.loads(stored["label"]),
        int(stored["rows"]),
        _COLUMNS.decode(stored["columns"]),
        int(stored["bytes"]),
        int(stored["parts"]),
        int(stored["created_at"]),
        int(stored["expires_at"]) if "expires_at" in stored else None,
    )
