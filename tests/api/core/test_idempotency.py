"""A call that is sent again under its Idempotency-Key stores nothing more, and gets its first answer."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, func, select

from tests.api.calls import PENGUINS, SUNNY, WEATHER, refused, train_tennis
from whytree.store.decisions import Decision
from whytree.store.receipts import Receipt
from whytree.store.schema import metadata

KEY = {"Idempotency-Key": "ann@example.com"}
CSV = {"Accept": "text/csv"}
RAINY = SUNNY | {"Outlook": "Rain"}
HALVES = {"fractions": {"train": 0.5, "test": 0.5}}
# For each: the method and path, the request, and what makes it another request.
CALLS = {
    "row": (
        "POST /predict",
        {"json": {"model": "tennis", "row": SUNNY}},
        {"json": {"model": "tennis", "row": RAINY}},
    ),
    "rows": (
        "POST /predict",
        {"json": {"model": "tennis", "rows": [SUNNY, RAINY], "explain": False}},
        {"json": {"model": "tennis", "rows": [RAINY, SUNNY], "explain": False}},
    ),
    "rows as csv": (
        "POST /predict",
        {"json": {"model": "tennis", "rows": [SUNNY]}, "headers": CSV},
        {"json": {"model": "tennis", "rows": [RAINY]}},
    ),
    "file": (
        "POST /predict?model=tennis",
        {"content": WEATHER},
        {"content": WEATHER.replace(b"Hot", b"Mild")},
    ),
    "form as csv": (
        "POST /predict",
        {"files": {"file": WEATHER}, "data": {"model": "tennis"}, "headers": CSV},
        {"data": {"model": "tennis", "reference": "r"}},
    ),
    "upload": ("POST /datasets", {"content": PENGUINS}, {"content": b"a,b\n1,2\n"}),
    "split": ("POST /datasets/weather/split", {"json": HALVES}, {"json": HALVES | {"seed": 1}}),
    "alias": ("PUT /models/tennis/aliases/next", {"json": {"version": 1}}, {"json": {"version": "latest"}}),
    "score": (
        "POST /score",
        {"json": {"model": "tennis", "dataset": "weather"}},
        {"json": {"model": "tennis", "dataset": "weather", "reference": "Wind"}},
    ),
}


def send(client, route, request, key=KEY):
    return client.request(*route.split(), **request | {"headers": request.get("headers", {}) | key})


def counts(service):
    with service.database.read() as session:
        return {
            name: session.scalar(select(func.count()).select_from(table))
            for name, table in metadata.tables.items()
        }


@pytest.fixture(autouse=True)
def tennis(client):
    train_tennis(client)
    client.patch("/models/tennis", json={"record_decisions": True})


@pytest.mark.parametrize(("route", "asked", "change"), CALLS.values(), ids=CALLS)
def test_sendings_at_once_or_later_share_one_answer_and_another_request_is_refused(
    client, service, route, asked, change
):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: send(client, route, asked), range(4))
    assert first.is_success, first.text
    stored = counts(service)
    for again in (*others, send(client, route, asked)):
        assert (again.status_code, again.text) == (first.status_code, first.text)
    assert refused(send(client, route, asked | change), 409)["code"] == "idempotency_key_reused"
    assert counts(service) == stored
    assert stored["receipts"] == 1
    assert stored["decisions"] == first.text.count(first_request(client))


def first_request(client):
    """What the ids of the first request's decisions begin with."""
    ids = [each["id"] for each in client.get("/decisions").json()["items"] if "run" not in each]
    return min(ids, default="none was made")[:24]


def test_an_import_adds_one_version(client):
    asked = {"content": client.get("/models/tennis/versions/1/export?format=json").content}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: send(client, "POST /models/copy/import", asked), range(4)))
    assert {(each.status_code, each.text) for each in answers} == {(201, answers[0].text)}
    assert client.get("/models/copy").json()["latest"] == 1
    refused(send(client, "POST /models/other/import", asked), 409)


@pytest.mark.parametrize("call", ["row", "form as csv"])
def test_a_retry_gets_the_first_decision_after_the_alias_has_moved(client, call):
    route, asked, _ = CALLS[call]
    first = send(client, route, asked)
    train_tennis(client, algorithm="stump")
    assert client.put("/models/tennis/aliases/production", json={"version": 2}).is_success
    assert send(client, route, asked).text == first.text


def test_a_refused_request_leaves_its_key_free(client):
    refused(send(client, "POST /predict", {"json": {"model": "tennis", "row": {}}}))
    assert send(client, *CALLS["row"][:2]).is_success


def test_a_model_that_does_not_record_keeps_no_receipt(client, service):
    client.patch("/models/tennis", json={"record_decisions": False})
    route, *requests = CALLS["row"]
    assert [send(client, route, each).json()["prediction"] for each in requests] == ["No", "Yes"]
    assert counts(service)["receipts"] == 0


def test_each_caller_has_their_own_keys_and_no_secret_is_stored(client, service):
    def new_key(name, key=KEY):
        return send(client, "POST /keys", {"json": {"name": name, "role": "admin"}}, key)

    ann = new_key("ann", {}).json()["key"]
    client.headers["Authorization"] = f"Bearer {ann}"
    bob = new_key("bob", {"Idempotency-Key": "bob's"}).json()["key"]
    assert refused(new_key("bob", {"Idempotency-Key": "bob's"}), 409)["code"] == "secret_not_stored"
    made = set()
    for secret in (ann, bob, ann):
        client.headers["Authorization"] = f"Bearer {secret}"
        made.add(send(client, *CALLS["row"][:2]).json()["decision_id"])
    assert len(made) == 2
    with service.database.read() as session:
        receipts = str(session.execute(select(Receipt.__table__)).all())
    assert not any(text in receipts for text in (bob, "example.com", "Sunny"))


def test_a_retry_does_not_bring_an_erased_decision_back_and_the_receipt_expires_with_it(client, service):
    route, asked, _ = CALLS["rows"]
    client.delete(f"/decisions/{send(client, route, asked).json()['predictions'][1]['decision_id']}")
    assert refused(send(client, route, asked), 409)["code"] == "decision_erased"
    assert counts(service)["decisions"] == 2
    with service.database.write() as session:
        assert session.scalars(select(Receipt.request_digest)).all() == [None]
        session.execute(delete(Decision))
    assert counts(service)["receipts"] == 0
