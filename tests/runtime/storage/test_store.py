import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import delete
from sqlalchemy.exc import IntegrityError

from whytree.operations.core.context import Service
from whytree.settings import Settings
from whytree.store.backend.migrate import migrate
from whytree.store.datasets import Dataset
from whytree.store.jobs import Job, JobDataset, active_jobs_using
from whytree.store.models import Model, next_version_number
from whytree.store.schema import metadata
from whytree.store.versions import Alias, Version


def added(session, row):
    session.add(row)
    session.flush()
    return row


def add_dataset(session):
    return added(session, Dataset(sha256="", n_rows=0, columns=[], read_as={}, warnings=[]))


def add_version(session, **columns):
    number = next_version_number(session, "loans")
    model = added(session, Model(name="loans"))
    return added(session, Version(model_id=model.id, number=number, document={}, content=b"", **columns))


def test_the_migrations_build_exactly_the_declared_tables(service):
    with service.database.read() as session:
        not_hueys = {"include_name": lambda name, *_: not str(name).startswith("huey_")}
        found = MigrationContext.configure(session.connection(), opts=not_hueys)
        assert compare_metadata(found, metadata) == []


@pytest.mark.parametrize("name", ["my data", "100%25", "what?", "données#1"])
def test_the_database_is_made_inside_a_home_of_any_name(tmp_path, name):
    database = Service(Settings(home=tmp_path / name)).database
    migrate(database)
    database.disconnect()
    assert (tmp_path / name / "whytree.db").exists()


def test_a_model_made_again_reuses_no_version_number_or_id(service):
    with service.database.write() as session:
        first = add_version(session)
    with service.database.write() as session:
        session.execute(delete(Model))
        second = add_version(session)
    assert (first.number, second.number) == (1, 2)
    assert second.id > first.id


@pytest.mark.parametrize("table", [Dataset, Version, Model])
def test_a_row_that_another_rests_on_cannot_be_deleted(service, table):
    with service.database.write() as session:
        version = add_version(session, dataset_id=add_dataset(session).id)
        session.add(Alias(model_id=version.model_id, name="production", version_id=version.id))
    with pytest.raises(IntegrityError), service.database.write() as session:
        session.execute(delete(table))


def test_only_unfinished_jobs_count_as_using_a_dataset(service):
    with service.database.write() as session:
        dataset = add_dataset(session)
        for state in ("running", "succeeded", "cancelled"):
            added(session, Job(id=state, kind="train", state=state, payload={}))
            added(session, JobDataset(job_id=state, dataset_id=dataset.id))
        assert active_jobs_using(session, dataset.id) == ["running"]
