"""Rule post-pruning: the tree's rules drop their needless conditions, and the useful ones form a list."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.conditions import Condition, Region, merged, narrow, one_sided
from whytree.engine.model.models import TreeModel
from whytree.engine.model.rule_list import Premise, RuleModel
from whytree.engine.model.rules import TreeRules
from whytree.engine.model.sample import Sample, joined
from whytree.engine.progress import Progress, portion
from whytree.engine.prune._coverage import RuleGeneraliser
from whytree.engine.prune.method import Pruned, PruningData
from whytree.engine.prune.rule_scoring import RuleScorer, pack
from whytree.engine.prune.rule_selection import select


def prune(model: TreeModel, data: PruningData, *, confidence: float) -> Pruned:
    tree, training, validation = model.tree, data.training, data.validation
    assert training is not None
    estimating = scorer = RuleScorer(model, validation or training)
    leaves = tree.leaves[tree.weight[tree.leaves] > 0]
    nodes, validating = tree.reading_order[tree.weight[tree.reading_order] > 0], None
    if validation is not None:
        scorer, nodes = RuleScorer(model, joined([validation, training])), leaves
        validating = pack(np.arange(scorer.sample.n_rows) < validation.n_rows)
    generaliser = RuleGeneraliser(estimating.row_costs(), None if validation else confidence)
    labels = model.decision_rule.least_costly(tree.output)
    shortened = _shortened(model, nodes[nodes > 0], estimating, generaliser, portion(data.progress, 0, 0.5))
    estimated = [
        (scorer.rule(premise, int(labels[node]), node), accuracy) for node, premise, accuracy in shortened
    ]
    rules, default, _ = select(
        [rule for rule, _ in sorted(estimated, key=lambda each: -each[1])],
        set(labels[leaves].tolist()),
        scorer,
        tree_loss=scorer.loss(model.decision_rule.least_costly(model.predict(scorer.sample.values)[0])),
        validating=validating,
        progress=portion(data.progress, 0.5, 1),
    )
    alike = leaves[labels[leaves] == default]
    fallbacks = [tree.output[rule.node] for rule in rules]
    fallbacks.append(np.average(tree.output[alike], axis=0, weights=tree.weight[alike]))
    premises = (*(rule.premise for rule in rules), ())
    return Pruned(_rule_model(model, premises, np.array(fallbacks), training), tuned=validation is not None)


def _shortened(
    model: TreeModel, nodes: Ints, scorer: RuleScorer, generaliser: RuleGeneraliser, progress: Progress
) -> Iterator[tuple[int, Premise, float]]:
    """Each node with its shortened premise and that rule's accuracy, unless the same rule came before."""
    tree, book = model.tree, TreeRules(model)
    labels = model.decision_rule.least_costly(tree.output).tolist()
    regions: dict[int, Region] = {0: {}}
    for node in tree.reading_order[1:].tolist():
        regions[node] = narrow(regions[tree.parent.item(node)].copy(), book.branch(node))
    having = cache(lambda label: pack(scorer.labels == label))
    seen: set[tuple[frozenset[Condition], int]] = set()
    for done, node in enumerate(nodes.tolist()):
        progress(done / len(nodes))
        parts = list(one_sided(regions[node].values()))
        kept, accuracy = generaliser.generalise(np.array([*map(scorer.meeting, parts)]), having(labels[node]))
        premise = tuple(merged(parts[place] for place in kept))
        if (key := (frozenset(premise), labels[node])) not in seen:
            seen.add(key)
            yield node, premise, accuracy


def _rule_model(
    model: TreeModel, premises: tuple[Premise, ...], fallbacks: Floats, training: Sample
) -> RuleModel:
    """A rule's probabilities are those of the training rows that it decides, unless they name another class.

    Then those of its node stand in, so that the likeliest class is always the one that the rule predicts.
    """
    uncounted = RuleModel(**model.common(), premises=premises, stats=fallbacks, output=fallbacks)
    cells = uncounted.predict(training.values)[1] * training.n_classes + training.labels
    stats = np.bincount(cells, training.weights, fallbacks.size).reshape(fallbacks.shape).astype(np.float64)
    totals = stats.sum(axis=1, keepdims=True)
    shares = stats / np.where(totals > 0, totals, 1)
    decide = model.decision_rule.least_costly
    agrees = (totals[:, 0] > 0) & (decide(shares) == decide(fallbacks))
    return replace(uncounted, stats=stats, output=np.where(agrees[:, None], shares, fallbacks))
