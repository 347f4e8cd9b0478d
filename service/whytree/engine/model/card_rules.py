"""A scorecard read as rules, of which any number may hold for a row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.engine.model.conditions import Condition, as_text
from whytree.engine.model.rules import Document, RuleBook, show_weight
from whytree.engine.model.sample import Sample
from whytree.engine.model.scorecard import Scale, Scorecard

BASE = "base"
_MOST_RISKS = 25
_MOST_DOUBLINGS = 11  # from even odds
_ROUND_STEPS = [digit * 10**power for power in range(16) for digit in (1, 2, 5)]


class CardRules(RuleBook):
    """A rule predicts nothing. Its confidence and lift are those of the class that its points favour."""

    model: Scorecard

    def __init__(self, model: Scorecard) -> None:
        super().__init__(model, model.stats, np.empty((0, 1)))

    def deciders(self) -> list[int]:
        return list(range(len(self.model.premises)))

    def rule_id(self, decider: int) -> str:
        return f"R{decider + 1}"

    def steps(self, decider: int) -> Sequence[Condition]:
        return self.model.premises[decider]

    def outcome(self, decider: int) -> Document:
        model, stats = self.model, self._stats[decider].tolist()
        support = self._support(decider)
        outcome = {
            "prediction": None,
            "points": model.shown(model.points[decider]),
            "feature": model.features[model.premises[decider][0].feature].name,
            "support": show_weight(support),
        }
        if model.is_regression:
            return outcome | {"mean": stats[1] if support else None, "confidence": None, "lift": None}
        favoured = (
            model.positive_class if model.points[decider] * model.sign > 0 else 1 - model.positive_class
        )
        confidence, prior = stats[favoured] / support if support else None, model.priors[favoured]
        lift = confidence / prior if confidence is not None and prior > 0 else None
        return outcome | {
            "favours": model.target.categories[favoured],
            "confidence": confidence,
            "lift": lift,
        }

    def conclusion(self, rule: Document) -> str:
        return as_text(rule["points" if self.model.is_regression else "favours"])

    def total_counts(self) -> list[float]:
        return list(self._stats[-1].tolist())

    def heading(self) -> Document:
        model, threshold = self.model, self.model.threshold
        return super().heading() | {
            "base": model.shown(model.base),
            "scale": model.scale and model.scale._asdict(),
            "threshold": threshold
            and {
                "op": threshold.op,
                "score": threshold.score,
                "prediction": model.target.categories[model.positive_class],
            },
            "risks": self._risks(model.scale) if model.scale else None,
        }

    def base_rule(self) -> Document:
        """What an explanation leads with where no rule pushes toward the answer."""
        text = f"No rule pushes toward this answer. The base is {self.amount(self.model.base)}"
        return {"id": BASE, "text": text, "support": show_weight(self._support(-1)), "confidence": None}

    def amount(self, total: int) -> str:
        return f"{self.model.shown(total)}{self._unit(total)}"

    def figures(self, sample: Sample) -> list[Document]:
        """Each rule's figures on other rows."""
        model = self.model
        book, figures = CardRules(replace(model, stats=model.tally(sample))), list[Document]()
        for rule in book.rules():
            figures.append(
                {name: rule[name] for name in ("id", "support", "confidence", "mean") if name in rule}
            )
            if not model.is_regression:
                counts = book._stats[len(figures) - 1].tolist()
                figures[-1]["rate"] = counts[model.positive_class] / sum(counts) if sum(counts) else None
        return figures

    def _support(self, decider: int) -> float:
        stats = self._stats[decider]
        return float(stats[0] if self.model.is_regression else stats.sum())

    def _unit(self, points: float) -> str:
        return "" if self.model.is_regression else " point" if abs(points) == 1 else " points"

    def _consequent(self, outcome: Document) -> str:
        subject = f"{as_text(self.model.target.name)} " if self.model.is_regression else ""
        return f"{subject}{outcome['points']:+}{self._unit(outcome['points'])}"

    def _risks(self, scale: Scale) -> list[Document]:
        """At round scores that span those of the training rows, but not far into either certainty."""
        model, (low, high) = self.model, self.model.total_range
        reach = _MOST_DOUBLINGS * abs(scale.points_to_double_odds)
        inner = max(low, round(scale.even_odds - reach)), min(high, round(scale.even_odds + reach))
        low, high = inner if inner[0] < inner[1] else (low, high)
        step = next(each for each in _ROUND_STEPS if -(-high // each) - low // each < _MOST_RISKS)
        scores = range(low // step * step, high + step, step)
        outputs = model.outputs_of(np.array(scores, dtype=np.float64))
        risks = zip(scores, outputs[:, model.positive_class].tolist(), model.labels(outputs), strict=True)
        return [{"score": score, "probability": risk, "prediction": label} for score, risk, label in risks]
