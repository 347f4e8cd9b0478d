"""A made-up population whose truth is known, to draw any number of rows from, and to change."""

import numpy as np
import polars as pl

JOBS = ["clerk", "driver", "farmer", "nurse"]


def population(n, seed, *, income_shift=0.0):
    """`y` is a default in about a fifth of the rows, `grade` has three classes, and `loss` is a number."""
    draw = np.random.default_rng(seed)
    income, debt = np.round(np.exp(draw.normal(10.5 + income_shift, 0.5, n)), -2), draw.random(n).round(2)
    age, job = draw.integers(18, 75, n), draw.choice(4, n, p=[0.4, 0.3, 0.05, 0.25])
    risk = 3.5 * debt - np.log(income / 36_000) + 0.8 * (job == 1) + (age < 25) - 3.7
    return pl.DataFrame(
        {
            "income": pl.Series(np.where(draw.random(n) < 0.05, np.nan, income), nan_to_null=True),
            "debt": debt,
            "age": age,
            "job": np.array(JOBS)[job],
            "town": np.char.add("town ", draw.zipf(1.6, n).clip(max=5000).astype(str)),
            "noise": draw.normal(size=n).round(3),
            "y": np.where(draw.random(n) < 1 / (1 + np.exp(-risk)), "bad", "good"),
            "grade": np.array(["a", "b", "c"])[np.digitize(risk + draw.logistic(size=n), [-2.5, -0.5])],
            "loss": np.round(100 * np.exp(0.4 * risk + draw.normal(0, 0.4, n)), 1),
        }
    )


def with_target(table, target):
    return table.drop({"y", "grade", "loss"} - {target})
