import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.api.calls import SUNNY, WEATHER, monitor, predict, refused, train_tennis
from tests.servers import environment
from whytree.api.core import metrics
from whytree.problems import Invalid
from whytree.settings import Settings, unknown_variables

KEY = "a-key-that-the-operator-chose"


def scrape(client):
    """Each sample's value, by its name and its labels' values in the order of their names."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }


def entries(log):
    return [json.loads(line) for line in log.splitlines()]


def test_metrics_are_summed_over_workers_and_the_manual_lists_them(start_server):
    client = start_server(workers=3, job_workers=1).client
    client.headers["Connection"] = "close"
    train_tennis(client)
    monitor(client, "tennis", dataset="weather")
    for _ in range(40):
        predict(client, "tennis", rows=[SUNNY] * 2)
    assert client.post("/predict?model=tennis", content=WEATHER).status_code == 200
    refused(client.post("/predict", json={"model": "tennis", "row": {}}))
    for _ in range(5):
        found = scrape(client)
        assert found["whytree_predictions_total", "tennis", "1"] == 80 + 14
        assert found["whytree_requests_total", "POST", "/predict", "200"] == 41
        assert found["whytree_request_duration_seconds_count", "POST", "/predict"] == 42
    assert (found["whytree_jobs", "train", "succeeded"], found["whytree_queue_depth",]) == (1, 0)
    manual = (Path(__file__).parents[2] / "docs" / "operating.md").read_text()
    names = {re.sub("_(bucket|count|sum)$", "", name) for name, *_ in found}
    assert names == set(re.findall(r"^\| `(whytree_\w+)`", manual, re.M))


def test_the_queue_depth_counts_jobs_that_no_worker_takes(start_server):
    client = start_server(workers=1, job_workers=0).client
    for model in "ab":
        client.post("/train?wait=0", files={"file": WEATHER}, data={"model": model, "target": "Play"})
    assert scrape(client)["whytree_queue_depth",] == 2


@pytest.mark.usefixtures("app")  # whose counts start at 0
def test_callers_cannot_make_series_without_end(client, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_VERSIONS", 1)
    for version in (1, 2, 3):
        train_tennis(client)
        predict(client, "tennis", row=SUNNY)
        client.request(f"ODD{version}", f"/odd{version}")
        client.get(f"/models/odd{version}")
    found = scrape(client)
    assert "odd" not in str(found).lower()
    assert found["whytree_requests_total", "(other)", "(unknown)", "404"] == 3
    assert found["whytree_predictions_total", "tennis", "1"] == 1
    assert found["whytree_predictions_total", "(other)", "(other)"] == 2


def test_a_callers_request_id_is_kept_only_if_it_is_plain(client):
    assert client.get("/health", headers={"X-Request-ID": "order-7"}).headers["X-Request-ID"] == "order-7"
    made = {
        client.get("/x", headers={"X-Request-ID": odd}).headers["X-Request-ID"] for odd in ("a b", "a" * 65)
    }
    assert [len(each) for each in made] == [24, 24]


def test_the_log_is_json_with_request_ids_and_holds_no_key_or_row_value(start_server, capfd):
    server = start_server(workers=1, job_workers=1, admin_key=KEY, job_worker=3)
    client = server.client
    client.headers["Authorization"] = f"Bearer {KEY}"
    train_tennis(client)
    answer = client.post("/predict", json={"model": "tennis", "row": SUNNY})
    client.get("/datasets/weather/gains?target=Play&where=Outlook:Sunny")
    client.delete(f"/keys/{KEY}")
    client.get(f"/{KEY}")
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(b"GET /datasets/weather/gains?where=Outlook:Very Sunny HTTP/1.1\r\n\r\n")
        assert b" 400 " in connection.recv(1000)
    server.stop()
    log = capfd.readouterr().err
    assert KEY not in log
    assert "Sunny" not in log
    assert "invalid request" in [entry["event"] for entry in entries(log)]
    (line,) = [entry for entry in entries(log) if entry.get("request_id") == answer.headers["X-Request-ID"]]
    expected = {"route": "/predict", "status": 200, "caller": "admin", "model": "tennis", "version": 1}
    assert line.items() >= expected.items()
    (warning,) = [entry for entry in entries(log) if entry["event"] == "unknown setting"]
    assert (warning["variable"], warning["did_you_mean"]) == ("WHYTREE_JOB_WORKER", "WHYTREE_JOB_WORKERS")


FAULT = """
import logging, structlog
from whytree import logs, settings
logs.start_logging(settings.Settings())
logs.request_id.set("r1")
try:
    try:
        float("Sunny")
    except ValueError as error:
        raise KeyError("Sunny") from error
except KeyError as error:
    structlog.get_logger().exception("job failed")
    structlog.get_logger().error("request failed", exc_info=error)
    logging.getLogger("gunicorn.error").exception("Error handling request %s", "/gains?where=Outlook:Sunny")
"""


def test_a_fault_is_logged_by_type_and_place_without_its_message():
    log = subprocess.run(
        [sys.executable, "-c", FAULT], env=environment(), capture_output=True, text=True
    ).stderr
    assert "Sunny" not in log
    outline = [
        {"type": "KeyError", "frames": ["__main__:10 in <module>"]},
        {"type": "ValueError", "frames": ["__main__:8 in <module>"]},
    ]
    assert [(entry["request_id"], entry["exceptions"]) for entry in entries(log)] == [("r1", outline)] * 3


@pytest.mark.parametrize(
    ("variable", "value"),
    [("WHYTREE_ADMIN_KEY", "tiny-secret"), ("WHYTREE_ADMIN_KEY", f"{KEY} é"), ("WHYTREE_LOG_LEVEL", "loud")],
)
def test_an_unusable_key_or_level_is_refused_without_being_repeated(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(Invalid, match=variable) as refusal:
        Settings.from_environment()
    assert value not in refusal.value.detail


def test_a_key_may_end_in_a_line_break_and_the_tests_variables_draw_no_warning(monkeypatch):
    monkeypatch.setenv("WHYTREE_ADMIN_KEY", f"{KEY}\n")
    monkeypatch.setenv("WHYTREE_TEST_ANYTHING", "1")
    assert Settings.from_environment().admin_key == KEY
    assert not {"WHYTREE_ADMIN_KEY", "WHYTREE_TEST_ANYTHING"} & set(unknown_variables())
