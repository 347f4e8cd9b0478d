"""The calls that most tests of the service begin with."""

import csv
import io
from pathlib import Path
from random import Random

from whytree.api.common.error_codes import ERROR_CODES

EXAMPLES = Path(__file__).parents[2] / "examples"
WEATHER = (EXAMPLES / "weather.csv").read_bytes()
PENGUINS = (EXAMPLES / "penguins.csv").read_bytes()
SUNNY = {"Outlook": "Sunny", "Temperature": "Hot", "Humidity": "High", "Wind": "Weak"}


def succeeded(answer):
    """The result of the job that a call started."""
    assert answer.status_code == 201, answer.text
    return answer.json()["result"]


def refused(answer, status=422):
    assert answer.status_code == status, answer.text
    assert answer.headers["Content-Type"] == "application/problem+json"
    assert answer.json()["code"] in ERROR_CODES[status]
    return answer.json()


def upload(client, content=WEATHER, **params):
    return client.post("/datasets", content=content, params=params)


def train(client, model="m", target="y", **fields):
    return succeeded(client.post("/train", json={"model": model, "target": target, **fields}))


def train_tennis(client, **fields):
    upload(client, name="weather")
    return train(client, "tennis", "Play", dataset="weather", **{"algorithm": "c45"} | fields)


def predict(client, model="m", **fields):
    answer = client.post("/predict", json={"model": model, **fields})
    assert answer.status_code == 200, answer.text
    return answer.json()


def answers_for(client, rows, model="m"):
    batches = (rows[start : start + 1000] for start in range(0, len(rows), 1000))
    return [answer for batch in batches for answer in predict(client, model, rows=batch)["predictions"]]


def rules_of(client, model="m", version="latest", **params):
    answer = client.get(f"/models/{model}/versions/{version}/rules", params={"limit": 10_000, **params})
    assert answer.status_code == 200, answer.text
    return answer.json()["items"]


def codes(document):
    return [warning["code"] for warning in document["warnings"]]


def message(document, code):
    return next(warning["message"] for warning in document["warnings"] if warning["code"] == code)


def store(client, rows, **params):
    """The id of a dataset with these rows."""
    return client.post("/datasets", json={"rows": rows}, params=params).json()["id"]


def prune(client, model="m", **fields):
    return succeeded(client.post("/prune", json={"model": model, **fields}))


def evaluate(client, dataset, model="m", **fields):
    return succeeded(client.post("/evaluate", json={"model": model, "dataset": dataset, **fields}))


def noisy_rows(n, *, seed):
    """`y` says whether `a` is above a half, wrongly in a fifth of the rows."""
    draw = Random(seed).random
    points = [(round(draw(), 6), round(draw(), 6)) for _ in range(n)]
    return [{"a": a, "b": b, "y": "yes" if (a > 0.5) != (draw() < 0.2) else "no"} for a, b in points]


def graded_rows(n, *, seed):
    """Six grades that say nothing of `y`, so that a full tree has a leaf for every few rows."""
    draw = Random(seed).choice
    return [{name: draw("pqr") for name in "abcdef"} | {"y": draw(["no", "yes"])} for _ in range(n)]


def postcode_rows(n, *, seed, n_postcodes=500):
    """`y` and `amount` go by the postcode, and a little by `a`."""
    draw = Random(seed)
    codes = [draw.randrange(n_postcodes) for _ in range(n)]
    rows = [{"postcode": f"AB{code} X", "a": draw.randrange(10), "amount": code % 3 * 10} for code in codes]
    return [
        row | {"amount": row["amount"] + row["a"], "y": draw.random() < (row["amount"] + row["a"]) / 30}
        for row in rows
    ]


def pages_of(client, path):
    pages = [client.get(path, params={"limit": 1000}).json()]
    while pages[-1]["next"]:
        pages.append(client.get(path, params={"limit": 1000, "cursor": pages[-1]["next"]}).json())
    return [page["items"] for page in pages]


def set_policy(client, model="m", **fields):
    return succeeded(client.post("/policy", json={"model": model, **fields}))


def edit(client, *edits, model="m", **fields):
    return succeeded(client.post("/edit", json={"model": model, "edits": edits, **fields}))


def scores_of(client, dataset, model="m", **fields):
    """The rows of the table that /score makes, as text."""
    url = succeeded(client.post("/score", json={"model": model, "dataset": dataset, **fields}))["url"]
    return list(csv.DictReader(io.StringIO(client.get(url).text)))


def decide(client, rows, model="m", stem="case", **fields):
    """Answers for rows without their `y`, under the references `case-0` and on."""
    inputs = [{name: cell for name, cell in row.items() if name != "y"} for row in rows]
    references = [f"{stem}-{place}" for place in range(len(rows))]
    return predict(client, model, rows=inputs, references=references, **fields)["predictions"]


def send_outcomes(client, rows, model="m", stem="case"):
    """Each row's `y`, for the decisions of `decide`."""
    outcomes = [{"reference": f"{stem}-{place}", "actual": row["y"]} for place, row in enumerate(rows)]
    return client.post("/outcomes", json={"model": model, "outcomes": outcomes}).raise_for_status().json()


def monitor(client, model="m", **fields):
    return succeeded(client.post("/monitor", json={"model": model, **fields}))
