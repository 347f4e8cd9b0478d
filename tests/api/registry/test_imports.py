"""A version travels between services unchanged, and no file can crash the one that takes it."""

import base64
import json
import zlib
from random import Random

import numpy as np
import pytest

from tests.api.calls import evaluate, noisy_rows, predict, prune, refused, rules_of, train, train_tennis
from tests.engine.samples import config_for, fit, random_sample, rows_of
from tests.servers import caller
from whytree.api.app import create_app
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.explain.answers import PARTS
from whytree.engine.kinds import stored
from whytree.engine.kinds.documents import read_array
from whytree.engine.model.rule_list import RuleModel
from whytree.engine.model.rules import TreeRules
from whytree.operations.core.context import Service
from whytree.operations.registry.importing import ASKED
from whytree.settings import Settings
from whytree.store.backend.migrate import migrate

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    7,
    0.5,
    1e-320,
    1e308,
    -1e308,
    2**40,
    "",
    "date",
    "sum",
    [],
    [0],
    {},
]
ODD_CELLS = {"int32": [-(2**31), -2, -1, 0, 1, 2, 3, 4, 5, 6, 2**31 - 1]}
ODD_CELLS["float64"] = [np.nan, np.inf, -1, 0, 0.5, 1, 2, 99, 1e-320, 1e-250, 1e29, 1e119, 1e308]
N_MUTATIONS = 15
KINDS = [
    (name, n_classes)
    for name, algorithm in ALGORITHMS.items()
    for n_classes in (0, 2, 3)
    if ("classification" if n_classes else "regression") in algorithm.tasks
    and algorithm.takes_classes(n_classes)
]


def file_of(algorithm, n_classes, *, as_rules=False):
    """A file as the format's page describes it, the model in it, and rows for that model."""
    sample = random_sample(n_classes, n_rows=120, n_classes=n_classes, kinds="nncbd", gaps=0.1)
    known = config_for(sample, algorithm).params
    wanted = {"n_trees": 3, "pruning": "none"} | ({} if algorithm == "stump" else {"max_depth": 4})
    params = {name: value for name, value in wanted.items() if name in known}
    model = fit(sample, algorithm, **params)
    if as_rules:
        premises = [tuple(region.values()) for _, region in TreeRules(model).regions()]
        outcomes = {name: getattr(model.tree, name)[model.tree.leaves] for name in ("stats", "output")}
        model = RuleModel(**model.common(), premises=(*premises[:-1], ()), **outcomes)
    provenance = dict.fromkeys(ASKED) | {"algorithm": algorithm, "params": params, "seed": 0}
    provenance |= {"ignore": [], "chosen_params": [], "tuned_on": []}
    provenance["read_as"] = {"missing": [""], "decimal": None, "date_order": None}
    return json.loads(stored.dumps(model)) | {"making": provenance}, model, rows_of(sample)


def send(client, file, name="m"):
    return client.post(f"/models/{name}/import", json=file)


def export(client, name):
    return client.get(f"/models/{name}/versions/latest/export", params={"format": "json"}).json()


def repack(array, raw):
    array["data"] = base64.b64encode(zlib.compress(raw)).decode()


def set_cells(array, at, value):
    cells = read_array(array).copy()
    cells.flat[at] = value
    repack(array, cells.tobytes())


@pytest.fixture
def elsewhere(new_storage):
    service = Service(Settings(**new_storage()))
    migrate(service.database)
    with caller(create_app(service)) as other:
        yield other
    service.database.disconnect()


def test_another_service_reads_rows_and_answers_as_the_first_does(client, elsewhere):
    rows = [{"x": x if x % 7 else -999, "y": x > 20} for x in range(40)]
    version = train(client, rows=rows, missing=["-999"], costs={"true": {"false": 3}}, description="First")
    answer = send(elsewhere, export(client, "m"))
    assert answer.status_code == 201, answer.text
    imported = elsewhere.get(answer.headers["Location"]).json()
    assert imported.keys() == version.keys()
    differing = {key for key in version if version[key] != imported[key]}
    assert differing == {"origin", "capabilities", "dataset", "metrics", "timings", "warnings", "created_at"}
    assert predict(elsewhere, rows=rows) == predict(client, rows=rows)
    assert rules_of(elsewhere) == rules_of(client)


def test_every_kind_of_model_keeps_its_fingerprint(client):
    for file, model, _ in [*(file_of(*kind) for kind in KINDS), file_of("oblique", 2, as_rules=True)]:
        name = f"m{len(model.class_keys)}"
        for _ in range(2):
            answer = send(client, file, name)
            assert answer.json().get("fingerprint") == stored.fingerprint(model), answer.text
            # JavaScript and jq write 1.0 as 1.
            text = json.dumps(export(client, name))
            file = json.loads(text, parse_float=lambda n: int(n[:-2]) if n.endswith(".0") else float(n))


