"""Peak memory of a server's parts, as Linux records it."""

import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

PARTS = ("api", "worker", "redis")


def _megabytes(processes, figure: str) -> int:
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in processes)
    return max(int(re.search(rf"{figure}:\s*(\d+)", text)[1]) for text in statuses) * 1024 // 10**6


def peak_megabytes(server, part: str) -> int:
    """The most that any one of the part's processes has had resident."""
    return _megabytes(server.part(part), "VmHWM")


@contextmanager
def own_peaks(server) -> Iterator[dict[str, int]]:
    """Each part's peak without mapped files, which are the system's cache. It is sampled."""
    processes, peaks = {part: server.part(part) for part in PARTS}, dict.fromkeys(PARTS, 0)
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(0.02):
            for part in PARTS:
                peaks[part] = max(peaks[part], _megabytes(processes[part], "RssAnon"))

    with ThreadPoolExecutor(1) as thread:
        watching = thread.submit(watch)
        try:
            yield peaks
        finally:
            is_over.set()
        watching.result()
