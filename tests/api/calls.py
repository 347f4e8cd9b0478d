"""The calls that most tests of the service begin with."""

from pathlib import Path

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
    return answer.json()


def upload(client, content=WEATHER, **params):
    return client.post("/datasets", content=content, params=params)


def train(client, model="m", target="y", **fields):
    return succeeded(client.post("/train", json={"model": model, "target": target, **fields}))


def train_tennis(client, **fields):
    upload(client, name="weather")
    return train(client, "tennis", "Play", dataset="weather", **fields)


def predict(client, model="m", **fields):
    answer = client.post("/predict", json={"model": model, **fields})
    assert answer.status_code == 200, answer.text
    return answer.json()


def rules_of(client, model="m", version="latest", **params):
    answer = client.get(f"/models/{model}/versions/{version}/rules", params={"limit": 10_000, **params})
    assert answer.status_code == 200, answer.text
    return answer.json()["items"]


def codes(document):
    return [warning["code"] for warning in document["warnings"]]
