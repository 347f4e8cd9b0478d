"""Keys, with real processes."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from tests.servers import WHYTREE, caller, environment
from whytree.operations.core.context import Service
from whytree.operations.core.keys import digest_of, key_ring, provide_first_key
from whytree.settings import Settings
from whytree.store.backend.migrate import migrate


def test_of_replicas_that_start_together_one_makes_the_first_key(new_storage):
    settings = Settings(**new_storage(), host="0.0.0.0")
    replicas = [Service(settings) for _ in range(6)]
    migrate(replicas[0].database)
    together = Barrier(len(replicas))

    def start(replica):
        together.wait()
        return provide_first_key(replica)

    with ThreadPoolExecutor(len(replicas)) as pool:
        (key,) = filter(None, pool.map(start, replicas))
    assert key_ring(replicas[0]).callers == {digest_of(key): ("admin", "admin")}
    for replica in replicas:
        replica.database.disconnect()


def test_a_lost_first_key_is_replaced_from_the_command_line_and_every_worker_obeys(start_server, new_storage):
    storage = new_storage()
    server = start_server(**storage, host="0.0.0.0", workers=3, job_workers=0)
    first = re.search(r"wt_\S+", server.process.stdout.readline())[0]

    def whytree_keys(*arguments):
        return subprocess.check_output([*WHYTREE, "keys", *arguments], env=environment(**storage), text=True)

    def statuses(key):
        # Each call has a new connection, which any worker may take.
        url = server.url.replace("0.0.0.0", "127.0.0.1")
        headers = {"Authorization": f"Bearer {key}", "Connection": "close"}
        with caller(base_url=url, headers=headers) as client:
            return {client.get("/keys").status_code for _ in range(30)}

    assert statuses(first) == {200}
    rescue = whytree_keys("create", "rescue", "--role", "admin").strip()
    assert statuses(rescue) == {200}
    whytree_keys("revoke", "admin")
    assert statuses(first) == {401}
    assert re.fullmatch(r"admin +[\d-]+ +rescue\n", whytree_keys("list"))
