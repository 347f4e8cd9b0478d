"""A made-up table of loans with gaps, a policy for it, and an independent reading of policies."""

from math import exp
from random import Random

from tests.conditions import holds

NOT_FEATURES = ["sanctioned", "branch", "applied"]
TYPES = {
    **dict.fromkeys(["age", "income", "debt"], "numeric"),
    **dict.fromkeys(["job", "branch"], "categorical"),
    "sanctioned": "boolean",
    "applied": "date",
}
BANDS = [{"action": "approve", "below": 0.15}, {"action": "refer", "below": 0.35}, {"action": "decline"}]


def when(feature, op, value=None, **more):
    return {"feature": feature, "op": op, "value": value, **more}


RULES = [
    {
        "name": "minor",
        "when": [when("age", "<", 18)],
        "action": "decline",
        "reason": {"code": "P1", "text": "Too young"},
    },
    {"name": "listed", "when": [when("sanctioned", "=", True)], "action": "decline"},
    {
        "name": "new trade",
        "when": [when("job", "not in", ["clerk", "nurse", "driver", "pilot"]), when("debt", ">=", 0.5)],
        "action": "refer",
    },
    {
        "name": "staff",
        "when": [when("branch", "in", ["HQ", "Lab"]), when("applied", ">=", "2024-07-01")],
        "action": "approve",
    },
    {
        "name": "no income",
        "when": [when("income", "missing"), when("age", "not between", [25, 60])],
        "action": "refer",
    },
]


def loans(n, *, seed):
    """`y` is a default, in about a quarter of the rows."""
    draw, rows = Random(seed), []
    for _ in range(n):
        row = {
            "age": draw.randrange(16, 75),
            "income": draw.randrange(10, 120) * 1000,
            "debt": round(draw.random() * 0.8, 2),
            "job": draw.choice(["clerk", "nurse", "driver", "farmer"]),
            "sanctioned": draw.random() < 0.03,
            "branch": draw.choice(["HQ", *(f"Town {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWX")]),
            "applied": f"2024-{draw.randrange(1, 13):02}-01",
        }
        odds = exp(
            5 * row["debt"]
            - row["income"] / 30_000
            - 1.5
            + (row["job"] == "driver")
            + abs(row["age"] - 45) / 40
            - 0.4
        )
        row["y"] = int(draw.random() < odds / (1 + odds))
        rows.append(row | {name: None for name in ("income", "debt", "job", "age") if draw.random() < 0.06})
    return rows


def action_of(policy, row, answer, event="1"):
    for rule in policy.get("rules", ()):
        if all(holds({"or_missing": each["op"] == "missing"} | each, row) for each in rule["when"]):
            return {"name": rule["action"], "by": "rule", "rule": rule["name"]}
    if not policy.get("bands"):
        return {"name": str(answer["prediction"]), "by": "band"}
    measure = answer["probabilities"][event] if "probabilities" in answer else answer["prediction"]
    measure = answer["score"] if policy.get("on") == "score" else measure
    return {
        "name": next(each["action"] for each in policy["bands"] if measure < each.get("below", 1e308)),
        "by": "band",
    }
