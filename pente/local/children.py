"""A child process that is restarted when it dies, and that never outlives its parent."""

import contextlib
import ctypes
import logging
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

from pente.logs import log

_PR_SET_PDEATHSIG = 1
_STOP_SECONDS = 10
_RESTART_SECONDS = 1  # the least time between two starts


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


@dataclass
class Child:
    name: str
    command: list[str]
    environment: dict[str, str]
    descriptors: tuple[int, ...] = ()
    logs_to: str = "standard error"
    _process: subprocess.Popen[bytes] | None = None
    _started: float = -_RESTART_SECONDS

    def keep_running(self) -> None:
        if self._process and self._process.poll() is not None:
            code = self._process.returncode
            log("part died", logging.WARNING, part=self.name, code=code, see=self.logs_to)
            self._clear_away()
        if not self._process and time.monotonic() >= self._started + _RESTART_SECONDS:
            self._started = time.monotonic()
            # In its own group, it is spared the terminal's Ctrl-C, and can be stopped in order.
            self._process = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                pass_fds=self.descriptors,
                start_new_session=True,
                preexec_fn=_end_with_parent,
            )

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.terminate()

    def wait_to_stop(self) -> None:
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            self._clear_away()

    def _clear_away(self) -> None:
        """End whatever the child itself had started."""
        if self._process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._process = None
