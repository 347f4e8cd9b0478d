"""Editing a tree into a child: the splits to choose from, what happens when it is asked for, and the job."""

import time
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.edit.editor import Editor
from whytree.engine.edit.finishing import refitted_score
from whytree.engine.edit.splits import best_splits
from whytree.engine.kinds.table import kind_of, single_tree, views_of
from whytree.engine.measure.metrics import evaluate, leading_metric
from whytree.engine.model.rules import Document
from whytree.engine.progress import no_progress
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.registry.versions import learner_config, new_version
from whytree.operations.training.descendants import load_ancestor, unless_deleted
from whytree.operations.training.edit_reading import read_edit
from whytree.operations.training.plan import Request
from whytree.operations.training.scores import NO_HELD_OUT_SCORE, TUNED_ON_THIS_DATA
from whytree.operations.training.version_rows import training_rows
from whytree.problems import Invalid, NotFound
from whytree.tables.notation import Notation
from whytree.workload import MS, NS, US, admit

_EDITING_SHARE = 0.7


def why_not_editable(version: LoadedVersion) -> Invalid | None:
    name = f"Version {version.number} of '{version.model_name}'"
    if views_of(version.model).tree is None:
        return Invalid(
            "no_tree",
            f"{name} is {kind_of(version.model).noun}, and only a single tree is edited.",
            field="version",
        )
    if version.document["dataset"] is None:
        detail = (
            f"{name} was imported without its training rows, which an edit is counted from. Edit it where "
            "it was trained."
        )
        return Invalid("no_training_rows", detail, field="version")
    return None


def splits_at(service: Service, name: str, ref: str, node: int) -> dict[str, Any]:
    version = service.part(Catalog).get(name, ref)
    if refusal := why_not_editable(version):
        raise refusal
    model = single_tree(version.model)
    if node >= model.tree.n_nodes:
        raise NotFound(
            "node_not_found", f"There is no node {node}. The tree has 0 to {model.tree.n_nodes - 1}."
        )
    with service.database.read() as session:
        n_rows = find_dataset(session, version.document["dataset"] or "").n_rows
        of_column = 2 * MS + n_rows * (60 + 300 * model.tree.weight[node] / model.tree.weight[0]) * NS
        seconds = sum(of_column + len(each.categories) * 60 * US for each in model.features)
        cure = "Choose a node with fewer rows, let POST /edit find the best split on one feature"
        admit(seconds, service.settings.max_work_seconds, "Finding the best splits", cure)
        training = training_rows(session, version, model.features)
    assert training is not None
    context = learner_config(version.document).context(
        training.sample, model.decision_rule, None, no_progress
    )
    heading = {
        "model": version.model_name,
        "version": version.number,
        "node": node,
        "impurity": model.impurity,
    }
    return heading | {"items": best_splits(model, context, node), "next": None}


def prepare(service: Service, request: Request) -> Prepare:
    version_in = service.part(Catalog).for_write(request["model"], request["version"])

    def add(session: Session) -> tuple[Payload, list[str]]:
        version = version_in(session)
        if refusal := why_not_editable(version):
            raise refusal
        parent = version.document
        payload = {
            "version_id": version.id,
            "edits": request["edits"],
            "validation": parent["validation"],
            "requires_validation": False,
            "description": request.get("description"),
        }
        return payload, list(filter(None, [parent["dataset"], parent["validation"]]))

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        ancestor = load_ancestor(session, payload)
    assert ancestor.training is not None
    parent, old, training = ancestor.document, single_tree(ancestor.model), ancestor.training.sample
    validation, config = ancestor.validation.sample if ancestor.validation else None, learner_config(parent)
    context, started = config.context(training, old.decision_rule, None, no_progress), time.perf_counter()
    editor, notation, edits = Editor(old, config, context), Notation.of(parent["read_as"]), list[Document]()
    for place, asked in enumerate(payload["edits"]):
        try:
            text = editor.apply(read_edit(asked, old, editor, notation))
        except Invalid as fault:
            code, cause = (
                ("invalid_edit", fault.errors[0]["message"]) if fault.errors else (fault.code, fault.detail)
            )
            raise Invalid(code, f"Edit {place} ({asked['op']}): {cause}", field=f"edits.{place}") from None
        edits.append({"version": parent["version"], **asked, "text": text})
        progress(_EDITING_SHARE * (place + 1) / len(payload["edits"]))
    model, warnings = editor.finish()
    fit_seconds, metric = time.perf_counter() - started, leading_metric(training.n_classes)
    before, after = (
        evaluate(each, validation) if validation else refitted_score(each, config, context)
        for each in (old, model)
    )
    provenance: dict[str, Any] = {
        **ancestor.inheritance(payload),
        "origin": "edited",
        "folds": None,
        "like": None,
        "chosen_params": parent["chosen_params"],
        "edits": [*parent["edits"], *edits],
        "editing": {
            "metric": metric,
            "scored_on": "validation" if validation else "refitted_leaves",
            "before": {"leaves": old.tree.n_leaves, "score": before and before[metric]},
            "after": {"leaves": model.tree.n_leaves, "score": after and after[metric]},
        },
        "metrics": {
            "train": evaluate(model, training),
            "validation": after if validation else None,
            "cross_validation": None,
        },
        "timings": {"fit_seconds": round(fit_seconds, 6)},
        "warnings": [
            *warnings,
            *ancestor.warnings_for(model),
            *([] if validation else [NO_HELD_OUT_SCORE]),
            *([TUNED_ON_THIS_DATA] if ancestor.was_tuned else []),
        ],
        "tuned_on": parent["tuned_on"],
    }
    reason = " ".join(filter(None, [payload["description"], *(each["text"] for each in edits)]))
    add_version = new_version(
        parent["model"],
        model,
        provenance,
        parent=parent["version"],
        training=training,
        validation=validation,
        reason=reason,
    )
    return unless_deleted(payload["version_id"], add_version)
