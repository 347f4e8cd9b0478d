"""The service behind nginx, and while it is replaced."""

import itertools
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.api.calls import SUNNY, WEATHER, predict, train_tennis
from tests.nginx import PREFIX, proxy
from tests.servers import caller, eventually
from whytree import Client

KEY = "proxy-test-admin-key-0123456789"
AS_ADMIN = {"Authorization": f"Bearer {KEY}"}
FORWARDING = f"""
proxy_bind 127.0.0.2; proxy_set_header X-Forwarded-Prefix {PREFIX};
proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
"""


@pytest.mark.parametrize("settings", [{"url_prefix": PREFIX}, {"trusted_proxies": "127.0.0.2"}])
def test_every_address_in_an_answer_leads_through_the_proxy(start_server, tmp_path, settings):
    server = start_server(admin_key=KEY, **settings)
    with proxy(tmp_path, [server], FORWARDING) as url, caller(base_url=url, headers=AS_ADMIN) as client:

        def followed(path):
            assert path.startswith(f"{PREFIX}/")
            return client.get(httpx.URL(url).join(path)).raise_for_status()

        stored = client.post("datasets?name=weather", content=WEATHER)
        assert followed(stored.headers["Location"]).json()["name"] == "weather"
        train_tennis(client)
        job = client.post("score?wait=0", json={"model": "tennis", "dataset": "weather"})
        result = eventually(lambda: followed(job.headers["Location"]).json()["result"])
        assert followed(result["url"]).text.count("\n") == 15
        assert client.get("openapi.json").json()["servers"] == [{"url": PREFIX}]
        assert 'href="openapi.json"' in client.get("docs").text
        with Client(url, KEY) as ours:
            assert ours.predict("tennis", SUNNY)["prediction"] == "No"
            ours.save_scores(ours.score("tennis", dataset="weather"), tmp_path / "scores.csv")
        assert (tmp_path / "scores.csv").read_text() == followed(result["url"]).text
    assert server.client.get("/health").status_code == 200


def test_a_proxy_may_leave_the_prefix_on(start_server):
    client = start_server(url_prefix=PREFIX).client
    assert (
        client.post(f"{PREFIX}/datasets", content=WEATHER)
        .headers["Location"]
        .startswith(f"{PREFIX}/datasets/")
    )


def test_forwarded_headers_count_only_from_a_named_proxy(start_server, tmp_path, capfd):
    server = start_server(admin_key=KEY, trusted_proxies="127.0.0.2, 10.0.0.0/8")
    claims = {
        "X-Forwarded-For": "203.0.113.9",
        "X-Forwarded-Prefix": "/elsewhere",
        "SCRIPT_NAME": "/datasets",
    }
    direct = server.client.post("/datasets", content=WEATHER, headers=AS_ADMIN | claims)
    assert direct.headers["Location"].startswith("/datasets/")
    elsewhere = httpx.HTTPTransport(local_address="127.0.0.3")
    with proxy(tmp_path, [server], FORWARDING) as url, caller(transport=elsewhere) as client:
        assert client.get(f"{url}models/none", headers=AS_ADMIN | claims).status_code == 404
    server.stop()
    lines = [json.loads(line) for line in capfd.readouterr().err.splitlines() if '"address"' in line]
    assert [(line["address"], line.get("code")) for line in lines] == [
        ("127.0.0.1", None),
        ("127.0.0.3", "model_not_found"),
    ]


def test_a_replica_that_drains_drops_no_request(start_server):
    """As in Kubernetes: new connections go on reaching it for a while, and open ones are never moved."""
    old, new = start_server(drain_seconds=3), start_server()
    train_tennis(old.client)
    ready, is_over = [old.url], []

    def call():
        url, served = ready[0], []
        with caller() as client:
            while not is_over:
                answer = client.post(f"{url}/predict", json={"model": "tennis", "row": SUNNY})
                served.append((url, answer.status_code))
                if answer.headers["Connection"] == "close":
                    url = ready[0]
        return served

    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            time.sleep(0.5)
            old.process.send_signal(signal.SIGTERM)
            time.sleep(1)
            ready[0] = new.url
            assert old.process.wait(30) == 0
        finally:
            is_over.append(True)
    assert set(itertools.chain(*(each.result() for each in callers))) == {(old.url, 200), (new.url, 200)}
    assert predict(new.client, "tennis", row=SUNNY)["prediction"] == "No"
