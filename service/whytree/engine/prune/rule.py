"""Rule post-pruning: each leaf's rule sheds the conditions it can spare, and the useful rules form a list."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from whytree.engine.model.arrays import Floats
from whytree.engine.model.conditions import Condition, merged, one_sided
from whytree.engine.model.models import TreeModel
from whytree.engine.model.rule_list import Premise, RuleModel, rows_meeting
from whytree.engine.model.rules import TreeRules
from whytree.engine.model.sample import Sample
from whytree.engine.progress import Progress
from whytree.engine.prune._coverage import Judge
from whytree.engine.prune.method import Evidence, Pruned
from whytree.engine.prune.rule_selection import Bits, pack, select

# Leaves come in reading order, so the conditions that neighbours share are still at hand.
_MOST_CONDITIONS_KEPT = 1024


class Candidate(NamedTuple):
    premise: Premise
    label: int
    leaf: int
    accuracy: float
    rows: Bits


def prune(model: TreeModel, evidence: Evidence, *, confidence: float) -> Pruned:
    training = evidence.require_training("A rule list")
    tuned = evidence.validation is not None
    sample = evidence.validation or training
    steer = np.append(model.policy.steer(model.priors), 1)
    judge = Judge(sample.weights * steer[sample.labels], None if tuned else confidence)
    distinct: dict[frozenset[Condition], Candidate] = {}
    for each in sorted(_candidates(model, sample, judge, evidence.progress), key=lambda each: -each.accuracy):
        distinct.setdefault(frozenset(each.premise), each)
    rules = list(distinct.values())
    leaves = model.tree.leaves[model.tree.weight[model.tree.leaves] > 0]
    leaf_labels = model.decide(model.tree.output[leaves])
    kept, default = select(
        [rule.rows for rule in rules], [rule.label for rule in rules], leaf_labels, sample, model.policy
    )
    rules = [rules[place] for place in kept]
    fallbacks = [model.tree.output[rule.leaf] for rule in rules]
    alike = leaves[leaf_labels == default]
    fallbacks.append(np.average(model.tree.output[alike], axis=0, weights=model.tree.weight[alike]))
    premises = (*(rule.premise for rule in rules), ())
    return Pruned(_rule_model(model, premises, np.array(fallbacks), training), tuned=tuned)


def _candidates(model: TreeModel, sample: Sample, judge: Judge, progress: Progress) -> Iterator[Candidate]:
    tree, labels = model.tree, model.decide(model.tree.output).tolist()
    meeting = lru_cache(_MOST_CONDITIONS_KEPT)(lambda condition: pack(rows_meeting(condition, sample.values)))
    having = lru_cache(None)(lambda label: pack(sample.targets == label))
    for done, (leaf, region) in enumerate(TreeRules(model).regions()):
        progress(done / len(tree.leaves))
        if not region or tree.weight[leaf] <= 0:
            continue
        parts = list(one_sided(region.values()))
        rows = np.array([meeting(part) for part in parts])
        kept, accuracy = judge.generalise(rows, having(labels[leaf]))
        premise = tuple(merged(parts[place] for place in kept))
        yield Candidate(premise, labels[leaf], leaf, accuracy, np.bitwise_and.reduce(rows[kept]))


def _rule_model(
    model: TreeModel, premises: tuple[Premise, ...], fallbacks: Floats, training: Sample
) -> RuleModel:
    """A rule's probabilities are those of the training rows that it decides, unless they name another class.

    Then those of its leaf stand in, so that the likeliest class is always the one that the rule predicts.
    """
    draft = RuleModel(**model.common(), premises=premises, stats=fallbacks, output=fallbacks)
    cells = draft.predict(training.values)[1] * training.n_classes + training.labels
    stats = np.bincount(cells, training.weights, fallbacks.size).reshape(fallbacks.shape).astype(np.float64)
    totals = stats.sum(axis=1, keepdims=True)
    shares = stats / np.where(totals > 0, totals, 1)
    agrees = (totals[:, 0] > 0) & (model.decide(shares) == model.decide(fallbacks))
    return replace(draft, stats=stats, output=np.where(agrees[:, None], shares, fallbacks))
