"""The validator's report: one HTML file that needs nothing else."""

from functools import cache
from itertools import islice

from jinja2 import Environment, Template

from whytree.display.cards import shown_card
from whytree.display.templating import equipped
from whytree.engine.kinds.table import views_of
from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.monitoring.report import facts_of
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.rules import RuleFilter, all_rules
from whytree.operations.registry.selection import select_tree
from whytree.store.base import utc_now
from whytree.workload import MS, expect

# It runs no script and fetches nothing.
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_MOST_RULES = 500
_MOST_CHARACTERS = 2_000_000


@cache
def _template() -> Template:
    return equipped(Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)).get_template(
        "report.html"
    )


def write_report(service: Service, version: LoadedVersion) -> str:
    model, card = version.model, shown_card(service, version)
    expect(100 * MS + len(model.features) * MS / 4)
    rules = [] if card or views_of(model).ensemble else _rules(service, version)
    return _template().render(
        **facts_of(service, version),
        card=card,
        rules=rules,
        class_keys=model.class_keys,
        event=model.class_keys[model.positive_class] if len(model.class_keys) == 2 else None,
        written_at=utc_now(),
        content_policy=POLICY,
    )


def _rules(service: Service, version: LoadedVersion) -> list[Document]:
    """Of too many to read, those with most rows. A rule list keeps its order, which decides."""
    is_long = version.document["size"]["rules"] > _MOST_RULES and views_of(version.model).tree
    wanted, rules, n_characters = RuleFilter(sort="support" if is_long else None), [], 0
    for rule in islice(all_rules(service, select_tree(version, None), wanted), _MOST_RULES):
        rules.append(rule)
        if (n_characters := n_characters + len(rule["text"])) > _MOST_CHARACTERS:
            break
    return rules
