"""Past a limit a request is refused, by the name of the setting that raises it."""

import gzip

import httpx
import pytest

from tests.api.calls import SUNNY, WEATHER, predict, refused, train_tennis, upload
from tests.servers import Server


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_json_mb": 1, "max_predict_rows": 10, "max_classes": 2, "max_contingency_cells": 6}
    limits |= {"max_body_mb": 2, "max_rows": 20, "max_columns": 5}
    server = Server(tmp_path_factory.mktemp("home"), workers=1, job_workers=1, **limits)
    train_tennis(server.client)
    yield server.client
    server.stop()


def test_rows_to_predict_are_limited_in_json_and_in_a_file(strict):
    assert len(predict(strict, "tennis", rows=[SUNNY] * 10)["predictions"]) == 10
    for answer in (
        strict.post("/predict", json={"model": "tennis", "rows": [SUNNY] * 11}),
        strict.post("/predict?model=tennis", content=WEATHER),
    ):
        assert "WHYTREE_MAX_PREDICT_ROWS" in refused(answer, 413)["detail"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_json_request_is_limited_before_it_is_parsed(strict, chunked):
    body = b"[" * (2**20 + 1)
    answer = strict.post(
        "/predict", content=iter([body]) if chunked else body, headers={"Connection": "close"}
    )
    assert "WHYTREE_MAX_JSON_MB" in refused(answer, 413)["detail"]


def test_classes_are_limited(strict):
    answer = strict.post("/train", json={"model": "m", "dataset": "weather", "target": "Outlook"})
    assert "WHYTREE_MAX_CLASSES" in refused(answer)["detail"]


def test_contingency_cells_are_limited(strict):
    path = "/datasets/weather/contingency?column=Outlook&column=Play"
    assert len(strict.get(path).json()["cells"]) == 6
    assert "WHYTREE_MAX_CONTINGENCY_CELLS" in refused(strict.get(f"{path}&column=Wind"))["detail"]


def test_the_limits_of_a_table_reach_the_reader(strict):
    assert refused(upload(strict, b"a\n" + b"1\n" * 21))["code"] == "too_many_rows"
    assert refused(upload(strict, b"a,b,c,d,e,f\n1,2,3,4,5,6\n"))["code"] == "too_many_columns"
    assert "WHYTREE_MAX_BODY_MB" in refused(upload(strict, gzip.compress(b"a" * 2**22)), 413)["detail"]


def test_a_chunked_body_over_the_limit_is_refused_rather_than_cut_short(strict):
    answer = httpx.post(
        strict.base_url.join("/datasets"), content=(b"1\n" * 2**15 for _ in range(33)), timeout=90
    )
    assert (answer.status_code, answer.json()["code"]) == (413, "body_too_large")
