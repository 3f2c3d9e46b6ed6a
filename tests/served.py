"""A real server process on loopback, and a client for it."""

import json
import threading
import time
from http.client import HTTPConnection

from databases import DEADLINE

from apfsba.corpus.dialogue import Dialogue

_IDLE_SECONDS = 5  # Far less than the server allows before it closes a connection.


def record(turns):
    return Dialogue(tuple(turns)).to_record()


class Server:
    """Each thread that talks to it keeps a connection of its own."""

    def __init__(self, cli, *args, **options):
        self.process = cli.start("serve", "--port", 0, "--json", *args, **options)
        announced = self.process.stdout.readline()
        assert announced, self.process.stderr.read()
        self.port, self._connections = json.loads(announced)["port"], {}
        self._used = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for connection in self._connections.values():
            connection.close()
        self.process.kill()

    def _connection(self):
        thread = threading.get_ident()
        connection = self._connections.setdefault(thread, HTTPConnection("127.0.0.1", self.port, DEADLINE))
        if time.monotonic() - self._used.get(thread, 0) > _IDLE_SECONDS:
            connection.close()  # The next request opens it again.
        self._used[thread] = time.monotonic()
        return connection

    def send(self, path, body=None, **headers):
        """The status and body of the reply. A dict is posted as JSON, and anything else but None as it is."""
        connection = self._connection()
        headers = {"Content-Type": "application/json"} | {key.replace("_", "-"): text for key, text in headers.items()}
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers)
        reply = connection.getresponse()
        text = reply.read().decode()
        return reply.status, json.loads(text) if reply.getheader("Content-Type") == "application/json" else text

    def __call__(self, path, body=None, **headers):
        status, reply = self.send(path, body, **headers)
        assert status == 200, reply
        return reply

    def next(self, turns=(), **more):
        return self("/v1/next", record(turns) | more)