def test_an_imported_version_is_evaluated_pruned_and_trained_like(client):
    original = train_tennis(client, algorithm="id3")
    send(client, export(client, "tennis"))
    assert evaluate(client, "weather")["metrics"]["accuracy"] == 1
    assert prune(client, method="reduced_error", validation="weather")["parent"] == 1
    assert prune(client, method="pessimistic", version=1)["metrics"]["train"] is None
    needy = client.post("/prune", json={"model": "m", "version": 1, "method": "cost_complexity"})
    assert "no_training_rows" in needy.text
    assert train(client, target="Play", like=1, dataset="weather")["fingerprint"] == original["fingerprint"]


DAMAGES = [
    ("format_version", lambda file: file.update(format_version=2)),
    ("fingerprint", lambda file: file.update(fingerprint="0" * 64)),
    ("tree", lambda file: file.pop("tree")),
    ("tree.n_children", lambda file: set_cells(file["tree"]["n_children"], [0, -1], [0, 2])),
    ("tree.n_children", lambda file: set_cells(file["tree"]["n_children"], 0, 2**31 - 1)),
    ("tree.feature", lambda file: set_cells(file["tree"]["feature"], 0, 5)),
    ("tree.missing_branch", lambda file: set_cells(file["tree"]["missing_branch"], 0, 2)),
    ("tree.threshold", lambda file: set_cells(file["tree"]["threshold"], 0, np.nan)),
    ("tree.weight", lambda file: set_cells(file["tree"]["weight"], [1, 2], 0)),
    ("tree.weight", lambda file: file["tree"]["weight"].update(type="int32")),
    ("tree.stats", lambda file: repack(file["tree"]["stats"], bytes(10**7))),
    ("params.max_depth", lambda file: file["making"]["params"].update(max_depth=-1)),
]


def test_a_damaged_file_is_refused_by_the_field_at_fault(client):
    text = json.dumps(file_of("cart", 2)[0])
    for field, damage in DAMAGES:
        damage(file := json.loads(text))
        assert refused(send(client, file))["errors"][0]["field"] == field
    assert client.get("/models").json()["items"] == []


def test_a_model_too_large_to_unpack_is_refused_by_its_shapes(client):
    file = file_of("cart", 2)[0]
    file["tree"]["stats"]["shape"] = [2**31 - 1] * 2
    assert refused(send(client, file), 413)["code"] == "model_too_large"


def places_in(holder):
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places_in(holder[key])


def mutate(file, random):
    places = list(places_in(file))
    if random.random() < 0.5:
        array = random.choice([holder for holder, key in places if key == "data" and all(holder["shape"])])
        at = random.randrange(np.prod(array["shape"]))
        set_cells(array, random.choice([at, 0, slice(at, None)]), random.choice(ODD_CELLS[array["type"]]))
        return
    holder, key = random.choice(places)
    if random.random() < 0.15:
        del holder[key]
    else:
        holder[key] = random.choice(ODD_VALUES)


MUTATED = [
    ("c45", 3, False),
    ("oblique", 2, False),
    ("oblique", 2, True),
    ("model_tree", 0, False),
    ("random_forest", 2, False),
    ("adaboost", 0, False),
    ("gradient_boosting", 3, False),
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_mutated_file_is_refused_or_else_predicts_and_explains(client):
    statuses = {status for kind in MUTATED for status in try_mutations(client, *kind)}
    assert {201, 422} <= statuses <= {201, 413, 422}


def try_mutations(client, algorithm, n_classes, as_rules):
    sound, _, rows = file_of(algorithm, n_classes, as_rules=as_rules)
    asked = {"model": "m", "rows": [*rows[:6], dict.fromkeys(rows[0])], "allow_absent": True}
    random, text, statuses = Random(algorithm), json.dumps(sound), set()
    for _ in range(N_MUTATIONS):
        mutate(file := json.loads(text), random)
        client.delete("/models/m")
        statuses.add((answer := send(client, file)).status_code)
        if answer.status_code != 201:
            continue
        explained = client.post("/predict", json=asked)
        if explained.status_code == 200:
            assert None not in [each["prediction"] for each in explained.json()["predictions"]]
        else:  # the rows no longer suit its columns
            refused(explained)
        for part in PARTS:
            wanted = {"explain": [part]} | ({"desired": 0} if part == "counterfactuals" else {})
            assert client.post("/predict", json=asked | wanted).status_code in (200, 422)
        for route in ("rules", "tree", "export?format=sql&approximate=true"):
            assert client.get(f"/models/m/versions/latest/{route}").status_code in (200, 422)
    return statuses


@pytest.mark.parametrize("method", ["log_loss", "rule"])
@pytest.mark.parametrize("algorithm", ["auto", "compact"])
def test_a_pruned_child_of_a_learner_that_does_no_pruning_is_imported(client, algorithm, method):
    train(client, rows=noisy_rows(100, seed=0), algorithm=algorithm, params={"max_leaves": 4})
    child = prune(client, method=method)
    copy = client.post("/models/copy/import", content=client.get("/models/m/versions/2/export").content)
    assert {key: copy.json().get(key) for key in ("params", "fingerprint")}.items() <= child.items()
