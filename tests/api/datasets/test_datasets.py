import pytest

from tests.api.calls import EXAMPLES, WEATHER, upload
from whytree.operations.datasets.storing import find_dataset, iter_frames, load_frame
from whytree.store.jobs import Job, JobDataset
from whytree.store.models import Model
from whytree.store.versions import Version


@pytest.mark.parametrize("kind", ["text/csv", "application/x-www-form-urlencoded", "application/json"])
def test_a_raw_body_is_read_whatever_its_content_type(client, kind):
    answer = client.post("/datasets", content=WEATHER, headers={"Content-Type": kind})
    assert (answer.status_code, answer.json()["rows"]) == (201, 14)
    assert client.get(answer.headers["Location"]).json() == answer.json()


def test_a_body_a_form_and_json_rows_give_the_same_content(client):
    first = upload(client, (EXAMPLES / "penguins.csv").read_bytes(), name="penguins").json()
    assert (first["rows"], first["warnings"]) == (344, [])
    assert [column["missing"] for column in first["columns"]] == [0, 0, 2, 2, 2, 2, 11, 0]
    rows = client.get("/datasets/penguins/rows?limit=1000").json()["items"]
    exported = client.get("/datasets/penguins/rows?format=csv")
    assert exported.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert exported.content == (EXAMPLES / "penguins.csv").read_bytes()
    for answer in (
        client.post("/datasets?name=penguins", json={"rows": rows}),
        client.post("/datasets", files={"file": exported.content}, data={"name": "penguins"}),
    ):
        assert (answer.status_code, answer.json()) == (200, first)


def test_a_name_never_changes_its_content(client):
    stored = upload(client, name="w").json()
    for name in ("w", stored["id"]):
        answer = upload(client, b"a\n1", name=name)
        assert (answer.status_code, answer.json()["code"]) == (409, "dataset_exists")
    assert client.get("/datasets").json() == {"items": [stored], "next": None}


def test_an_unnamed_table_is_stored_once(client):
    named, first, again = upload(client, name="w"), upload(client), upload(client)
    assert (first.status_code, again.status_code) == (201, 200)
    assert named.json()["id"] != first.json()["id"] == again.json()["id"]


def test_overrides_come_from_the_query_or_the_form(client):
    answer = client.post(
        "/datasets?missing=-&type=a:b:categorical&name=t",
        files={"file": b"a:b\tn\n1\t-\n2\tnone\n3\t4\n"},
        data={"delimiter": "tab", "missing": "none"},
    )
    assert answer.json()["read_as"]["delimiter"] == "\t"
    rows = client.get("/datasets/t/rows").json()["items"]
    assert rows == [{"a:b": "1", "n": None}, {"a:b": "2", "n": None}, {"a:b": "3", "n": 4}]


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"content": b""}, 422, "no rows"),
        ({"content": b'{"rows": ['}, 400, "not valid JSON"),
        ({"content": b"[" * 2000 + b"]" * 2000}, 400, "not valid JSON"),
        ({"content": WEATHER, "params": {"nmae": "w"}}, 422, "Did you mean 'name'"),
        ({"content": WEATHER, "params": {"name": "a b"}}, 422, "valid name"),
        ({"content": WEATHER, "params": {"type": "Wind"}}, 422, "column:type"),
        ({"content": WEATHER, "params": {"type": ["Wind:date", "Wind:numeric"]}}, 422, "two types"),
        ({"content": WEATHER, "params": {"type": "Wind:numeric"}}, 422, "'Weak' is not a number"),
        ({"content": WEATHER, "params": {"delimiter": "::"}}, 422, "one ASCII character"),
        ({"files": {"table": WEATHER}}, 422, "field 'file'"),
        ({"files": {"file": (None, "weather.csv")}}, 422, "with the @"),
        ({"files": [("file", WEATHER), ("file", WEATHER)]}, 422, "exactly one file"),
    ],
)
def test_a_bad_upload_names_its_cause_and_stores_nothing(client, request_, status, words):
    answer = client.post("/datasets", **request_)
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, "application/problem+json")
    assert words in answer.json()["detail"]
    assert client.get("/datasets").json()["items"] == []


def test_rows_keep_their_order_across_pages_and_chunks(client, service, monkeypatch):
    monkeypatch.setattr("whytree.tables.chunks._MOST_ROWS", 4)
    content = "*,^.$\n" + "".join(f"{n},2024-01-{n:02}\n" for n in range(1, 12))
    upload(client, content, name="t")
    pages = [client.get("/datasets/t/rows?limit=5").json()]
    while pages[-1]["next"]:
        pages.append(client.get("/datasets/t/rows", params={"limit": 5, "cursor": pages[-1]["next"]}).json())
    rows = [row for page in pages for row in page["items"]]
    assert rows == [{"*": n, "^.$": f"2024-01-{n:02}"} for n in range(1, 12)]
    assert client.get("/datasets/t/rows?format=csv").text == content
    with service.database.read() as session:
        dataset = find_dataset(session, "t")
        assert [frame.height for frame in iter_frames(session, dataset)] == [4, 4, 3]
        assert load_frame(session, dataset, ["^.$", "other", "*"]).columns == ["^.$", "*"]
        assert load_frame(session, dataset, ["other"]).height == 11


def test_a_deleted_dataset_is_gone(client):
    upload(client, name="weather")
    assert "Did you mean 'weather'" in client.delete("/datasets/wether").json()["detail"]
    assert client.delete("/datasets/weather").status_code == 204
    for path in ("", "/rows", "/rows?format=csv", "/gains?target=Play", "/contingency?column=Play"):
        assert client.get(f"/datasets/weather{path}").status_code == 404


def test_a_dataset_in_use_is_kept_and_its_users_are_named(client, service):
    dataset_id = upload(client, name="w").json()["id"]
    with service.database.write() as session:
        model, job = Model(name="tennis"), Job(kind="train", payload={})
        session.add_all([model, job])
        session.flush()
        session.add(Version(model_id=model.id, number=3, dataset_id=dataset_id, document={}, content=b""))
        session.add(JobDataset(job_id=job.id, dataset_id=dataset_id))
        session.flush()
    answer = client.delete("/datasets/w")
    assert answer.status_code == 409
    assert f"'tennis version 3', 'job {job.id}'" in answer.json()["detail"]
    assert client.get("/datasets/w").status_code == 200


def test_the_upload_is_described_in_openapi(app):
    paths = app.extensions["openapi"].to_dict()["paths"]
    post = paths["/datasets"]["post"]
    assert {"name", "type", "missing"} <= {parameter["name"] for parameter in post["parameters"]}
    assert set(post["requestBody"]["content"]) == {"text/csv", "multipart/form-data", "application/json"}
    (rows,) = (
        r for code, r in paths["/datasets/{ref}/rows"]["get"]["responses"].items() if str(code) == "200"
    )
    assert set(rows["content"]) == {"text/csv", "application/json"}
