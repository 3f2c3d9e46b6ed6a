"""Requests that never end, against a real server whose bounds on time are short."""

import json
import select
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPResponse

import pytest
from databases import DEADLINE, call, found

from apfsba.serving.http.protocol import HEADER_BYTES
from apfsba.storage.database import Database

SHORT = 0.5
PROGRAM = f"""
from apfsba.serving.http import protocol
protocol.REQUEST_SECONDS, protocol.IDLE_SECONDS = {SHORT}, {3 * SHORT}
from apfsba.cli.main import main
main()
"""
GET = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
POST = b"POST /v1/next HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return found(tmp_path_factory.mktemp("slow") / "apfsba.db").path


@pytest.fixture(scope="module")
def port(path):
    command = [sys.executable, "-c", PROGRAM, "serve", "--port", "0", "--json", "--db", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        yield json.loads(server.stdout.readline())["port"]
        server.terminate()
        assert "Traceback" not in server.stderr.read()


@pytest.fixture
def client(port):
    with socket.create_connection(("127.0.0.1", port), DEADLINE) as connection:
        yield connection


def answer(client):
    with HTTPResponse(client) as reply:
        reply.begin()
        return reply.status, json.loads(reply.read())


def is_closed(client):
    with suppress(ConnectionResetError):
        return client.recv(1) == b""
    return True


def drip(client, piece):
    """Send it again and again, until the server answers or closes."""
    with suppress(ConnectionError):
        for _ in range(400):
            if select.select([client], [], [], SHORT / 10)[0]:
                return
            client.sendall(piece)
        pytest.fail("the server is still listening")


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GE", b""),
        (GET, b""),
        (GET + b"Slow: ", b"x"),
        (b"\r\n", b"\r\n"),
        (POST + b"Content-Length: 9000\r\n\r\n{", b""),
        (POST + b"Content-Length: 9000\r\n\r\n", b" "),
        (CHUNKED, b"1\r\n \r\n"),
    ],
    ids=["line", "headers", "dripped headers", "blank lines", "body", "dripped body", "dripped chunks"],
)
@pytest.mark.parametrize("reused", [False, True], ids=["new", "reused"])
def test_a_request_that_does_not_end_is_refused(client, start, piece, reused):
    if reused:
        client.sendall(GET + b"\r\n")
        assert answer(client)[0] == 200
    client.sendall(start)
    drip(client, piece)
    assert answer(client) == (408, {"detail": f"the request did not arrive whole in {SHORT} seconds"})
    assert is_closed(client)


def test_a_connection_that_says_nothing_is_closed(client):
    assert is_closed(client)


@pytest.mark.parametrize("rest", [b" ", b"  "], ids=["half", "whole"])
def test_a_request_that_was_refused_before_its_body_is_answered_once_and_closed(client, rest):
    client.sendall(b"POST /v1/next HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n")
    assert answer(client)[0] == 415
    client.sendall(rest)
    assert is_closed(client)


def test_a_slow_answer_is_not_cut_off(client, path):
    body = json.dumps(call("late").to_record()).encode()
    with Database(path).write():
        client.sendall(POST.replace(b"next", b"dialogues") + b"Content-Length: %d\r\n\r\n" % len(body) + body)
        time.sleep(4 * SHORT)
    assert answer(client)[1]["queued"] == 1


@pytest.mark.parametrize(("size", "status"), [(HEADER_BYTES, 200), (HEADER_BYTES + 1, 431), (5_000_000, 431)])
def test_headers_have_a_limit(client, size, status):
    client.sendall((GET + b"Large: ").ljust(size - 4, b"x") + b"\r\n\r\n")
    assert answer(client)[0] == status


@pytest.mark.parametrize(
    "start",
    [b"GET /" + b"x" * HEADER_BYTES, GET + b"A: b\r\n" * HEADER_BYTES, CHUNKED + b"0\r\n" + b"A: b\r\n" * 25_000],
    ids=["path", "many headers", "trailers"],
)
def test_the_limit_holds_for_all_that_is_not_a_body(client, start):
    with suppress(ConnectionError):
        client.sendall(start)
    assert answer(client) == (431, {"detail": "the headers are larger than the limit of 65,536 bytes"})
    assert is_closed(client)


def test_neither_bodies_nor_earlier_requests_count_towards_the_limit(client):
    body = b'{"turns": []}'.ljust(3 * HEADER_BYTES)
    for _ in range(3):
        client.sendall(POST + b"Large: %s\r\nContent-Length: %d\r\n\r\n" % (b"x" * 40_000, len(body)) + body)
        assert answer(client)[0] == 200


OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("framing", "body"),
    [(b"Content-Length: 12", b'{"turns":[]}'), (b"Transfer-Encoding: chunked", b'c\r\n{"turns":[]}\r\n0\r\n\r\n')],
)
def test_a_request_that_offers_another_protocol_is_answered_with_its_body(client, framing, body, apart):
    head = POST + OFFER + framing + b"\r\n\r\n"
    for _ in range(2):
        for piece in (head, body) if apart else (head + body,):
            client.sendall(piece)
            time.sleep(SHORT / 50)
        status, reply = answer(client)
        assert (status, reply["acts"]) == (200, ["request(place)"])


def test_a_request_for_a_tunnel_is_refused(client):
    client.sendall(b"CONNECT /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert client.recv(12) == b"HTTP/1.1 400"
