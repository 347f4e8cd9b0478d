"""The client against a stand-in that fails on cue."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from whytree import Client, ServiceError, Unreachable

HANG_UP = None
JOB = {"id": "j", "kind": "train", "state": "running", "progress": 0.5, "result": None, "error": None}


def refusal(status):
    return status, {"status": status, "code": "busy", "detail": "Not now."}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, self.headers["Idempotency-Key"], body))
        if (cue := self.server.cues.pop(0)) is not HANG_UP:
            status, document = cue
            self.send_response(status)
            self.send_header(
                "Content-Type", "application/problem+json" if status >= 400 else "application/json"
            )
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    do_GET = do_POST = do_PUT = do_DELETE = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def stand_in():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        with Client(f"127.0.0.1:{server.server_port}", retries=2, progress=True) as server.client:
            yield server
        server.shutdown()


def test_a_job_start_is_repeated_under_one_key_with_its_whole_file(stand_in, tmp_path):
    (table := tmp_path / "table.csv").write_text("a,b\n1,2\n")
    made = {"model": "m", "version": 7}
    stand_in.cues = [HANG_UP, refusal(503), (202, JOB), (200, JOB | {"state": "succeeded", "result": made})]
    assert stand_in.client.train("m", table, target="b").number == 7
    _, keys, bodies = zip(*stand_in.seen[:3], strict=True)
    assert keys[0]
    assert len(set(keys)) == 1
    assert all(b"a,b\n1,2\n" in body for body in bodies)


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.predict("m", {"a": 1}),
        lambda client: client.datasets.add([{"a": 1}]),
        lambda client: client.datasets.split("d", {"train": 0.5, "test": 0.5}),
        lambda client: client.models.import_version("m", b"{}"),
        lambda client: client.models.promote("m", 1),
        lambda client: client.keys.create("k", "admin"),
    ],
)
def test_a_call_that_stores_is_repeated_under_one_key_and_the_next_has_another(stand_in, call):
    answer = 200, {"model": "m", "version": 1, "datasets": {}}
    stand_in.cues = [HANG_UP, refusal(503), answer, answer]
    call(stand_in.client)
    call(stand_in.client)
    first, second, third, following = (key for _, key, _ in stand_in.seen)
    assert first == second == third != following


@pytest.mark.parametrize(("cue", "error"), [(HANG_UP, Unreachable), (refusal(503), ServiceError)])
def test_a_deletion_that_may_have_taken_effect_is_not_repeated(stand_in, cue, error):
    stand_in.cues = [cue, (200, {})]
    with pytest.raises(error, match=r"may have taken effect|Not now"):
        stand_in.client.models.delete_version("m", "latest")
    assert len(stand_in.seen) == 1


def test_a_prediction_that_was_turned_away_is_repeated(stand_in):
    stand_in.cues = [refusal(429), (200, {"prediction": 1})]
    assert stand_in.client.predict("m", {"a": 1}) == {"prediction": 1}


def test_retries_come_to_an_end(stand_in):
    stand_in.cues = [refusal(503)] * 4
    with pytest.raises(ServiceError, match="Not now"):
        stand_in.client.models.get("m")
    assert len(stand_in.seen) == 3


def test_another_programs_answer_is_named_as_such(stand_in):
    stand_in.cues = [(502, {})]
    with pytest.raises(ServiceError, match="502 Bad Gateway, but not as Whytree does"):
        stand_in.client.ready()


@pytest.mark.parametrize(
    ("ending", "code"),
    [({"state": "failed", "error": refusal(422)[1]}, "busy"), ({"state": "cancelled"}, "job_cancelled")],
)
def test_a_job_that_does_not_succeed_raises(stand_in, capsys, ending, code):
    stand_in.cues = [(200, JOB | ending)]
    with pytest.raises(ServiceError) as raised:
        stand_in.client.jobs.wait("j")
    assert raised.value.code == code
    assert " 50% " in capsys.readouterr().err


def test_a_request_that_found_no_service_is_known_to_have_had_no_effect(closed_url):
    with Client(closed_url) as client, pytest.raises(Unreachable) as raised:
        client.predict("m", {"a": 1})
    assert not raised.value.was_sent
