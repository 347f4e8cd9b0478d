"""The service that a team would write for itself: Flask, pandas and a scikit-learn tree."""

import os
import pickle
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from flask import Flask, Response, jsonify, request


def create_app() -> Flask:
    app = Flask(__name__)
    model = pickle.loads(Path(os.environ["MODEL"]).read_bytes())
    names, classes = model.feature_names_in_.tolist(), model.classes_.tolist()
    features, thresholds = model.tree_.feature.tolist(), model.tree_.threshold.tolist()
    lefts = model.tree_.children_left.tolist()

    def path(nodes: list[int], cells: list[float]) -> list[dict[str, Any]]:
        return [
            {
                "feature": names[features[node]],
                "op": "<=" if child == lefts[node] else ">",
                "value": thresholds[node],
                "observed": cells[features[node]],
            }
            for node, child in pairwise(nodes)
        ]

    @app.post("/predict")
    def predict() -> Response:
        asked = request.get_json()
        frame = pd.DataFrame(asked.get("rows") or [asked["row"]], columns=names, dtype=float)
        shares = model.predict_proba(frame)
        answers = [
            {"prediction": classes[best], "probabilities": dict(zip(classes, row, strict=True))}
            for best, row in zip(shares.argmax(axis=1).tolist(), shares.tolist(), strict=True)
        ]
        if asked.get("explain", True):
            visits = model.decision_path(frame)
            nodes, spans = visits.indices.tolist(), pairwise(visits.indptr.tolist())
            for answer, (start, stop), cells in zip(answers, spans, frame.to_numpy().tolist(), strict=True):
                answer["path"] = path(nodes[start:stop], cells)
        return jsonify({"predictions": answers} if "rows" in asked else answers[0])

    return app
