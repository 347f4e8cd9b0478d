"""Later rows beside the baseline: the figures of a monitoring result, and its alerts."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whytree.engine.kinds.table import views_of
from whytree.engine.measure.metrics import Metrics, measure
from whytree.engine.measure.ranking import ratio
from whytree.engine.model.arrays import Floats
from whytree.engine.model.conditions import as_text
from whytree.engine.model.rules import Document, premise, show_weight
from whytree.engine.monitor import decay
from whytree.engine.monitor.bins import Shift
from whytree.engine.monitor.decay import Decay
from whytree.engine.monitor.tally import AMOUNTS, FORECASTS, KNOWN, KNOWN_FORECASTS, ROWS, Tally, answer_cells

CODES = ("feature_drift", "prediction_drift", "rule_decay", "score_decay")
# The chance of any false alert in a result is shared among the codes, and then among each one's tests.
_CHANCE = 0.01 / len(CODES)
_LEAST_SPREADS = 0.1
_MOST_RULES_NAMED, _N_RULES_FOLLOWED = 20, 5


class Baseline(NamedTuple):
    """`answered` stands in for `rows` where it is about answers, if the model has rows by heart.

    `answers` are the rows to expect in each bin of answers. `held_out` are the model's scores on other rows.
    """

    rows: Tally
    answered: Tally
    answers: Floats
    held_out: Metrics | None


class Comparison:
    def __init__(self, baseline: Baseline, now: Tally) -> None:
        self._baseline, self._now, self._model = baseline, now, now.model
        self._used = self._model.used_features().union(now.policy.tested if now.policy else ())
        self._answer_shift = Shift.between(baseline.answers, now.answers * now.certainty)

    def document(self) -> Document:
        now, held_out = self._now, self._baseline.held_out
        return {
            "rows": now.n_rows,
            "outcomes": now.n_outcomes,
            "missing_outcomes": now.n_rows - now.n_outcomes,
            "features": list(self._features()),
            "prediction_psi": self._answer_shift and self._answer_shift.psi,
            "rules": list(self._rules()),
            **({"actions": list(self._actions())} if now.policy else {}),
            "metrics": self._metrics,
            "score": {
                "metric": (name := decay.score_name(self._model)),
                "held_out": held_out and held_out.get(name),
                "expected": self._expected_score,
                "value": self._metrics and self._metrics[name],
            },
            "alerts": [
                *self._rule_alerts(),
                *self._score_alerts(),
                *self._answer_alerts(),
                *self._feature_alerts(),
            ],
        }

    def periods(self) -> Iterator[Document]:
        """With the rates of a few rules: those that decayed, and then those with most outcomes."""
        now, kept = self._now, self._now.kept()
        largest = np.argsort(-now.rules[KNOWN].sum(axis=0), kind="stable")[:_N_RULES_FOLLOWED].tolist()
        followed = list(dict.fromkeys([*(each.position for each in self._decayed), *largest]))[
            :_N_RULES_FOLLOWED
        ]
        for period, sums in enumerate(now.overall[:, :, 0].T):
            scored, rules = kept.take(kept.periods == period).scored(self._model), now.rules[:, period]
            yield {
                "rows": show_weight(sums[ROWS]),
                "outcomes": show_weight(sums[KNOWN]),
                "predicted": ratio(sums[FORECASTS], sums[ROWS]),
                "expected_rate": ratio(sums[KNOWN_FORECASTS], sums[KNOWN]),
                "rate": ratio(sums[AMOUNTS], sums[KNOWN]),
                "score": scored and measure(self._model, scored)[decay.score_name(self._model)],
                "rule_rates": {self._rule_id(at): _telling_rate(rules[:, at]) for at in followed},
            }

    @cached_property
    def _metrics(self) -> Metrics | None:
        if (scored := self._now.kept().scored(self._model)) is None:
            return None
        return {name: each for name, each in measure(self._model, scored).items() if name != "cutoffs"}

    @cached_property
    def _expected_score(self) -> float | None:
        held_out = self._baseline.held_out
        return decay.expected_score(self._model, held_out, self._now.kept()) if held_out else None

    def _counts(self, place: int) -> tuple[Floats, Floats]:
        """Callers need not send a feature that is never read, so its gaps do not count."""
        counted = np.append(np.ones(len(self._now.features[place]) - 1), place in self._used)
        old, new = (
            each.features[place] * each.certainty * counted for each in (self._baseline.rows, self._now)
        )
        return old, new

    @cached_property
    def _shifts(self) -> list[Shift | None]:
        return [Shift.between(*self._counts(place)) for place in range(len(self._model.features))]

    def _features(self) -> Iterator[Document]:
        for place, (column, shift) in enumerate(zip(self._model.features, self._shifts, strict=True)):
            old, new = self._baseline.rows.features[place], self._now.features[place]
            yield {
                "name": column.name,
                "used": place in self._used,
                "psi": shift and shift.psi,
                "expected_missing_rate": ratio(old[-1], old.sum()),
                "missing_rate": ratio(new[-1], new.sum()),
                "out_of_range": self._now.n_outside.item(place)
                if self._model.features[place].has_range
                else None,
                "unseen": self._now.n_unseen.item(place),
            }

    def _rule_id(self, position: int) -> str:
        assert self._now.book is not None
        return self._now.book.rule_id(self._now.deciders.item(position))

    def _rules(self) -> Iterator[Document]:
        before = self._baseline.rows
        totals = [each.overall[ROWS].sum() for each in (before, self._now)]
        for position, sums in enumerate(
            zip(before.rules.sum(axis=1).T, self._now.rules.sum(axis=1).T, strict=True)
        ):
            yield {"id": self._rule_id(position), **_figures(*sums, *totals)}

    @cached_property
    def _action_sums(self) -> tuple[Floats, Floats]:
        """`[sum, action]`. The baseline's are 0 if it lacks a column that the policy tests."""
        policy, before = self._now.policy, self._baseline.answered
        assert policy is not None
        is_own = np.array([[each["name"] == name for name in policy.actions] for each in policy.outcomes])
        new = self._now.places.sum(axis=1) @ is_own
        return before.places.sum(axis=1) @ is_own if before.policy else np.zeros_like(new), new

    def _actions(self) -> Iterator[Document]:
        assert self._now.policy is not None
        old, new = self._action_sums
        for name, *sums in zip(self._now.policy.actions, old.T, new.T, strict=True):
            yield {"name": name, **_figures(sums[0], sums[1], old[ROWS].sum(), new[ROWS].sum())}

    def _feature_alerts(self) -> Iterator[Document]:
        chance = _CHANCE / len(self._shifts)
        shifted = [
            (each, place) for place, each in enumerate(self._shifts) if each and each.is_alarming(chance)
        ]
        for _, place in sorted(shifted, reverse=True):
            bins = self._now.binning.features[place]
            name, aside = bins.column.name, "" if place in self._used else " This version does not use it."
            message = (
                f"'{name}' has shifted: {_moved(*bins.largest_move(*self._counts(place), 'it'))}.{aside}"
            )
            yield {"code": "feature_drift", "message": message, "feature": name}

    def _answer_alerts(self) -> Iterator[Document]:
        now, before, model = self._now, self._baseline.answered, self._model
        if self._answer_shift and self._answer_shift.is_alarming(_CHANCE / 2) and self._is_shift_real():
            noun = f"the probability of {self._event}" if len(model.class_keys) == 2 else "the prediction"
            move = now.binning.answers.largest_move(self._baseline.answers, now.answers, noun)
            yield {
                "code": "prediction_drift",
                "message": f"The model's answers have shifted: {_moved(*move)}.",
            }
        for place, rule in enumerate(now.policy.rules if now.policy and before.policy else ()):
            old, new = (each.places[ROWS].sum(axis=0) * each.certainty for each in (before, now))
            shift = Shift.between(
                *(np.array([each[place], np.delete(each, place).sum()]) for each in (old, new))
            )
            if shift and shift.is_alarming(_CHANCE / 2 / len(old)):
                shares = old[place] / old.sum(), new[place] / new.sum()
                message = f"The policy rule '{rule.name}' has shifted: {_moved('it decides', *shares)}."
                yield {"code": "prediction_drift", "message": message, "rule": rule.name}

    def _is_shift_real(self) -> bool:
        """An ensemble answers its own rows more boldly than others, which looks like a shift by itself.

        So some input must have moved as well, and the mean answer.
        """
        if not views_of(self._model).ensemble:
            return True
        used = [each for place, each in enumerate(self._shifts) if each and place in self._used]
        if not any(each.p_value < _CHANCE / len(used) for each in used):
            return False
        if len(self._model.class_keys) > 2:
            return True
        old, new = self._baseline.answered.kept(), self._now.kept()
        means = [
            np.average(answer_cells(self._model, each.outputs), weights=each.weights) for each in (old, new)
        ]
        return bool(abs(means[1] - means[0]) >= _LEAST_SPREADS * answer_cells(self._model, old.outputs).std())

    @cached_property
    def _decayed(self) -> list[Decay]:
        return decay.decayed_rules(self._baseline.rows, self._now, _CHANCE) if self._now.book else []

    def _rule_alerts(self) -> Iterator[Document]:
        now, book, before = self._now, self._now.book, self._baseline.answered
        if book is not None:
            for each in self._decayed[:_MOST_RULES_NAMED]:
                rule = book.rule(now.deciders.item(each.position))
                when = premise(condition["text"] for condition in rule["conditions"])
                message = f"Rule {rule['id']} no longer holds as it did: {self._change(each)}."
                message += f" It is for rows where {when}." * bool(rule["conditions"])
                yield {"code": "rule_decay", "message": message, "rule": rule["id"]}
        elif now.policy and before is not self._baseline.rows:
            old, new = self._action_sums
            for each in decay.decayed(
                now.model, old * before.certainty, new * now.certainty, _CHANCE / len(old.T)
            ):
                name = now.policy.actions[each.position]
                message = f"The action '{name}' no longer turns out as it did: {self._change(each)}."
                yield {"code": "rule_decay", "message": message, "action": name}

    def _score_alerts(self) -> Iterator[Document]:
        model, held_out, expected, found = (
            self._model,
            self._baseline.held_out,
            self._expected_score,
            self._metrics,
        )
        if held_out and found and expected is not None:
            name = decay.score_name(model)
            if decay.has_score_decayed(model, held_out, expected, found, _CHANCE / 2):
                fault = {"auc": "ranks worse: its AUC", "rmse": "is further off: its typical error"}.get(
                    name, "is right less often: its accuracy"
                )
                message = (
                    f"The model {fault} is {found[name]:,.3g} on {found['rows']:,} outcomes, where "
                    f"{expected:,.3g} was expected."
                )
                yield {"code": "score_decay", "message": message}
        if len(model.class_keys) <= 2 and not self._decayed:
            old, new = (
                each.overall.sum(axis=1) * each.certainty for each in (self._baseline.answered, self._now)
            )
            for each in filter(self._is_decay_real, decay.decayed(model, old, new, _CHANCE / 2)):
                side = "low" if each.found > each.expected else "high"
                yield {
                    "code": "score_decay",
                    "message": f"The model's forecasts are too {side}: {self._change(each)}.",
                }

    def _is_decay_real(self, overall: Decay) -> bool:
        """An ensemble's forecasts fit its own rows best, so the rate itself must have moved."""
        before = self._baseline.answered
        if not views_of(self._model).ensemble or before is not self._baseline.rows:
            return True
        moved = overall.found - before.overall[AMOUNTS].sum() / before.overall[KNOWN].sum()
        return bool(moved / (overall.found - overall.expected) >= 0.5)

    @property
    def _event(self) -> str:
        model = self._model
        return f"{model.target.name} = {as_text(model.target.categories[model.positive_class])}"

    def _change(self, found: Decay) -> str:
        model, n_outcomes = self._model, round(found.n_outcomes / self._now.certainty)
        if model.is_regression:
            means = (
                f"{each:,.4g}" if abs(each) < 1000 else f"{each:,.0f}"
                for each in (found.found, found.expected)
            )
            return "{} outcomes average {}, where {} was expected".format(f"{n_outcomes:,}", *means)
        what = f"are {self._event}" if len(model.class_keys) == 2 else "agree with it"
        rate, expected = _percent(found.found), _percent(found.expected)
        return f"{rate} of {n_outcomes:,} outcomes {what}, where {expected} was expected"


def _figures(old: Floats, new: Floats, old_total: float, new_total: float) -> Document:
    return {
        "expected_share": ratio(old[ROWS], old_total),
        "share": ratio(new[ROWS], new_total),
        "expected_rate": ratio(old[AMOUNTS], old[KNOWN]),
        "rate": ratio(new[AMOUNTS], new[KNOWN]),
        "outcomes": show_weight(float(new[KNOWN])),
    }


def _telling_rate(sums: Floats) -> float | None:
    return ratio(sums[AMOUNTS], sums[KNOWN]) if sums[KNOWN] >= decay.LEAST_OUTCOMES else None


def _moved(what: str, before: float, now: float) -> str:
    return f"{what} in {_percent(now)} of rows, where {_percent(before)} was expected"


def _percent(share: float) -> str:
    return (
        f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}" if not 0.99 < share < 1 else f"{share:.2%}"
    )
