"""The ceiling for any Flask service: a route that parses its JSON and gives a fixed answer."""

from flask import Flask, Response, jsonify, request

app = Flask(__name__)


@app.post("/predict")
def predict() -> Response:
    request.get_json()
    return jsonify(prediction=0)
