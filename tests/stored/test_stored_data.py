"""What a release stored opens, whole, in this one. Fields may have been added, but none changed."""

import lzma
import sqlite3
from contextlib import closing

import orjson
import pytest

from tests.servers import Server
from tests.stored.record import FOLDER, MODELS, observe

RELEASES = sorted(path.name.removesuffix(".sql.xz") for path in FOLDER.glob("*.sql.xz"))


def recorded(name):
    return orjson.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))


def assert_kept(then, now, where):
    if isinstance(then, dict):
        for key, value in then.items():
            assert_kept(value, now[key], f"{where} > {key}")
    elif isinstance(then, list):
        for place, pair in enumerate(zip(then, now, strict=True)):
            assert_kept(*pair, f"{where} > {place}")
    else:
        assert now == (pytest.approx(then, rel=1e-12) if isinstance(then, float) else then), where


@pytest.mark.parametrize("name", RELEASES)
def test_a_stored_database_opens_and_predicts_the_same(name, tmp_path):
    with closing(sqlite3.connect(tmp_path / "whytree.db")) as database:
        database.executescript(lzma.decompress((FOLDER / f"{name}.sql.xz").read_bytes()).decode())
    server = Server(tmp_path, workers=1, job_workers=1)
    try:
        assert_kept(recorded(name), observe(server.client), name)
    finally:
        server.stop()


def test_every_kind_of_model_has_been_recorded():
    stored = {model["name"] for name in RELEASES for model in recorded(name)["/models"]["items"]}
    assert stored >= MODELS.keys()
