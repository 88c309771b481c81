"""A durable Redis of a test's own, which it may configure, stop and start."""

import subprocess
import tempfile
from pathlib import Path

import redis

from pente.local import redis_server
from tests.servers import until


class PrivateRedis:
    """`options` go on its command line. `url` and `admin` reach it on a Unix socket."""

    def __init__(self, *options):
        self._folder, self.options = tempfile.TemporaryDirectory(), options
        self.folder = Path(self._folder.name)
        self.url = f"unix://{self.folder}/s"
        self.admin = redis.Redis.from_url(self.url)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def start(self):
        command = [*redis_server.command(self.folder, self.folder / "s"), *map(str, self.options)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        until(self._answers)

    def stop(self):
        self.admin.close()
        self.process.kill()
        self.process.wait()
        (self.folder / "s").unlink(missing_ok=True)

    def _answers(self):
        try:
            return (self.folder / "s").exists() and self.admin.ping()
        except redis.ConnectionError:
            return False
