"""Peak memory of a server's parts, as Linux records it."""

import re
from pathlib import Path

PARTS = ("api", "worker", "redis")


def peak_megabytes(server, part: str) -> int:
    """The most that any one of the part's processes has had resident."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in server.part(part))
    return max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) * 1024 // 10**6
