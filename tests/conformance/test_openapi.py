"""Schemathesis sends what the OpenAPI file allows and what it does not, to a service with real models."""

import json
import subprocess
import sys

from tests.api.calls import (
    PENGUINS,
    SUNNY,
    decide,
    monitor,
    send_outcomes,
    succeeded,
    train,
    train_tennis,
    upload,
)

KEY = "conformance-test-admin-key-0123456789"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

# Without real names, nearly every request would end at a 404.
NAMES = """
[dictionaries]
models = { values = ["tennis", "mass", "rules", "forest"] }
datasets = { values = ["weather", "penguins"] }
refs = { values = ["1", "latest", "production", "weather", "penguins"] }
columns = { values = ["Play", "Wind", "species", "body_mass_g"] }

[parameters]
"path.name" = { dictionary = "models", probability = 0.8 }
"path.ref" = { dictionary = "refs", probability = 0.9 }
"query.model" = { dictionary = "models", probability = 0.8 }
"query.target" = { dictionary = "columns", probability = 0.8 }
"query.wait" = 2
"body.model" = { dictionary = "models", probability = 0.8 }
"body.dataset" = { dictionary = "datasets", probability = 0.8 }
"body.target" = { dictionary = "columns", probability = 0.8 }
"""


def closed(schema):
    """The published shapes allow other fields. Closed, they show a field that is served but not described."""
    is_shape = schema.get("type") == "object" and "properties" in schema
    return {"additionalProperties": False, **schema} if is_shape else schema


def test_no_request_draws_a_500_or_an_answer_outside_the_schema(start_server, tmp_path):
    server = start_server(admin_key=KEY)
    client = server.client
    client.headers["Authorization"] = f"Bearer {KEY}"
    train_tennis(client)
    upload(client, PENGUINS, name="penguins")
    train(client, "mass", "body_mass_g", dataset="penguins", validation_fraction=0.3)
    train(client, "rules", "species", dataset="penguins", algorithm="c45", params={"pruning": "rule"})
    train(
        client, "forest", "sex", dataset="penguins", algorithm="random_forest", folds=2, params={"n_trees": 3}
    )
    succeeded(client.post("/distill", json={"model": "forest", "into": "student", "max_leaves": 3}))
    succeeded(client.post("/score", json={"model": "tennis", "dataset": "weather"}))
    for model in ("tennis", "mass", "rules", "forest"):
        dataset, by = ("weather", "Wind") if model == "tennis" else ("penguins", "island")
        client.put(f"/models/{model}/aliases/production", json={"version": 1})
        succeeded(client.post("/evaluate", json={"model": model, "dataset": dataset, "by": by}))
        monitor(client, model, dataset=dataset)
    client.patch("/models/tennis", json={"record_decisions": True})
    decide(client, [SUNNY], "tennis")
    send_outcomes(client, [{"y": "No"}], "tennis")
    monitor(client, "tennis")
    (tmp_path / "schemathesis.toml").write_text(NAMES)
    described = json.loads(client.get("/openapi.json").text, object_hook=closed)
    (tmp_path / "openapi.json").write_text(json.dumps(described))
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    options = ["--seed=1", "--max-examples=10", "--phases=coverage,fuzzing", f"--checks={CHECKS}"]
    options += [f"--header=Authorization: Bearer {KEY}", "--generation-database=none"]
    # Deleting comes last, so that the other routes have something to answer about.
    for selection in ("--exclude-method=DELETE", "--include-method=DELETE"):
        run = subprocess.run(
            [*command, "openapi.json", f"--url={server.url}", *options, selection],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        print(run.stdout)
