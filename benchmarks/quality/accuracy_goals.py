"""The learners that are measured, and what they should reach on the published tables."""

from collections.abc import Collection, Iterator

from benchmarks.harness import Target
from benchmarks.quality.accuracy import METRICS, Learner, Result, shown
from whytree.engine.algorithms import ALGORITHMS

# Pairs of one size, of which the first should score higher.
_CONTESTS = [
    (Learner("compact", {"max_leaves": n}), Learner("cart", {"max_leaves": n, "pruning": "none"}))
    for n in (8, 16)
]
_RULES = Learner("c45", {"pruning": "rule"})

LEARNERS = [*map(Learner, ALGORITHMS), _RULES, *(learner for pair in _CONTESTS for learner in pair)]

# The least mean score and the greatest geometric mean size.
_GOALS = {
    "classification": {
        "auto": Result(0.885, 20),
        "compact": Result(0.887, 11),
        _RULES.name: Result(0.886, 16),
        "cart": Result(0.884, None),
        "random_forest": Result(0.895, None),
        "adaboost": Result(0.885, None),
        "gradient_boosting": Result(0.898, None),
    },
    "regression": {
        "auto": Result(0.78, 40),
        "compact": Result(0.78, 40),
        "cart": Result(0.76, None),
        "model_tree": Result(0.81, None),
        "random_forest": Result(0.83, None),
        "gradient_boosting": Result(0.83, None),
    },
}
_PUBLISHED = {
    "classification": "adult bank breast-cancer car credit-a credit-g diabetes kr-vs-kp mushroom segment "
    "sick soybean splice telco-churn tic-tac-toe titanic vote",
    "regression": "abalone auto-mpg concrete cpu diamonds",
}


def are_published(task: str, tables: Collection[str]) -> bool:
    return set(tables) == set(_PUBLISHED[task].split())


def targets(task: str, means: dict[str, Result]) -> Iterator[Target]:
    """For those learners that were measured."""
    for name, goal in _GOALS[task].items():
        if mean := means.get(name):
            is_met = mean.score >= goal.score and (goal.size is None or (mean.size or 0) <= goal.size)
            yield Target(f"`{name}` has {METRICS[task]} {shown(mean)}; the goal is {shown(goal)}", is_met)
    for first, second in _CONTESTS:
        if (ours := means.get(first.name)) and (greedy := means.get(second.name)):
            claim = (
                f"`{first.name}` has {METRICS[task]} {shown(ours)}; "
                f"the goal is to beat `{second.name}`, at {shown(greedy)}"
            )
            yield Target(claim, ours.score > greedy.score)
