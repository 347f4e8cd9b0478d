"""The command behind `make bench-accuracy`: it measures, prints, draws, and rewrites docs/accuracy.md."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.harness import Target, markdown_table
from benchmarks.quality.accuracy import (
    METRICS,
    Learner,
    Result,
    Results,
    measure,
    overall,
    read_index,
    references,
    shown,
)
from benchmarks.quality.accuracy_chart import Panel, draw
from benchmarks.quality.accuracy_goals import LEARNERS, are_published, targets
from whytree.engine.algorithms import ALGORITHMS
from whytree.problems import Problem

PAGE = Path(__file__).parents[2] / "docs/accuracy.md"

_RESULTS = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
_SCORES = {"classification": "accuracy", "regression": "R²"}


@dataclass(frozen=True)
class Standings:
    task: str
    tables: list[str]
    ours: Results
    others: Results

    @property
    def title(self) -> str:
        return f"Mean {_SCORES[self.task]} on {len(self.tables)} table{'s' * (len(self.tables) > 1)}"

    def targets(self) -> list[Target]:
        return list(targets(self.task, _means(self.ours))) if are_published(self.task, self.tables) else []

    def panel(self) -> Panel:
        return Panel(self.title, _means(self.ours), _means(self.others))

    def means(self) -> str:
        everyone = self._ranked()
        rows = [[name, shown(mean)] for name, mean in _means(everyone).items()]
        return (
            f"### {self.task.capitalize()}\n\n{markdown_table(['Learner', f'{self.title} (size)'], rows)}\n"
        )

    def details(self) -> str:
        """Each table's figures, and the goals."""
        rows = [[name, *(shown(own[table]) for table in self.tables)] for name, own in self._ranked().items()]
        goals = [f"{'Met' if each.is_met else 'MISSED'}: {each.claim}." for each in self.targets()]
        return "\n".join([markdown_table(["Learner", *self.tables], rows), "", *goals])

    def _ranked(self) -> Results:
        everyone = {f"**{name}**": results for name, results in self.ours.items()} | self.others
        return dict(sorted(everyone.items(), key=lambda each: -overall(each[1]).score))


def _means(results: Results) -> dict[str, Result]:
    return {name: overall(by_table) for name, by_table in results.items()}


def _standings(task: str, learners: list[Learner], tables: list[str]) -> Standings:
    others, ours = references(tables), defaultdict[str, dict[str, Result]](dict)
    for table in tables:
        click.echo(f"Measuring on {table}", err=True)
        try:
            for name, by_table in measure(learners, task, [table]).items():
                ours[name] |= by_table
        except Problem as problem:
            raise click.ClickException(f"On {table}: {problem.detail}") from None
    return Standings(task, tables, ours, others)


@click.command()
@click.option(
    "--learner",
    "algorithms",
    multiple=True,
    type=click.Choice(list(ALGORITHMS)),
    help="Only this algorithm, in each of its settings. Repeatable.",
)
@click.option("--table", "tables", multiple=True, help="Only this table. Repeatable.")
@click.option(
    "--chart", type=click.Path(dir_okay=False, path_type=Path), help="Draw the chart as this SVG file."
)
@click.option("--write", is_flag=True, help="Rewrite the results and the chart of docs/accuracy.md.")
def main(algorithms: tuple[str, ...], tables: tuple[str, ...], chart: Path | None, write: bool) -> None:
    """Measure the learners on the tables in WHYTREE_TEST_DATA. Exits with 1 if a goal is missed."""
    index = read_index()
    if unknown := [table for table in tables if table not in index]:
        raise click.UsageError(f"There is no table '{unknown[0]}'. Choose from {', '.join(index)}.")
    if chart and (chart.suffix != ".svg" or not chart.parent.is_dir()):
        raise click.UsageError("--chart takes a name that ends in .svg, in a folder that exists.")
    chosen = {
        task: [name for name in index if index[name]["task"] == task and (name in tables or not tables)]
        for task in METRICS
    }
    if write and (algorithms or not all(are_published(task, names) for task, names in chosen.items())):
        raise click.UsageError(
            "--write needs every learner and the page's own tables. For others, use --chart."
        )
    found, usual = [], [name for name, each in ALGORITHMS.items() if not each.needs_two_classes]
    for task, names in chosen.items():
        able = [name for name in algorithms or usual if task in ALGORITHMS[name].tasks]
        if names and able:
            found.append(_standings(task, [each for each in LEARNERS if each.algorithm in able], names))
            click.echo(f"{found[-1].means()}\n{found[-1].details()}\n")
    if not found:
        raise click.UsageError("None of these learners suits any of these tables.")
    if write:
        results = "\n".join(each.means() for each in found)
        PAGE.write_text(_RESULTS.sub(lambda _: f"\n{results}\n", PAGE.read_text("utf-8")), "utf-8")
    for path in filter(None, [chart, PAGE.with_suffix(".svg") if write else None]):
        draw([each.panel() for each in found], path)
    if not all(target.is_met for each in found for target in each.targets()):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
