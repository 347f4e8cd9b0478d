"""A tree or an ensemble as an ONNX model that computes in float64, step by step as the service does."""

import json
from functools import partial

import numpy as np
from onnx import TensorProto, helper

from whytree.engine.export.onnx_cells import read_cells
from whytree.engine.export.onnx_graph import ML, Graph
from whytree.engine.export.onnx_trees import leaves_reached
from whytree.engine.export.options import Options
from whytree.engine.export.readings import Reading
from whytree.engine.kinds.table import single_tree, views_of
from whytree.engine.model.columns import Column
from whytree.engine.model.decision_rule import TIE, DecisionRule
from whytree.engine.model.ensemble import VOTE_DECIMALS, EnsembleModel
from whytree.engine.model.models import Model
from whytree.engine.model.rules import TreeRules

# Those of ONNX 1.16, the first with a tree operator that answers in float64.
_IR_VERSION, _OPSETS = 10, {"": 21, ML: 5}
_OUTPUTS = ("prediction", "probabilities", "rule")


def write_onnx(model: Model, options: Options) -> bytes:
    # A model that tests nothing still needs an input, to know the number of rows.
    readings = options.readings(model) or {0: Reading()}
    features = list(readings)
    inputs = _inputs([model.features[feature] for feature in features])
    graph = Graph(taken=inputs)
    read = map(partial(read_cells, graph), inputs, inputs.values(), readings.values())
    cells = graph.apply(
        "Concat", *(graph.apply("Unsqueeze", each, graph.integers([1])) for each in read), axis=1
    )
    answers = _answers(graph, model, leaves_reached(graph, model.trees, cells, features))

    outputs = []
    for name, (value, is_text) in answers.items():
        graph.nodes.append(helper.make_node("Identity", [value], [name]))
        shape: list[str | int] = ["rows", len(model.class_keys)] if name == "probabilities" else ["rows"]
        outputs.append(helper.make_tensor_value_info(name, _element(is_text=is_text), shape))
    declared = [
        helper.make_tensor_value_info(name, _element(is_text=bool(column.categories)), ["rows"])
        for name, column in inputs.items()
    ]
    written = helper.make_model(
        helper.make_graph(graph.nodes, options.model_name, declared, outputs, graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        producer_name="Whytree",
        model_version=options.version,
        doc_string=options.description,
    )
    described = {name: {"feature": column.name, "type": column.type} for name, column in inputs.items()}
    helper.set_model_props(
        written, {"inputs": json.dumps(described), "classes": json.dumps(model.class_keys)}
    )
    content: bytes = written.SerializeToString()
    return content


def _element(*, is_text: bool) -> int:
    return TensorProto.STRING if is_text else TensorProto.DOUBLE


def _inputs(columns: list[Column]) -> dict[str, Column]:
    """Each is named as its feature, unless an output has that name."""
    taken, inputs = {*_OUTPUTS, *(column.name for column in columns)}, {}
    for column in columns:
        name = column.name
        while column.name in _OUTPUTS and name in taken:
            name += "_"
        inputs[name] = column
    return inputs


def _answers(graph: Graph, model: Model, leaves: str) -> dict[str, tuple[str, bool]]:
    """Each output's value, and whether it is text."""
    rule = {}
    if (ensemble := views_of(model).ensemble) is None:
        model = single_tree(model)
        leaf, ids = graph.columns(leaves, 0), map(TreeRules(model).rule_id, range(model.tree.n_nodes))
        outputs = graph.look_up(model.tree.output, leaf)
        rule["rule"] = graph.look_up(list(ids), leaf, object), True
    elif ensemble.combine == "median":
        outputs = _median(graph, ensemble, leaves)
    else:
        outputs = _outputs(graph, ensemble, _scores(graph, ensemble, leaves))
    if model.is_regression:
        return {"prediction": (graph.columns(outputs, 0), False), **rule}
    prediction = graph.look_up(model.class_keys, _decisions(graph, model.decision_rule, outputs), object)
    return {"prediction": (prediction, True), "probabilities": (outputs, False), **rule}


def _scores(graph: Graph, model: EnsembleModel, leaves: str) -> str:
    effects, width = list(model.effects), model.effects[0].shape[1]
    trees_per_round = len(model.base) // width
    for tree in range(trees_per_round):
        effects[tree] = model.base[tree : tree + width] + effects[tree]
    by_round = graph.integers([0, len(effects) // trees_per_round, len(model.base)])
    return graph.sum_in_order(graph.apply("Reshape", graph.look_up(np.vstack(effects), leaves), by_round))


def _median(graph: Graph, model: EnsembleModel, leaves: str) -> str:
    values = graph.look_up(np.vstack(model.effects)[:, 0], leaves)
    ascending, trees = graph.apply_for(2, "TopK", values, graph.integers([len(model.trees)]), largest=0)
    passed = graph.running_sum(graph.look_up(model.tree_weights, trees))
    halfway = graph.apply("GreaterOrEqual", graph.apply("Add", passed, passed), graph.columns(passed, [-1]))
    return graph.apply("GatherElements", ascending, graph.first_true(halfway, keepdims=True), axis=1)


def _outputs(graph: Graph, model: EnsembleModel, scores: str) -> str:
    if model.scale == "value":
        return scores
    if model.scale == "log_odds":
        scores = graph.apply("Mul", scores, graph.constant([0, 1]))
    if model.scale != "probability":
        return graph.apply("Softmax", scores, axis=1)
    shares = graph.apply("Div", scores, graph.apply("ReduceSum", scores, graph.integers([1])))
    if model.combine != "vote":
        return shares
    scale = graph.constant(10.0**VOTE_DECIMALS)
    return graph.apply("Div", graph.apply("Round", graph.apply("Mul", shares, scale)), scale)


def _decisions(graph: Graph, decision_rule: DecisionRule, outputs: str) -> str:
    if decision_rule.cutoff is not None and decision_rule.positive is not None:
        positive = graph.columns(outputs, decision_rule.positive)
        reached = graph.apply("GreaterOrEqual", positive, graph.constant(decision_rule.cutoff - TIE))
        return graph.apply(
            "Where",
            reached,
            graph.integers(decision_rule.positive),
            graph.integers(1 - decision_rule.positive),
        )
    merits = (
        outputs
        if decision_rule.risks is None
        else graph.apply("MatMul", outputs, graph.constant(-decision_rule.risks))
    )
    level = graph.apply("Sub", graph.apply("ReduceMax", merits, graph.integers([1])), graph.constant(TIE))
    return graph.first_true(graph.apply("GreaterOrEqual", merits, level))
