import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import httpx
from sqlalchemy import insert, update

from tests.api.calls import (
    noisy_rows,
    predict,
    train,
)
from tests.faults.deployment import descendants
from tests.servers import caller, eventually
from whytree.operations.core.context import Service
from whytree.settings import Settings
from whytree.store.base import utc_now
from whytree.store.decisions import Decision


def test_after_a_kill_under_load_every_decision_given_out_replays_and_only_old_ones_expire(
    start_server, new_storage
):
    storage = new_storage()
    server, rows = start_server(**storage, job_workers=1, decision_retention_days=30), noisy_rows(200, seed=0)
    train(server.client, rows=rows, algorithm="cart")
    old = {"id": "old", "model_name": "m", "version_number": 1, "answer": "{}"}
    database = Service(Settings(**storage)).database
    with database.write() as session:
        session.execute(insert(Decision).values(**old, created_at=utc_now()))
    server.client.patch("/models/m", json={"record_decisions": True})
    received = []

    def ask(turn):
        with caller(base_url=server.url) as client, suppress(httpx.TransportError):
            for row in rows[turn::8] * 1000:
                received.append(predict(client, row=row))

    with ThreadPoolExecutor(8) as pool:
        callers = [pool.submit(ask, turn) for turn in range(8)]
        try:
            eventually(lambda: len(received) > 500, 90)
        finally:
            for process in [server.process, *descendants(server.process)]:
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
    assert [each.exception() for each in callers] == [None] * 8
    server.stop()
    with database.write() as session:
        long_ago = utc_now() - timedelta(days=31)
        session.execute(update(Decision).where(Decision.id == "old").values(created_at=long_ago))
    database.disconnect()
    server.start()

    eventually(lambda: server.client.get("/decisions/old").status_code == 404)
    for answer in received:
        again = server.client.post(f"/decisions/{answer['decision_id']}/replay").json()
        assert (again["same"], again["explanation"]) == (True, answer["explanation"])
