"""A scorecard added up as someone with a pencil would, from its listing alone."""

from decimal import Decimal
from random import Random

from tests.conditions import matching

LOAN_TYPES = {"age": "numeric", "debt": "numeric", "job": "categorical", "owns": "boolean", "opened": "date"}


def card_of(client, model="m", version="latest"):
    return client.get(f"/models/{model}/versions/{version}/rules?limit=1000").raise_for_status().json()


def added_up(card, row):
    """In decimals, as the points are printed."""
    amounts = [card["base"], *(rule["points"] for rule in matching(card["items"], row))]
    return float(sum(Decimal(str(each)) for each in amounts))


def risk_at(card, score):
    return 1 / (1 + 2 ** (-(score - card["scale"]["even_odds"]) / card["scale"]["points_to_double_odds"]))


def loans(n_rows, seed=0):
    """`y` is "bad" in about a quarter of the rows. It and `loss` follow every other column, and a gap."""
    draw, rows = Random(seed), []
    for _ in range(n_rows):
        row = {
            "age": draw.randrange(18, 75),
            "debt": None if draw.random() < 0.12 else round(draw.random(), 3),
            "job": draw.choice(["clerk", "nurse", "pilot", "=cook", None]),
            "owns": draw.random() < 0.5,
            "opened": f"{draw.randrange(2015, 2025)}-{draw.randrange(1, 13):02}-{draw.randrange(1, 29):02}",
        }
        risk = -3.2 + 1.5 * (row["age"] < 30) + (2.5 if row["debt"] is None else 2 * row["debt"])
        risk += 1.5 * (row["job"] == "=cook" and not row["owns"]) + 1.2 * (row["opened"] >= "2022")
        is_bad = draw.random() < 1 / (1 + 2.718**-risk)
        rows.append(row | {"y": "bad" if is_bad else "good", "loss": round(risk + draw.gauss(0, 0.2), 2)})
    return rows
