"""Giving a version a policy or a dictionary, as a child: what happens when it is asked for, and the job."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from whytree.engine.model.columns import spell
from whytree.engine.model.rules import Document
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.registry.documents import BESIDE_MODEL, fields_of
from whytree.operations.registry.policies import values_of
from whytree.operations.registry.policy_checks import Offered, check_policy
from whytree.operations.registry.versions import twin_version
from whytree.operations.training.descendants import OF_ONE_VERSION
from whytree.operations.training.dictionaries import merged_dictionary
from whytree.operations.training.plan import Request
from whytree.operations.training.policy_columns import columns_of
from whytree.problems import Invalid, Notice, listing, nearest, notice

_MOST_PAIRS_COMPARED = 200_000  # of a rule's unknown values and a column's categories


class Settled(NamedTuple):
    """`fields` are those of `BESIDE_MODEL`."""

    fields: dict[str, Any]
    warnings: list[Notice]


def prepare(service: Service, request: Request) -> Prepare:
    version_in = service.part(Catalog).for_write(request["model"], request["version"])

    def add(session: Session) -> tuple[Payload, list[str]]:
        version = version_in(session)
        settle(session, version, request, reads_rows=False)
        return {"version_id": version.id, "request": request}, list(
            filter(None, [version.document["dataset"]])
        )

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        version, request = LoadedVersion.load(session, payload["version_id"]), payload["request"]
        fields, warnings = settle(session, version, request, reads_rows=True)
    inherited = [each for each in version.document["warnings"] if each["code"] not in OF_ONE_VERSION]
    own = {"origin": "policy", "description": request.get("description"), "warnings": [*warnings, *inherited]}
    is_same = fields["policy"] == version.document["policy"] and "dictionary" in request
    return twin_version(
        version,
        fields | own,
        request.get("description") or ("New dictionary." if is_same else _summary(fields["policy"])),
    )


def settle(session: Session, version: LoadedVersion, request: Request, *, reads_rows: bool) -> Settled:
    """Unless it `reads_rows`, a column that is no feature is known only by its profile."""
    parent, declared = version.document, request.get("columns", {})
    fields, warnings = fields_of(parent, BESIDE_MODEL), list[Notice]()
    others = {each["name"]: Offered.stored(each) for each in parent["policy_columns"]}
    if parent["dataset"] is not None:
        seen = columns_of(session if reads_rows else None, find_dataset(session, parent["dataset"]))
        others |= {name: each for name, each in seen.items() if others.get(name, each).type == each.type}
    others |= {
        name: Offered(kind)
        for name, kind in declared.items()
        if name not in others or others[name].type != kind
    }
    for feature in version.model.features:
        if declared.get(feature.name, feature.type) != feature.type:
            detail = (
                f"'{feature.name}' is a feature of type {feature.type}, and a policy reads it as "
                "the model does."
            )
            raise Invalid("invalid_policy", detail, field=f"columns.{feature.name}")
    if request.get("remove"):
        fields |= {"policy": None, "policy_columns": []}
    elif "rules" in request or "bands" in request:
        checked = check_policy(request, version.model, version.notation, others)
        fields |= checked.fields
        warnings += [*checked.warnings, *_of_new_values(version, checked.fields["policy"], others, declared)]
        for part in ("rules", "bands"):
            if part not in request and parent["policy"] and parent["policy"][part]:
                message = (
                    f"A new policy replaces the whole of the old one, so the {part} of version "
                    f"{version.number} are gone. To keep them, send them too."
                )
                warnings.append(notice(f"{part}_dropped", message))
    known = [*(each.name for each in (*version.model.features, version.model.target)), *others]
    fields["dictionary"] = merged_dictionary(parent["dictionary"], request.get("dictionary"), known)
    return Settled(fields, warnings)


def _of_new_values(
    version: LoadedVersion, policy: Document, others: Mapping[str, Offered], declared: Mapping[str, str]
) -> Iterator[Notice]:
    """A rule may name a category that training never saw. One that looks like a misspelling is refused."""
    features, before = (
        {each.name: each for each in version.model.features},
        _named(version.document["policy"]),
    )
    for name, values in _named(policy).items():
        column = features.get(name)
        if (column.type if column else others[name].type) != "categorical":
            continue
        known, are_all = (list(map(spell, column.categories)), True) if column else others[name].categories()
        if not are_all or not (new := sorted(values.difference(known))):
            continue
        if name not in declared and len(new) * len(known) <= _MOST_PAIRS_COMPARED:
            _refuse_misspelt(name, [each for each in new if each not in before.get(name, ())], known)
        message = (
            f"Training never saw {listing(new)} in '{name}'. The policy will act on rows that have them."
        )
        yield notice("unseen_policy_value", message, name)


def _refuse_misspelt(name: str, values: Sequence[str], known: Sequence[str]) -> None:
    # Codes such as C1041 and C1042 are alike by design.
    for value in (each for each in values if not any(map(str.isdigit, each))):
        if (match := nearest(value, known, likeness=0.8)) is not None:
            detail = (
                f"No training row has '{value}' in '{name}', so a rule on it might never hold. Is '{match}' "
                f"meant? If '{value}' is right, give '{name}' as categorical in 'columns'."
            )
            raise Invalid("invalid_policy", detail, field="rules")


def _named(policy: Document | None) -> dict[str, set[str]]:
    """By column, the values in the rules' conditions."""
    named: dict[str, set[str]] = {}
    for each in (each for rule in (policy["rules"] if policy else ()) for each in rule["when"]):
        if "feature" in each:
            named.setdefault(each["feature"], set()).update(map(spell, values_of(each)))
    return named


def _summary(policy: Document | None) -> str:
    if policy is None:
        return "No policy."
    rules = [f"{rule['action']} by the rule '{rule['name']}'" for rule in policy["rules"]]
    bands = [
        f"{band['action']} below {band['below']}" if "below" in band else f"else {band['action']}"
        for band in policy["bands"]
    ]
    return f"Policy: {', '.join([*rules, *(bands or ['else the predicted class'])])}."
