"""Printing how good a version is: the score to quote, the metrics, and gains and calibration as bars."""

from collections.abc import Mapping
from itertools import zip_longest

from whytree.cli.output import figure, print_table, say, shown, span
from whytree.client.options import Document

_METRICS = (
    *("auc", "ks", "average_precision", "brier", "log_loss"),
    *("accuracy", "baseline", "balanced_accuracy", "mean_cost"),
    *("r2", "rmse", "mae"),
)
_BAR_WIDTH = 14  # so that both charts fit in 80 columns


def leading_score(version: Document, metrics: Document) -> Document:
    """In the shape of a headline. Accuracy stands in for AUC where the rows have only one class."""
    if version["classes"] is None:
        metric = "rmse" if metrics["r2"] is None else "r2"
    else:
        metric = "auc" if len(version["classes"]) == 2 and metrics["auc"] is not None else "accuracy"
    interval = metrics["intervals"].get(metric)
    return {"metric": metric, "value": metrics[metric], "interval": interval, "rows": metrics["rows"]}


def score_text(score: Document, interval_label: str = "95% interval ") -> str:
    interval = f" ({interval_label}{span(*score['interval'])})" if score["interval"] else ""
    return f"{score['metric']} {figure(score['value'])}{interval}"


def print_metrics(columns: Mapping[str, Document]) -> None:
    names = [name for name in _METRICS if any(name in metrics for metrics in columns.values())]
    say()
    print_table(
        ["metric", *columns],
        ([name, *(figure(metrics.get(name)) for metrics in columns.values())] for name in names),
    )


def print_ranking(version: Document, metrics: Document) -> None:
    """Gains and calibration side by side, both with the riskiest rows first. Only two classes have them."""
    if not metrics.get("gains"):
        return
    gains = [
        [f"{each['share_of_rows']:.0%}", f"{each['share_of_events']:.0%}", _bar(each["share_of_events"])]
        for each in metrics["gains"]
    ]
    # A rare risk would leave no bar to see on a scale up to 1.
    top = max(max(band["predicted"], band["observed"]) for band in metrics["calibration"])
    bands = [
        [
            f"{band['rows']:.0f}",
            figure(band["predicted"]),
            figure(band["observed"]),
            _bar(band["observed"] / top, mark=band["predicted"] / top),
        ]
        for band in reversed(metrics["calibration"])
    ]
    say()
    say(f"Gains and calibration for {version['target']} = {shown(version['positive_class'])}")
    print_table(
        ["riskiest", "events", "", "", "rows", "predicted", "observed", "| predicted"],
        ([*(gain or [""] * 3), "", *(band or [""] * 4)] for gain, band in zip_longest(gains, bands)),
    )


def print_groups(version: Document, evaluation: Document) -> None:
    """With 95% intervals."""
    groups = evaluation["groups"]
    names = [
        name for name in ("rate", "flagged", "ratio", "mean", "predicted") if groups[0].get(name) is not None
    ]

    def cell(group: Document, name: str) -> str:
        ends = group["intervals"].get(name)
        return figure(group[name]) + (f" ({span(*ends)})" if ends else "")

    say()
    print_table(
        [evaluation["by"], "rows", *names, "score"],
        (
            [
                "(missing)" if each["value"] is None else shown(each["value"]),
                each["rows"],
                *(cell(each, name) for name in names),
                score_text(leading_score(version, each["metrics"]), ""),
            ]
            for each in groups
        ),
    )


def _bar(share: float, mark: float | None = None) -> str:
    bar = ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH)
    if mark is None:
        return bar
    place = round(mark * _BAR_WIDTH)
    return f"{bar[:place]}|{bar[place + 1 :]}"
