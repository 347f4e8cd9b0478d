"""A request whose body breaks off stores and answers nothing."""

import json
import socket
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest

from tests.api.calls import SUNNY, WEATHER, train_tennis
from tests.servers import Server

# What arrives of each body is valid by itself, so only the framing tells that more was to come.
FORM = (
    b'--cut\r\nContent-Disposition: form-data; name="file"; filename="w.csv"\r\n\r\n%s\r\n--cut--\r\n'
    % WEATHER
)
MULTIPART = "Content-Type: multipart/form-data; boundary=cut\r\n"
TRAINING = {
    "model": "cut",
    "target": "y",
    "algorithm": "c45",
    "rows": [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}],
}
REQUESTS = {
    "table": ("POST /datasets", "Content-Type: text/csv\r\n", WEATHER),
    "form": ("POST /datasets", MULTIPART, FORM),
    "training": ("POST /train", "", json.dumps(TRAINING).encode()),
    "row": ("POST /predict", "", json.dumps({"model": "tennis", "row": SUNNY}).encode()),
    "rows in a table": ("POST /predict?model=tennis", "Content-Type: text/csv\r\n", WEATHER),
    "rows in a form": ("POST /predict?model=tennis", MULTIPART, FORM),
    "unread body": ("DELETE /models/tennis/aliases/spare", "", b"{}"),
    "console": ("POST /console/sign-out", "X-Whytree-Console: 1\r\n", b"{}"),
}
CHUNKED = "Transfer-Encoding: chunked"


def broken_framings(body):
    chunk = b"%x\r\n%s" % (len(body), body)
    yield f"Content-Length: {len(body) + 1}", body
    yield f"Content-Length: {len(body)}", b""
    yield CHUNKED, b"%x\r\n%s" % (len(body) + 1, body)
    for ending in (b"", b"\r\n", b"\r\n0", b"\r\n0\r\n", b"\r\nxyz\r\n"):
        yield CHUNKED, chunk + ending


@pytest.fixture(scope="module")
def server(new_storage):
    server = Server(**new_storage(), workers=1, job_workers=1)
    train_tennis(server.client)
    yield server
    server.stop()


def send(server, line, headers, framing, content):
    """Sends no more than `content`, and listens for the answer."""
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), 60) as client:
        client.sendall(f"{line} HTTP/1.1\r\nHost: localhost\r\n{headers}{framing}\r\n\r\n".encode() + content)
        client.shutdown(socket.SHUT_WR)
        with HTTPResponse(client) as answer:
            answer.begin()
            return answer.status, answer.read()


def stored(server):
    return [server.client.get(path).json() for path in ("/datasets", "/models", "/jobs", "/keys")]


@pytest.mark.parametrize("name", REQUESTS)
def test_a_body_is_taken_whole_or_not_at_all(server, name):
    line, headers, body = REQUESTS[name]
    for whole in (
        (f"Content-Length: {len(body)}", body),
        (CHUNKED, b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)),
    ):
        assert server.client.put("/models/tennis/aliases/spare", json={"version": 1}).is_success
        before = stored(server)
        for broken in broken_framings(body):
            status, answer = send(server, line, headers, *broken)
            assert (status, b"nothing was done" in answer) == (400, True), broken
        assert stored(server) == before
        assert send(server, line, headers, *whole)[0] in (200, 201, 204)


def test_the_retry_of_a_long_upload_that_broke_off_stores_every_row(server):
    table = b"n,square\n" + b"".join(b"%d,%d\n" % (n, n * n) for n in range(50_000))
    status, answer = send(
        server, "POST /datasets?name=long", "", f"Content-Length: {len(table)}", table[: 2**18]
    )
    assert (status, json.loads(answer)["code"]) == (400, "incomplete_body")
    assert server.client.post("/datasets?name=long", content=table).json()["rows"] == 50_000


def test_no_route_that_writes_acts_on_a_body_that_broke_off(server):
    names = {"name": "tennis", "ref": "1", "alias": "spare", "job_id": "1", "decision_id": "1"}
    for path, operations in server.client.get("/openapi.json").json()["paths"].items():
        address = "/".join(names.get(part.strip("{}"), part.strip("{}")) for part in path.split("/"))
        for method in operations.keys() & {"post", "put", "patch", "delete"}:
            _, answer = send(server, f"{method.upper()} {address}", "", "Content-Length: 3", b"{}")
            assert json.loads(answer)["code"] == "incomplete_body", (method, path)
