"""The Celery message that wakes a worker.

The store pushes it in the same atomic step that makes work ready, so it is spelt out here:
Celery's message protocol 2, in Kombu's envelope for Redis. It names no job and has no arguments.
"""

import base64
import json

QUEUE = "pente:wakeups"
TASK = "pente.work"

_ID = "@ID@"  # the store makes each message's unique

MESSAGE = json.dumps(
    {
        "body": base64.b64encode(b"[[], {}, {}]").decode(),
        "content-encoding": "utf-8",
        "content-type": "application/json",
        "headers": {"lang": "py", "task": TASK, "id": _ID},
        "properties": {
            "body_encoding": "base64",
            "correlation_id": _ID,
            "delivery_tag": _ID,
            "delivery_info": {"exchange": "", "routing_key": QUEUE},
        },
    }
)
