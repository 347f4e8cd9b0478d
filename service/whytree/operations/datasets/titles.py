"""What to call a dataset before people, who cannot tell ids apart."""

from sqlalchemy import select

from whytree.operations.core.context import Service
from whytree.store.datasets import Dataset
from whytree.store.models import Model
from whytree.store.versions import Version


def dataset_titles(service: Service) -> dict[str, str]:
    """By id. One with no name is called after the first version that used it, or else after its time."""
    with service.database.read() as session:
        stored = session.execute(select(Dataset.id, Dataset.name, Dataset.created_at)).all()
        titles = {key: name or f"Table added {at:%Y-%m-%d %H:%M:%S}" for key, name, at in stored}
        for column, rows in ((Version.validation_id, "Held-out rows"), (Version.dataset_id, "Training rows")):
            users = select(column, Model.name, Version.number).join_from(Version, Model)
            unnamed = users.join(Dataset, Dataset.id == column).where(Dataset.name.is_(None))
            for key, model, number in session.execute(unnamed.order_by(Version.id.desc())):
                titles[str(key)] = f"{rows} of {model} version {number}"
    return titles
