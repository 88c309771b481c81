"""What tells a retry from another request under the same idempotency key."""

import hashlib
import zlib
from typing import Any, NamedTuple

import orjson
from flask import request

from pente.model.refusals import Refusal

MAX_KEY = 255


class Checksum(NamedTuple):
    """Of a body. It catches a caller's own mistake, and a hash would cost more than a fit."""

    size: int = 0
    crc: int = 0

    def extended(self, piece: bytes) -> Checksum:
        return Checksum(self.size + len(piece), zlib.crc32(piece, self.crc))


def idempotency_key() -> str | None:
    key = request.headers.get("Idempotency-Key")
    if key is not None and not 0 < len(key) <= MAX_KEY:
        raise Refusal(422, f"Idempotency-Key must have 1 to {MAX_KEY} characters.")
    return key


def checksum(body: bytes) -> Checksum:
    return Checksum().extended(body)


def digest(values: dict[str, Any], body: Checksum | None = None) -> str:
    """Of this request's route, its checked fields and any table that it sent."""
    sent = [request.endpoint, values, body and list(body)]
    return hashlib.sha256(orjson.dumps(sent, option=orjson.OPT_SORT_KEYS)).hexdigest()
