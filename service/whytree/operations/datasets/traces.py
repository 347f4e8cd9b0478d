"""What jobs have copied out of a dataset, such as a class's name or a cell that a warning quotes."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.operations.core.withholding import without_small_groups
from whytree.problems import Notice
from whytree.store.jobs import Job, JobDataset
from whytree.store.versions import Evaluation

_ERASED = "This warning quoted a dataset that has been deleted."
_ERASED_ERROR = "The job failed. Why it did was erased with a dataset that it read."


def erase_traces(session: Session, dataset_id: str) -> None:
    """Call it before deleting the dataset. Jobs keep their state, and evaluations their scores."""
    for job in session.scalars(select(Job).join(JobDataset).where(JobDataset.dataset_id == dataset_id)).all():
        if job.state == "failed":
            kept = {name: value for name, value in (job.error or {}).items() if name != "errors"}
            job.error = kept | {"detail": _ERASED_ERROR}
        evaluation = job.kind == "evaluate" and job.result and session.get(Evaluation, job.result["id"])
        if evaluation:
            warnings = [_without_quotes(warning) for warning in evaluation.document["warnings"]]
            evaluation.document = without_small_groups(evaluation.document) | {"warnings": warnings}
        job.payload, job.result = {}, None


def _without_quotes(warning: Notice) -> Notice:
    return {**warning, "message": _ERASED} if "'" in warning["message"] else warning
