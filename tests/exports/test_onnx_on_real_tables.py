from random import Random

import pytest

from tests.api.calls import store, train
from tests.engine.samples import labelled_rows, real_sample
from tests.onnx_runs import assert_onnx_answers_as_the_service

LEARNERS = {
    "cart": {"pruning": "none"},
    "stump": {"numeric": "intervals"},
    "oblique": {"pruning": "none", "max_depth": 6},
    "random_forest": {"n_trees": 15},
    "adaboost": {"n_trees": 15},
    "gradient_boosting": {"n_trees": 15},
}


@pytest.mark.parametrize("table", ["adult", "credit-a", "soybean", "segment", "auto-mpg", "diamonds"])
def test_onnxruntime_gives_the_answers_of_predict(client, table):
    sample, random = real_sample(table), Random(0)
    rows = labelled_rows(sample)
    rows = random.sample(rows, min(len(rows), 1500))
    dataset = store(client, rows[::2])
    rows += [
        {name: value if random.random() < 0.8 else None for name, value in row.items()} for row in rows[:300]
    ]
    task = "regression" if sample.is_regression else "classification"
    for algorithm, params in LEARNERS.items():
        if algorithm == "stump" and sample.is_regression:
            continue  # intervals are for classes
        train(client, dataset=dataset, task=task, algorithm=algorithm, params=params)
        assert_onnx_answers_as_the_service(client, rows)
